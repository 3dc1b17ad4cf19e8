// An <img> or a <canvas> as a picture.

import type { Point, Region, ShowOptions } from "../gazed.js";
import { type Box, boxAt, overlap } from "./boxes.ts";
import { Layout } from "./layout.ts";
import type { Link } from "./link.ts";
import { placed, type Sheet } from "./sheet.ts";
import type { Viewport } from "./viewport.ts";

export type Pictorial = HTMLImageElement | HTMLCanvasElement;

const isImage = (element: Pictorial): element is HTMLImageElement => element.tagName === "IMG";

/** Return a promise for an image that is still loading. */
export const loading = (element: Pictorial) =>
  isImage(element) && !(element.complete && element.naturalWidth) ? element.decode() : null;

/** Return the box inside an element's border and padding. */
function contentBox(element: Element): Box {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  const style = getComputedStyle(element);
  const width = (property: string) => parseFloat(style.getPropertyValue(property)) || 0;
  const edge = (side: string) => width(`border-${side}-width`) + width(`padding-${side}`);
  return {
    left: left + edge("left"),
    top: top + edge("top"),
    right: right - edge("right"),
    bottom: bottom - edge("bottom"),
  };
}

export class ImageSheet implements Sheet {
  readonly keep: boolean;
  #pixels = document.createElement("canvas"); // A copy, since the element may be drawn on at any time.
  #repainted: { regions?: Region[]; t_us?: number | null } | null = null;

  constructor(
    readonly id: string,
    readonly element: Pictorial,
    private options: Omit<ShowOptions, "t_us">,
    private link: Link,
    private viewport: Viewport,
  ) {
    this.keep = Boolean(options.keep);
  }

  /** Take the element's present pixels. */
  copy() {
    const { element } = this;
    const [width, height] = isImage(element)
      ? [element.naturalWidth, element.naturalHeight]
      : [element.width, element.height];
    Object.assign(this.#pixels, { width, height });
    this.#pixels.getContext("2d", { willReadFrequently: true })?.drawImage(element, 0, 0, width, height);
  }

  repaint(regions?: Region[], t_us?: number | null) {
    this.copy();
    if (regions) this.options.regions = regions;
    this.#repainted = { regions: regions ?? this.#repainted?.regions, t_us };
  }

  measure() {
    const [layout, projection] = [new Layout(), this.viewport.project()];
    const visible = overlap(overlap(contentBox(this.element), layout.clipOf(this.element)), layout.viewport);
    // A scene camera sees where the picture really is.
    const isTrusted = projection.isKnown || this.link.latest("status")?.space === "scene";
    return placed(this.#drawnBox(), visible, projection, isTrusted);
  }

  opening() {
    this.#repainted = null;
    return { ...this.options, image: this.#png() };
  }

  news() {
    const repainted = this.#repainted;
    this.#repainted = null;
    return repainted && { ...repainted, image: this.#png() };
  }

  mayReturn = () => true;

  /** Return the place in the viewport at which one of its pixels is drawn. */
  toClient(x: number, y: number): Point {
    const { left, top, right, bottom } = this.#drawnBox();
    const { width, height } = this.#pixels;
    return [left + ((x + 0.5) * (right - left)) / width, top + ((y + 0.5) * (bottom - top)) / height];
  }

  #png = () => this.#pixels.toDataURL().split(",")[1];

  #drawnBox(): Box {
    const { left, top, right, bottom } = contentBox(this.element);
    const { objectFit, objectPosition } = getComputedStyle(this.element);
    const { width, height } = this.#pixels;
    const room = [right - left, bottom - top];
    const factors = [room[0] / width, room[1] / height];
    const fits: Record<string, number> = {
      contain: Math.min(...factors),
      cover: Math.max(...factors),
      none: 1,
      "scale-down": Math.min(1, ...factors),
    };
    const size = fits[objectFit] ? [width * fits[objectFit], height * fits[objectFit]] : room;
    const [dx, dy] = (objectPosition || "50% 50%")
      .split(" ")
      .map((position, axis) =>
        position.endsWith("%") ? (parseFloat(position) / 100) * (room[axis] - size[axis]) : parseFloat(position) || 0,
      );
    return boxAt(left + dx, top + dy, size[0], size[1]);
  }
}
