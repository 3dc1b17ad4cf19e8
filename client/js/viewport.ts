// Where the viewport lies on the screen. Firefox tells, and elsewhere only pointer events do.

import type { Point } from "../gazed.js";
import { type Box, boxAt } from "./boxes.ts";

declare global {
  var mozInnerScreenX: number | undefined;
  var mozInnerScreenY: number;
  interface Screen {
    left?: number;
    top?: number;
    availLeft: number;
    availTop: number;
  }
}

const ZOOMS = [5, 4, 3, 2.5, 2, 1.75, 1.5, 1.25, 1.1, 1, 0.9, 0.8, 0.75, 2 / 3, 0.5, 1 / 3, 0.3, 0.25];
const MAX_BORDER = 20; // More than this beside the viewport is a docked panel,
const MAX_BARS = 190; // and so is more than tabs, address, bookmarks and one notice above it.

const visual = () => visualViewport as VisualViewport;
const isFirefox = () => globalThis.mozInnerScreenX !== undefined;

/** Return this window and those around it, as far as they are of one origin. */
function nesting(): Window[] {
  const windows: Window[] = [window];
  for (let inner: Window = window; inner.frameElement; inner = inner.parent) windows.push(inner.parent);
  return windows;
}

const outermost = () => nesting().at(-1) as Window;
const isInForeignFrame = () => outermost() !== top;
const fillsScreen = () => window === top && innerWidth === screen.width && innerHeight === screen.height;

/** Return a text that changes whenever the viewport may have moved within the window. */
function arrangement() {
  const places = nesting().map((it) => [it.innerWidth, it.innerHeight, it.frameElement?.getBoundingClientRect()]);
  return JSON.stringify([outerWidth, outerHeight, devicePixelRatio, places]);
}

/** Return the part of the page that is displayed, in the coordinates of `clientX` and `clientY`. */
export const viewportBox = () => boxAt(visual().offsetLeft, visual().offsetTop, visual().width, visual().height);

/** Converts between a page's CSS pixels and the monitor's device pixels, as things stand when it is made. */
export class Projection {
  #ratio = devicePixelRatio * visual().scale;
  #left: number;
  #top: number;

  /** The viewport's corner is at `origin` on the screen. Unless that `isKnown`, it is a guess. */
  constructor(
    origin: Point,
    readonly isKnown: boolean,
  ) {
    this.#left = origin[0] - visual().offsetLeft * this.#ratio;
    this.#top = origin[1] - visual().offsetTop * this.#ratio;
  }

