// Puts text on the operator's page. Labels and names come from users, so they are only ever set as text.

import { $ } from "./common.js";

/** @typedef {{ lead: string, text: string, kind: string }} Line `kind` is the item's class. */

/** @type {Map<string, string>} */
const listed = new Map();

/**
 * Leaves equal text alone, so that it can be selected and a screen reader does not repeat it.
 * @param {string} id
 * @param {string} text
 */
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = $(id).title = text;
}

/**
 * As `write`, for a list.
 * @param {string} id
 * @param {Line[]} lines
 */
export function list(id, lines) {
  const json = JSON.stringify(lines);
  if (listed.get(id) === json) return;
  listed.set(id, json);
  const items = lines.map(({ lead, text, kind }) => {
    const item = Object.assign(document.createElement("li"), { className: kind, title: text });
    item.append(Object.assign(document.createElement("strong"), { textContent: lead }), ` ${text}`);
    return item;
  });
  $(id).replaceChildren(...items);
}

/**
 * Format a length of time as 1:05.3, or from an hour on as 1:02:05.3.
 * @param {number} us
 */
export function span(us) {
  const tenths = Math.floor(Math.max(us, 0) / 1e5);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const seconds = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${`${minutes}`.padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}
