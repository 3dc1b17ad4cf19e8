// The shown pictures on the operator's page, with their pixels and maps.

/** @import { Stimulus } from "./gazed.js" */
import { decode, gazed } from "./common.js";
import { GazedError } from "./gazed.js";
import { heat } from "./views.js";

/**
 * @typedef {object} Picture
 * @property {Omit<Stimulus, "topic">} shown Its part of the newest `stimulus` message.
 * @property {number} epoch
 * @property {string} note Why there is no `bitmap`.
 * @property {ImageBitmap} [bitmap]
 * @property {string} [jpeg] What `bitmap` was decoded from.
 * @property {string | null} [fetched] The digest whose pixels were asked for last.
 * @property {number} [repaintedMs]
 * @property {boolean} [isPrivate]
 * @property {HTMLCanvasElement} [map]
 */

const MAPS = /** @type {const} */ (["map.saliency", "map.fixations", "map.prediction", "map.unseen"]);
const REFRESH_MS = 300;
const SETTLE_MS = 1500; // A recording's JPEG of a repaint may come this long after the repaint.

/** @type {Picture[]} The one that is looked at first, and a stack from the top down. */
export let pictures = [];
let isRefreshing = false;
let stopMap = () => {};

/**
 * Keep the maps of this topic, or none.
 * @param {string} name
 */
export function chooseMap(name) {
  stopMap();
  stopMap = () => {};
  for (const picture of pictures) picture.map = undefined;
  const topic = MAPS.find((it) => it === name);
  if (!topic) return;
  stopMap = gazed.on(topic, (map) => {
    const picture = pictures.find(({ shown, epoch }) => shown.showing === map.showing && epoch === map.epoch);
    if (picture) picture.map = heat(map);
  });
}

/** @param {Stimulus} top */
function arrange(top) {
  const before = pictures.filter(({ epoch }) => epoch === top.epoch);
  pictures = (top.stimulus === null ? [] : [top, ...top.others].flatMap((it) => [it, ...it.under])).map((shown) => {
    const picture = before.find((known) => known.shown.showing === shown.showing);
    if (!picture) return { shown, epoch: top.epoch, note: "" };
    if (picture.shown.digest !== shown.digest) picture.repaintedMs = performance.now();
    return Object.assign(picture, { shown });
  });
  if (pictures.some((picture) => !before.includes(picture))) refresh();
}

/** @param {Picture} picture */
function isStale({ shown, fetched, repaintedMs = -Infinity, isPrivate }) {
  if (shown.digest === "live" || shown.digest === null) return !isPrivate; // They come from the live screen, if at all.
  return shown.digest !== fetched || (gazed.status?.replayed && performance.now() - repaintedMs < SETTLE_MS);
}

/** @param {Picture} picture */
async function fetchPixels(picture) {
  const { stimulus: id, digest } = picture.shown;
  /** @param {string} why */
  const lack = (why) =>
    Object.assign(picture, { fetched: digest, bitmap: undefined, jpeg: undefined, note: `The pixels are ${why}.` });
  try {
    const { jpeg } = await gazed.request("picture", { id });
    if (jpeg !== picture.jpeg) Object.assign(picture, { bitmap: await decode(jpeg), jpeg });
    Object.assign(picture, { fetched: digest, note: "" });
  } catch (error) {
    // After any other error, the picture has gone or is asked for again.
    const code = error instanceof GazedError && error.code;
    picture.isPrivate = code === "not_allowed";
    if (picture.isPrivate) lack("private. They are shown only with screen.share = true");
    const why = digest === null ? "gazed was given only this picture's size" : "the recording does not hold them";
    if (code === "not_found") lack(digest === null || gazed.status?.replayed ? `unknown: ${why}` : "unknown");
  }
}

async function refresh() {
  if (isRefreshing || document.hidden || !gazed.connected) return;
  isRefreshing = true;
  for (const picture of pictures.filter(isStale)) await fetchPixels(picture);
  isRefreshing = false;
}

gazed.on("stimulus", arrange);
gazed.on("connection", ({ connected }) => {
  if (!connected) pictures = [];
});
setInterval(refresh, REFRESH_MS);
