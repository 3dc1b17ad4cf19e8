// Keeps the daemon told of this page's pictures: through scrolling, refusals, hidden tabs and restarts.

import type { Replies } from "../gazed.js";
import { GazedError, isOutage, warnOnce } from "./errors.ts";
import { isHidden } from "./hidden.ts";
import type { Link } from "./link.ts";
import type { Sheet, State } from "./sheet.ts";

type Reply = Replies["show"];
export const NOT_APPLIED: Reply = { applied: false };

interface Shown {
  sheet: Sheet;
  isHidden?: boolean;
  /** The daemon replays a recording, which has pictures of its own. */
  isInert?: boolean;
  /** The JSON of each part of its state that the daemon has. It is null while the daemon does not have the picture. */
  told: Map<string, string> | null;
  /** Nothing else about it is sent until this request has its reply. */
  busy?: Promise<void>;
  next?: Promise<Reply>;
}

const textsOf = (state: State) => new Map(Object.entries(state).map(([key, it]) => [key, JSON.stringify(it)]));

export class Pictures {
  // In the order of their `show` calls. What one replaces stays here until the daemon has taken it, as it may refuse.
  #calls: Shown[] = [];

  /** `onChange` is called when other sheets are shown, or when one may have more to say. */
  constructor(
    private link: Link,
    private onChange: () => void,
  ) {}

  /** What this page shows, from the bottom up. */
  get sheets() {
    return this.#stack.map(({ sheet }) => sheet);
  }

  /** Those, and the ones that a `show` is about to replace unless it is refused. */
  get candidates() {
    return this.#calls.filter(({ isHidden }) => !isHidden).map(({ sheet }) => sheet);
  }

  /** Whether the daemon has answered its `show` without effect, as in the replay of a recording. */
  isInert(sheet: Sheet) {
    return this.#calls.some((shown) => shown.sheet === sheet && shown.isInert);
  }

  async show(sheet: Sheet, t_us?: number | null): Promise<Reply> {
    const shown: Shown = { sheet, told: null, busy: Promise.resolve() };
    this.#calls.push(shown);
    try {
      this.onChange();
      const reply = await this.#occupy(shown, this.#open(shown, t_us));
      this.#accept(shown);
      return reply;
    } catch (error) {
      if (isOutage(error))
        this.#accept(shown); // It is shown once there is a daemon.
      else this.#calls = this.#calls.filter((it) => it !== shown);
      throw error;
    } finally {
      this.onChange();
    }
  }

  /** Forget that picture, or all. */
  hide(id?: string) {
    for (const shown of this.#calls) shown.isHidden ||= id === undefined || shown.sheet.id === id;
    this.onChange();
  }

  /** Tell the daemon what has changed. */
  follow() {
    for (const shown of this.#stack) {
      if (shown.busy || shown.next) continue;
      this.#sync(shown).catch(
        (error) => isOutage(error) || warnOnce(`gazed refused ${shown.sheet.id}: ${error.message}`),
      );
    }
  }

  /** Tell it of this sheet as soon as it is its turn. Calls that come before that share one request. */
  flush(sheet: Sheet): Promise<Reply> {
    const shown = this.#calls.findLast((it) => it.sheet === sheet);
    if (!shown) return Promise.resolve(NOT_APPLIED);
    shown.next ??= (async () => {
      do await shown.busy;
      while (shown.busy);
      shown.next = undefined;
      return this.#sync(shown);
    })();
    return shown.next;
  }

  /** There is a new connection, perhaps to a daemon that knows nothing. */
  reconnect() {
    for (const shown of this.#calls) if (!shown.busy) Object.assign(shown, { told: null, isInert: false });
  }

  /** The page is going. */
  leave() {
    for (const shown of this.#stack) this.#withdraw(shown);
  }

  get #stack() {
    const base = this.#calls.findLastIndex(({ sheet }) => !sheet.keep);
    const calls = this.#calls.slice(Math.max(base, 0));
    return calls.filter((shown) => !shown.isHidden && calls.findLast((it) => it.sheet.id === shown.sheet.id) === shown);
  }

  /** Forget the pictures that this one has replaced. */
  #accept(shown: Shown) {
    const index = this.#calls.indexOf(shown);
    const stays = ({ sheet, isHidden }: Shown) => shown.sheet.keep && !isHidden && sheet.id !== shown.sheet.id;
    this.#calls = this.#calls.filter((it, at) => at >= index || stays(it));
  }

  #occupy(shown: Shown, request: Promise<Reply>) {
    const free = () => {
      shown.busy = undefined;
    };
    shown.busy = request.then(free, free);
    return request;
  }

  async #open(shown: Shown, t_us?: number | null) {
    const state = shown.sheet.measure();
    if (!state) throw new GazedError("bad_request", `${shown.sheet.id} has no size on the page`);
    const isAway = isHidden() || (this.link.socket.wasConnected && !this.link.connected);
    return isAway ? NOT_APPLIED : this.#present(shown, state, t_us);
  }

  async #sync(shown: Shown): Promise<Reply> {
    if (!this.link.connected || shown.isInert || !this.#stack.includes(shown)) return NOT_APPLIED;
    if (shown.sheet.isTaken?.()) shown.told = null;
    if (!shown.told && !shown.sheet.mayReturn()) return NOT_APPLIED;
    const state = isHidden() ? null : shown.sheet.measure();
    if (!state) return this.#withdraw(shown);
    if (!shown.told) return this.#occupy(shown, this.#present(shown, state));
    const [before, texts, news] = [shown.told, textsOf(state), shown.sheet.news()];
    const differing = Object.entries(state).filter(([key]) => texts.get(key) !== before.get(key));
    if (!differing.length && !news) return NOT_APPLIED;
    shown.told = texts;
    // With another size, the daemon would work out a rect of its own.
    const args = { ...Object.fromEntries(differing), rect: state.rect, ...news };
    return this.#occupy(shown, this.#update(shown, args)).finally(this.onChange);
  }

  async #present(shown: Shown, state: State, t_us?: number | null) {
    const args = { ...shown.sheet.opening(), id: shown.sheet.id, t_us, ...state };
    const stack = this.#stack;
    for (const above of stack.slice(stack.indexOf(shown) + 1)) above.told = null; // They have to follow it.
    shown.told = textsOf(state);
    const reply = await this.link.request("show", args);
    shown.isInert = !reply.applied;
    return reply;
  }

  async #update(shown: Shown, args: object) {
    try {
      return await this.link.request("update", { id: shown.sheet.id, ...args });
    } catch (error) {
      if (!(error instanceof GazedError && error.code === "unknown_stimulus")) throw error;
      shown.told = null; // Another client has replaced it.
      return NOT_APPLIED;
    }
  }

  /** The picture is out of sight. A `hide` with its id leaves alone what another page has shown since. */
  #withdraw(shown: Shown) {
    if (shown.told && this.link.connected) this.link.request("hide", { id: shown.sheet.id }).catch(() => {});
    shown.told = null;
    return NOT_APPLIED;
  }
}