  /** Return the place in the viewport that lies at a pixel of the screen. */
  toClient = (x: number, y: number): Point => [
    (x + 0.5 - this.#left) / this.#ratio,
    (y + 0.5 - this.#top) / this.#ratio,
  ];

  /** Return the pixel of the screen that lies at a place in the viewport. */
  toScreen = (x: number, y: number): Point => [this.#left + x * this.#ratio - 0.5, this.#top + y * this.#ratio - 0.5];

  /** Return a box in the viewport as one on the screen. */
  onScreen = ({ left, top, right, bottom }: Box): Box => ({
    left: this.#left + left * this.#ratio,
    top: this.#top + top * this.#ratio,
    right: this.#left + right * this.#ratio,
    bottom: this.#top + bottom * this.#ratio,
  });
}

export class Viewport {
  #inset?: { arrangement: string; x: number; y: number }; // From the window's corner, in the units of `screenX`.
  #scale?: { screenWidth: number; value: number }; // Device pixels to one such unit.
  #first?: { layout: string; client: number; screen: number };

  constructor(options: AddEventListenerOptions) {
    addEventListener("pointermove", (event) => event.isTrusted && this.#learn(event), options);
    // A page of another origin can scroll this frame away without its knowledge, except under a resting mouse.
    const doubt = () => {
      if (isInForeignFrame()) this.#inset = undefined;
    };
    addEventListener("pointerout", (event) => event.relatedTarget || doubt(), options);
    addEventListener("wheel", doubt, options);
  }

  /** Return the present conversion. */
  project(): Projection {
    const zoom = this.#zoom();
    const [x, y, isKnown] = this.#corner(zoom);
    // A tracker counts from the corner of its own monitor. Less than this offset is a task bar.
    const monitor = (available: number) => (Math.abs(available) > 300 && !fillsScreen() ? available : 0);
    const [left, top] = [x - monitor(screen.left ?? screen.availLeft), y - monitor(screen.top ?? screen.availTop)];
    return new Projection([(left * devicePixelRatio) / zoom, (top * devicePixelRatio) / zoom], isKnown);
  }

  /** Return the screen's size in device pixels, or null while the page's zoom is only a guess. */
  screenSize(): Point | null {
    const zoom = this.#zoom();
    const spansWindow = [outerWidth, screen.width].some(
      (width) => Math.abs(width - innerWidth * zoom) <= 2 * MAX_BORDER,
    );
    if (!(spansWindow || isFirefox() || this.#measuredScale)) return null;
    const inDevicePixels = (side: number) => Math.round((side * devicePixelRatio) / zoom);
    return [inDevicePixels(screen.width), inDevicePixels(screen.height)];
  }

  get #measuredScale() {
    return this.#scale?.screenWidth === screen.width ? this.#scale.value : undefined;
  }

  #learn(event: PointerEvent) {
    const { offsetLeft, offsetTop, scale } = visual();
    const layout = [arrangement(), screenX, scale, offsetLeft].join();
    if (this.#first?.layout !== layout) this.#first = { layout, client: event.clientX, screen: event.screenX };
    const moved = event.clientX - this.#first.client;
    if (Math.abs(moved) > 100) {
      const zoom = (event.screenX - this.#first.screen) / moved / scale;
      const level = ZOOMS.find((level) => Math.abs(level / zoom - 1) < 0.02);
      if (level) this.#scale = { screenWidth: screen.width, value: devicePixelRatio / level };
    }
    const factor = scale * this.#zoom();
    const [x, y] = [(event.clientX - offsetLeft) * factor, (event.clientY - offsetTop) * factor];
    this.#inset = { arrangement: arrangement(), x: event.screenX - screenX - x, y: event.screenY - screenY - y };
  }

  /** Chromium and Safari measure windows without the page's zoom, and Firefox with it. */
  #zoom() {
    if (isFirefox() || fillsScreen()) return 1;
    if (this.#measuredScale) return devicePixelRatio / this.#measuredScale;
    const { innerWidth, innerHeight } = outermost();
    const fits = ZOOMS.filter(
      (zoom) => (innerWidth - 1) * zoom <= outerWidth && (innerHeight - 1) * zoom <= outerHeight,
    );
    const isUsualScale = (scale: number) => scale > 0.99 && Math.abs(scale * 4 - Math.round(scale * 4)) < 0.02;
    return fits.find((zoom) => isUsualScale(devicePixelRatio / zoom)) ?? fits[0] ?? 1;
  }

  /** Return the viewport's corner in the units of `screenX`, and whether that is more than a guess. */
  #corner(zoom: number): [number, number, boolean] {
    if (fillsScreen()) return [0, 0, true]; // Whatever a browser that emulates a screen says of its window.
    if (globalThis.mozInnerScreenX !== undefined) return [globalThis.mozInnerScreenX, mozInnerScreenY, true];
    if (this.#inset?.arrangement === arrangement()) {
      const knowsZoom = !isInForeignFrame() || devicePixelRatio === 1 || Boolean(this.#measuredScale);
      return [screenX + this.#inset.x, screenY + this.#inset.y, knowsZoom];
    }
    const border = Math.max((outerWidth - innerWidth * zoom) / 2, 0);
    const side = border > MAX_BORDER ? 0 : border;
    const bars = Math.max(outerHeight - innerHeight * zoom - side, 0);
    return [screenX + side, screenY + bars, window === top && border <= MAX_BORDER && bars <= MAX_BARS];
  }
}
