// The calibration page. The daemon runs the dialogue; this draws its targets on the whole screen.

import { $, figure, gazed, UNREACHABLE } from "./common.js";

const BACKDROP = "gazed calibration";
const LOCK_MS = 1000; // For the scene camera to find the backdrop.
let run = null; // The running dialogue's `resolve`.
let screenSize = null; // In the pixels that its targets are given in.

const typedName = () => $("participant").value.trim();
let seated = null; // Who the daemon knows to be sitting there.
let owner = null; // Whose results are on the page, once that is known.

function say(text, isFault = false) {
  Object.assign($("message"), { textContent: text, className: isFault ? "fault" : "" });
}

/** Plain grey keeps the pupil as it is in use. A head-mounted tracker needs something to register to as well. */
function paintBackdrop(space, [width, height]) {
  const context = Object.assign($("backdrop"), { width, height }).getContext("2d");
  context.fillStyle = "#808080";
  context.fillRect(0, 0, width, height);
  for (let patch = 0; space === "scene" && patch < 700; patch++) {
    const side = () => (0.015 + 0.07 * Math.random()) * height;
    context.fillStyle = `hsl(0 0% ${25 + 50 * Math.random()}%)`;
    context.fillRect(Math.random() * width - 30, Math.random() * height - 30, side(), side());
  }
}

const differ = (one, other) => one.some((side, axis) => Math.abs(side - other[axis]) > 4);
const windowSize = () => [innerWidth, innerHeight].map((side) => Math.round(side * devicePixelRatio));

