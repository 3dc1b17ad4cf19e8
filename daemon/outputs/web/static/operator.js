// The operator's page. It is drawn anew from the daemon's state, many times a second.

/** @import { Gaze, OverviewReply, Point, Scene, Status } from "./gazed.js" */
/** @import { Picture } from "./pictures.js" */
import { $, decode, figure, gazed, UNREACHABLE } from "./common.js";
import { showControls } from "./controls.js";
import { chooseMap, pictures } from "./pictures.js";
import { hasFinished, settled, state } from "./state.js";
import { list, write } from "./text.js";
import { showReplay } from "./timeline.js";
import { drawPicture, drawScanpath, drawScene, pointedAt } from "./views.js";

const DRAW_MS = 40;
const CONNECTING_MS = 1000; // A page that has just been opened is no fault.
const STALE_FRAME_US = 2e6;
const PHASES = { appeared: "unseen", seen: "seen", gone: "gone" };
const POSES = {
  locked: "the picture is in view",
  absent: "no known picture on the screen",
  ambiguous: "cannot tell look-alike pictures apart",
  searching: "searching for a picture",
};

const scene = $("scene", HTMLCanvasElement);
const map = $("map", HTMLSelectElement);
/** @type {(Scene & { bitmap: ImageBitmap, cameUs?: number }) | null} */
let frame = null;
/** @type {Point} */
let reached = [640, 480];
/** @type {unknown[]} What the picture's canvas shows. */
let drawn = [];

function showProblems() {
  const isAway = !gazed.connected && !hasFinished() && performance.now() > CONNECTING_MS;
  const away = { part: "gazed", message: "not connected", advice: UNREACHABLE };
  const problems = [state.refusal, isAway && away, ...(state.status?.problems ?? [])];
  list(
    "problems",
    problems.flatMap((it) => (it ? { lead: `${it.part}: ${it.message}.`, text: it.advice ?? "", kind: "fault" } : [])),
  );
}

/** @param {Status | null} status */
function showStatus(status) {
  const flowing = state.replay && state.replay.state !== "playing" ? null : status;
  write("rate", figure(flowing?.rate_hz, " Hz"));
  write("loss", figure(flowing?.loss, "%", 100));
  write("lock", figure(flowing?.lock, "%", 100));
  write("latency", figure(flowing?.latency_us, " ms", 1e-3, 2));
  write("delay", figure(status?.screen_delay_us, " ms", 1e-3));
  write("station", status ? `${status.station} · ${status.source} · ${status.model} saliency` : "");
  if (status) write("scene-title", status.space === "screen" ? "Screen" : "Scene");
  $("delay-figure").hidden = status?.space !== "scene";
  $("simulated").hidden = !status?.simulated;
  $("replayed").hidden = !status?.replayed;
  Object.assign($("calibrate", HTMLAnchorElement), { hidden: Boolean(state.replay), hash: location.hash });
}

/** @param {OverviewReply | null} overview */
function showChanges(overview) {
  const lines = (overview?.changes ?? []).toReversed().map(({ phase, stimulus, regions, rect, start_us, t_us }) => {
    const where = regions.join(", ") || `${rect[2].toFixed(0)} × ${rect[3].toFixed(0)} px`;
    const after = phase === "appeared" ? "" : `after ${figure(t_us - start_us, " s", 1e-6, 1)} · `;
    return { lead: PHASES[phase], text: `${after}${where} · ${stimulus}`, kind: phase };
  });
  const unseen = overview?.showings.reduce((sum, showing) => sum + showing.unseen.length, 0);
  list("changes", lines);
  write("unseen", unseen ? `${unseen} unseen` : overview && !lines.length ? "none so far" : "");
}

/**
 * Stands in for an unknown size of screen or frame: as far as gaze and pictures have gone, within reason.
 * @param {Pick<Gaze, "x" | "y"> | null} gaze
 * @param {Picture[]} shown
 */
function reach(gaze, shown) {
  const [x, y, width, height] = shown[0]?.shown.rect ?? [0, 0, 0, 0];
  reached = [
    Math.min(Math.max(reached[0], gaze?.x ?? 0, x + width), 3840),
    Math.min(Math.max(reached[1], gaze?.y ?? 0, y + height), 2160),
  ];
  return reached;
}

/**
 * Whether the newest frame came lately, on the daemon's clock. That stands still in a paused replay.
 * @param {OverviewReply} overview
 */
function isCurrent({ epoch, t_us }) {
  if (frame?.epoch !== epoch) return false;
  frame.cameUs ??= t_us;
  return t_us - frame.cameUs < STALE_FRAME_US;
}

/** @param {OverviewReply | null} overview */
function whyNoFrame(overview) {
  if (!overview || state.replay?.state === "ended") return "";
  if (state.timeline?.has_frames === false) return "This source has no scene frames.";
  if (!state.replay && state.status?.lock === null) return "No frames are coming in.";
  return frame ? "" : "Frames are shown only with camera.share = true.";
}

