// A page that only shares the screen, for a stimulus computer that does not run gazed.

import { $, gazed, UNREACHABLE } from "./common.js";

/** @type {(() => void) | null} */
let stop = null;
let isAsking = false;
let refusal = "";

/** Return what to say of the sharing, and of anything that is wrong. */
function describe() {
  const { connected, status } = gazed;
  if (!connected) {
    const state = stop ? "Paused until gazed is back." : "Not sharing.";
    return [state, `gazed cannot be reached. ${UNREACHABLE}`];
  }
  if (!stop) return [isAsking ? "Choose the entire screen." : "Not sharing.", refusal];
  const problem = status?.problems.find(({ part, message }) => part === "screen" && message.endsWith("not used"));
  if (!problem) return ["Sharing the screen.", ""];
  return ["Sharing, but gazed cannot use it.", `This screen: ${problem.message}. Share another. Or: ${problem.advice}`];
}

function render() {
  const [state, fault] = describe();
  if ($("state").textContent !== state) $("state").textContent = state;
  if ($("fault").textContent !== fault) $("fault").textContent = fault;
  document.title = `${state.slice(0, -1)} · gazed`;
  $("fault").hidden = !fault;
  $("share", HTMLButtonElement).disabled = !isSecureContext || !gazed.connected || isAsking || stop !== null;
  $("stop", HTMLButtonElement).disabled = !stop;
}

async function share() {
  [isAsking, refusal] = [true, ""];
  render();
  try {
    const sharing = await gazed.shareScreen({ surface: "screen" });
    [isAsking, stop] = [false, sharing];
    render();
    const error = await sharing.ended;
    if (error) refusal = `The sharing has ended: ${error.message}.`;
  } catch (error) {
    refusal = `Refused: ${error instanceof Error ? error.message : error}.`;
  }
  [isAsking, stop] = [false, null];
  render();
}

function explainTunnel() {
  const { hostname, port, hash } = location;
  const link = $("tunnelled", HTMLAnchorElement);
  $("tunnel").textContent = `ssh -N -L 7480:${hostname}:${port || 80} ${hostname}`;
  link.textContent = "http://localhost:7480/share";
  link.href = link.textContent + hash;
  $("insecure").hidden = false;
}

if (!isSecureContext) explainTunnel();
$("share").onclick = share;
$("stop").onclick = () => stop?.();
gazed.on("connection", render);
gazed.on("status", render);
setTimeout(render, 1000); // No event says that the first connection has failed.
