// Follows the DOM: which elements are marked as regions, which may cover others, and what has become different.

import { isDrawn } from "./layout.ts";
import { floats } from "./stacking.ts";
import { childrenOf, lineOf } from "./tree.ts";

export const REGION_ATTRIBUTE = "data-gaze-region";
const OBSERVED = { subtree: true, childList: true, attributes: true, characterDataOldValue: true };
const MAX_NEW_SIBLINGS = 3; // More at once are one change, of their parent.
const ANSWER_MS = 250; // A framework renders its answer to an event, or to a scroll, within this time.

export interface Difference {
  element: Element;
  /** `new` was not there before, `altered` has other text or colours, and `lessened` has only lost something. */
  kind: "new" | "altered" | "lessened";
  /** Where it happens: the element itself, or the parent of one that has replaced another. */
  place: Element;
}

type Tell = (difference: Difference) => void;

interface Look {
  /** Empty for an element that is not drawn. */
  colours: string;
  isHovered: boolean;
}

const holderOf = (node: Node) => (node instanceof Element ? node : ((node as ShadowRoot).host ?? node.parentElement));
const markupOf = (node: Node) => (node instanceof Element ? node.outerHTML : (node.textContent?.trim() ?? ""));
const isRecent = (ms = -Infinity) => performance.now() - ms < ANSWER_MS;
const withDescendants = (element: Element) => [element, ...element.querySelectorAll("*")];
const isContent = (node: Node) => node instanceof Element || (node instanceof Text && node.data.trim() !== "");

