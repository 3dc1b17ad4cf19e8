const POLL_MS = 100; // Nothing announces that a window has moved, or that CSS has moved an element.
const LEAST_MS = 15;
const BUSY_SHARE = 0.2; // The most of the page's time that the job takes while things happen,
const IDLE_SHARE = 0.02; // and while nothing is known to.

/** Runs a job soon after each `poke`, and now and then without, but never so often that it slows the page. */
export class Pacer {
  #timer?: number;
  #notBeforeMs = 0;
  #isDue = false;

  constructor(
    private job: () => void,
    private signal: AbortSignal,
  ) {
    this.#wait(POLL_MS);
  }

  poke = () => {
    if (this.#isDue) return;
    this.#isDue = true;
    this.#wait(this.#notBeforeMs - performance.now());
  };

  #wait(ms: number) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.signal.aborted || this.#run(), ms);
  }

  #run() {
    const startMs = performance.now();
    this.#isDue = false;
    try {
      this.job();
    } finally {
      const costMs = performance.now() - startMs;
      this.#notBeforeMs = startMs + Math.max(LEAST_MS, costMs / BUSY_SHARE);
      this.#wait(this.#isDue ? this.#notBeforeMs - performance.now() : Math.max(POLL_MS, costMs / IDLE_SHARE));
    }
  }
}
