// The whole screen, while a calibration or validation that this page has started runs. The daemon leads it.

import { $, decode, gazed } from "./common.js";

/** @import { Run, Status } from "./gazed.js" */

const BACKDROP = "gazed calibration";
const GROWING_MS = 300; // A window that has gone full screen may report its old size for this long,
const FILLING_MS = 1500; // and on a slow desktop for this much longer.
const TOLERANCE_PX = 4;

/** @type {AbortController | null} Cancels this page's run. */
let attempt = null;

/** Whether this page has the screen for a run. */
export const isStaged = () => attempt !== null;

/**
 * Start a run on the whole screen, and draw its targets until it is over. How it ended is in `status`.
 * Resolves to false if it was cancelled before the daemon heard of it, and rejects if it cannot start.
 * @param {"calibrate" | "validate"} command
 * @param {{ points?: number, participant?: string }} options
 */
export async function stage(command, options) {
  attempt = new AbortController();
  const { signal } = attempt;
  $("target").hidden = $("hint").hidden = $("backdrop").hidden = true;
  $("stage").hidden = false;
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur(); // The space bar would press it.
  try {
    await document.documentElement.requestFullscreen();
    const screen_px = await screenSize(signal);
    signal.throwIfAborted();
    const { start_us } = await gazed.request(command, { ...options, screen_px, backdrop: true });
    await follow(start_us, signal);
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    if (document.fullscreenElement) await document.exitFullscreen().catch(() => {}); // It may be leaving already.
    attempt = null;
    $("stage").hidden = true;
  }
}

/** @type {(one: number[], other: number[]) => boolean} */
const isSame = (one, other) => one.every((side, axis) => Math.abs(side - other[axis]) <= TOLERANCE_PX);

/**
 * Return this screen's size in device pixels, which a window that fills it knows exactly.
 * @param {AbortSignal} signal
 */
async function screenSize(signal) {
  const pause = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));
  await pause(GROWING_MS);
  for (let waitedMs = 0; !signal.aborted; waitedMs += 100) {
    const own = [innerWidth, innerHeight].map((side) => Math.round(side * devicePixelRatio));
    const whole = gazed.screenSize() ?? own;
    if (isSame(own, whole)) return own;
    if (waitedMs >= FILLING_MS) {
      if (isSame(own, gazed.status?.screen_size_px ?? whole)) return own;
      // Only a real remote tracker's gaze depends on where the window lies.
      if (gazed.status?.space === "scene" || gazed.status?.simulated) return whole;
      throw new Error(`this page fills only ${own.join(" x ")} of the screen's ${whole.join(" x ")} pixels`);
    }
    await pause(100);
  }
  return null;
}

/**
 * Draw a run's targets. Resolves once the daemon has ended it, or is lost, which ends it too.
 * @param {number} start_us
 * @param {AbortSignal} signal
 */
async function follow(start_us, signal) {
  const cancel = () => void gazed.request("cancel", { start_us }).catch(() => {});
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  /** @type {(() => void)[]} */
  const unsubscribers = [];
  await new Promise((resolve) => {
    /** @type {number | null} */
    let drawn = null;
    const onStatus = (/** @type {Status} */ status) => {
      if (status.run?.start_us !== start_us) return status.t_us > start_us && resolve(null);
      if (status.run.point === drawn) return;
      if (drawn === null && status.space === "scene") void paintBackdrop();
      drawn = status.run.point;
      drawTarget(status.run, status.screen_size_px);
    };
    unsubscribers.push(gazed.on("status", onStatus), gazed.on("connection", resolve));
  });
  signal.removeEventListener("abort", cancel);
  for (const unsubscribe of unsubscribers) unsubscribe();
}

/** A scene camera has to see the very pattern that the daemon looks for. */
async function paintBackdrop() {
  const reply = await gazed.request("picture", { id: BACKDROP }).catch(() => null); // The run may be over.
  if (!reply) return;
  const [canvas, bitmap] = [$("backdrop", HTMLCanvasElement), await decode(reply.jpeg)];
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height, hidden: false });
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
}

/**
 * @param {Run} run
 * @param {Status["screen_size_px"]} size
 */
function drawTarget({ accepts, point, screen_x, screen_y }, size) {
  if (screen_x === null || screen_y === null || !size) return;
  const target = $("target");
  target.style.left = `${(100 * (screen_x + 0.5)) / size[0]}%`;
  target.style.top = `${(100 * (screen_y + 0.5)) / size[1]}%`;
  target.hidden = false;
  target.animate({ scale: [1.8, 1] }, 400);
  $("hint").hidden = !accepts || point !== 1;
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape") attempt?.abort();
  const isWaiting = attempt && gazed.status?.run?.accepts && !$("target").hidden;
  if (event.key === " " && !event.repeat && isWaiting) gazed.request("accept").catch(() => {});
});
// In full screen a browser keeps Escape to itself, and this is all that the page hears of it.
addEventListener("fullscreenchange", () => document.fullscreenElement || attempt?.abort());