export class Survey {
  readonly marked = new Set<Element>();
  readonly floaters = new Set<Element>();
  /** For an element that was replaced by an equal one. */
  readonly successors = new WeakMap<Element, Element>();
  onDifference = (_: Difference) => {};
  #looks = new WeakMap<Element, Look>();
  #gazedMs = new WeakMap<Element, number>(); // When it last had a gaze event,
  #scrolledMs = new WeakMap<EventTarget, number>(); // and when it last scrolled.
  #awaited = new WeakSet<Animation | Element>();
  #records: MutationRecord[] = [];
  #restyled = new Set<Element>(); // Without a mutation.
  #isStale = true; // Any style may have changed.
  #onMutation: () => void;
  #observer = new MutationObserver((records) => {
    for (const record of records) this.#records.push(record);
    this.#onMutation();
  });

  /** `onMutation` says that `catchUp` has work to do. */
  constructor(onMutation: () => void, options: AddEventListenerOptions) {
    this.#onMutation = onMutation;
    this.#observer.observe(document, OBSERVED);
    options.signal?.addEventListener("abort", () => this.#observer.disconnect());
    const outdate = () => {
      this.#isStale = true;
      onMutation();
    };
    addEventListener("resize", outdate, options);
    addEventListener("scroll", ({ target }) => target && this.#scrolledMs.set(target, performance.now()), options);
    document.addEventListener("load", ({ target }) => target instanceof HTMLLinkElement && outdate(), options);
    document.addEventListener("toggle", ({ target }) => target instanceof Element && this.#restyle(target), options);
  }

  /** Take in what has happened since the last call. Differences are told only if they are `news`. */
  catchUp(news = true) {
    const records = this.#records.concat(this.#observer.takeRecords());
    const restyled = this.#restyled;
    if (!records.length && !restyled.size && !this.#isStale) return;
    [this.#records, this.#restyled] = [[], new Set()];
    const tell = news ? this.onDifference : () => {};
    const refilled = new Map<Element, MutationRecord[]>();
    for (const record of records) {
      const element = holderOf(record.target);
      if (!element?.isConnected) continue;
      this.#isStale ||= element.closest("head, style") !== null && element.localName !== "title";
      if (record.type === "attributes") restyled.add(element);
      else if (!refilled.get(element)?.push(record)) refilled.set(element, [record]);
      if (record.attributeName === "src") tell({ element, kind: "altered", place: element });
    }
    for (const element of restyled) {
      const isAnswer = lineOf(element).some((it) => isRecent(this.#gazedMs.get(it))); // A highlight, say.
      this.#scan(element, (difference) => (isAnswer && difference.kind === "altered") || tell(difference));
      this.#rescanAfterAnimations(element, news && !isAnswer);
      // A button often shows the panel after it.
      if (element.ariaExpanded && element.nextElementSibling) this.#scan(element.nextElementSibling, tell);
    }
    for (const [parent, own] of refilled) this.#compare(parent, own, tell);
    if (this.#isStale) this.#scan(document.documentElement);
    this.#isStale = false;
    for (const known of [this.marked, this.floaters]) for (const it of known) if (!it.isConnected) known.delete(it);
  }

  /** Run the listeners of a gaze event on an element. Their mutations are the page's answer to gaze, and no news. */
  quietly(element: Element, dispatch: () => void) {
    this.catchUp();
    dispatch();
    this.#gazedMs.set(element, performance.now());
    this.catchUp(false);
  }

  /** A colour or a fade has its final value only when its transition is over. */
  #rescanAfterAnimations(element: Element, isNews: boolean) {
    for (const animation of element.getAnimations({ subtree: true })) {
      if (this.#awaited.has(animation)) continue;
      this.#awaited.add(animation);
      animation.addEventListener("finish", () => (isNews ? this.#restyle(element) : this.#scan(element)), {
        once: true,
      });
    }
  }

  #restyle(element: Element) {
    this.#restyled.add(element);
    this.#onMutation();
  }

  /** Note the style of an element and of all within it, and tell of the outermost that look different. */
  #scan(element: Element, tell?: Tell) {
    const style = getComputedStyle(element);
    this.marked[element.hasAttribute(REGION_ATTRIBUTE) ? "add" : "delete"](element);
    this.floaters[floats(style) ? "add" : "delete"](element);
    const before = this.#looks.get(element);
    const colours = isDrawn(element) ? style.color + style.backgroundColor : "";
    const isHovered = element.matches(":hover");
    this.#looks.set(element, { colours, isHovered });
    const kind = colours ? (before?.colours ? "altered" : "new") : "lessened";
    const differs = before && before.colours !== colours;
    if (differs && (kind !== "altered" || before.isHovered === isHovered)) tell?.({ element, kind, place: element });
    if (element.localName.includes("-") && !element.matches(":defined") && !this.#awaited.has(element)) {
      this.#awaited.add(element); // Getting its shadow root will be no mutation.
      customElements.whenDefined(element.localName).then(() => this.#restyle(element), reportError);
    }
    if (element.shadowRoot) this.#observer.observe(element.shadowRoot, OBSERVED);
    for (const child of childrenOf(element)) this.#scan(child, differs ? undefined : tell);
  }

  /** Tell what is new among an element's children. What was only written again, or sorted, is not. */
  #compare(parent: Element, records: MutationRecord[], tell: Tell) {
    const [added, removed, oldTexts] = [new Set<Node>(), new Set<Node>(), new Map<Node, string | null>()];
    for (const record of records) {
      for (const node of record.removedNodes) if (!added.delete(node)) removed.add(node);
      for (const node of record.addedNodes) added.add(node);
      if (record.type === "characterData" && !oldTexts.has(record.target)) oldTexts.set(record.target, record.oldValue);
    }
    const [come, gone] = [[...added].filter(isContent), [...removed].filter(isContent)];
    const unmatched = Map.groupBy(come.length ? gone : [], markupOf);
    const fresh = come.filter((node) => {
      if (node instanceof Element) {
        this.#scan(node);
        if (!isDrawn(node)) this.#rescanAfterAnimations(node, false);
      }
      const old = gone.length ? unmatched.get(markupOf(node))?.shift() : undefined;
      if (old instanceof Element && node instanceof Element) {
        const heirs = withDescendants(node);
        for (const [index, element] of withDescendants(old).entries()) this.successors.set(element, heirs[index]);
      }
      return !old;
    });
    const isRewritten = [...oldTexts].some(([node, text]) => node instanceof Text && node.data !== text);
    const kind = come.length > gone.length ? "new" : "altered";
    const isScrolling = [document, ...lineOf(parent)].some((it) => isRecent(this.#scrolledMs.get(it)));
    if (isScrolling && come.length && gone.some((node) => node instanceof Element)) return; // A list that reuses its room.
    if (isRewritten || fresh.length > MAX_NEW_SIBLINGS || fresh.some((node) => node instanceof Text)) {
      tell({ element: parent, kind, place: parent });
    } else if (fresh.length) {
      for (const element of fresh as Element[]) tell({ element, kind, place: kind === "new" ? element : parent });
    } else if (gone.length > come.length) {
      tell({ element: parent, kind: "lessened", place: parent });
    }
  }
}
