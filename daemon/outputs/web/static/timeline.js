// A replay's controls: play, speed, and a time line with the source's showings and markers.

/** @import { TimelineReply } from "./gazed.js" */
import { $, gazed } from "./common.js";
import { command, hasFinished, state } from "./state.js";
import { span, write } from "./text.js";
import { cleared } from "./views.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 10, "max"];
const STEP_US = 1e6; // Of an arrow key. With Shift it is ten times that.
const JUST_BEGUN_US = 500_000; // Going back from this far into a showing leads to the one before.
const NEAR_PX = 5;
const SHOWING_COLOURS = ["#2f6f8a", "#3f5478"];
const MARKER_COLOUR = "#f5b84b";

const slider = $("position", HTMLInputElement);
const speed = $("speed", HTMLSelectElement);
const track = $("track", HTMLCanvasElement);
/** @type {number | null} Where the operator has put the slider, until the daemon has heard of it. */
let heldUs = null;
/** @type {unknown[]} */
let drawn = [];

const positionUs = () => heldUs ?? state.replay?.goal_us ?? state.replay?.elapsed_us ?? 0;

/** @param {number} us From the source's start. */
async function seek(us) {
  const elapsed_us = Math.round(Math.min(Math.max(us, 0), state.replay?.duration_us ?? Infinity));
  heldUs = elapsed_us;
  if (state.replay?.state === "ended") await command("pause"); // It stood still, so it is not to start by itself.
  await command("seek", { elapsed_us, wait: false }, { repeat: true });
  if (heldUs === elapsed_us) heldUs = null;
}

/**
 * Go to the start of the next showing or to the next marker, or to the one before.
 * @param {boolean} isForward
 */
function skip(isForward) {
  const { showings = [], markers = [] } = state.timeline ?? {};
  const times = [...showings, ...markers].map((it) => it.elapsed_us).sort((one, other) => one - other);
  const nowUs = positionUs();
  const backUs = nowUs - (state.replay?.state === "playing" ? JUST_BEGUN_US : 0);
  const us = isForward ? times.find((time) => time > nowUs) : (times.findLast((time) => time < backUs) ?? 0);
  if (us !== undefined) seek(us);
}

/**
 * Say what is shown at a time, and name a marker within `nearUs` of it.
 * @param {number} us
 * @param {number} nearUs
 */
function describe(us, nearUs) {
  const { showings = [], markers = [] } = state.timeline ?? {};
  const index = showings.findLastIndex((it) => it.elapsed_us <= us && us < it.until_us);
  const marker = markers.findLast((it) => Math.abs(it.elapsed_us - us) <= nearUs);
  const showing = index >= 0 && `${showings[index].stimulus} (${index + 1} of ${showings.length})`;
  return [showing, marker && `marker: ${marker.label}`].filter(Boolean).join(" · ");
}

/** @param {TimelineReply | null} timeline */
function drawTrack(timeline) {
  const context = cleared(track);
  if (!timeline?.duration_us) return;
  const [px, { height }] = [devicePixelRatio, track];
  const scale = track.width / timeline.duration_us;
  context.font = `${12 * px}px system-ui`;
  context.textBaseline = "middle";
  for (const [index, { stimulus, elapsed_us, until_us }] of timeline.showings.entries()) {
    const [left, width] = [elapsed_us * scale, Math.max((until_us - elapsed_us) * scale, px)];
    context.fillStyle = SHOWING_COLOURS[index % 2];
    context.fillRect(left, 0.3 * height, width, height);
    if (width < 20 * px) continue;
    const name = [`${index + 1} ${stimulus}`, `${index + 1}`].find(
      (text) => context.measureText(text).width + 10 * px < width,
    );
    context.fillStyle = "#fff";
    context.fillText(name ?? "", left + 6 * px, 0.66 * height);
  }
  context.fillStyle = MARKER_COLOUR;
  for (const { elapsed_us } of timeline.markers) context.fillRect(elapsed_us * scale - px, 0, 2 * px, 0.3 * height);
}

export function showReplay() {
  const { replay, timeline } = state;
  $("replay").hidden = !replay;
  if (!replay) return;
  const [us, durationUs] = [positionUs(), replay.duration_us];
  $("replay-fields", HTMLFieldSetElement).disabled = !gazed.connected;
  write("replay-state", hasFinished() ? "ended, and gazed has exited" : replay.state);
  write("play", { playing: "Pause", seeking: "Pause", ended: "Again", waiting: "Play", paused: "Play" }[replay.state]);
  write("time", `${span(us)} / ${durationUs === null ? "…" : span(durationUs)}`);
  write("here", describe(us, 0));
  Object.assign(slider, { disabled: !durationUs, max: durationUs ?? 0, value: us, ariaValueText: span(us) });
  const speeds = [...new Set([...SPEEDS, replay.speed])];
  if (speed.length !== speeds.length || speed.value !== JSON.stringify(replay.speed)) {
    speed.replaceChildren(...speeds.map((it) => new Option(it === "max" ? it : `${it}×`, JSON.stringify(it))));
    speed.value = JSON.stringify(replay.speed);
  }
  const layers = [timeline, track.clientWidth, devicePixelRatio];
  if (layers.some((layer, index) => layer !== drawn[index])) drawTrack(timeline);
  drawn = layers;
}

async function playOrPause() {
  const now = state.replay?.state;
  if (now === "ended") await seek(0);
  await command(now === "playing" || now === "seeking" ? "pause" : "resume");
}

$("play").onclick = ({ detail: clicks }) => clicks > 1 || playOrPause();
$("previous").onclick = () => skip(false);
$("next").onclick = () => skip(true);
speed.onchange = () => command("speed", { speed: JSON.parse(speed.value) }, { repeat: true });
slider.oninput = () => {
  heldUs = slider.valueAsNumber;
};
// Not `change`, which a drag that ends where it began does not fire.
slider.onpointerup = slider.onpointercancel = slider.onchange = () => heldUs === null || seek(heldUs);
slider.onpointermove = ({ clientX }) => {
  const { left, width } = track.getBoundingClientRect();
  const usPerPx = (state.replay?.duration_us ?? 0) / width;
  const us = (clientX - left) * usPerPx;
  slider.title = `${span(us)} ${describe(us, NEAR_PX * usPerPx)}`;
};
slider.onkeydown = (event) => {
  const stepUs = event.shiftKey ? 10 * STEP_US : STEP_US;
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    ArrowLeft: () => seek(positionUs() - stepUs),
    ArrowDown: () => seek(positionUs() - stepUs),
    ArrowRight: () => seek(positionUs() + stepUs),
    ArrowUp: () => seek(positionUs() + stepUs),
    PageUp: () => skip(false),
    PageDown: () => skip(true),
    " ": playOrPause,
  };
  const action = event.altKey || event.ctrlKey || event.metaKey ? undefined : actions[event.key];
  if (action) event.preventDefault();
  action?.();
};
