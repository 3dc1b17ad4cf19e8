// Turns captured frames into Base64 JPEG in a worker, so that the page's thread never touches a pixel.

import type { Point } from "../gazed.js";
import { GazedError } from "./errors.ts";

interface Job {
  /** Null to use the one before again. */
  frame: VideoFrame | null;
  /** Of what the frame shows. A browser may scale that, and put bars around it. Null if it shows nothing else. */
  size: Point | null;
}

/** `size` is that of the original, and the image may be smaller. */
export interface Encoded {
  image: string;
  size: Point;
}

type Answer = "tick" | { encoded: Encoded | null } | { fault: string };

declare const FileReaderSync: new () => { readAsDataURL(blob: Blob): string };

/** The worker's whole program. It is passed on as text, so it can use nothing else in this file. */
function work(tickMs: number): void {
  const maxPixels = 1_000_000; // gazed would halve more anyway.
  const canvas = new OffscreenCanvas(1, 1);
  const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  const answer = (message: Answer) => postMessage(message);
  let frame: VideoFrame | null = null;
  let before: Encoded | null = null;

  async function encode(job: Job): Promise<Encoded | null> {
    if (job.frame) frame?.close();
    frame = job.frame ?? frame;
    if (!frame || !context) throw new Error("there is nothing to draw");
    const { displayWidth, displayHeight } = frame;
    const size = job.size ?? [displayWidth, displayHeight];
    const shrink = 2 ** Math.max(Math.ceil(Math.log2((size[0] * size[1]) / maxPixels) / 2), 0);
    const [width, height] = [Math.round(size[0] / shrink), Math.round(size[1] / shrink)];
    const scale = Math.max(width / displayWidth, height / displayHeight); // Any bars fall beyond the canvas.
    const [across, down] = [displayWidth * scale, displayHeight * scale];
    Object.assign(canvas, { width, height });
    context.imageSmoothingQuality = "medium";
    context.drawImage(frame, (width - across) / 2, (height - down) / 2, across, down);
    const url = new FileReaderSync().readAsDataURL(await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 }));
    const image = url.slice(url.indexOf(",") + 1);
    if (image === before?.image && `${size}` === `${before.size}`) return null;
    before = { image, size };
    return before;
  }

  self.onmessage = ({ data }: MessageEvent<Job>) =>
    encode(data).then(
      (encoded) => answer({ encoded }),
      (error) => answer({ fault: `${error}` }),
    );
  setInterval(answer, tickMs, "tick");
  answer("tick");
}

/** The page's end of the worker. It also keeps time, since a hidden page's own timers are slowed down. */
export class Encoder {
  onTick = () => {};
  readonly #worker: Worker;
  #job?: { resolve(encoded: Encoded | null): void; reject(error: GazedError): void };

  /** Resolves once the worker runs, and rejects if the page may not have one. */
  static async start(tickMs: number): Promise<Encoder> {
    const url = URL.createObjectURL(new Blob([`(${work})(${tickMs})`], { type: "text/javascript" }));
    try {
      const worker = new Worker(url);
      await new Promise((onmessage, onerror) => Object.assign(worker, { onmessage, onerror }));
      return new Encoder(worker);
    } catch {
      const need = "its Content-Security-Policy must allow worker-src blob:, and not require Trusted Types";
      throw new GazedError("not_allowed", `this page may not start the worker that compresses the screen: ${need}`);
    } finally {
      URL.revokeObjectURL(url);
    }
  }

  private constructor(worker: Worker) {
    this.#worker = worker;
    worker.onmessage = ({ data }: MessageEvent<Answer>) => {
      if (data === "tick") this.onTick();
      else if ("encoded" in data) this.#job?.resolve(data.encoded);
      else this.#job?.reject(new GazedError("not_available", `a captured frame cannot be compressed: ${data.fault}`));
    };
  }

  /** Resolves to null if the result is the same as the one before. It takes the frame over, and one job at a time. */
  encode(job: Job): Promise<Encoded | null> {
    return new Promise((resolve, reject) => {
      this.#job = { resolve, reject };
      this.#worker.postMessage(job, job.frame ? [job.frame] : []);
    });
  }

  close(): void {
    this.#worker.terminate();
    this.#job?.resolve(null);
  }
}
