// gazed in a web page: messages, commands, gaze in page coordinates and gaze events on elements.
// gazed.d.ts has the types, and docs/browser.md the manual.

const ALWAYS = ["status", "stimulus"]; // Subscribed to for this module's own use.
const RETRY_MS = 500;
const SILENCE_MS = 300; // Gaze older than this is unknown. A blink is shorter.
const ENTER_MS = 50; // A saccade crosses an element faster.
const LEAVE_MS = 100;
const MARGIN_PX = 16; // Gaze may stray this far from an element without leaving it.
const SHARED_FPS = 10;
const ZOOMS = [5, 4, 3, 2.5, 2, 1.75, 1.5, 1.25, 1.1, 1, 0.9, 0.8, 0.75, 2 / 3, 0.5, 1 / 3, 0.3, 0.25];

export class GazedError extends Error {
  constructor(code, message) {
    super(message);
    this.name = "GazedError";
    this.code = code;
  }
}

/** Where the viewport lies on the screen. Only pointer events say so exactly; until one comes, it is estimated. */
class Viewport {
  #inset; // From the window's corner, in the units of window.screenX.
  #scale; // Device pixels to one such unit, on the screen that it was measured on.
  #first;

  learn(event) {
    const layout = this.#layout();
    if (this.#first?.layout !== layout) this.#first = { layout, client: event.clientX, screen: event.screenX };
    const moved = event.clientX - this.#first.client;
    if (Math.abs(moved) > 200 && !("mozInnerScreenX" in window)) {
      const zoom = (event.screenX - this.#first.screen) / moved / visualViewport.scale;
      const level = ZOOMS.find((level) => Math.abs(level / zoom - 1) < 0.02);
      if (level) this.#scale = { width: screen.width, value: devicePixelRatio / level };
    }
    const [x, y] = this.#visual(event.clientX, event.clientY).map((side) => side * this.#zoom());
    this.#inset = { chrome: this.#chrome(), x: event.screenX - screenX - x, y: event.screenY - screenY - y };
  }

  /** Return the CSS pixel of the viewport that lies at a device pixel of the screen. */
  toClient(x, y) {
    const [left, top] = this.#origin();
    const ratio = devicePixelRatio * visualViewport.scale;
    return [(x + 0.5 - left) / ratio + visualViewport.offsetLeft, (y + 0.5 - top) / ratio + visualViewport.offsetTop];
  }

  /** Return the device pixels from the screen's corner to a place in the viewport. */
  toScreen(x, y) {
    const origin = this.#origin();
    return this.#visual(x, y).map((side, axis) => origin[axis] + side * devicePixelRatio);
  }

  /** Return the screen's size in device pixels, or null while the page's zoom is only a guess. */
  screenSize() {
    const zoom = innerWidth === screen.width ? 1 : this.#zoom();
    const spansWindow = [outerWidth, screen.width].some((width) => Math.abs(width - innerWidth * zoom) <= 40);
    if (!(spansWindow || "mozInnerScreenX" in window || this.#scale?.width === screen.width)) return null;
    return [screen.width, screen.height].map((side) => Math.round((side * devicePixelRatio) / zoom));
  }

  #visual(x, y) {
    const { offsetLeft, offsetTop, scale } = visualViewport;
    return [(x - offsetLeft) * scale, (y - offsetTop) * scale];
  }

  #chrome = () => [outerWidth, outerHeight, innerWidth, innerHeight, devicePixelRatio].join();
  #layout = () => [this.#chrome(), screenX, visualViewport.scale, visualViewport.offsetLeft].join();

  /** Chromium and Safari measure windows without the page's zoom, and Firefox with it. */
  #zoom() {
    if ("mozInnerScreenX" in window) return 1;
    if (this.#scale?.width === screen.width) return devicePixelRatio / this.#scale.value;
    const fits = ZOOMS.filter((zoom) => innerWidth * zoom <= outerWidth + zoom && innerHeight * zoom <= outerHeight + zoom);
    const isUsualScale = (scale) => scale > 0.99 && Math.abs(scale * 4 - Math.round(scale * 4)) < 0.02;
    return fits.find((zoom) => isUsualScale(devicePixelRatio / zoom)) ?? fits[0] ?? 1;
  }

  #origin() {
    const zoom = this.#zoom();
    const border = Math.max((outerWidth - innerWidth * zoom) / 2, 0);
    const side = border > 20 ? 0 : border; // More is a panel, which is usually on the right.
    let [x, y] = [screenX + side, screenY + Math.max(outerHeight - innerHeight * zoom - side, 0)];
    if ("mozInnerScreenX" in window) [x, y] = [window.mozInnerScreenX, window.mozInnerScreenY];
    else if (this.#inset?.chrome === this.#chrome()) [x, y] = [screenX + this.#inset.x, screenY + this.#inset.y];
    // A tracker counts from the corner of its own monitor. Less than this offset is a task bar.
    const monitor = (available) => (Math.abs(available) > 300 ? available : 0);
    const scale = devicePixelRatio / zoom;
    return [(x - monitor(screen.left ?? screen.availLeft)) * scale, (y - monitor(screen.top ?? screen.availTop)) * scale];
  }
}

/** Turns samples into gazeenter, gazedwell and gazeleave on one element. It times them by the samples' clock. */
class Visit {
  #start;
  #last;
  #entered = false;
  #dwelt = false;

  constructor(element, dwellMs) {
    this.element = element;
    this.dwellMs = dwellMs;
  }

  update(gaze, hit) {
    const ms = gaze.t_us / 1000;
    if (ms - this.#last > SILENCE_MS || ms < this.#last) this.end();
    if (this.element.contains(hit) || (this.#entered && this.#isBeside(gaze))) {
      this.#start ??= ms;
      this.#last = ms;
      if (!this.#entered && ms - this.#start >= ENTER_MS) this.#entered = this.#fire("gazeenter");
      if (this.#entered && !this.#dwelt && ms - this.#start >= this.dwellMs) this.#dwelt = this.#fire("gazedwell");
    } else if (gaze.clientX !== null && (!this.#entered || ms - this.#last >= LEAVE_MS)) {
      this.end();
    }
  }

  end() {
    if (this.#entered) this.#fire("gazeleave");
    this.#start = this.#last = undefined;
    this.#entered = this.#dwelt = false;
  }

  #isBeside({ clientX: x, clientY: y }) {
    if (x === null) return false;
    const { left, right, top, bottom } = this.element.getBoundingClientRect();
    const distance = Math.max(left - x, x - right, top - y, y - bottom);
    return distance > 0 && distance < MARGIN_PX; // Within its box and not hit, it is covered.
  }

  #fire(type) {
    this.element.dispatchEvent(new CustomEvent(type, { bubbles: true, detail: { dwellMs: this.#last - this.#start } }));
    return true;
  }
}

/** Return the box inside an element's border and padding, in the viewport. */
function contentBox(element) {
  const outer = element.getBoundingClientRect();
  const style = getComputedStyle(element);
  const edge = (side) => parseFloat(style[`border${side}Width`]) + parseFloat(style[`padding${side}`]) || 0;
  const [left, top] = [edge("Left"), edge("Top")];
  return [outer.left + left, outer.top + top, outer.width - left - edge("Right"), outer.height - top - edge("Bottom")];
}

/** Return where the pixels of an image or a canvas are drawn, in the viewport. */
function drawnBox(element, [width, height]) {
  const [left, top, ...room] = contentBox(element);
  const style = getComputedStyle(element);
  const factors = [room[0] / width, room[1] / height];
  const factor = { contain: Math.min(...factors), cover: Math.max(...factors), none: 1, "scale-down": Math.min(1, ...factors) }[style.objectFit];
  const size = factor ? [width * factor, height * factor] : room;
  const [dx, dy] = (style.objectPosition || "50% 50%").split(" ").map((position, axis) =>
    position.endsWith("%") ? (parseFloat(position) / 100) * (room[axis] - size[axis]) : parseFloat(position) || 0);
  return [left + dx, top + dy, ...size];
}

/** Return the part of an element that the viewport and the scrolling boxes around it leave visible. */
function visibleBox(element) {
  const { offsetLeft, offsetTop, width, height } = visualViewport;
  const box = contentBox(element);
  const cut = (axis, start, length) => {
    const end = Math.min(box[axis] + box[axis + 2], start + length);
    box[axis] = Math.max(box[axis], start);
    box[axis + 2] = Math.max(end - box[axis], 0);
  };
  cut(0, offsetLeft, width);
  cut(1, offsetTop, height);
  const parent = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;
  let { position } = getComputedStyle(element);
  // The body's overflow is the viewport's, and nothing cuts what is in the top layer.
  for (let node = element; !node.matches(":modal") && (node = parent(node)) && node !== document.body; ) {
    const style = getComputedStyle(node);
    const escapes = position === "fixed" || (position === "absolute" && style.position === "static");
    if ((escapes && style.transform === "none") || ["inline", "contents"].includes(style.display)) continue;
    position = style.position;
    const outer = node.getBoundingClientRect();
    const scale = outer.width / node.offsetWidth || 1;
    if (style.overflowX !== "visible") cut(0, outer.left + node.clientLeft * scale, node.clientWidth * scale);
    if (style.overflowY !== "visible") cut(1, outer.top + node.clientTop * scale, node.clientHeight * scale);
  }
  return box;
}

/** Return a canvas with the present pixels of an image, a canvas or a video frame. */
function copied(source, canvas = document.createElement("canvas")) {
  canvas.width = source.naturalWidth ?? source.displayWidth ?? source.width;
  canvas.height = source.naturalHeight ?? source.displayHeight ?? source.height;
  canvas.getContext("2d", { willReadFrequently: true }).drawImage(source, 0, 0, canvas.width, canvas.height);
  return canvas;
}

const toBase64 = (canvas, type = "image/png") => canvas.toDataURL(type).split(",")[1];
const isLoading = (element) => element.tagName === "IMG" && !(element.complete && element.naturalWidth);
const isOutage = (error) => ["timeout", "disconnected"].includes(error.code);
const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const whole = (t_us) => (typeof t_us === "number" ? Math.round(t_us) : t_us);

/** Sends a captured screen's frames, one at a time. One that comes meanwhile replaces any that waits. */
class Sharing {
  #gazed;
  #track;
  #frames;
  #canvas = document.createElement("canvas");
  #sent; // The image that the daemon has.
  #sending = Promise.resolve();
  #unlisten;

  constructor(gazed, track) {
    this.#gazed = gazed;
    this.#track = track;
  }

  /** Resolves once the daemon has taken the first frame. */
  async start() {
    const surface = this.#track.getSettings().displaySurface;
    if (surface !== "monitor") {
      throw new GazedError("not_allowed", `share the entire screen: the pixels of a ${surface === "browser" ? "tab" : "window"} are not the screen's`);
    }
    // Unlike a <video>, this goes on in a hidden tab.
    this.#frames = new MediaStreamTrackProcessor({ track: this.#track, maxBufferSize: 1 }).readable.getReader();
    if (!(await this.#read())) throw new GazedError("not_available", "the sharing ended before its first frame");
    await this.#send();
    this.#unlisten = this.#gazed.on("connection", ({ connected }) => {
      this.#sent = undefined;
      if (connected) this.#offer(); // A still screen may bring no new frame.
    });
    this.#run();
  }

  stop() {
    this.#track.stop();
    if (!this.#unlisten) return;
    this.#unlisten();
    this.#unlisten = null;
    this.#gazed.request("screen", { stop: true }).catch(() => {});
  }

  async #run() {
    while (await this.#read()) await this.#offer();
    this.stop();
  }

  async #read() {
    const { value: frame } = await this.#frames.read();
    if (frame) copied(frame, this.#canvas);
    frame?.close();
    return Boolean(frame);
  }

  #offer() {
    const fail = (error) => isOutage(error) || (this.stop(), reportError(error));
    return (this.#sending = this.#sending.then(() => this.#gazed.connected && this.#send()).catch(fail));
  }

  async #send() {
    const time = this.#gazed.request("time"); // Asked first, since compressing takes a while.
    const image = toBase64(this.#canvas, "image/jpeg");
    const { t_us } = await time;
    if (image === this.#sent || this.#track.readyState === "ended") return;
    await this.#gazed.request("screen", { image, t_us });
    this.#sent = image;
  }
}

export class Gazed {
  static defaultUrl = "http://127.0.0.1:7480"; // A daemon that serves this module sets its own.
  connected = false;
  status = null;
  #url;
  #timeoutMs;
  #socket;
  #requests = new Map();
  #numbered = 0;
  #listeners = new Map();
  #newest = new Map();
  #visits = new Map();
  #viewport = new Viewport();
  #maps = []; // The newest of each topic and shown picture, in the order in which they came.
  #shown = new Map(); // This page's pictures by id, from the bottom up.
  #coming = new Map(); // Those whose `show` waits for an image to load.
  #loading = null;
  #sharing = null;
  #screen; // The size that the daemon has been told.
  #silence;
  #hasFailed = false; // A connection has been lost or refused.
  #warned = new Set();
  #closing = new AbortController();

  constructor({ url = Gazed.defaultUrl, token, timeoutMs = 10_000, pointer = true } = {}) {
    this.#url = new URL("/ws", url);
    this.#url.protocol = this.#url.protocol.replace("http", "ws");
    if (token) this.#url.searchParams.set("token", token);
    this.#timeoutMs = timeoutMs;
    const options = { signal: this.#closing.signal, capture: true, passive: true };
    addEventListener("pointermove", (event) => this.#pointerMoved(event, pointer), options);
    addEventListener("pointerout", (event) => event.relatedTarget || this.#point(null, pointer), options);
    addEventListener("scroll", () => this.#follow(), options);
    addEventListener("visibilitychange", () => this.#follow(), options);
    addEventListener("pagehide", () => this.#leave(), options);
    const following = setInterval(() => this.#follow(), 100); // Nothing announces that a window has moved.
    this.#closing.signal.addEventListener("abort", () => clearInterval(following));
    this.#connect();
  }

  on(topic, listener) {
    if (!this.#listeners.has(topic)) this.#listeners.set(topic, new Set());
    const listeners = this.#listeners.get(topic).add(listener);
    for (const state of this.#states(topic)) queueMicrotask(() => listener(state));
    if (listeners.size === 1) this.#subscribe("subscribe", topic);
    return () => {
      if (!listeners.delete(listener) || listeners.size) return;
      this.#listeners.delete(topic);
      if (ALWAYS.includes(topic)) return;
      this.#newest.delete(topic);
      this.#maps = this.#maps.filter((map) => map.topic !== topic);
      this.#subscribe("unsubscribe", topic);
    };
  }

  latest(topic) {
    if (!this.#listeners.has(topic) && !ALWAYS.includes(topic)) throw new TypeError(`latest needs a listener: on("${topic}", …)`);
    return this.#states(topic).at(-1) ?? this.#newest.get(topic) ?? null;
  }

  request(cmd, args = {}) {
    const request = ++this.#numbered;
    return new Promise((resolve, reject) => {
      const expire = () => this.#settle({ request, error: { code: "timeout", message: `no reply from gazed at ${this.#url.host}` } });
      const pending = { cmd, text: JSON.stringify({ ...args, cmd, request }), resolve, reject, sent: this.connected };
      const playingMs = cmd === "scanpath" ? args.looks.reduce((sum, look) => sum + look[1], 0) : 0;
      this.#requests.set(request, { ...pending, timer: setTimeout(expire, this.#timeoutMs + playingMs) });
      if (this.connected) this.#socket.send(pending.text);
    });
  }

  async show(id, element, { t_us, ...options } = {}) {
    if (!["IMG", "CANVAS"].includes(element?.tagName)) throw new TypeError("show needs an <img> or a <canvas>");
    // `place` is what the daemon has been told, or null while it does not have the picture.
    const shown = { id, element, options, place: null, busy: null, repaint: null };
    if (!options.keep) [this.#coming, this.#loading] = [new Map(), null];
    this.#coming.set(id, shown);
    const waits = [options.keep && this.#loading, isLoading(element) && element.decode()].filter(Boolean);
    if (waits.length) {
      this.#loading = Promise.allSettled(waits); // What is laid over this picture must come after it.
      await this.#loading;
      await waits.at(-1);
    }
    if (this.#coming.get(id) !== shown) return { applied: false }; // A later show or hide has overtaken it.
    this.#coming.delete(id);
    shown.pixels = copied(element);
    if (!options.keep) this.#shown.clear();
    this.#shown.delete(id);
    this.#shown.set(id, shown);
    this.#reportScreen();
    try {
      return await this.#occupy(shown, this.#present(shown, whole(t_us)));
    } catch (error) {
      if (this.#shown.get(id) === shown && !isOutage(error)) this.#shown.delete(id);
      throw error;
    }
  }

  async update(id, { regions, t_us } = {}) {
    if (this.#coming.has(id)) await this.#loading.then(() => {}); // One turn later than its `show`.
    const shown = this.#shown.get(id);
    if (!shown) throw new GazedError("unknown_stimulus", `this page does not show ${id}, so it cannot update it`);
    if (isLoading(shown.element)) await shown.element.decode();
    shown.pixels = copied(shown.element);
    if (regions) shown.options.regions = regions;
    shown.changes = { regions: regions ?? shown.changes?.regions, t_us: whole(t_us) };
    return (shown.repaint ??= this.#repaint(shown));
  }

  hide(id, t_us) {
    if (typeof id !== "string") id = undefined; // As a listener, it is given an event.
    for (const pictures of [this.#coming, this.#shown]) id === undefined ? pictures.clear() : pictures.delete(id);
    return this.request("hide", { id, t_us: whole(t_us) });
  }

  async shareScreen() {
    if (!navigator.mediaDevices?.getDisplayMedia || !window.MediaStreamTrackProcessor) {
      throw new GazedError("not_available", "sharing the screen needs a Chromium browser, and a page on localhost or HTTPS");
    }
    const video = { displaySurface: "monitor", frameRate: SHARED_FPS, resizeMode: "none" };
    const stream = await navigator.mediaDevices.getDisplayMedia({ video, surfaceSwitching: "exclude" });
    this.#sharing?.stop();
    const sharing = (this.#sharing = new Sharing(this, stream.getVideoTracks()[0]));
    await sharing.start().catch((error) => {
      sharing.stop();
      throw error;
    });
    return () => sharing.stop();
  }

  screenSize() {
    return this.#viewport.screenSize();
  }

  mark(label, values, t_us) {
    return this.request("mark", { label, values, t_us: whole(t_us) });
  }

  participant(name) {
    return this.request("participant", { name });
  }

  sample(x, y, t_us, pupil) {
    // Kept for a daemon that comes back, old samples would pass for new ones.
    if (this.#hasFailed && !this.connected) return Promise.reject(new GazedError("disconnected", "gazed is not connected"));
    return this.request("sample", { x: x ?? null, y: y ?? null, t_us: whole(t_us), pupil });
  }

  observe(element, { dwellMs = 500 } = {}) {
    if (!element?.getBoundingClientRect) throw new TypeError(`observe needs an element, not ${element}`);
    this.#visits.get(element)?.stop();
    const visit = new Visit(element, dwellMs);
    const unsubscribe = this.on("gaze", () => {});
    const stop = () => {
      if (this.#visits.get(element)?.visit === visit) this.#visits.delete(element);
      visit.end();
      unsubscribe();
    };
    this.#visits.set(element, { visit, stop });
    return stop;
  }

  close() {
    this.#leave();
    this.#closing.abort();
    this.#socket.close();
  }

  #connect() {
    if (this.#closing.signal.aborted) return;
    const socket = (this.#socket = new WebSocket(this.#url));
    socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    socket.onopen = () => {
      const waiting = [...this.#requests.values()];
      this.connected = true;
      this.#screen = undefined;
      for (const topic of new Set([...ALWAYS, ...this.#listeners.keys()])) this.#subscribe("subscribe", topic);
      for (const shown of this.#shown.values()) if (!shown.busy) shown.place = null; // So that it is shown again.
      for (const pending of waiting) {
        pending.sent = true;
        socket.send(pending.text);
      }
      this.#emit("connection", { connected: true });
    };
    socket.onclose = () => {
      const error = { code: "disconnected", message: "the connection to gazed was lost" };
      this.#hasFailed = true;
      for (const [request, { cmd, sent }] of this.#requests) if (sent || cmd === "sample") this.#settle({ request, error });
      this.#newest.clear();
      this.#maps = [];
      this.#loseGaze();
      this.status = null;
      setTimeout(() => this.#connect(), RETRY_MS);
      if (!this.connected) return;
      this.connected = false;
      this.#emit("connection", { connected: false });
    };
  }

  #subscribe(cmd, topic) {
    if (!this.connected || topic === "connection" || topic === "lost") return;
    this.request(cmd, { topics: [topic], pings: true }).catch((error) => error.code === "bad_request" && reportError(error));
  }

  #receive(message) {
    const { topic } = message;
    if (topic === undefined) return this.#settle(message);
    if (topic === "ping") return this.#socket.send('{"cmd":"pong"}');
    if (topic === "status") this.status = message;
    if (topic === "stimulus") {
      const showings = [message, ...(message.others ?? [])].flatMap((top) => [top, ...(top.under ?? [])]).map(({ showing }) => showing);
      this.#maps = this.#maps.filter((map) => map.epoch === message.epoch && showings.includes(map.showing));
    }
    if (topic === "gaze" || topic === "fixation") this.#locate(message);
    if (message.pixels) {
      message.pixels = new Float32Array(fromBase64(message.pixels).buffer);
      this.#maps = [...this.#maps.filter((map) => map.topic !== topic || map.showing !== message.showing), message];
    } else {
      this.#newest.set(topic, message);
    }
    if (topic === "gaze") this.#visit(message);
    this.#emit(topic, message);
  }

  /** Return what a new listener is given at once. */
  #states(topic) {
    if (ALWAYS.includes(topic)) return this.#newest.has(topic) ? [this.#newest.get(topic)] : [];
    return this.#maps.filter((map) => map.topic === topic);
  }

  #emit(topic, message) {
    for (const listener of [...(this.#listeners.get(topic) ?? [])]) {
      try {
        listener(message);
      } catch (error) {
        reportError(error);
      }
    }
  }

  #settle({ request, ok, error, ...reply }) {
    const pending = this.#requests.get(request);
    if (!pending) return;
    this.#requests.delete(request);
    clearTimeout(pending.timer);
    if (reply.ignored?.length) this.#warn(`gazed ignored what it does not know in ${pending.cmd}: ${reply.ignored.join(", ")}`);
    if (ok) pending.resolve(reply);
    else pending.reject(new GazedError(error.code, error.message));
  }

  /** Each text once, since a command may be sent at a tracker's rate. */
  #warn(text) {
    if (!this.#warned.has(text)) console.warn(text);
    this.#warned.add(text);
  }

  #locate(message) {
    const [x, y] = (document.hidden ? null : this.#toClient(message)) ?? [null, null];
    Object.assign(message, { clientX: x, clientY: y, pageX: x === null ? null : x + scrollX, pageY: y === null ? null : y + scrollY });
  }

  #toClient(message) {
    const [x, y] = [message.image_x ?? message.beside_x, message.image_y ?? message.beside_y];
    // The scene camera sees where the picture really is, so no window geometry can mislead it.
    const id = message.stimulus ?? this.latest("stimulus")?.stimulus;
    const isLive = id === "screen" && !this.#shown.has(id);
    if (this.#shown.size && x !== null && this.status?.space === "scene" && !this.status.replayed && !isLive) {
      if (!this.#shown.has(id)) return null;
      const { element, pixels } = this.#shown.get(id);
      const [left, top, width, height] = drawnBox(element, [pixels.width, pixels.height]);
      return [left + ((x + 0.5) * width) / pixels.width, top + ((y + 0.5) * height) / pixels.height];
    }
    return message.screen_x === null ? null : this.#viewport.toClient(message.screen_x, message.screen_y);
  }

  #visit(gaze) {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => this.#loseGaze(), SILENCE_MS);
    if (!this.#visits.size) return;
    let hit = gaze.clientX === null ? null : document.elementFromPoint(gaze.clientX, gaze.clientY);
    const outermost = hit;
    while (hit?.shadowRoot) {
      const inner = hit.shadowRoot.elementFromPoint(gaze.clientX, gaze.clientY);
      if (!inner || inner === hit) break;
      hit = inner;
    }
    for (const { visit } of [...this.#visits.values()]) visit.update(gaze, visit.element.contains(hit) ? hit : outermost);
  }

  #loseGaze() {
    this.#newest.delete("gaze");
    for (const { visit } of [...this.#visits.values()]) visit.end();
  }

  /** Return a picture's `rect` and `clip`, or null if it takes no room on the page. */
  #placeOf({ element, pixels }) {
    const onScreen = ([x, y, width, height]) => {
      const [left, top] = this.#viewport.toScreen(x, y);
      const [right, bottom] = this.#viewport.toScreen(x + width, y + height);
      return [left, top, right - left, bottom - top].map((side) => +side.toFixed(1));
    };
    const rect = onScreen(drawnBox(element, [pixels.width, pixels.height]));
    return rect[2] > 0 && rect[3] > 0 ? { rect, clip: onScreen(visibleBox(element)) } : null;
  }

  /** Send nothing else about a picture until this request has its reply. */
  #occupy(shown, request) {
    const free = () => void (shown.busy = null);
    shown.busy = request.then(free, free);
    return request;
  }

  async #present(shown, t_us) {
    const image = toBase64(shown.pixels);
    if (!(shown.place = this.#placeOf(shown))) throw new GazedError("bad_request", `${shown.id} has no size on the page`);
    const pictures = [...this.#shown.values()];
    for (const above of pictures.slice(pictures.indexOf(shown) + 1)) above.place = null; // They have to follow it.
    return this.request("show", { ...shown.options, id: shown.id, image, t_us, ...shown.place });
  }

  async #change(shown, place, changes) {
    shown.place = place;
    try {
      return await this.request("update", { id: shown.id, ...changes, ...place });
    } catch (error) {
      if (error.code !== "unknown_stimulus") throw error;
      shown.place = null; // Another client has replaced it, so it is shown again.
      return { applied: false };
    }
  }

  /** Send the newest pixels once it is their turn. Those of an absent picture go with its next `show`. */
  async #repaint(shown) {
    do await shown.busy;
    while (shown.busy);
    const { changes } = shown;
    shown.repaint = shown.changes = null;
    const place = this.connected && this.#shown.get(shown.id) === shown && shown.place && this.#placeOf(shown);
    if (!place) return { applied: false };
    return this.#occupy(shown, this.#change(shown, place, { ...changes, image: toBase64(shown.pixels) }));
  }

  /** A page that shows or observes something is before the viewer, so its screen is the one that counts. */
  #reportScreen() {
    if (!this.connected || document.hidden || window !== top || !(this.#shown.size || this.#visits.size)) return;
    const size = this.screenSize();
    if (!size || String(size) === String(this.#screen)) return;
    this.#screen = size;
    this.request("screen", { size_px: size }).catch(() => {});
  }

  /** Keep the daemon told where the pictures are. */
  #follow() {
    this.#reportScreen();
    for (const shown of this.#shown.values()) {
      if (shown.busy || shown.repaint || !this.connected) continue;
      const place = document.hidden ? null : this.#placeOf(shown);
      if (JSON.stringify(place) === JSON.stringify(shown.place)) continue;
      // After an absence, the daemon may have restarted, or another page may have used this id.
      if (place) this.#occupy(shown, shown.place ? this.#change(shown, place) : this.#present(shown));
      else this.#withdraw(shown);
    }
  }

  /** The picture is out of sight. Say so, unless another page has shown its own since. */
  #withdraw(shown) {
    if (!shown.place || !this.connected) return;
    shown.place = null;
    this.request("hide", { id: shown.id }).catch(() => {});
  }

  #leave() {
    for (const shown of this.#shown.values()) this.#withdraw(shown);
    this.#sharing?.stop();
  }

  #pointerMoved(event, steer) {
    if (!event.isTrusted) return;
    this.#viewport.learn(event);
    this.#point(this.#viewport.toScreen(event.clientX, event.clientY).map((side) => side - 0.5), steer);
  }

  #point(at, steer) {
    if (steer && this.status?.source === "pointer") this.request("point", { at }).catch(() => {});
  }
}
