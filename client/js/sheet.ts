import type { Point, Rect, Region } from "../gazed.js";
import { type Box, hasArea, toRect } from "./boxes.ts";
import type { Projection } from "./viewport.ts";

/** The arguments of `show` and `update` that say how a picture stands. */
export interface State {
  rect: Rect;
  clip: Rect;
  size_px?: Point;
  regions?: Region[];
}

/** Something of this page that is shown as a picture: an image, a canvas or the document. */
export interface Sheet {
  readonly id: string;
  /** It lies over the pictures that were shown before it. */
  readonly keep: boolean;
  /** Return how it stands now, or null if it takes no room. */
  measure(): State | null;
  /** Return the other arguments of its `show`. */
  opening(): object;
  /** Return the other arguments of an `update`, each only once, or null if it has none. */
  news(): object | null;
  /** Whether the daemon's picture of this id is known to be another page's. */
  isTaken?(): boolean;
  /** Whether it is to be shown, now that the daemon does not have it. */
  mayReturn(): boolean;
}

/** Return the `rect` and `clip` of a box in the viewport. Where its place is not trusted, none of it is visible. */
export function placed(box: Box, visible: Box, { onScreen }: Projection, isTrusted: boolean): State | null {
  const rect = toRect(onScreen(box), 10);
  return hasArea(rect) ? { rect, clip: isTrusted ? toRect(onScreen(visible), 10) : [0, 0, 0, 0] } : null;
}
