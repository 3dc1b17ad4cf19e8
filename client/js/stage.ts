// Ties the page to the daemon: what it shows and observes goes out, and messages come back as positions and events.

import type { Point, Position, Stimulus } from "../gazed.js";
import { boxAt, largestFirst, meet, within } from "./boxes.ts";
import { Changes } from "./changes.ts";
import { Elements } from "./elements.ts";
import { Events } from "./events.ts";
import { isHidden } from "./hidden.ts";
import { ImageSheet } from "./image.ts";
import type { Link } from "./link.ts";
import { Pacer } from "./pacer.ts";
import { documentBox, PageSheet, toPage } from "./page.ts";
import { Pictures } from "./pictures.ts";
import type { Observed } from "./regions.ts";
import { type Viewport, viewportBox } from "./viewport.ts";
import { Watch } from "./watch.ts";

export class Stage {
  readonly pictures: Pictures;
  readonly elements: Elements;
  readonly events: Events;
  /** The document, while it is this page's picture. */
  page?: PageSheet;
  #unseenMs = 0; // How long a change waits before its `gazeunseen`.
  #changes = new Changes(); // They outlast a page's id, as an alert in a header does.
  #watch: Watch;
  #pacer: Pacer;
  #unlisten: (() => void)[] = [];
  #observing?: Promise<void>; // One measurement serves all the `observe` calls of a turn.
  #showing?: string; // The page's, with its epoch.
  #recordedScroll?: string;
  #screen?: string; // The size that the daemon has been told.

