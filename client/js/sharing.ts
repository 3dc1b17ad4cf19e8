// Sends the captured screen or tab to the daemon as it changes.

import type { Sharing as Handle, Point, Rect, Surface } from "../gazed.js";
import { CAPTURE_FPS, Capture } from "./capture.ts";
import { type Encoded, Encoder } from "./encoder.ts";
import { GazedError, isOutage } from "./errors.ts";
import { isHidden } from "./hidden.ts";
import type { Link } from "./link.ts";
import { type Viewport, viewportBox } from "./viewport.ts";

// The daemon drops pixels that are not repeated, so those of a page that has crashed or hangs do not stay.
const LASTS_MS = 5000;
const REPEAT_MS = 1500;
const FIRST_FRAME_MS = 20_000;

/** Sends one frame at a time. One that comes meanwhile replaces any that waits, so there is no backlog. */
export class Sharing {
  readonly #link: Link;
  readonly #viewport: Viewport;
  readonly #capture: Capture;
  readonly #encoder: Encoder;
  #end: ((error: Error | null) => void) | null = null; // Only while it runs.
  #encoded: Encoded | null = null;
  #sent: { encoded: Encoded | null; place: string; atMs: number } | null = null;

  /** Ask the user for `surface`, or else for either, with `preferred` offered first. */
  static async ask(link: Link, viewport: Viewport, surface: Surface | undefined, preferred: Surface) {
    Capture.check(surface);
    const encoder = await Encoder.start(1000 / CAPTURE_FPS);
    try {
      return new Sharing(link, viewport, await Capture.ask(surface, preferred), encoder);
    } catch (error) {
      encoder.close();
      throw error;
    }
  }

  private constructor(link: Link, viewport: Viewport, capture: Capture, encoder: Encoder) {
    this.#link = link;
    this.#viewport = viewport;
    this.#capture = capture;
    this.#encoder = encoder;
  }

  /** Resolves once the daemon has taken the first frame, and rejects if the browser gives none. */
  start(): Promise<Handle> {
    const ended = new Promise<Error | null>((resolve) => {
      this.#end = resolve;
    });
    const handle = Object.assign(() => this.stop(), { surface: this.#capture.surface, ended });
    return new Promise((resolve, reject) => {
      const deadlineMs = performance.now() + FIRST_FRAME_MS;
      let isBusy = false;
      const step = async () => {
        if (this.#capture.hasEnded) return this.stop();
        if (this.#sent && !this.#link.connected) this.#sent.atMs = -Infinity; // The next daemon has nothing.
        if (isBusy || (this.#sent && !this.#link.connected)) return;
        isBusy = true;
        await this.#catchUp().catch((error) => (this.#sent && isOutage(error)) || this.stop(error));
        isBusy = false;
        if (this.#sent) resolve(handle);
        else if (performance.now() > deadlineMs)
          this.stop(new GazedError("not_available", "the browser gave no frame"));
      };
      this.#capture.onFrame = this.#encoder.onTick = step;
      ended.then((error) =>
        reject(error ?? new GazedError("not_available", "the sharing ended before its first frame")),
      );
    });
  }

  stop(error: Error | null = null): void {
    this.#capture.close();
    this.#encoder.close();
    if (this.#end && this.#link.connected) this.#link.request("screen", { stop: true }).catch(() => {});
    if (this.#end && this.#sent && error) reportError(error);
    this.#end?.(error);
    this.#end = null;
  }

  /** Tell the daemon what it does not know yet, or would soon forget. */
  async #catchUp(): Promise<void> {
    const [isTab, atMs, sent] = [this.#capture.surface === "tab", performance.now(), this.#sent];
    const rect = isTab ? tabRect(this.#viewport) : null;
    if (isTab && !rect) {
      if (sent?.encoded !== null) await this.#link.request("screen", { stop: true });
      this.#sent = { encoded: null, place: "", atMs };
      return;
    }
    const [frame, before] = [this.#capture.take(), this.#encoded];
    const size: Point | null = rect && [Math.round(rect[2]), Math.round(rect[3])];
    if (frame || (before && size && `${size}` !== `${before.size}`)) {
      this.#encoded = (await this.#encoder.encode({ frame, size })) ?? before;
    }
    const [encoded, place] = [this.#encoded, `${rect}`];
    if (!encoded || (encoded === sent?.encoded && place === sent.place && atMs - sent.atMs < REPEAT_MS)) return;
    const askedMs = performance.now();
    const t_us = (await this.#link.request("time")).t_us - Math.round((askedMs - atMs) * 1000);
    if (!this.#end) return;
    const where = rect ? { rect } : { size_px: encoded.size };
    await this.#link.request("screen", { image: encoded.image, ...where, t_us, lasts_ms: LASTS_MS });
    this.#sent = { encoded, place, atMs };
  }
}

/** Return where the tab is on the screen, scroll bars included, or null if that is unknown. */
function tabRect(viewport: Viewport): Rect | null {
  const projection = viewport.project();
  if (isHidden() || !projection.isKnown) return null;
  const { left, top } = projection.onScreen(viewportBox());
  return [left, top, innerWidth * devicePixelRatio, innerHeight * devicePixelRatio];
}
