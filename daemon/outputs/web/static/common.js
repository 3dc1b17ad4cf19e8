// What the daemon's own pages share.

import { Gazed } from "./gazed.js";

export const UNREACHABLE = "Check that it is running. If it asks for a token, add #token=… to this page's address.";

/** The token follows a # in the address, so that it reaches no log. */
function token() {
  const text = location.hash.split("token=")[1] ?? "";
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // Its % is its own.
  }
}

export const gazed = new Gazed({ token: token(), pointer: false });
addEventListener("hashchange", () => {
  gazed.token = token();
});

/**
 * Return the page's element with this id, which must be of that kind.
 * @template {Element} [Found=HTMLElement]
 * @param {string} id
 * @param {new () => Found} [Kind]
 * @returns {Found}
 */
export function $(id, Kind) {
  /** @type {Element | null} */
  const element = document.getElementById(id);
  if (!(element instanceof (Kind ?? HTMLElement))) throw new TypeError(`#${id} is missing, or of another kind`);
  return /** @type {Found} */ (element);
}

/** @param {string} jpeg Base64. */
export const decode = (jpeg) =>
  createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (byte) => byte.charCodeAt(0))]));

/**
 * Format a figure, or a dash if it is unknown.
 * @param {number | null | undefined} value
 */
export function figure(value, unit = "", scale = 1, digits = 0) {
  return value === null || value === undefined ? "–" : `${(value * scale).toFixed(digits)}${unit}`;
}
