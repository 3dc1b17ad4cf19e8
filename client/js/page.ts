// The document as a picture without pixels. Its image pixels are the page's CSS pixels.

import type { Point, Rect, Region } from "../gazed.js";
import { type Box, boxAt } from "./boxes.ts";
import type { Changes } from "./changes.ts";
import type { Elements } from "./elements.ts";
import { warnOnce } from "./errors.ts";
import type { Layout } from "./layout.ts";
import { type Link, picturesOf } from "./link.ts";
import { MAX_REGIONS, shapeOf } from "./regions.ts";
import { placed, type Sheet } from "./sheet.ts";
import type { Viewport } from "./viewport.ts";

const MAX_SIDE_PX = 1_000_000;
const KEPT_CLIPS = 8;

/** Return the document's box, in the coordinates of `pageX` and `pageY`. */
export function documentBox(): Box {
  const root = document.scrollingElement ?? document.documentElement;
  const [width, height] = [root.scrollWidth, root.scrollHeight].map((side) => Math.min(side, MAX_SIDE_PX));
  const overflowsLeft = getComputedStyle(document.body ?? root).direction === "rtl";
  return boxAt(overflowsLeft ? root.clientWidth - width : 0, 0, width, height);
}

/** Return `pageX` and `pageY` of one of the picture's pixels. */
export const toPage = (x: number, y: number): Point => [x + 0.5 + documentBox().left, y + 0.5];

const shifted = (box: Box, dx: number, dy: number) =>
  boxAt(box.left + dx, box.top + dy, box.right - box.left, box.bottom - box.top);

export class PageSheet implements Sheet {
  readonly keep = false;
  /** Whether it is to take the place of what another client shows. Two visible pages must not take turns for ever. */
  claims = true;
  #known = new Map<string, Rect>(); // Every region that it has had, where it was last.
  #clips: string[] = []; // Its latest. They tell it from another window's page of the same id.
  #isDoubted = false;
  #measured?: { layout: Layout; place: (box: Box) => Box };

  constructor(
    readonly id: string,
    private link: Link,
    private viewport: Viewport,
    private elements: Elements,
    private changes: Changes,
  ) {}

  /** Its entry in the daemon's newest `stimulus` message, if it has one. */
  get shown() {
    const entry = this.#entry;
    return entry && (this.#clips.includes(String(entry.clip)) || this.link.latest("status")?.replayed)
      ? entry
      : undefined;
  }

  get #entry() {
    return picturesOf(this.link.latest("stimulus")).find(({ stimulus }) => stimulus === this.id);
  }

  isTaken = () => Boolean(this.#entry && !this.shown);

  /** The daemon seems not to have it, which the reply to an update will settle. */
  doubt() {
    this.#isDoubted = true;
  }

  measure() {
    const [layout, projection] = [this.elements.layout(), this.viewport.project()];
    const box = shifted(documentBox(), -scrollX, -scrollY);
    const place = (it: Box) => shifted(it, -box.left, -box.top);
    this.#measured = { layout, place };
    const state = placed(box, layout.viewport, projection, projection.isKnown);
    if (state && this.#clips[0] !== String(state.clip))
      this.#clips = [String(state.clip), ...this.#clips.slice(0, KEPT_CLIPS)];
    const size_px: Point = [Math.round(box.right - box.left), Math.round(box.bottom - box.top)];
    return state && { ...state, size_px, regions: this.#withAbsent(this.elements.regions.measure(layout, place)) };
  }

  opening() {
    this.claims = false;
    return {};
  }

  news() {
    if (!this.#measured) return null;
    const { layout, place } = this.#measured;
    const placeOf = (element: Element) => ({
      ...shapeOf(layout.boxesOf(element), layout.partsOf(element), place),
      regions: this.elements.regions.namesAt(element),
    });
    const changes = this.changes.take(placeOf, this.elements.survey.successors);
    const isDoubted = this.#isDoubted;
    this.#isDoubted = false;
    return changes.length ? { changes } : isDoubted ? {} : null;
  }

  mayReturn() {
    const top = this.link.latest("stimulus");
    return this.claims || Boolean(this.shown) || !top?.stimulus || top.digest === "live";
  }

  /** Add the regions that are not displayed now, with no parts, so that they keep their statistics. */
  #withAbsent(present: Region[]): Region[] {
    if (present.length > MAX_REGIONS)
      warnOnce(`gazed follows only ${MAX_REGIONS} of this page's ${present.length} regions`);
    const byName = new Map(present.slice(0, MAX_REGIONS).map((region) => [region.name, region]));
    for (const [name, { rect }] of byName) this.#known.set(name, rect as Rect);
    for (const name of this.#known.keys())
      if (this.#known.size > MAX_REGIONS && !byName.has(name)) this.#known.delete(name);
    return [...this.#known].map(([name, rect]) => byName.get(name) ?? { name, rect, parts: [] });
  }
}
