// The operator's page. Labels and names come from users, so they are only ever set as text.

import { $, decode, figure, gazed, UNREACHABLE } from "./common.js";
import { chooseMap, lookedAt, pictures } from "./pictures.js";
import { drawPicture, drawScanpath, drawScene, pointedAt } from "./views.js";

const LISTED_CHANGES = 5;
const PHASES = { appeared: "unseen", seen: "seen", gone: "gone" };
const SPEEDS = [0.25, 0.5, 1, 2, 4, 10, "max"];
const POSES = {
  locked: "the picture is in view",
  absent: "no known picture on the screen",
  ambiguous: "cannot tell look-alike pictures apart",
  searching: "searching for a picture",
};

const view = { frame: null, drawn: [], reach: [640, 480] };
let refusal = null; // Of the operator's latest command.

const element = (tag, text, className = "") => Object.assign(document.createElement(tag), { textContent: text, className });

async function command(cmd, args) {
  refusal = null;
  const reply = await gazed.request(cmd, args).catch((error) => void (refusal = { part: cmd, message: error.message }));
  showProblems();
  return reply;
}

function showProblems() {
  const problems = gazed.status?.problems ?? [{ part: "gazed", message: "not connected", advice: UNREACHABLE }];
  const items = [...problems, ...(refusal ? [refusal] : [])].map(({ part, message, advice }) => {
    const item = element("li", "", "fault");
    item.append(element("strong", `${part}: ${message}. `), advice ?? "");
    return item;
  });
  if (items.map((item) => item.textContent).join("") !== $("problems").textContent) $("problems").replaceChildren(...items);
}

function showStatus(status) {
  showProblems();
  $("rate").textContent = figure(status?.rate_hz, " Hz");
  $("loss").textContent = figure(status?.loss, "%", 100);
  $("lock").textContent = figure(status?.lock, "%", 100);
  $("latency").textContent = figure(status?.latency_us, " ms", 1e-3, 2);
  $("delay").textContent = figure(status?.screen_delay_us, " ms", 1e-3);
  $("delay").parentElement.hidden = status?.space !== "scene";
  $("is-recording").hidden = !status?.recording;
  if (!status) return;
  $("station").textContent = `${status.station} · ${status.source} · ${status.model} saliency`;
  $("simulated").hidden = !status.simulated;
  $("replayed").hidden = !status.replayed;
  $("scene-title").textContent = status.space === "scene" ? "Scene" : "Screen";
  $("record").participant.placeholder = status.participant ?? "Participant"; // Who is recorded if it is left empty.
  const offset = status.correction_px?.map((side) => side.toFixed(0)).join(", ");
  $("seated").textContent = `${status.participant ?? "Nobody is named"} · ${offset ? `corrected by ${offset} px` : "no correction"}`;
  $("record-button").textContent = status.recording ? "Stop" : "Record";
  if (status.recording) $("path").textContent = `Recording to ${status.recording}`;
  else if ($("path").textContent.startsWith("Recording")) $("path").textContent = ""; // Another client has stopped it.
  $("replay").hidden = !status.replay;
  $("record").hidden = $("calibrate").hidden = Boolean(status.replay);
  if (status.replay) showReplay(status.replay);
}

function showReplay({ state, speed, progress }) {
  $("replay-state").textContent = state;
  $("progress").value = progress;
  $("play").textContent = state === "playing" ? "Pause" : "Play";
  if (document.activeElement === $("speed")) return;
  const option = (value) => new Option(value === "max" ? value : `${value}×`, JSON.stringify(value), false, value === speed);
  $("speed").replaceChildren(...[...new Set([...SPEEDS, speed])].map(option));
}

function showStats(stats) {
  $("fixations").textContent = figure(stats?.fixations);
  $("duration").textContent = figure(stats?.fixation_mean_us, " ms", 1e-3);
  $("seen").textContent = figure(stats?.saliency_seen, "%", 100);
}

/** List a change, or bring its line up to date. */
function listChange({ epoch, id, phase, stimulus, regions, rect, start_us, t_us }) {
  const others = [...$("changes").children].filter(({ dataset }) => dataset.epoch === `${epoch}` && dataset.id !== `${id}`);
  const where = regions.join(", ") || `${rect[2].toFixed(0)} × ${rect[3].toFixed(0)} px`;
  const after = phase === "appeared" ? "" : `after ${figure(t_us - start_us, " s", 1e-6, 1)} · `;
  const item = element("li", "");
  Object.assign(item.dataset, { epoch, id });
  item.append(element("strong", PHASES[phase], phase), ` ${after}${where} · ${stimulus}`);
  $("changes").replaceChildren(item, ...others.slice(0, LISTED_CHANGES - 1));
}

