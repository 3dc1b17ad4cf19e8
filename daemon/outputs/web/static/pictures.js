// What the operator's page knows of each shown picture: its pixels, map, fixations, statistics and changes.

import { decode, gazed } from "./common.js";
import { heat } from "./views.js";

const SCANPATH_LENGTH = 20;
const REFRESH_MS = 300;
const SETTLE_MS = 1500; // A recording's JPEG of a repaint may come this long after the repaint.

/** The one that is looked at first, and a stack from the top down. Each one's `shown` is its part of the newest `stimulus` message. */
export let pictures = [];
let looked = null;
let isRefreshing = false;
let stopMap = () => {};

/** Return the picture of the latest fixation, or else the top one. */
export const lookedAt = () => (pictures.includes(looked) ? looked : pictures[0]);

/** Keep the maps of this topic, or none. */
export function chooseMap(topic) {
  stopMap();
  for (const picture of pictures) picture.map = null;
  stopMap = topic ? onPicture(topic, (picture, map) => (picture.map = heat(map))) : () => {};
}

function onPicture(topic, listener) {
  return gazed.on(topic, (message) => {
    const picture = pictures.find(({ shown }) => shown.showing === message.showing);
    if (picture) listener(picture, message);
  });
}

function arrange(top) {
  const before = pictures.filter(({ epoch }) => epoch === top.epoch);
  pictures = (top.stimulus === null ? [] : [top, ...top.others].flatMap((it) => [it, ...it.under])).map((shown) => {
    const picture = before.find((known) => known.shown.showing === shown.showing) ?? {
      epoch: top.epoch,
      note: "", // Why there is no `bitmap`.
      fixations: new Map(),
      changes: new Map(), // The unseen ones' rects, by id.
      changed: new Set(), // Names of regions. It is replaced and never altered, so that a redraw can tell.
    };
    if (picture.shown && picture.shown.digest !== shown.digest) picture.repaintedAt = performance.now();
    return Object.assign(picture, { shown });
  });
  if (top.others.length) looked = null;
  if (pictures.some((picture) => !before.includes(picture))) refresh();
}

function isStale({ shown, fetched, repaintedAt, isPrivate }) {
  if (shown.digest === "live") return !isPrivate;
  return shown.digest !== fetched || (gazed.status?.replayed && performance.now() - repaintedAt < SETTLE_MS);
}

async function fetchPixels(picture) {
  const { stimulus: id, digest } = picture.shown;
  const lack = (why) => Object.assign(picture, { fetched: digest, bitmap: null, jpeg: null, note: `The pixels are ${why}.` });
  if (digest === null) return lack("unknown: gazed was given only this picture's size");
  try {
    const { jpeg } = await gazed.request("picture", { id });
    if (jpeg !== picture.jpeg) Object.assign(picture, { bitmap: await decode(jpeg), jpeg });
    Object.assign(picture, { fetched: digest, note: "" });
  } catch ({ code }) {
    // After any other error, the picture has gone or is asked for again.
    picture.isPrivate = code === "not_allowed";
    if (picture.isPrivate) lack("private. They are shown only with screen.share = true");
    if (code === "not_found") lack(gazed.status?.replayed ? "unknown: the recording does not hold them" : "unknown");
  }
}

async function refresh() {
  if (isRefreshing || document.hidden || !gazed.connected) return;
  isRefreshing = true;
  for (const picture of pictures.filter(isStale)) await fetchPixels(picture);
  isRefreshing = false;
}

gazed.on("stimulus", arrange);
gazed.on("connection", ({ connected }) => connected || (pictures = []));
gazed.on("fixation", (fixation) => {
  const picture = pictures.find(({ shown }) => shown.stimulus === fixation.stimulus);
  if (!picture) return;
  const { fixations } = (looked = picture);
  fixations.set(fixation.id, fixation);
  if (fixations.size > SCANPATH_LENGTH) fixations.delete(fixations.keys().next().value);
});
onPicture("stats", (picture, stats) => {
  picture.stats = stats;
  picture.changed = new Set(stats.regions.filter(({ changed }) => changed).map(({ name }) => name));
});
onPicture("region", (picture, { region }) => (picture.changed = new Set([...picture.changed].filter((name) => name !== region))));
onPicture("change", (picture, { phase, id, rect, regions }) => {
  if (phase !== "appeared") return picture.changes.delete(id);
  picture.changes.set(id, rect);
  picture.changed = new Set([...picture.changed, ...regions]);
});
setInterval(refresh, REFRESH_MS);
