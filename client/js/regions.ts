// The elements that are regions, and their names. A replay finds the same elements by those.

import type { Rect, Region } from "../gazed.js";
import { around, type Box, hasArea, largestFirst, toRect } from "./boxes.ts";
import type { Layout } from "./layout.ts";
import { REGION_ATTRIBUTE } from "./survey.ts";
import { lineOf, parentOf } from "./tree.ts";

export const MAX_REGIONS = 1000;
const MAX_PARTS = 64;
const MAX_NAME = 120; // The daemon's limit, less room for a number.

export interface Observed {
  dwellMs: number;
  name?: string;
}

/** Return a `rect`, with `parts` unless all of it can be seen, or null if there is none. `place` converts each box. */
export function shapeOf(boxes: Box[], visible: Box[], place: (box: Box) => Box): { rect: Rect; parts?: Rect[] } | null {
  const rect = boxes.length ? toRect(place(around(boxes))) : null;
  if (!rect || !hasArea(rect)) return null;
  const parts = largestFirst(visible)
    .slice(0, MAX_PARTS)
    .map((box) => toRect(place(box)))
    .filter(hasArea);
  return String(parts) === String(rect) ? { rect } : { rect, parts };
}

/** Return a selector that leads to an element from the nearest one that has a name. */
function pathTo(element: Element): string {
  const parent = parentOf(element);
  const name = element.getAttribute(REGION_ATTRIBUTE) || element.id;
  if (name || !parent || element === document.body) return name || element.localName;
  let number = 1;
  for (let it = element.previousElementSibling; it; it = it.previousElementSibling) {
    if (it.localName === element.localName) number++;
  }
  return `${pathTo(parent)} > ${element.localName}${number > 1 ? `:nth-of-type(${number})` : ""}`;
}

export class Regions {
  readonly observed = new Map<Element, Observed>();
  #named = new Map<Element, { name: string; asked: string | undefined }>();
  #elements = new Map<string, Element>();

  /** Name the observed elements and these, and free the names of all others. */
  update(marked: Iterable<Element>) {
    const wanted = new Set([...marked, ...this.observed.keys()].filter((element) => element.isConnected));
    for (const [element, { name, asked }] of this.#named) {
      if (wanted.has(element) && asked === this.#askedName(element)) continue;
      this.#named.delete(element);
      this.#elements.delete(name);
    }
    const nextNumbers = new Map<string, number>();
    for (const element of wanted) {
      if (this.#named.has(element)) continue;
      const asked = this.#askedName(element);
      const base = (asked ?? pathTo(element)).slice(-MAX_NAME).toWellFormed();
      let [name, number] = [base, nextNumbers.get(base) ?? 2];
      while (this.#elements.has(name)) name = `${base} ${number++}`;
      nextNumbers.set(base, number);
      this.#named.set(element, { name, asked });
      this.#elements.set(name, element);
    }
  }

  get elements() {
    return new Set(this.#named.keys());
  }

  element(name: string) {
    return this.#elements.get(name);
  }

  nameOf(element: Element) {
    return this.#named.get(element)?.name;
  }

  /** Return the names of the regions around an element, its own, and those within it. */
  namesAt(element: Element): string[] {
    const inner = element.firstElementChild ? [...this.#named.keys()].filter((it) => element.contains(it)) : [];
    return [...new Set([...lineOf(element), ...inner])].flatMap((it) => this.nameOf(it) ?? []);
  }

  /** Return the regions that take up room. `cut` may take more away from their visible parts. */
  measure(layout: Layout, place: (box: Box) => Box, cut = (parts: Box[]) => parts): Region[] {
    return [...this.#named].flatMap(([element, { name }]) => {
      const shape = shapeOf(layout.boxesOf(element), cut(layout.partsOf(element)), place);
      return shape ? { name, ...shape, dwell_ms: this.observed.get(element)?.dwellMs } : [];
    });
  }

  #askedName(element: Element) {
    return this.observed.get(element)?.name || element.getAttribute(REGION_ATTRIBUTE) || undefined;
  }
}
