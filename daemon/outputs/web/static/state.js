// The daemon's state, as the operator's page last heard it. Each part is replaced whole, and none is added up from
// events, so it does not matter when the page was opened.

/** @import { OverviewReply, Playback, Replies, Status, TimelineReply } from "./gazed.js" */
import { gazed } from "./common.js";

const POLL_MS = 100;

export const state = {
  /** @type {Status | null} It is null while the daemon is away, unless its replay had ended. */
  status: null,
  /** @type {OverviewReply | null} */
  overview: null,
  /** @type {Playback | null} From the newer of those two. */
  replay: null,
  /** @type {TimelineReply | null} */
  timeline: null,
  /** @type {{ part: string, message: string, advice?: string } | null} Of this page's latest command. */
  refusal: null,
};

/** @type {Set<string>} */
const underWay = new Set();

/** Whether the daemon has gone because its replay was over. */
export const hasFinished = () => !gazed.connected && state.replay?.state === "ended";

/** Return the overview, unless it is of some moment that a seek is passing. */
export const settled = () => (state.replay?.state === "seeking" ? null : state.overview);

/**
 * Send a command, and return whether it was carried out. By then `state` shows its effect.
 * It is dropped if the same one is still under way, as in a double click, unless it may `repeat`.
 * @param {keyof Replies} cmd
 * @param {Record<string, unknown>} [args]
 */
export async function command(cmd, args, { repeat = false } = {}) {
  if (!gazed.connected || (underWay.has(cmd) && !repeat)) return false;
  underWay.add(cmd);
  state.refusal = null;
  try {
    await gazed.request(cmd, args);
  } catch (error) {
    state.refusal = { part: cmd, message: error instanceof Error ? error.message : `${error}` };
    return false;
  } finally {
    await refresh();
    underWay.delete(cmd);
  }
  return true;
}

async function refresh() {
  if (!gazed.connected) return;
  try {
    state.overview = await gazed.request("overview");
    state.replay = state.overview.replay;
    if (state.replay && state.replay.duration_us !== state.timeline?.duration_us) {
      state.timeline = await gazed.request("timeline");
    }
  } catch {
    // The connection is lost or busy. The first is shown, and the next poll mends the second.
  }
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS);
}

gazed.on("status", (status) => Object.assign(state, { status, replay: status.replay }));
gazed.on("connection", ({ connected }) => {
  if (connected) state.refusal = null;
  if (!hasFinished()) Object.assign(state, { status: null, overview: null, replay: null, timeline: null });
});
poll();
