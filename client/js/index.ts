// gazed in a web page. ../gazed.d.ts describes each call, and docs/browser.md is the manual.

import type * as Api from "../gazed.js";
import { GazedError } from "./errors.ts";
import { ImageSheet, loading, type Pictorial } from "./image.ts";
import { Link } from "./link.ts";
import { PageSheet } from "./page.ts";
import { NOT_APPLIED } from "./pictures.ts";
import { Sharing } from "./sharing.ts";
import { Stage } from "./stage.ts";
import { Viewport } from "./viewport.ts";

export { GazedError };

const whole = (t_us?: number | null) => (typeof t_us === "number" ? Math.round(t_us) : t_us);

export class Gazed implements Api.Gazed {
  static defaultUrl = "http://127.0.0.1:7480"; // A daemon that serves this module sets its own.
  #link: Link;
  #viewport: Viewport;
  #stage: Stage;
  #token?: string;
  #coming = new Map<string, ImageSheet>(); // Those whose `show` waits for an image to load.
  #loading: Promise<unknown> | null = null;
  #sharing?: Sharing;
  #closing = new AbortController();

  constructor({ url = Gazed.defaultUrl, token, timeoutMs = 10_000, pointer = true }: Api.Options = {}) {
    const options = { signal: this.#closing.signal, capture: true, passive: true };
    this.#token = token;
    this.#link = new Link(url, token, timeoutMs);
    this.#viewport = new Viewport(options);
    this.#stage = new Stage(this.#link, this.#viewport, options);
    addEventListener("pagehide", () => this.#leave(), options);
    if (pointer) this.#steerWithPointer(options);
    Reflect.set(window, Symbol.for("gazed.aim"), (element: Element) => this.#stage.aim(element)); // For tests' `look_at`.
  }

  get connected() {
    return this.#link.connected;
  }

  get status() {
    return this.#link.latest("status");
  }

  get token() {
    return this.#token;
  }

  set token(token) {
    if (token !== this.#token && !this.#closing.signal.aborted) this.#link.socket.connect(token);
    this.#token = token;
  }

  on: Api.Gazed["on"] = (topic, listener) => this.#link.on(topic, listener);
  latest: Api.Gazed["latest"] = (topic) => this.#link.latest(topic);
  request: Api.Gazed["request"] = (cmd: string, args?: object) => this.#link.request(cmd, args);

  async show(id: string, element: Pictorial, { t_us, ...options }: Api.ShowOptions = {}) {
    if (!["IMG", "CANVAS"].includes(element?.tagName)) throw new TypeError("show needs an <img> or a <canvas>");
    const sheet = new ImageSheet(id, element, options, this.#link, this.#viewport);
    if (!options.keep) this.#overtake();
    this.#coming.set(id, sheet);
    const waits = [options.keep && this.#loading, loading(element)].filter(Boolean);
    if (waits.length) {
      this.#loading = Promise.allSettled(waits); // What is laid over this picture must come after it.
      await this.#loading;
      await waits.at(-1);
    }
    if (this.#coming.get(id) !== sheet) return NOT_APPLIED;
    this.#coming.delete(id);
    sheet.copy();
    return this.#stage.pictures.show(sheet, whole(t_us));
  }

  async showPage(id: string, { unseenMs = 2000, t_us }: Api.PageOptions = {}) {
    this.#overtake();
    return this.#stage.showPage(id, unseenMs, whole(t_us));
  }

  async update(id: string, { regions, t_us }: Pick<Api.ShowOptions, "regions" | "t_us"> = {}) {
    if (this.#coming.has(id)) await this.#loading?.then(() => {}); // One turn later than its `show`.
    const sheet = this.#stage.pictures.sheets.find((it) => it.id === id);
    if (!sheet) throw new GazedError("unknown_stimulus", `this page does not show ${id}, so it cannot update it`);
    if (sheet instanceof ImageSheet) {
      const loaded = loading(sheet.element);
      if (loaded) await loaded;
      sheet.repaint(regions, whole(t_us));
    } else if (sheet instanceof PageSheet) {
      sheet.doubt();
    }
    return this.#stage.pictures.flush(sheet);
  }

  hide(given?: string, t_us?: number | null) {
    const id = typeof given === "string" ? given : undefined; // As a listener, it is given an event.
    if (id === undefined) this.#overtake();
    else this.#coming.delete(id);
    this.#stage.pictures.hide(id);
    return this.request("hide", { id, t_us: whole(t_us) });
  }

  observe(element: Element, { dwellMs = 500, name }: { dwellMs?: number; name?: string } = {}) {
    if (!element?.getBoundingClientRect) throw new TypeError(`observe needs an element, not ${element}`);
    if (!(dwellMs >= 0)) throw new TypeError(`dwellMs needs a number of milliseconds, not ${dwellMs}`);
    return this.#stage.observe(element, { dwellMs: Math.min(dwellMs, 86_400_000), name });
  }

  unseen() {
    return this.#stage.events.unseen();
  }

  async shareScreen({ surface }: { surface?: Api.Surface } = {}) {
    const sharing = await Sharing.ask(this.#link, this.#viewport, surface, this.#stage.page ? "tab" : "screen");
    this.#sharing?.stop();
    this.#sharing = sharing;
    return sharing.start();
  }

  screenSize() {
    return this.#viewport.screenSize();
  }

  mark(label: string, values?: Api.Values | null, t_us?: number | null) {
    return this.request("mark", { label, values, t_us: whole(t_us) });
  }

  participant(name: string) {
    return this.request("participant", { name });
  }

  sample(x: number | null, y: number | null, t_us?: number | null, pupil?: number | null) {
    return this.request("sample", { x: x ?? null, y: y ?? null, t_us: whole(t_us), pupil });
  }

  close() {
    this.#leave();
    this.#closing.abort();
    this.#link.socket.close();
  }

  /** The pictures that are still loading are not to be shown after all. */
  #overtake() {
    this.#coming.clear();
    this.#loading = null;
  }

  #leave() {
    this.#stage.pictures.leave();
    this.#sharing?.stop();
  }

  #steerWithPointer(options: AddEventListenerOptions) {
    const point = (event: PointerEvent | null) => {
      if (this.status?.source !== "pointer") return;
      this.request("point", { at: event && this.#viewport.project().toScreen(event.clientX, event.clientY) }).catch(
        () => {},
      );
    };
    addEventListener("pointermove", (event) => event.isTrusted && point(event), options);
    addEventListener("pointerout", (event) => event.relatedTarget || point(null), options);
  }
}