/** Tell the daemon this screen's size, which a window that fills it knows exactly. Returns the size that the daemon works with. */
async function agreeOnScreen({ space, simulated }) {
  if (!simulated) {
    const fills = () => !differ(windowSize(), gazed.screenSize() ?? windowSize());
    for (let tries = 0; tries < 15 && !fills(); tries++) await pause(100);
    await gazed.request("screen", { size_px: fills() ? windowSize() : gazed.screenSize() });
  }
  const { screen_size_px: used } = await gazed.request("status");
  if (space === "screen" && !simulated && differ(windowSize(), used)) {
    throw new Error(`This page has ${windowSize().join(" x ")} pixels in full screen, but screen.size_px is ${used.join(" x ")}.
      Correct the configuration, or open this page on the participant's screen.`);
  }
  return used;
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function start(cmd, args) {
  const [status, before] = [gazed.status, gazed.latest("stimulus")];
  if (!status) return say(`gazed is not connected. ${UNREACHABLE}`, true);
  const ended = new Promise((resolve) => (run = resolve));
  owner = null;
  $("results").hidden = $("correct").hidden = $("target").hidden = $("hint").hidden = true;
  document.activeElement.blur(); // Or the space bar would press the button again.
  paintBackdrop("screen", [1, 1]);
  $("stage").hidden = false;
  let covered = false;
  try {
    await document.documentElement.requestFullscreen();
    if (typedName()) await gazed.request("participant", { name: typedName() });
    await pause(300); // The window is still growing.
    screenSize = await agreeOnScreen(status);
    paintBackdrop(status.space, screenSize);
    const image = $("backdrop").toDataURL().split(",")[1];
    covered = await gazed.request("show", { id: BACKDROP, image, rect: [0, 0, ...screenSize] });
    if (status.space === "scene") await pause(LOCK_MS);
    if (document.fullscreenElement) await gazed.request(cmd, args);
    else run({ state: "cancelled" });
    report(await ended);
  } catch (error) {
    say(error.message, true);
  }
  run = null;
  if (covered) await uncover(before ?? {}).catch(() => {});
  $("stage").hidden = true;
  if (document.fullscreenElement) document.exitFullscreen();
}

/** Put back the pictures that the targets replaced, from the bottom up. */
async function uncover({ under = [], ...top }) {
  await gazed.request("forget", { id: BACKDROP });
  if (gazed.status?.source === "demo") return;
  for (const [level, { stimulus: id, announced, digest, rect, clip, size_px }] of [top, ...under].reverse().entries()) {
    if (announced && digest !== "live") await gazed.request("show", { id, rect, clip, size_px: digest ? null : size_px, keep: level > 0 });
  }
}

function report({ kind, state, message, results }) {
  if (state === "failed") return say(`It failed: ${message}`, true);
  if (state === "cancelled") return say("Cancelled.");
  if (kind === "calibration") return say("The tracker is calibrated. Now validate it.");
  owner = seated;
  const missed = results.targets - results.measured;
  const outcome = missed ? `${missed} of ${results.targets} targets had too little gaze to measure.` : "Validated.";
  const needed = gazed.status?.space === "scene" ? "camera.fov_deg" : "screen.size_mm and screen.distance_mm";
  say(results.accuracy_deg === null ? `${outcome} For figures in degrees, set ${needed}.` : outcome, missed > 0);
  $("accuracy").textContent = results.accuracy_px ? figure(results.accuracy_px, " px") : figure(results.accuracy_deg, "°", 1, 2);
  $("worst").textContent = figure(results.worst_deg, "°", 1, 2);
  $("precision").textContent = figure(results.precision_rms_deg, "°", 1, 2);
  $("loss").textContent = figure(results.loss, "%", 100);
  $("results").hidden = false;
  $("correct").hidden = results.offset_x === null;
  $("correct").textContent = results.residual_deg === null
    ? `Correct the offset of ${figure(results.offset_x)}, ${figure(results.offset_y)} px`
    : `Correct the offset, leaving ${figure(results.residual_deg, "°", 1, 2)}`;
  $("correct").onclick = async () => {
    if (owner) await gazed.request("participant", { name: owner }); // Their recording may have stopped since.
    await correct([results.offset_x, results.offset_y], "Corrected. Validate again to check it.");
  };
}

async function correct(offset, text) {
  $("correct").hidden = true;
  await gazed.request("correct", { offset_px: offset }).then(() => say(text), (error) => say(error.message, true));
}

function cancel() {
  if (run) gazed.request("cancel").catch(() => {});
}

gazed.on("calibration", (message) => {
  if (message.state !== "target") return run?.(message);
  const [width, height] = screenSize ?? gazed.status.screen_size_px;
  $("target").style.left = `${(100 * (message.screen_x + 0.5)) / width}%`;
  $("target").style.top = `${(100 * (message.screen_y + 0.5)) / height}%`;
  $("target").hidden = false;
  $("target").animate({ scale: [1.8, 1] }, 400);
  $("hint").hidden = message.kind !== "calibration" || message.point > 1;
});
/** The name follows the daemon's, and is cleared when a recording stops: the next person may be another. */
function showParticipant(name) {
  if (name !== seated) $("participant").value = (seated = name) ?? "";
  if (name && owner && name !== owner) {
    $("results").hidden = $("correct").hidden = true;
    say("");
  }
  owner = name ?? owner;
  const unnamed = "With no name, the results go to whoever is named next.";
  $("whose").textContent = typedName() || seated ? `The results will be ${typedName() || seated}'s.` : unnamed;
}

gazed.on("status", ({ space, calibrates, simulated, participant, participant_is_current, correction_px: offset }) => {
  showParticipant(participant_is_current ? participant : null);
  $("remote").hidden = !calibrates;
  $("elsewhere").hidden = calibrates || (simulated && space === "screen");
  $("uncorrect").hidden = !offset;
  $("uncorrect").textContent = `Remove the correction of ${offset?.map((side) => side.toFixed(0)).join(", ")} px`;
});
gazed.on("connection", ({ connected }) => connected || run?.({ state: "failed", message: "the connection was lost." }));

$("calibrate").onclick = () => start("calibrate", { points: Number($("points").value) });
$("validate").onclick = () => start("validate");
$("uncorrect").onclick = () => correct([0, 0], "The correction is removed.");
$("participant").oninput = () => showParticipant(seated);
$("back").hash = location.hash;
addEventListener("keydown", (event) => {
  if (run && event.key === " " && !event.repeat) gazed.request("accept").catch(() => {});
  if (event.key === "Escape" && document.fullscreenElement) document.exitFullscreen();
});
addEventListener("fullscreenchange", () => document.fullscreenElement || cancel());
addEventListener("pagehide", cancel);
