// Upright rectangles, in whichever pixels.

import type { Rect } from "../gazed.js";

export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export const EVERYWHERE: Box = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };

export const boxAt = (left: number, top: number, width: number, height: number): Box => ({
  left,
  top,
  right: left + width,
  bottom: top + height,
});

export const area = (box: Box) => Math.max(box.right - box.left, 0) * Math.max(box.bottom - box.top, 0);
export const largestFirst = (boxes: Box[]) => boxes.toSorted((one, other) => area(other) - area(one));

export const meet = (one: Box, other: Box) =>
  one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;

/** Return what two boxes have in common, which may have no area. */
export function overlap(one: Box, other: Box): Box {
  const [left, top] = [Math.max(one.left, other.left), Math.max(one.top, other.top)];
  const [right, bottom] = [Math.min(one.right, other.right), Math.min(one.bottom, other.bottom)];
  return { left, top, right: Math.max(left, right), bottom: Math.max(top, bottom) };
}

/** Return the parts of some boxes that lie within another. */
export const within = (boxes: Box[], frame: Box) => boxes.map((box) => overlap(box, frame)).filter(area);

/** Return the parts of some boxes that lie outside another. */
export function without(boxes: Box[], hole: Box): Box[] {
  return boxes.flatMap((box) => {
    if (!meet(box, hole)) return [box];
    const { left, top, right, bottom } = overlap(box, hole);
    const [above, below] = [
      { ...box, bottom: top },
      { ...box, top: bottom },
    ];
    const [before, after] = [
      { left: box.left, top, right: left, bottom },
      { left: right, top, right: box.right, bottom },
    ];
    return [above, below, before, after].filter(area);
  });
}

/** Return boxes that cover the same as these, and do not overlap. */
export const disjoint = (boxes: Box[]) => boxes.flatMap((box, index) => boxes.slice(0, index).reduce(without, [box]));

/** Return the smallest box that holds one or more. */
export const around = (boxes: Box[]) =>
  boxes.reduce((all, box) => ({
    left: Math.min(all.left, box.left),
    top: Math.min(all.top, box.top),
    right: Math.max(all.right, box.right),
    bottom: Math.max(all.bottom, box.bottom),
  }));

/** Return the protocol's form of a box, with its edges rounded to so many steps a pixel. */
export function toRect(box: Box, steps = 1): Rect {
  const [left, top, right, bottom] = [box.left, box.top, box.right, box.bottom].map((it) => Math.round(it * steps));
  return [left / steps, top / steps, (right - left) / steps, (bottom - top) / steps];
}

export const hasArea = (rect: Rect) => rect[2] > 0 && rect[3] > 0;
