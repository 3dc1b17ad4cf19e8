// The calibration page. All that it says is rendered from the daemon's `status`, so every copy of it says the same.

import { isStaged, stage } from "./calibration-stage.js";
import { $, figure, gazed, UNREACHABLE } from "./common.js";

/** @import { Status, Validation } from "./gazed.js" */

const CONNECTING_MS = 1000; // After this, having no connection is a fault.
const nameField = $("participant", HTMLInputElement);

/** @type {string | null} The daemon's name that the field was last filled with. */
let filledName = null;
/** @type {{ text: string, isFault: boolean, during: string } | null} Why this page's last command did nothing. */
let notice = null;

/** A notice is out of date once this has changed. */
function situation() {
  const { status } = gazed;
  return JSON.stringify(status && [status.epoch, status.run?.start_us, status.participant, status.correction_px]);
}

/**
 * @param {string} id
 * @param {string | null | undefined} text Without any, the element is hidden.
 */
function fill(id, text) {
  const element = $(id);
  element.hidden = !text;
  if (element.textContent !== (text ?? "")) element.textContent = text ?? ""; // Or a screen reader would repeat it.
}

function render() {
  const { status } = gazed;
  const isIdle = status !== null && !status.run && !status.replay;
  for (const id of ["controls", "correction"]) $(id, HTMLFieldSetElement).disabled = !isIdle;
  fill("faults", faults(status).join("\n"));
  fill("stage-faults", status?.rate_hz === 0 ? "The tracker sends no samples." : null); // Less would only distract.
  $("remote").hidden = !status?.calibrates;
  $("elsewhere").hidden = !isIdle || status.calibrates || (status.simulated && status.space === "screen");
  $("cancel").hidden = !status?.run;
  if (notice?.during !== situation()) notice = null;
  const { text, isFault } = notice ?? progress(status);
  fill("message", text);
  $("message").className = isFault ? "fault" : "";
  $("results").hidden = !status?.validation;
  $("correction").hidden = !status?.validation && !status?.correction_px;
  if (!status) return;
  renderName(status.participant_is_current ? status.participant : null);
  renderCorrection(status);
  if (status.validation) renderValidation(status.validation, status.space);
}

/** @param {Status | null} status */
function faults(status) {
  if (!status) return [`gazed is not connected. ${UNREACHABLE}`];
  if (status.replay) return ["gazed is replaying a file, so there is no tracker to calibrate."];
  return status.problems
    .filter(({ part }) => part === "tracker" || part === "camera")
    .map(({ part, message, advice }) => `The ${part}: ${message}. ${advice}`);
}

/** @param {Status | null} status */
function progress(status) {
  const { run, last_run: last } = status ?? {};
  if (run) return { text: `A ${run.kind} is running: target ${run.point ?? 1} of ${run.points}.`, isFault: false };
  if (last?.state === "failed") return { text: sentence(`The ${last.kind} failed: ${last.message}`), isFault: true };
  if (last?.state === "cancelled") return { text: "Cancelled.", isFault: false };
  if (last?.kind === "calibration") return { text: "The tracker is calibrated. Now validate it.", isFault: false };
  const isUnchecked = status && !status.validation && !status.correction_px && !status.replay;
  return { text: isUnchecked ? "There is no validation yet, and no correction." : "", isFault: false };
}

const sentence = (/** @type {string} */ text) => (/[.?]$/.test(text) ? text : `${text}.`);

/**
 * The field follows the daemon's name, which goes when a recording stops: the next person may be another.
 * @param {string | null} seated
 */
function renderName(seated) {
  if (seated !== filledName) nameField.value = seated ?? "";
  filledName = seated;
  const name = nameField.value.trim() || seated;
  fill("whose", name ? `The results will be ${name}'s.` : "With no name, the results go to whoever is named next.");
}

/**
 * Format an error in degrees, or in pixels while the scale is unknown.
 * @param {number | null} px
 * @param {Validation} validation
 */
const length = (px, { px_per_degree }) => (px_per_degree ? figure(px, "°", 1 / px_per_degree, 2) : figure(px, " px"));

/**
 * @param {Validation} validation
 * @param {Status["space"]} space
 */
function renderValidation(validation, space) {
  fill(
    "heading",
    validation.participant ? `The latest validation of ${validation.participant}` : "The latest validation",
  );
  fill("verdict", validation.is_estimate ? `${validation.verdict}, by estimate` : validation.verdict);
  $("verdict").className = validation.verdict;
  fill("advice", validation.advice);
  fill("accuracy", length(validation.accuracy_px, validation));
  fill("worst", length(validation.worst_px, validation));
  fill("precision", length(validation.precision_rms_px, validation));
  fill("loss", figure(validation.loss, "%", 100));
  const needed = space === "scene" ? "camera.fov_deg" : "screen.size_mm and screen.distance_mm";
  const caveats = [
    validation.is_estimate && "The correction has changed since, so this is an estimate. Validate again to check it.",
    !validation.px_per_degree && `The verdict assumes a usual scale. For figures in degrees, set ${needed}.`,
  ];
  fill("caveats", caveats.filter(Boolean).join(" "));
}

/** @param {Status} status */
function renderCorrection({ correction_px: offset, validation }) {
  const without = validation ? ` Without it, the error is ${length(validation.uncorrected_px, validation)}.` : "";
  const sides = offset?.map(Math.round).join(", ");
  fill("in-force", offset ? `A correction of ${sides} px is in force.${without}` : "No correction is in force.");
  fill("no-offset", validation?.no_offset_reason);
  fill("correct", validation?.offset_px && `Correct the offset, leaving ${length(validation.residual_px, validation)}`);
  $("uncorrect").hidden = !offset;
}

/**
 * Carry out what a button asks for, and say why if that is refused.
 * @param {() => Promise<unknown>} action Resolves to false if it was cancelled before it began.
 */
async function act(action) {
  notice = null;
  try {
    if ((await action()) === false) notice = { text: "Cancelled.", isFault: false, during: situation() };
  } catch (error) {
    const text = sentence(`That did not work: ${error instanceof Error ? error.message : error}`);
    if (gazed.connected) notice = { text, isFault: true, during: situation() };
  }
  render();
}

/**
 * @param {"calibrate" | "validate"} command
 * @param {number} [points]
 */
function start(command, points) {
  if (!isStaged()) void act(() => stage(command, { points, participant: nameField.value.trim() || undefined }));
}

async function correct() {
  const { validation, participant_is_current } = gazed.status ?? {};
  if (!validation?.offset_px) return;
  // Their recording has stopped since, and the correction must not go to whoever is named next.
  if (validation.participant && !participant_is_current) await gazed.participant(validation.participant);
  await gazed.request("correct", { offset_px: validation.offset_px });
}

$("calibrate").onclick = () => start("calibrate", Number($("points", HTMLSelectElement).value));
$("validate").onclick = () => start("validate");
$("cancel").onclick = () => act(() => gazed.request("cancel", { start_us: gazed.status?.run?.start_us }));
$("correct").onclick = () => act(correct);
$("uncorrect").onclick = () => act(() => gazed.request("correct", { offset_px: [0, 0] }));
nameField.oninput = render;
gazed.on("status", render);
gazed.on("connection", ({ connected }) => connected || render());
setTimeout(render, CONNECTING_MS);

const passToken = () => Object.assign($("back", HTMLAnchorElement), { hash: location.hash });
addEventListener("hashchange", passToken);
passToken();
