// Topics over the socket: who listens to which, and the newest message of each.

import type { AttentionMap, Position, Topics as PublicTopics, Reply, Stimulus } from "../gazed.js";
import { GazedError } from "./errors.ts";
import { Socket } from "./socket.ts";

const ALWAYS = ["status", "stimulus"]; // Subscribed to for this module's own use.
const UNASKED = ["connection", "lost", "watched"];
const STALE_MS = 300; // Gaze older than this is unknown. A blink is shorter.

export interface Topics extends PublicTopics {
  watched: Pick<PublicTopics["region"], "region" | "phase" | "dwell_us">;
}
type Topic = keyof Topics;

/** Return every picture that a `stimulus` message lists. */
export const picturesOf = (message: Stimulus | null) =>
  message ? [message, ...message.others].flatMap((top) => [top, ...top.under]) : [];

export class Link {
  readonly socket: Socket;
  readonly request: Socket["request"];
  /** Runs on each connection before the subscriptions, which may start a replay. */
  onOpen = () => {};
  /** Completes `gaze` and `fixation` before any listener gets them. */
  locate = (_: Position) => {};
  #listeners = new Map<Topic, Set<(message: never) => void>>();
  #newest = new Map<string, Reply>();
  #maps: AttentionMap[] = []; // The newest of each topic and shown picture, in the order in which they came.
  #gazeMs = 0;

  constructor(url: string, token: string | undefined, timeoutMs: number) {
    this.socket = new Socket(url, token, timeoutMs, {
      opened: () => {
        this.onOpen();
        this.#subscribe("subscribe", [...new Set([...ALWAYS, ...this.#listeners.keys()])]);
        queueMicrotask(() => this.#emit("connection", { connected: true }));
      },
      lost: () => {
        this.#newest.clear();
        this.#maps = [];
        this.#emit("connection", { connected: false });
      },
      published: (message) => this.#receive(message),
    });
    this.request = this.socket.request.bind(this.socket);
  }

  get connected() {
    return this.socket.connected;
  }

  on<T extends Topic>(topic: T, listener: (message: Topics[T]) => void) {
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    for (const state of this.#states(topic)) queueMicrotask(() => listener(state as Topics[T]));
    if (listeners.size === 1) this.#subscribe("subscribe", [topic]);
    return () => {
      if (!listeners.delete(listener) || listeners.size) return;
      this.#listeners.delete(topic);
      if (ALWAYS.includes(topic)) return;
      this.#newest.delete(topic);
      this.#maps = this.#maps.filter((map) => map.topic !== topic);
      this.#subscribe("unsubscribe", [topic]);
    };
  }

  latest<T extends Topic>(topic: T) {
    if (!this.#listeners.has(topic) && !ALWAYS.includes(topic)) {
      throw new TypeError(`latest needs a listener: on("${topic}", …)`);
    }
    if (topic === "gaze" && performance.now() - this.#gazeMs > STALE_MS) return null;
    return (this.#states(topic).at(-1) ?? this.#newest.get(topic) ?? null) as Topics[T] | null;
  }

  #subscribe(cmd: string, wanted: string[]) {
    const topics = wanted.filter((topic) => !UNASKED.includes(topic));
    if (!this.connected || !topics.length) return;
    this.request(cmd, { topics, pings: true }).catch((error) => {
      if (!(error instanceof GazedError && error.code === "bad_request")) return;
      if (topics.length === 1) reportError(error);
      else for (const topic of topics) this.#subscribe(cmd, [topic]); // One is misspelt, and the others still count.
    });
  }

  #receive(message: Reply) {
    const { topic } = message;
    if (topic === "stimulus") {
      const showings = picturesOf(message as Stimulus).map(({ showing }) => showing);
      this.#maps = this.#maps.filter((map) => map.epoch === message.epoch && showings.includes(map.showing));
    }
    if (topic === "gaze") this.#gazeMs = performance.now();
    if (topic === "gaze" || topic === "fixation") this.locate(message as Position);
    if (message.pixels) {
      message.pixels = new Float32Array(Uint8Array.from(atob(message.pixels), (it) => it.charCodeAt(0)).buffer);
      const others = this.#maps.filter((map) => map.topic !== topic || map.showing !== message.showing);
      this.#maps = [...others, message as AttentionMap];
    } else {
      this.#newest.set(topic, message);
    }
    this.#emit(topic, message);
  }

  /** Return what a new listener is given at once. */
  #states(topic: string): object[] {
    const state = ALWAYS.includes(topic) && this.#newest.get(topic);
    return state ? [state] : this.#maps.filter((map) => map.topic === topic);
  }

  #emit(topic: Topic, message: object) {
    for (const listener of [...(this.#listeners.get(topic) ?? [])]) {
      try {
        listener(message as never);
      } catch (error) {
        reportError(error);
      }
    }
  }
}
