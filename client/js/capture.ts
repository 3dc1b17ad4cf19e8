// Asks the user for the screen or this tab, and holds the newest frame of it.

import type { Surface } from "../gazed.js";
import { GazedError } from "./errors.ts";
import { tabCaptures } from "./hidden.ts";

export const CAPTURE_FPS = 10;
const OVERDUE_MS = 500;

// Only Chromium has these.
declare const MediaStreamTrackProcessor:
  | (new (init: {
      track: MediaStreamTrack;
      maxBufferSize: number;
    }) => { readable: ReadableStream<VideoFrame> })
  | undefined;
type Devices = MediaDevices & {
  setCaptureHandleConfig?(config: { handle: string; permittedOrigins: string[] }): void;
};
type Track = MediaStreamTrack & {
  getCaptureHandle?(): { handle?: string } | null;
  stats?: { discardedFrames: number } | null;
};

/** What the user has agreed to share. */
export class Capture {
  onFrame = () => {};
  readonly surface: Surface;
  readonly #track: Track;
  #video?: HTMLVideoElement;
  #newest: VideoFrame | null = null;
  #discarded: number | null = null; // How many frames the browser had dropped when the newest came.
  #waitingSinceMs = performance.now();

  /** Throw if this page cannot ask for that surface, or for any. */
  static check(surface?: Surface): void {
    if (surface !== undefined && surface !== "tab" && surface !== "screen") {
      throw new TypeError(`surface must be "tab" or "screen", not ${surface}`);
    }
    if (!isSecureContext)
      throw new GazedError("not_available", "only a page on localhost or HTTPS can share the screen");
    if (!navigator.mediaDevices?.getDisplayMedia || !globalThis.VideoFrame) {
      throw new GazedError("not_available", "this browser cannot share the screen");
    }
    if (surface === "tab" && !canKnowTab()) {
      throw new GazedError("not_available", "a tab can be shared only in Chromium, and not from a frame");
    }
  }

  /** Accept only `surface`, if that is given. Otherwise `preferred` is offered first, where it can be. */
  static async ask(surface: Surface | undefined, preferred: Surface): Promise<Capture> {
    const devices: Devices = navigator.mediaDevices;
    const handle = surface !== "screen" && canKnowTab() ? crypto.randomUUID() : null;
    if (handle) devices.setCaptureHandleConfig?.({ handle, permittedOrigins: ["*"] });
    const preferCurrentTab = handle !== null && (surface ?? preferred) === "tab";
    const options = {
      video: { displaySurface: preferCurrentTab ? "browser" : "monitor", frameRate: CAPTURE_FPS, resizeMode: "none" },
      preferCurrentTab,
      selfBrowserSurface: handle ? "include" : "exclude",
      surfaceSwitching: "exclude",
    };
    const stream = await devices.getDisplayMedia(options).catch((error: Error) => {
      const code = error.name === "NotAllowedError" ? "not_allowed" : "not_available";
      throw new GazedError(code, `the browser did not share the screen: ${error.message}`);
    });
    const [track]: Track[] = stream.getVideoTracks();
    const given = surfaceOf(track);
    if (given === "screen" ? surface !== "tab" : handle && track.getCaptureHandle?.()?.handle === handle) {
      return new Capture(track, given === "screen" ? "screen" : "tab");
    }
    track.stop();
    const wanted = surface === "tab" ? "this tab" : `the entire screen${handle ? " or this tab" : ""}`;
    const why = given === "screen" ? ", not the entire screen" : `: gazed cannot tell where that ${given} is`;
    throw new GazedError("not_allowed", `share ${wanted}${why}`);
  }

  private constructor(track: MediaStreamTrack, surface: Surface) {
    this.#track = track;
    this.surface = surface;
    if (surface === "tab") tabCaptures.add(this);
    if (typeof MediaStreamTrackProcessor === "undefined") {
      // Firefox slows a capture down only where it may scale it.
      const { width, height } = track.getSettings();
      const slower = { width, height, frameRate: CAPTURE_FPS, resizeMode: "crop-and-scale" };
      track.applyConstraints(slower).catch(() => {});
      this.#video = Object.assign(document.createElement("video"), {
        srcObject: new MediaStream([track]),
        muted: true,
      });
      this.#video.play().catch(() => track.stop());
    } else {
      // Chromium's <video> would stand still in a hidden tab.
      this.#read(new MediaStreamTrackProcessor({ track, maxBufferSize: 1 }).readable).catch(() => track.stop());
    }
  }

  get hasEnded(): boolean {
    return this.#track.readyState === "ended";
  }

  /** Return the newest frame, which the caller must close, or null if there is known to be no new one. */
  take(): VideoFrame | null {
    if (this.#video) return this.#video.readyState < this.#video.HAVE_CURRENT_DATA ? null : new VideoFrame(this.#video);
    const frame = this.#newest;
    this.#newest = null;
    if (!frame) this.#askAgainIfOverdue();
    return frame;
  }

  close(): void {
    tabCaptures.delete(this);
    this.#track.stop();
    this.#newest?.close();
  }

  async #read(frames: ReadableStream<VideoFrame>): Promise<void> {
    for await (const frame of frames) {
      this.#newest?.close();
      this.#newest = frame;
      this.#discarded = this.#countDiscarded();
      this.#waitingSinceMs = performance.now();
      if (this.hasEnded) frame.close();
      else this.onFrame();
    }
  }

  #countDiscarded(): number {
    return this.#track.stats?.discardedFrames ?? 0;
  }

  /**
   * Chromium drops a frame that follows another too closely, and sends no more while nothing changes. So the first, or
   * the last of a change, may never come. Each new reader of the track makes it send one to all.
   */
  #askAgainIfOverdue(): void {
    if (this.#discarded === this.#countDiscarded() || performance.now() - this.#waitingSinceMs < OVERDUE_MS) return;
    if (typeof MediaStreamTrackProcessor === "undefined") return;
    this.#waitingSinceMs = performance.now();
    const bin = new WritableStream<VideoFrame>({ write: (frame) => frame.close() });
    const { readable } = new MediaStreamTrackProcessor({ track: this.#track, maxBufferSize: 1 });
    readable.pipeTo(bin, { signal: AbortSignal.timeout(OVERDUE_MS) }).catch(() => {});
  }
}

/** Whether this page can tell its own tab from another, and knows what that shows. */
function canKnowTab(): boolean {
  return "setCaptureHandleConfig" in navigator.mediaDevices && window === top;
}

function surfaceOf(track: MediaStreamTrack): Surface | "window" {
  const { displaySurface, width = 0, height = 0 } = track.getSettings();
  if (displaySurface) return displaySurface === "monitor" ? "screen" : displaySurface === "browser" ? "tab" : "window";
  // Firefox does not say. A window of the screen's size fills it.
  const misfit = Math.hypot(width - screen.width * devicePixelRatio, height - screen.height * devicePixelRatio);
  return misfit <= 2 * devicePixelRatio ? "screen" : "window";
}