  constructor(
    private link: Link,
    private viewport: Viewport,
    options: AddEventListenerOptions & { signal: AbortSignal },
  ) {
    this.#pacer = new Pacer(() => this.#follow(), options.signal);
    this.pictures = new Pictures(link, () => this.#takeSheets());
    this.elements = new Elements(this.#pacer.poke, options);
    this.events = new Events(this.elements);
    this.#watch = new Watch(link, this.elements);
    for (const type of ["scroll", "resize"]) addEventListener(type, this.#pacer.poke, options);
    for (const type of ["visibilitychange", "focus", "pointerdown", "keydown"]) {
      addEventListener(type, () => this.#claim(type === "visibilitychange"), options);
    }
    link.locate = (message) => this.#locate(message);
    link.onOpen = () => {
      this.#screen = undefined;
      this.#watch.reconnect();
      this.pictures.reconnect();
      this.#claim(true);
    };
    link.on("connection", ({ connected }) => connected || this.events.end());
    link.on("watched", (message) => this.page || this.events.visit(message));
    link.on("stimulus", (message) => this.#takeStimulus(message));
  }

  showPage(id: string, unseenMs: number, t_us?: number | null) {
    this.#unseenMs = unseenMs;
    const page =
      this.page?.id === id ? this.page : new PageSheet(id, this.link, this.viewport, this.elements, this.#changes);
    return this.pictures.show(page, t_us);
  }

  observe(element: Element, observed: Observed) {
    const { regions } = this.elements;
    regions.observed.set(element, observed);
    // A replay or a test may be waiting for a subscriber, so that comes once the daemon knows of the elements.
    this.#observing ??= Promise.resolve().then(() => {
      this.#observing = undefined;
      this.#follow();
    });
    const subscribed = this.#observing.then(() => this.link.on("gaze", () => {}));
    return () => {
      subscribed.then((unsubscribe) => unsubscribe());
      if (regions.observed.get(element) !== observed) return;
      regions.observed.delete(element);
      this.#pacer.poke();
      // A framework may stop and observe again at each render, and the visit goes on through that.
      queueMicrotask(() => regions.observed.has(element) || this.events.leave(element));
    };
  }

  /** Return a pixel of the screen in the visible part of an element, or why there is none. The daemon is up to date then. */
  async aim(element: Element): Promise<Point | string> {
    await this.link.request("time");
    this.#follow();
    await Promise.all([this.#watch.told, ...this.pictures.sheets.map((sheet) => this.pictures.flush(sheet))]);
    const [layout, projection] = [this.elements.layout(), this.viewport.project()];
    const [part] = largestFirst(within(layout.partsOf(element), layout.viewport));
    if (!projection.isKnown) return "the place of its frame or viewport is unknown until the mouse has moved over it";
    if (!part) return "it is hidden, covered or scrolled away";
    return projection.toScreen((part.left + part.right) / 2, (part.top + part.bottom) / 2);
  }

  #follow() {
    this.elements.drain();
    if (!this.#isHeard) this.events.end();
    this.#reportScreen();
    this.pictures.follow();
    const projection = this.page || isHidden() ? null : this.viewport.project();
    this.#watch.follow(projection?.isKnown || this.#anchors.length ? projection : null);
  }

  /** A page that shows or observes something is before the viewer, so its screen is the one that counts. */
  #reportScreen() {
    const isInUse = this.pictures.sheets.length || this.elements.regions.observed.size;
    const size_px = isInUse && this.link.connected && !isHidden() && window === top && this.viewport.screenSize();
    if (!size_px || String(size_px) === this.#screen) return;
    this.#screen = String(size_px);
    this.link.request("screen", { size_px }).catch(() => {});
  }

  /** The viewer has turned to this page. */
  #claim(isUrgent: boolean) {
    if (this.page && (isUrgent || !this.page.shown)) this.page.claims = true;
    if (isUrgent) this.#follow();
    else this.#pacer.poke();
  }

  #takeSheets() {
    this.#reportScreen();
    this.#pacer.poke();
    const page = this.pictures.candidates.findLast((sheet) => sheet instanceof PageSheet);
    if (page === this.page) return;
    this.events.end();
    const before = this.#unlisten;
    this.page = page;
    this.elements.heedsMarks = Boolean(page);
    this.elements.survey.catchUp(false); // What was built for it is no change in it.
    this.elements.survey.onDifference = (difference) => page && this.#changes.note(difference);
    this.#unlisten = page ? this.#listen(page) : [];
    for (const unlisten of before) unlisten();
  }

  /** Whether events are for this page. A hidden one may have a twin of the same id in another tab. */
  get #isHeard() {
    return !isHidden() || Boolean(this.link.latest("status")?.replayed);
  }

  #listen(page: PageSheet) {
    const { link, events } = this;
    const isOurs = ({ stimulus }: { stimulus: string }) => stimulus === page.id && this.#isHeard && page.shown;
    return [
      link.on("region", (message) => isOurs(message) && events.visit(message)),
      link.on("prediction", (message) => isOurs(message) && events.predict(message)),
      link.on("change", (message) => {
        if (!isOurs(message)) return;
        if (message.phase === "seen" && message.key !== null) this.#changes.seen(message.key);
        events.change(message);
      }),
      link.on("gaze", ({ t_us }) => events.tick(t_us, this.#unseenMs)),
      link.on("status", ({ t_us }) => events.tick(t_us, this.#unseenMs)), // For a tracker that is silent.
    ];
  }

  #takeStimulus({ epoch }: Stimulus) {
    const { page } = this;
    if (!page) return;
    const { shown } = page;
    const showing = shown && `${epoch} ${shown.showing}`;
    if (showing !== this.#showing) {
      this.events.end();
      this.#changes.retell();
      if (!shown) page.doubt();
      this.#pacer.poke();
    }
    this.#showing = showing;
    if (shown && this.pictures.isInert(page)) this.#scrollAsRecorded(shown);
  }

  #scrollAsRecorded({ rect, clip, size_px }: Omit<Stimulus, "topic">) {
    if (!rect || !clip?.[2] || !size_px) return;
    const [left, top] = [0, 1].map((axis) => Math.round(((clip[axis] - rect[axis]) * size_px[axis]) / rect[axis + 2]));
    if (this.#recordedScroll !== `${left} ${top}`)
      scrollTo({ left: left + documentBox().left, top, behavior: "instant" });
    this.#recordedScroll = `${left} ${top}`;
  }

  /** The pictures from which a scene camera measures gaze, so that no window geometry can mislead it. */
  get #anchors() {
    const status = this.link.latest("status");
    if (status?.space !== "scene" || status.replayed || this.page) return [];
    return this.pictures.sheets.filter((sheet) => sheet instanceof ImageSheet);
  }

  #locate(message: Position) {
    const client = isHidden() ? null : this.#toClient(message);
    [message.clientX, message.clientY] = client ?? [null, null];
    // Gaze on the toolbar is not on the part of the page that has scrolled away under it.
    const isOnPage = client && meet(boxAt(...client, 0.01, 0.01), viewportBox());
    [message.pageX, message.pageY] =
      this.#recordedPlace(message) ?? (isOnPage ? [client[0] + scrollX, client[1] + scrollY] : [null, null]);
  }

  /** In a replay the window may lie anywhere, but the place on the page is known. */
  #recordedPlace({ stimulus, image_x, image_y }: Position) {
    const isRecorded = this.page && stimulus === this.page.id && this.pictures.isInert(this.page);
    return isRecorded && image_x !== null && image_y !== null ? toPage(image_x, image_y) : null;
  }

  #toClient(message: Position): Point | null {
    const recorded = this.#recordedPlace(message);
    if (recorded) return [recorded[0] - scrollX, recorded[1] - scrollY];
    const [x, y] = [message.image_x ?? message.beside_x, message.image_y ?? message.beside_y];
    const top = this.link.latest("stimulus");
    const id = message.stimulus ?? top?.stimulus;
    if (this.#anchors.length && x !== null && y !== null) {
      const anchor = this.#anchors.find((sheet) => sheet.id === id);
      if (anchor || id !== "screen") return anchor?.toClient(x, y) ?? null;
    }
    const { isKnown, toClient } = this.viewport.project();
    return isKnown && message.screen_x !== null && message.screen_y !== null
      ? toClient(message.screen_x, message.screen_y)
      : null;
  }
}
