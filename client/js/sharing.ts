// Sends a captured screen's frames, one at a time. One that comes meanwhile replaces any that waits.

import { GazedError, isOutage } from "./errors.ts";
import type { Link } from "./link.ts";

declare class MediaStreamTrackProcessor {
  constructor(options: { track: MediaStreamTrack; maxBufferSize: number });
  readable: ReadableStream<VideoFrame>;
}

const FPS = 10;

/** Ask the user for the screen. */
export async function capture(): Promise<MediaStreamTrack> {
  if (!navigator.mediaDevices?.getDisplayMedia || !("MediaStreamTrackProcessor" in window)) {
    throw new GazedError(
      "not_available",
      "sharing the screen needs a Chromium browser, and a page on localhost or HTTPS",
    );
  }
  const options = {
    video: { displaySurface: "monitor", frameRate: FPS, resizeMode: "none" },
    surfaceSwitching: "exclude",
  };
  return (await navigator.mediaDevices.getDisplayMedia(options)).getVideoTracks()[0];
}

export class Sharing {
  #frames: ReadableStreamDefaultReader<VideoFrame>;
  #canvas = document.createElement("canvas");
  #sent?: string; // The image that the daemon has.
  #sending: Promise<unknown> = Promise.resolve();
  #unlisten?: () => void;

  constructor(
    private link: Link,
    private track: MediaStreamTrack,
  ) {
    // Unlike a <video>, this goes on in a hidden tab.
    this.#frames = new MediaStreamTrackProcessor({ track, maxBufferSize: 1 }).readable.getReader();
  }

  /** Resolves once the daemon has taken the first frame. */
  async start() {
    const surface = this.track.getSettings().displaySurface;
    if (surface !== "monitor") {
      const what = surface === "browser" ? "tab" : "window";
      throw new GazedError("not_allowed", `share the entire screen: the pixels of a ${what} are not the screen's`);
    }
    if (!(await this.#read())) throw new GazedError("not_available", "the sharing ended before its first frame");
    await this.#send();
    this.#unlisten = this.link.on("connection", ({ connected }) => {
      this.#sent = undefined;
      if (connected) this.#offer(); // A still screen may bring no new frame.
    });
    this.#run();
  }

  stop() {
    this.track.stop();
    if (!this.#unlisten) return;
    this.#unlisten();
    this.#unlisten = undefined;
    this.link.request("screen", { stop: true }).catch(() => {});
  }

  async #run() {
    while (await this.#read()) await this.#offer();
    this.stop();
  }

  async #read() {
    const { value: frame } = await this.#frames.read();
    if (!frame) return false;
    Object.assign(this.#canvas, { width: frame.displayWidth, height: frame.displayHeight });
    this.#canvas.getContext("2d", { willReadFrequently: true })?.drawImage(frame, 0, 0);
    frame.close();
    return true;
  }

  #offer() {
    const fail = (error: unknown) => {
      if (isOutage(error)) return;
      this.stop();
      reportError(error);
    };
    this.#sending = this.#sending.then(() => (this.link.connected ? this.#send() : undefined)).catch(fail);
    return this.#sending;
  }

  async #send() {
    const time = this.link.request("time"); // Asked first, since compressing takes a while.
    const image = this.#canvas.toDataURL("image/jpeg").split(",")[1];
    const { t_us } = await time;
    if (image === this.#sent || this.track.readyState === "ended") return;
    await this.link.request("screen", { image, t_us });
    this.#sent = image;
  }
}
