// Where elements lie at one moment, and which parts of them are neither cut off nor covered.
// All boxes are in the coordinates of `clientX` and `clientY`.

import { area, around, type Box, boxAt, disjoint, EVERYWHERE, meet, overlap, within, without } from "./boxes.ts";
import { stripsOf } from "./shapes.ts";
import { holdsFixed, isInTopLayer, isOpaque, Stacking } from "./stacking.ts";
import { childrenOf, isIgnored, lineOf, parentOf } from "./tree.ts";
import { viewportBox } from "./viewport.ts";

const MAX_INNER_BOXES = 64; // A wrapper of more counts as the box around them.

/** Whether an element is displayed, and neither hidden nor, unless `evenIfClear`, wholly transparent. */
export function isDrawn(element: Element, evenIfClear = false): boolean {
  if (element.checkVisibility({ visibilityProperty: true, opacityProperty: !evenIfClear })) return true;
  const parent = parentOf(element);
  return parent !== null && getComputedStyle(element).display === "contents" && isDrawn(parent, evenIfClear);
}

/** Return a function that works out each element's value once. */
function remembered<Value>(compute: (element: Element) => Value) {
  const known = new Map<Element, Value>();
  return (element: Element) => {
    if (!known.has(element)) known.set(element, compute(element));
    return known.get(element) as Value;
  };
}

/** Return the element that this one is placed within, and so is cut off by. Null is the viewport. */
function containerOf(element: Element): Element | null {
  const { position } = getComputedStyle(element);
  if (position !== "fixed" && position !== "absolute") return parentOf(element);
  if (isInTopLayer(element)) return null;
  const holds = (style: CSSStyleDeclaration) =>
    holdsFixed(style) || (position === "absolute" && style.position !== "static");
  return lineOf(element).find((it) => it !== element && holds(getComputedStyle(it))) ?? null;
}

/** Return the box beyond which an element cuts its content off. */
function paneOf(element: Element): Box {
  const root = document.documentElement;
  const { overflowX, overflowY, display } = getComputedStyle(element);
  const isViewports = element === root || (element === document.body && getComputedStyle(root).overflow === "visible");
  const isOpen = overflowX === "visible" && overflowY === "visible";
  if (isOpen || isViewports || ["inline", "contents"].includes(display)) return EVERYWHERE;
  const outer = element.getBoundingClientRect();
  const scale = (element instanceof HTMLElement && outer.width / element.offsetWidth) || 1;
  const [left, top] = [outer.left + element.clientLeft * scale, outer.top + element.clientTop * scale];
  const pane = boxAt(left, top, element.clientWidth * scale, element.clientHeight * scale);
  if (overflowX === "visible") return { ...pane, left: -Infinity, right: Infinity };
  return overflowY === "visible" ? { ...pane, top: -Infinity, bottom: Infinity } : pane;
}

export class Layout {
  readonly viewport = viewportBox();
  #stacking = new Stacking();
  #covers: { element: Element; box: Box }[] = []; // Those in view.
  #coversIn = new Map<Element, Set<Element>>(); // By each element around them.
  #modal?: Element;

  /** Only `floaters` and `regions` can cover anything. One of the `hotSpots` may be transparent on purpose. */
  constructor(
    floaters: ReadonlySet<Element> = new Set(),
    private regions: ReadonlySet<Element> = new Set(),
    private hotSpots: Pick<Set<Element>, "has"> = new Set(),
  ) {
    for (const element of new Set([...floaters, ...regions])) {
      const boxes = this.boxesOf(element);
      const box = boxes.length ? overlap(around(boxes), this.viewport) : null;
      if (!box || !area(box) || !isDrawn(element) || isIgnored(element)) continue;
      this.#covers.push({ element, box });
      for (const outer of lineOf(element))
        this.#coversIn.set(outer, (this.#coversIn.get(outer) ?? new Set()).add(element));
      // Of several modal dialogs, the top one has the focus.
      if (element.matches(":modal") && !this.#modal?.matches(":focus-within")) this.#modal = element;
    }
  }

  /** Return an element's boxes: one for each line of inline text, and none if it is not displayed. */
  boxesOf = remembered((element): Box[] => {
    const own = [...element.getClientRects()].filter(area);
    if (own.length && element instanceof SVGGeometryElement) return stripsOf(element, own[0]);
    const isWrapper = own.length ? element instanceof SVGGElement : getComputedStyle(element).display !== "none";
    const inner = isWrapper ? childrenOf(element).flatMap(this.boxesOf) : [];
    return inner.length && inner.length <= MAX_INNER_BOXES ? disjoint(inner) : inner.length ? [around(inner)] : own;
  });

  /** Return the box to which the scrolling boxes around an element confine it. The viewport is not among them. */
  clipOf(element: Element): Box {
    const container = containerOf(element);
    return container ? this.#clipWithin(container) : EVERYWHERE;
  }

  /** Return the parts of an element that can be looked at, or could be if they were in the viewport. */
  partsOf(element: Element): Box[] {
    const line = lineOf(element);
    const inner = this.#coversIn.get(element);
    const isBehindModal = this.#modal && !line.includes(this.#modal);
    let parts = isBehindModal ? [] : this.#uncovered(element, this.#shown(element), line, inner);
    // A menu that hangs out of an element is a part of it.
    for (const child of inner ?? []) {
      if (child === element || (isBehindModal && child !== this.#modal)) continue;
      const beyond = parts.reduce(without, this.#hiding(child));
      if (beyond.length) parts = [...parts, ...this.#uncovered(child, beyond, lineOf(child), inner)];
    }
    return parts;
  }

  #clipWithin = remembered((element): Box => overlap(this.clipOf(element), paneOf(element)));

  #shown(element: Element) {
    const isHotSpot = this.hotSpots.has(element) && getComputedStyle(element).pointerEvents !== "none";
    return isDrawn(element, isHotSpot) ? within(this.boxesOf(element), this.clipOf(element)) : [];
  }

  #uncovered(element: Element, boxes: Box[], line: Element[], inner?: Set<Element>) {
    if (!boxes.length) return boxes;
    const all = around(boxes);
    if (!meet(all, this.viewport)) return boxes;
    return this.#covers
      .filter((it) => meet(it.box, all) && !inner?.has(it.element) && !line.includes(it.element))
      .filter((it) => it.element !== element && this.#stacking.isOver(it.element, element))
      .flatMap((it) => this.#hiding(it.element))
      .reduce(without, boxes);
  }

  /** Return where an element or its content hides what lies under it. Of two regions, only one can have the gaze. */
  #hiding = remembered((element): Box[] => {
    if (!isDrawn(element) || element.hasAttribute("data-gaze-ignore")) return [];
    const style = getComputedStyle(element);
    const hides = isOpaque(element, style) || (this.regions.has(element) && style.pointerEvents !== "none");
    return hides ? this.#shown(element) : childrenOf(element).flatMap(this.#hiding);
  });
}