/**
 * @param {Status | null} status
 * @param {OverviewReply | null} overview
 * @param {Picture[]} shown
 * @param {Omit<Gaze, "topic"> | null} gaze
 */
function showScene(status, overview, shown, gaze) {
  let note = "";
  if (status?.space === "scene") {
    const isFresh = overview && isCurrent(overview);
    const [bitmap, pose] = isFresh ? [frame?.bitmap, frame] : [undefined, overview?.pose];
    drawScene(scene, status.frame_size_px ?? reach(gaze, []), { bitmap, pose, gaze });
    if (!isFresh) note = whyNoFrame(overview);
  } else {
    drawScene(scene, status?.screen_size_px ?? reach(gaze, shown), { pictures: shown, gaze });
    if (status?.source === "pointer") note = "Move the mouse here to steer the simulated gaze.";
    else if (status && !status.screen_size_px) {
      note = "The screen's size is unknown. Set screen.size_px, or validate from the calibration page.";
    }
  }
  const [late, doubt] = [status?.camera_latency_us, status?.camera_latency_doubt_us].map((us) => figure(us, "", 1e-3));
  const lateness = status?.camera_latency_doubt_us ? ` · frames ${late} ± ${doubt} ms late` : "";
  write("scene-note", note);
  write("pose", overview?.pose ? `${POSES[overview.pose.state]}${lateness}` : "");
}

/** @param {OverviewReply | null} overview */
function whyNoPicture(overview) {
  if (state.replay?.state === "ended") return "The replay has ended.";
  if (state.replay?.state === "seeking") return "Seeking…";
  return overview ? "No picture is being shown." : "";
}

/**
 * Show the picture of the latest fixation, or else the top one.
 * @param {OverviewReply | null} overview
 * @param {Picture[]} shown
 * @param {Omit<Gaze, "topic"> | null} gaze
 */
function showPicture(overview, shown, gaze) {
  /** @param {Picture | undefined} picture */
  const recentOf = (picture) => overview?.showings.find(({ showing }) => showing === picture?.shown.showing);
  /** @param {Picture} picture */
  const lastLook = (picture) => recentOf(picture)?.fixations.at(-1)?.id ?? 0;
  const isSpread = Boolean(shown[0]?.shown.others.length); // Then the daemon has put that picture first.
  const picture = (isSpread ? shown : shown.toSorted((one, other) => lastLook(other) - lastLook(one))).at(0);
  const [recent, screen] = [recentOf(picture), state.status?.screen_size_px ?? null];
  const canvas = $("picture", HTMLCanvasElement);
  const layout = [recent?.changed, screen, canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
  const layers = [picture?.shown, picture?.bitmap, picture?.map, JSON.stringify(layout)];
  if (layers.some((layer, index) => layer !== drawn[index])) drawPicture(canvas, picture, screen, recent);
  drawn = layers;
  drawScanpath($("scanpath", HTMLCanvasElement), picture, screen, recent, gaze);

  const among = `of ${shown.length} ${isSpread ? "in view" : "from the top"}`;
  const place = picture && shown.length > 1 ? ` · ${shown.indexOf(picture) + 1} ${among}` : "";
  write("stimulus", picture ? `${picture.shown.stimulus} · showing ${picture.shown.showing}${place}` : "");
  write("picture-note", picture ? picture.note : whyNoPicture(overview));
  write("fixations", figure(recent && (recent.stats?.fixations ?? 0)));
  write("duration", figure(recent?.stats?.fixation_mean_us, " ms", 1e-3));
  write("seen", figure(recent?.stats?.saliency_seen, "%", 100));
}

function draw() {
  setTimeout(() => requestAnimationFrame(draw), DRAW_MS);
  const overview = settled();
  const shown = pictures.filter(({ epoch }) => epoch === overview?.epoch);
  const isHeld = state.replay && state.replay.state !== "playing";
  const heldGaze = state.replay?.state === "ended" ? null : overview?.gaze;
  const gaze = (isHeld ? heldGaze : gazed.latest("gaze")) ?? null;
  showProblems();
  showStatus(state.status);
  showControls();
  showReplay();
  showChanges(overview);
  showScene(state.status, overview, shown, gaze);
  showPicture(overview, shown, gaze);
}

map.onchange = () => chooseMap(map.value);
scene.onpointermove = scene.onpointerleave = (event) => {
  if (gazed.status?.source !== "pointer") return;
  const at = event.type === "pointermove" ? pointedAt(scene, event, gazed.status.screen_size_px ?? reached) : null;
  gazed.request("point", { at }).catch(() => {}); // The next move tries again.
};
gazed.on("scene", async (message) => {
  const bitmap = await decode(message.jpeg);
  frame?.bitmap.close();
  frame = { ...message, bitmap };
});
gazed.on("connection", () => {
  frame = null;
});
gazed.on("gaze", () => {});
chooseMap(map.value);
draw();
