// The shapes of SVG as upright boxes, so that the slices of a pie or the countries of a map do not overlap.

import { area, type Box, boxAt } from "./boxes.ts";

const STEPS = 28; // Across and down.

const known = new WeakMap<Element, { key: string; strips: Box[] }>(); // From the corner of the shape's box.

/** Return strips that tile a shape, given the box around it. One too thin for that gets the box. */
export function stripsOf(shape: SVGGeometryElement, box: Box): Box[] {
  const matrix = shape.getScreenCTM();
  if (!matrix) return [box];
  const size = [box.right - box.left, box.bottom - box.top].map(Math.round);
  const key = [
    shape.getAttribute("d"),
    shape.getAttribute("points"),
    matrix.a,
    matrix.b,
    matrix.c,
    matrix.d,
    size,
  ].join();
  let tiled = known.get(shape);
  if (tiled?.key !== key) {
    tiled = { key, strips: sample(shape, box, matrix.inverse()) };
    known.set(shape, tiled);
  }
  const strips = tiled.strips.map((it) =>
    boxAt(box.left + it.left, box.top + it.top, it.right - it.left, it.bottom - it.top),
  );
  return strips.length ? strips : [box];
}

function sample(shape: SVGGeometryElement, box: Box, toShape: DOMMatrix): Box[] {
  const [width, height] = [(box.right - box.left) / STEPS, (box.bottom - box.top) / STEPS];
  const { fill, stroke } = getComputedStyle(shape);
  const isLine = fill === "none" && stroke !== "none"; // A ring of a doughnut chart, say.
  const strips: Box[] = [];
  for (let row = 0; row < STEPS; row++) {
    let start = 0;
    for (let column = 0; column <= STEPS; column++) {
      const point = new DOMPoint(box.left + (column + 0.5) * width, box.top + (row + 0.5) * height).matrixTransform(
        toShape,
      );
      if (column < STEPS && (isLine ? shape.isPointInStroke(point) : shape.isPointInFill(point))) continue;
      strips.push(boxAt(start * width, row * height, (column - start) * width, height));
      start = column + 1;
    }
  }
  return strips.filter(area);
}
