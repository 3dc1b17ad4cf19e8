// Turns differences in the DOM into the `changes` of an update, without a flood.

import type { ReportedChange } from "../gazed.js";
import { isDrawn } from "./layout.ts";
import type { Difference } from "./survey.ts";
import { isIgnored } from "./tree.ts";

const MAX_UNSEEN = 64; // As many as the daemon follows.
const MAX_STIRRED = 1000;
const CALM_MS = 3000; // A place that keeps changing faster than this is a clock or a chart,
const EVENTS_OF_A_RUN = 2; // and only its first changes are events.
const BURST = 12;
const PER_SECOND = 4;
const KEPT_FOR_NEW = 4; // Of the burst, so that many ticking figures do not crowd an alert out.

type Place = Omit<ReportedChange, "phase" | "key">;

export class Changes {
  /** By key. `told` is what the daemon knows of its place, if it knows of it. */
  #unseen = new Map<number, { element: Element; told?: string }>();
  #keys = 0;
  #stirred = new Set<Element>();
  #runs = new WeakMap<Element, { lastMs: number; length: number }>();
  #allowance = BURST;
  #allowedMs = 0;

  note({ element, kind, place }: Difference) {
    if (isIgnored(element)) return;
    const fadesIn = () => isDrawn(element, true) && element.getAnimations().length > 0;
    const isNews = kind !== "lessened" && (isDrawn(element) || fadesIn()) && !this.#isRestless(place);
    const isKnown = [...this.#unseen.values()].some((it) => it.element === element);
    if (isNews && !isKnown && this.#mayAnnounce(kind === "new" ? 0 : KEPT_FOR_NEW)) {
      this.#unseen.set(++this.#keys, { element });
    } else {
      this.#stirred.add(element);
    }
    // While the tab is hidden nothing is taken, perhaps for days.
    if (this.#unseen.size > 2 * MAX_UNSEEN) this.#unseen.delete(Math.min(...this.#unseen.keys()));
    if (this.#stirred.size > MAX_STIRRED) this.#stirred = new Set([...this.#stirred].slice(MAX_STIRRED / 2));
  }

  seen(key: number) {
    this.#unseen.delete(key);
  }

  /** A new showing knows of no change, though they are still there to be seen. */
  retell() {
    for (const change of this.#unseen.values()) change.told = undefined;
  }

  /** Return what the daemon has yet to hear. An element without a place is gone, unless it has a successor. */
  take(placeOf: (element: Element) => Place, successors: WeakMap<Element, Element>): ReportedChange[] {
    const regions = [...new Set([...this.#stirred].flatMap((element) => placeOf(element).regions ?? []))];
    const reports: ReportedChange[] = regions.length ? [{ phase: "stirred", regions }] : [];
    this.#stirred.clear();
    for (const [key, change] of this.#unseen) {
      while (!change.element.isConnected && successors.get(change.element)) {
        const successor = successors.get(change.element) as Element;
        successors.delete(change.element);
        change.element = successor;
      }
      const place = placeOf(change.element);
      const text = JSON.stringify(place);
      if (!place.rect || this.#unseen.size > MAX_UNSEEN) {
        if (change.told) reports.push({ phase: "gone", key });
        this.#unseen.delete(key);
      } else if (text !== change.told) {
        reports.push({ phase: change.told ? "moved" : "appeared", key, ...place });
        change.told = text;
      }
    }
    return reports;
  }

  #isRestless(place: Element) {
    const [run, lastMs] = [this.#runs.get(place), performance.now()];
    const length = run && lastMs - run.lastMs < CALM_MS ? run.length + 1 : 1;
    this.#runs.set(place, { lastMs, length });
    return length > EVENTS_OF_A_RUN;
  }

  #mayAnnounce(reserve: number) {
    const nowMs = performance.now();
    this.#allowance = Math.min(BURST, this.#allowance + ((nowMs - this.#allowedMs) * PER_SECOND) / 1000);
    this.#allowedMs = nowMs;
    const may = this.#allowance >= reserve + 1;
    if (may) this.#allowance--;
    return may;
  }
}
