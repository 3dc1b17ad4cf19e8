// The WebSocket to the daemon: it reconnects, matches replies to requests, and notices a daemon that hangs.

import type { Replies, Reply } from "../gazed.js";
import { GazedError, warnOnce } from "./errors.ts";

const RETRY_MS = 500;
const BEAT_MS = 500;
const SILENT_BEATS = 6; // Counted, not timed, so that a page which was busy does not blame the daemon.

interface Pending {
  cmd: string;
  text: string;
  timer: number;
  resolve(reply: Reply): void;
  reject(error: GazedError): void;
}

export interface Handlers {
  /** The connection is up. Requests that are made in here go before those that have been waiting for it. */
  opened(): void;
  lost(): void;
  published(message: Reply): void;
}

export class Socket {
  connected = false;
  /** Only the first connection is waited for. Sent after a gap, a command would act on what its sender never saw. */
  wasConnected = false;
  #url: URL;
  #timeoutMs: number;
  #handlers: Handlers;
  #socket?: WebSocket;
  #pending = new Map<number, Pending>();
  #numbered = 0;
  #silentBeats = 0;
  #beat = setInterval(() => this.#listen(), BEAT_MS);
  #retry?: number;

  constructor(url: string, token: string | undefined, timeoutMs: number, handlers: Handlers) {
    this.#url = new URL("/ws", url);
    this.#url.protocol = this.#url.protocol.replace("http", "ws");
    this.#timeoutMs = timeoutMs;
    this.#handlers = handlers;
    this.connect(token);
  }

  /** Connect afresh, with this token. */
  connect(token: string | undefined) {
    this.#url.search = token ? String(new URLSearchParams({ token })) : "";
    this.#open();
  }

  request<Cmd extends keyof Replies>(cmd: Cmd, args?: object): Promise<Replies[Cmd]>;
  request(cmd: string, args?: object): Promise<Reply>;
  request(cmd: string, args: { looks?: [unknown, number][] } = {}): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.wasConnected && !this.connected) throw new GazedError("disconnected", "gazed is not connected");
      const request = ++this.#numbered;
      const text = JSON.stringify({ ...args, cmd, request });
      const playingMs = cmd === "scanpath" ? (args.looks ?? []).reduce((sum, look) => sum + look[1], 0) : 0;
      const expire = () => this.#fail(request, "timeout", `no reply from gazed at ${this.#url.host}`);
      this.#pending.set(request, {
        cmd,
        text,
        resolve,
        reject,
        timer: setTimeout(expire, this.#timeoutMs + playingMs),
      });
      if (this.connected) this.#socket?.send(text);
    });
  }

  close() {
    clearInterval(this.#beat);
    this.wasConnected = true;
    this.#drop();
  }

  #open() {
    this.#drop();
    const socket = new WebSocket(this.#url);
    this.#socket = socket;
    socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    socket.onopen = () => {
      const waiting = [...this.#pending.values()];
      this.connected = this.wasConnected = true;
      this.#silentBeats = 0;
      this.#handlers.opened();
      for (const { text } of waiting) socket.send(text);
    };
    socket.onclose = () => {
      this.#retry = setTimeout(() => this.#open(), RETRY_MS);
      this.#lose();
    };
  }

  #drop() {
    clearTimeout(this.#retry);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#lose();
  }

  #lose() {
    for (const [request, { cmd }] of this.#pending) {
      // Kept for a daemon that starts later, old samples would pass for new ones.
      if (this.wasConnected || cmd === "sample")
        this.#fail(request, "disconnected", "the connection to gazed was lost");
    }
    if (!this.connected) return;
    this.connected = false;
    this.#handlers.lost();
  }

  /** A daemon pings ten times a second, unless our answer is stuck behind a long upload. */
  #listen() {
    if (!this.connected || this.#socket?.bufferedAmount) this.#silentBeats = 0;
    else if (++this.#silentBeats > SILENT_BEATS) this.#open();
  }

  #receive(message: Reply) {
    this.#silentBeats = 0;
    if (message.topic === "ping") return this.#socket?.send('{"cmd":"pong"}');
    if (message.topic) return this.#handlers.published(message);
    const { request, ok, error, ...reply } = message;
    if (!ok) return this.#fail(request, error.code, error.message);
    const pending = this.#take(request);
    if (reply.ignored) warnOnce(`gazed ignored what it does not know in ${pending?.cmd}: ${reply.ignored.join(", ")}`);
    pending?.resolve(reply);
  }

  #fail(request: number, code: string, message: string) {
    this.#take(request)?.reject(new GazedError(code, message));
  }

  #take(request: number) {
    const pending = this.#pending.get(request);
    this.#pending.delete(request);
    clearTimeout(pending?.timer);
    return pending;
  }
}
