// Turns the daemon's messages into DOM events on elements. Nothing here is timed by the page, so a replay gives the same.

import type { Change, GazeEvents, Prediction, Rect } from "../gazed.js";
import type { Elements } from "./elements.ts";
import type { Topics } from "./link.ts";
import { documentBox, toPage } from "./page.ts";
import { lineOf } from "./tree.ts";

const MAX_PREDICTED = 3;
const LEAST_PROBABILITY = 0.02;

const innermost = (elements: Element[]) => {
  const outer = new Set(elements.flatMap((element) => lineOf(element).slice(1)));
  return elements.filter((element) => !outer.has(element));
};

export class Events {
  #visits = new Map<string, { element: Element; dwellMs: number }>(); // By region.
  #visited = new Set<string>();
  #changes = new Map<number, { change: Change; targets: Element[]; isOverdue: boolean }>(); // Unseen ones, by id.

  #queue: (() => void)[] = []; // Events, of which the first is being dispatched. Its listeners may cause more.

  constructor(private elements: Elements) {}

  visit({ region, phase, dwell_us }: Topics["watched"]) {
    // The element was not observed at the visit's start, or not all along.
    if (phase === "dwell" && !this.#visits.has(region)) this.visit({ region, phase: "enter", dwell_us });
    const open = this.#visits.get(region);
    const element =
      phase === "enter" ? this.#find([region]).at(0) : open && this.#stillOrSuccessor(region, open.element);
    if (!element) return;
    const dwellMs = dwell_us / 1000;
    if (phase === "leave") this.#visits.delete(region);
    else this.#visits.set(region, { element, dwellMs });
    this.#visited.add(region);
    this.#fire(element, `gaze${phase}`, { dwellMs, region });
  }

  /** End the visit to an element, or all, without waiting for the daemon. */
  leave(only?: Element) {
    for (const [region, { element, dwellMs }] of this.#visits) {
      if (!only || element === only) this.visit({ region, phase: "leave", dwell_us: dwellMs * 1000 });
    }
  }

  predict({ regions, targets }: Prediction) {
    const names = Object.keys(regions).filter((name) => regions[name] >= LEAST_PROBABILITY);
    const likely = innermost(this.#find(names))
      .map((element) => ({ element, region: this.elements.regions.nameOf(element) as string }))
      .filter(({ region }) => !this.#visits.has(region))
      .sort((one, other) => regions[other.region] - regions[one.region]);
    const points = targets.map(({ image_x, image_y, probability }) => {
      const [pageX, pageY] = toPage(image_x, image_y);
      return { pageX, pageY, probability };
    });
    for (const [rank, { element, region }] of likely.slice(0, MAX_PREDICTED).entries()) {
      this.#fire(element, "gazepredict", { region, probability: regions[region], rank, targets: points });
    }
  }

  change(change: Change) {
    const { id, phase, regions } = change;
    const known = this.#changes.get(id);
    if (!known && phase !== "appeared") return;
    const found = innermost(this.#find(regions));
    const targets = known?.targets ?? (found.length ? found : [document.body]);
    if (phase === "appeared") this.#changes.set(id, { change, targets, isOverdue: false });
    else this.#changes.delete(id);
    for (const target of targets) this.#fire(target, "gazechange", { phase, ...this.#detail(change, change.t_us) });
  }

  /** Announce the changes that have gone unseen for `patienceMs` by this time on the daemon's clock. */
  tick(t_us: number, patienceMs: number) {
    for (const it of this.#changes.values()) {
      if (it.isOverdue || t_us - it.change.start_us < patienceMs * 1000) continue;
      it.isOverdue = true;
      for (const target of it.targets) this.#fire(target, "gazeunseen", this.#detail(it.change, t_us));
    }
  }

  /** Return the regions' elements that have not been visited, or have a change that has not been seen. */
  unseen(): Element[] {
    this.elements.refresh();
    const { regions } = this.elements;
    const changed = new Set([...this.#changes.values()].flatMap(({ change }) => change.regions));
    const isUnseen = (name = "") => changed.has(name) || !this.#visited.has(name);
    return [...regions.elements].filter((element) => isUnseen(regions.nameOf(element)));
  }

  /** A showing is over, whether or not the daemon could say so. */
  end() {
    this.leave();
    for (const { change } of this.#changes.values()) this.change({ ...change, phase: "gone" });
    this.#visited.clear();
  }

  #detail({ id, rect: [x, y, width, height], regions, start_us }: Change, t_us: number) {
    const pageRect: Rect = [x + documentBox().left, y, width, height];
    const [pageX, pageY] = [pageRect[0] + width / 2, y + height / 2];
    return { id, regions, pageRect, pageX, pageY, ageMs: (t_us - start_us) / 1000 };
  }

  #find(names: string[]) {
    this.elements.refresh();
    return names.flatMap((name) => this.elements.regions.element(name) ?? []);
  }

  /** A page may render an element anew while it is looked at. */
  #stillOrSuccessor(region: string, element: Element) {
    return element.isConnected ? element : (this.#find([region]).at(0) ?? element);
  }

  #fire<Type extends keyof GazeEvents>(element: Element, type: Type, detail: GazeEvents[Type]["detail"]) {
    const dispatch = (target: EventTarget) =>
      target.dispatchEvent(new CustomEvent(type, { bubbles: true, composed: true, detail }));
    const fire = () => {
      dispatch(element);
      if (!element.isConnected && type === "gazechange") dispatch(document.body); // It has nowhere to bubble to.
    };
    if (this.#queue.push(() => this.elements.survey.quietly(element, fire)) > 1) return;
    try {
      for (const next of this.#queue) next();
    } finally {
      this.#queue = [];
    }
  }
}
