// The operator's controls for recording and markers.

import { $, gazed } from "./common.js";
import { command, settled, state } from "./state.js";
import { list, span, write } from "./text.js";

/**
 * @param {string} id
 * @param {(fields: Record<string, unknown>, form: HTMLFormElement) => void} action Gets the fields that are filled in.
 */
function onSubmit(id, action) {
  const form = $(id, HTMLFormElement);
  form.onsubmit = (event) => {
    event.preventDefault();
    action(Object.fromEntries([...new FormData(form)].filter(([, value]) => value)), form);
  };
}

function showRecording() {
  const { status, overview } = state;
  const [path, saved] = [status?.recording, status && overview?.saved];
  const offset = status?.correction_px?.map((side) => side.toFixed(0)).join(", ");
  const correction = offset ? `corrected by ${offset} px` : "no correction";
  $("is-recording").hidden = !path;
  // A replay is recorded only on a program's command. Then it can be stopped here.
  $("record").hidden = Boolean(status?.replay) && !path;
  $("record-fields", HTMLFieldSetElement).disabled = !status || Boolean(path);
  $("stop-button", HTMLButtonElement).disabled = !path || !gazed.connected;
  $("participant", HTMLInputElement).placeholder = status?.participant ?? "Participant"; // Who is recorded if it is empty.
  write("seated", status ? `${status.participant ?? "Nobody is named"} · ${correction}` : "");
  if (path) write("path", `Recording to ${path}`);
  else if (saved) write("path", `Saved ${saved}`);
  else write("path", status ? "Not recording" : "");
}

function showMarkers() {
  const overview = settled();
  /** @param {number} t_us */
  const when = (t_us) => {
    if (!overview) return "";
    if (overview.replay) return span(overview.replay.elapsed_us + t_us - overview.t_us);
    return new Date((t_us + (overview.utc_offset_us ?? 0)) / 1000).toLocaleTimeString([], { hourCycle: "h23" });
  };
  const lines = (overview?.markers ?? []).toReversed().map(({ t_us, label, stored }) => ({
    lead: stored ? when(t_us) : `${when(t_us)} not recorded`,
    text: label,
    kind: stored ? "" : "unstored",
  }));
  list("markers", lines);
  $("mark-fields", HTMLFieldSetElement).disabled = !gazed.connected;
  write(
    "mark-note",
    gazed.connected && state.status && !state.status.recording
      ? "No recording is running, so a new marker is not stored."
      : "",
  );
}

export function showControls() {
  showRecording();
  showMarkers();
}

// Record and Stop are two buttons, so that neither Enter nor a second click can do the opposite of what was meant.
onSubmit("record", async (labels) => {
  // The name labels this recording alone, and must not pass to the next person unnoticed.
  if (await command("record_start", labels)) $("participant", HTMLInputElement).value = "";
});
$("stop-button").onclick = () => command("record_stop");
onSubmit("mark", async (fields, form) => {
  if (!fields.label) return; // As at the second click of two.
  const label = $("label", HTMLInputElement);
  form.reset();
  if (!(await command("mark", fields, { repeat: true }))) label.value ||= `${fields.label}`;
});