function describe(picture) {
  const among = gazed.latest("stimulus")?.others.length ? "in view" : "from the top";
  const place = pictures.length > 1 ? ` · ${pictures.indexOf(picture) + 1} of ${pictures.length} ${among}` : "";
  const unseen = pictures.reduce((sum, { changes }) => sum + changes.size, 0);
  $("stimulus").textContent = picture ? `${picture.shown.stimulus} · showing ${picture.shown.showing}${place}` : "";
  $("picture-note").textContent = picture ? picture.note : "No picture is being shown.";
  $("unseen").textContent = unseen ? `${unseen} unseen` : $("changes").children.length ? "" : "none so far";
  if (picture) showStats(picture.stats);
}

function addMarker({ label }) {
  $("markers").prepend(element("li", `${new Date().toLocaleTimeString()} · ${label}`));
  $("markers").children[4]?.remove();
}

function lateness(status) {
  const [late, doubt] = [status?.camera_latency_us, status?.camera_latency_doubt_us].map((us) => figure(us, "", 1e-3));
  return status?.camera_latency_doubt_us ? `frames ${late} ± ${doubt} ms late` : "";
}

/** Stands in for an unknown size of screen or frame: as far as gaze and pictures have gone, within reason. */
function reach(gaze, rect) {
  const far = [gaze?.x, gaze?.y].map((side, axis) => Math.max(side ?? 0, rect ? rect[axis] + rect[axis + 2] : 0));
  return (view.reach = view.reach.map((side, axis) => Math.min(Math.max(side, far[axis]), [3840, 2160][axis])));
}

function draw() {
  const [status, stimulus, gaze, pose] = ["status", "stimulus", "gaze", "pose"].map((topic) => gazed.latest(topic));
  const fresh = view.frame && (status?.replay || performance.now() - view.frame.at < 1000) ? view.frame : null;
  let note = "";
  if (status?.space === "screen") {
    drawScene($("scene"), status.screen_size_px ?? reach(gaze, stimulus?.rect), { pictures, gaze });
    if (!status.screen_size_px) note = "The screen's size is unknown. Set screen.size_px, or validate from the calibration page.";
    if (status.source === "pointer") note = "Move the mouse here to steer the simulated gaze.";
  } else if (status) {
    drawScene($("scene"), status.frame_size_px ?? reach(gaze), { frame: fresh?.bitmap, outline: (fresh ?? pose)?.corners, others: (fresh ?? pose)?.others, gaze });
    if (!fresh) note = status.lock === null ? "No frames are coming in." : "Frames are shown only with camera.share = true.";
  }
  $("scene-note").textContent = note;
  $("pose").textContent = status?.lock === null ? "" : [POSES[pose?.state], lateness(status)].filter(Boolean).join(" · ");
  const picture = lookedAt();
  const layers = [picture?.shown, picture?.bitmap, picture?.map, picture?.changed, `${status?.screen_size_px}`, innerWidth, devicePixelRatio];
  if (layers.some((layer, index) => layer !== view.drawn[index])) drawPicture($("picture"), picture, status?.screen_size_px);
  view.drawn = layers;
  drawScanpath($("scanpath"), picture, status?.screen_size_px, gaze);
  describe(picture);
  setTimeout(() => requestAnimationFrame(draw), 40);
}

function onSubmit(id, action) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    action(Object.fromEntries([...new FormData($(id))].filter(([, value]) => value)));
  };
}

onSubmit("record", async (labels) => {
  if (!gazed.status?.recording) return command("record_start", labels);
  const reply = await command("record_stop");
  $("path").textContent = reply ? `Saved ${reply.path}` : "";
});
onSubmit("mark", async (fields) => (await command("mark", fields)) && $("mark").reset());
onSubmit("replay", ({ showing }) => command("seek", { showing: Number(showing) }));
$("play").onclick = () => command(gazed.status?.replay.state === "playing" ? "pause" : "resume");
$("speed").onchange = () => command("speed", { speed: JSON.parse($("speed").value) });
$("map").onchange = () => chooseMap($("map").value);
$("scene").onpointermove = $("scene").onpointerleave = (event) => {
  if (gazed.status?.source !== "pointer") return;
  command("point", { at: event.type === "pointermove" ? pointedAt(event, gazed.status.screen_size_px) : null });
};
$("calibrate").hash = location.hash;

gazed.on("status", showStatus);
gazed.on("connection", ({ connected }) => connected || showStatus(null));
gazed.on("change", listChange);
gazed.on("marker", addMarker);
gazed.on("scene", async ({ jpeg, corners, others }) => (view.frame = { bitmap: await decode(jpeg), corners, others, at: performance.now() }));
for (const drawn of ["gaze", "pose"]) gazed.on(drawn, () => {});
chooseMap($("map").value);
showStats(null);
setTimeout(() => showStatus(gazed.status), 500);
draw();
