// What the operator's and the calibration page share.

import { Gazed } from "./gazed.js";

// The token follows a # in the address, so that it reaches no log.
export const gazed = new Gazed({ token: decodeURIComponent(location.hash.split("token=")[1] ?? ""), pointer: false });
/**
 * Return the element with this id, which has to be of this kind.
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [Kind]
 * @returns {Kind}
 */
export function $(id, Kind) {
  const element = document.getElementById(id);
  if (!(element instanceof (Kind ?? HTMLElement))) throw new TypeError(`the page has no such element as #${id}`);
  return /** @type {Kind} */ (element);
}
export const UNREACHABLE = "Check that it is running. If it asks for a token, add #token=… to this page's address.";

export const decode = (jpeg) => createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (byte) => byte.charCodeAt(0))]));

/** Format a figure, or a dash if it is unknown. */
export function figure(value, unit = "", scale = 1, digits = 0) {
  return value === null || value === undefined ? "–" : `${(value * scale).toFixed(digits)}${unit}`;
}
