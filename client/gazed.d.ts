// Types for gazed.js. docs/protocol.md defines the messages' fields.

export type Point = [x: number, y: number];
export type Rect = [x: number, y: number, width: number, height: number];
type Numbers<Name extends string> = Record<Name, number | null>;
export type Values = Record<string, boolean | number | string | null>;

export interface Message {
  topic: string;
  t_us: number;
  seq: number;
  epoch: number;
}

export interface Region {
  name: string;
  rect?: Rect;
  polygon?: Point[];
  /** Where it can be looked at now, if that is not its whole shape. */
  parts?: Rect[];
  /** In place of `regions.dwell_ms`. */
  dwell_ms?: number;
}

/** One of the `changes` of `update`, in a picture without pixels. */
export interface ReportedChange {
  phase?: "appeared" | "moved" | "gone" | "stirred";
  key?: number;
  rect?: Rect;
  parts?: Rect[];
  regions?: string[];
}

/** `clientX` and `pageX` are CSS pixels, as in a MouseEvent. They are null where gaze is unknown, and `pageX` also outside the viewport. */
export interface Position
  extends Message,
    Numbers<"x" | "y" | "image_x" | "image_y" | "beside_x" | "beside_y" | "screen_x" | "screen_y">,
    Numbers<"clientX" | "clientY" | "pageX" | "pageY"> {
  stimulus: string | null;
}

export interface Gaze
  extends Position,
    Numbers<"raw_x" | "raw_y" | "pupil" | "confidence">,
    Numbers<"left_x" | "left_y" | "left_pupil" | "right_x" | "right_y" | "right_pupil"> {
  valid: boolean;
}

export interface Fixation extends Position {
  phase: "start" | "end";
  id: number;
  start_us: number;
  end_us: number;
}

export interface Saccade
  extends Message,
    Record<"start_us" | "end_us" | "from_fixation" | "to_fixation" | "from_x" | "from_y" | "to_x" | "to_y", number> {
  amplitude_deg: number | null;
}

export interface Blink extends Message {
  start_us: number;
  end_us: number;
}

export interface Stimulus extends Message {
  stimulus: string | null;
  showing: number | null;
  announced: boolean;
  /** Null for a picture without pixels, and "live" for the live screen. */
  digest: string | null;
  size_px: Point | null;
  rect: Rect | null;
  regions: Region[];
  clip: Rect | null;
  /** The pictures that were kept beneath this one, from the top down. */
  under: Omit<Stimulus, "topic">[];
  /** The pictures that are in view elsewhere in the scene. */
  others: Omit<Stimulus, "topic">[];
}

export interface Pose extends Message {
  state: "locked" | "absent" | "ambiguous" | "searching";
  stimulus: string | null;
  corners: Point[] | null;
  confidence: number;
  px_per_degree: number | null;
  /** Of the other pictures that were found in this frame. */
  others: Omit<Pose, "topic">[];
}

interface OfShowing extends Message {
  stimulus: string;
  showing: number;
}

export interface RegionEvent extends OfShowing {
  region: string;
  phase: "enter" | "dwell" | "leave";
  start_us: number;
  dwell_us: number;
  /** Its content had changed since the visit before. */
  changed: boolean;
}

export interface Change extends OfShowing {
  phase: "appeared" | "seen" | "gone";
  id: number;
  /** In image pixels. */
  rect: Rect;
  start_us: number;
  regions: string[];
  /** The client's own name for a change that it reported. */
  key: number | null;
}

export interface RegionStats
  extends Record<"dwell_us" | "visits" | "fixations" | "fixation_us", number>,
    Numbers<"time_to_first_fixation_us" | "predicted_share" | "actual_share"> {
  name: string;
  changed: boolean;
}

export interface Stats
  extends OfShowing,
    Record<"start_us" | "duration_us" | "fixations" | "fixation_us" | "saccades" | "samples", number>,
    Record<"scanpath_deg" | "coverage", number | null>,
    Numbers<
      "fixation_mean_us" | "fixation_sd_us" | "time_to_first_fixation_us" | "saccade_mean_deg" | "saccade_sd_deg"
    >,
    Numbers<"data_loss" | "on_picture" | "precision_rms_deg" | "nss" | "auc" | "kl" | "score_s" | "saliency_seen">,
    Numbers<"depth_m" | "depth_mean_m" | "near_depth_edge"> {
  final: boolean;
  model: string | null;
  regions: RegionStats[];
}

export interface Prediction extends OfShowing {
  fixation: number;
  targets: { image_x: number; image_y: number; probability: number }[];
  regions: Record<string, number>;
}

export interface Marker extends Message {
  label: string;
  values: Values | null;
}

export interface Calibration extends Message, Numbers<"point" | "screen_x" | "screen_y"> {
  kind: "calibration" | "validation";
  state: "target" | "done" | "failed" | "cancelled";
  points: number;
  message: string | null;
  results: Numbers<string> | null;
  verdict: Validation["verdict"] | null;
  advice: string | null;
}

/** A calibration or validation that is under way. */
export interface Run extends Numbers<"point" | "screen_x" | "screen_y"> {
  kind: Calibration["kind"];
  start_us: number;
  points: number;
  /** The tracker may wait at a target for `accept`. */
  accepts: boolean;
}

/** A validation, judged under the correction that is in force now. Lengths are in the tracker's pixels. */
export interface Validation
  extends Record<"accuracy_px" | "worst_px" | "uncorrected_px" | "loss", number>,
    Numbers<"px_per_degree" | "precision_rms_px" | "residual_px"> {
  participant: string | null;
  verdict: "good" | "usable" | "poor" | "failed";
  advice: string;
  is_estimate: boolean;
  offset_px: Point | null;
  no_offset_reason: string | null;
}

export interface Playback {
  state: "waiting" | "playing" | "paused" | "seeking" | "ended";
  speed: number | "max";
  progress: number;
  /** Since the source's start. */
  elapsed_us: number;
  /** Null until the source has been read through once. */
  duration_us: number | null;
  /** The `elapsed_us` that a seek by time is on its way to. */
  goal_us: number | null;
}

export interface Status
  extends Message,
    Numbers<"loss" | "lock" | "latency_us" | "camera_latency_us" | "camera_latency_doubt_us" | "screen_delay_us"> {
  station: string;
  source: string;
  simulated: boolean;
  replayed: boolean;
  problems: { part: string; message: string; advice: string }[];
  space: "scene" | "screen";
  px_per_degree: number | null;
  screen_size_px: Point | null;
  frame_size_px: Point | null;
  model: string;
  stimulus: string | null;
  rate_hz: number;
  calibrates: boolean;
  pupil_unit: "mm" | "px" | "arbitrary" | null;
  participant: string | null;
  participant_is_current: boolean;
  correction_px: Point | null;
  run: Run | null;
  last_run: { kind: Calibration["kind"]; state: "done" | "failed" | "cancelled"; message: string | null } | null;
  validation: Validation | null;
  recording: string | null;
  replay: Playback | null;
  subscribed: string[];
  counts: Record<string, number>;
}

export interface AttentionMap extends OfShowing {
  shape: [rows: number, columns: number];
  dtype: string;
  pixels: Float32Array;
}

export interface Scene extends Message {
  size_px: Point;
  corners: Point[] | null;
  /** Base64. */
  jpeg: string;
  others: Pose["others"];
}

export interface Topics {
  gaze: Gaze;
  fixation: Fixation;
  saccade: Saccade;
  blink: Blink;
  stimulus: Stimulus;
  pose: Pose;
  region: RegionEvent;
  change: Change;
  stats: Stats;
  prediction: Prediction;
  marker: Marker;
  calibration: Calibration;
  status: Status;
  "map.saliency": AttentionMap;
  "map.fixations": AttentionMap;
  "map.prediction": AttentionMap;
  "map.unseen": AttentionMap;
  scene: Scene;
  /** The events that were dropped while the page was too busy to read, by topic. */
  lost: { counts: Record<string, number> };
  connection: { connected: boolean };
}

/** The reply to a command that `Replies` does not list. */
// biome-ignore lint/suspicious/noExplicitAny: it is whatever JSON the daemon sends.
export type Reply = Record<string, any>;

interface Answered {
  /** The arguments that gazed did not know. The module warns of them on the console. */
  ignored?: string[];
}

export interface TimedReply extends Answered {
  t_us: number;
}

export interface EpochReply extends TimedReply {
  epoch: number;
}

export interface AppliedReply extends Answered {
  /** False where the command succeeded without effect, as in the replay of a recording. */
  applied: boolean;
}

export interface HelloReply extends Answered, Record<"station" | "control" | "events" | "maps", string> {
  protocol: number;
  epoch: number;
  simulated: boolean;
  replayed: boolean;
  web?: string;
  pupil?: string;
}

export interface RecentShowing {
  showing: number;
  stimulus: string;
  /** With its `regions` empty. */
  stats: Omit<Stats, "topic"> | null;
  fixations: Omit<Fixation, "topic">[];
  unseen: Omit<Change, "topic">[];
  /** Names of regions. */
  changed: string[];
}

/** Lists have the newest last. Positions have no `clientX` or `pageX`. */
export interface OverviewReply extends EpochReply {
  utc_offset_us: number | null;
  gaze: Omit<Gaze, "topic"> | null;
  pose: Omit<Pose, "topic"> | null;
  showings: RecentShowing[];
  changes: Omit<Change, "topic">[];
  markers: { t_us: number; label: string; stored: boolean }[];
  saved: string | null;
  replay: Playback | null;
}

export interface TimelineReply extends Answered {
  start_us: number;
  duration_us: number | null;
  has_frames: boolean;
  showings: { stimulus: string; elapsed_us: number; until_us: number }[];
  markers: { label: string; elapsed_us: number }[];
}

/** The reply to each command. */
export interface Replies
  extends Record<"forget" | "regions" | "participant" | "correct" | "screen", AppliedReply>,
    Record<"mark" | "sample" | "point" | "scanpath", TimedReply>,
    Record<"pause" | "resume" | "seek" | "speed", EpochReply>,
    Record<"record_start" | "record_stop", AppliedReply & { path: string | null }>,
    Record<"calibrate" | "validate", Answered & { start_us: number }>,
    Record<"accept" | "cancel", Answered> {
  hello: HelloReply;
  overview: OverviewReply;
  timeline: TimelineReply;
  status: Answered & Omit<Status, "topic">;
  time: EpochReply & { utc_offset_us: number | null };
  latest: Answered & { message: Reply | null };
  show: AppliedReply & { t_us?: number; showing?: number | null; size_px?: Point };
  update: Replies["show"];
  hide: AppliedReply & { t_us?: number };
  /** `jpeg` is Base64. */
  picture: Answered & Record<"stimulus" | "digest" | "jpeg", string>;
}

export class GazedError extends Error {
  /** One of the protocol's codes, "timeout" or "disconnected". */
  code: string;
}

export interface Options {
  /** The daemon that served this module, or else http://127.0.0.1:7480. */
  url?: string;
  token?: string;
  timeoutMs?: number;
  /** Whether the mouse steers a daemon whose driver is "pointer". It does by default. */
  pointer?: boolean;
}

export interface ShowOptions {
  regions?: Region[];
  content?: "photo" | "page";
  /** The pictures that are shown already stay, under this one. */
  keep?: boolean;
  t_us?: number | null;
}

export interface PageOptions {
  /** How long a change goes unseen before `gazeunseen`: 2000 by default. */
  unseenMs?: number;
  t_us?: number | null;
}

export type Surface = "tab" | "screen";

/** Calling it stops the sharing. */
export interface Sharing {
  (): void;
  readonly surface: Surface;
  /** Resolves once it has ended, with the error if that was why. */
  readonly ended: Promise<Error | null>;
}

export class Gazed {
  /** Where a client with no `url` connects. */
  static defaultUrl: string;
  /** Connects at once, and again whenever the connection is lost. */
  constructor(options?: Options);
  /** Setting another connects again with that. */
  token: string | undefined;
  readonly connected: boolean;
  readonly status: Status | null;
  /** Subscribes. The function that it returns unsubscribes. */
  on<Topic extends keyof Topics>(topic: Topic, listener: (message: Topics[Topic]) => void): () => void;
  /** The newest message of a topic that is subscribed to. Gaze is null once it is 300 ms old. */
  latest<Topic extends keyof Topics>(topic: Topic): Topics[Topic] | null;
  /** Sends a command. It waits for the first connection, and for no later one. Rejects with a GazedError. */
  request<Cmd extends keyof Replies>(cmd: Cmd, args?: Record<string, unknown>): Promise<Replies[Cmd]>;
  request(cmd: string, args?: Record<string, unknown>): Promise<Reply>;
  /** Says that this element is displayed, and keeps saying where. Each call with other pixels is a new showing. */
  show(id: string, element: HTMLImageElement | HTMLCanvasElement, options?: ShowOptions): Promise<Replies["show"]>;
  /** Makes the document the picture. Elements with `data-gaze-region`, and observed ones, are its regions. */
  showPage(id: string, options?: PageOptions): Promise<Replies["show"]>;
  /** Sends a shown element's present pixels, within its showing. Calls that come too fast share one request. */
  update(id: string, options?: { regions?: Region[]; t_us?: number | null }): Promise<Replies["update"]>;
  /** Takes that picture away, or all. */
  hide(id?: string, t_us?: number | null): Promise<Replies["hide"]>;
  /** Asks the user for this tab or the entire screen, and sends that as it changes. Call it on a click. */
  shareScreen(options?: { surface?: Surface }): Promise<Sharing>;
  /** The size of the screen that the page is on, in device pixels. Null while the zoom is unsure. */
  screenSize(): Point | null;
  /** Publishes and records a marker. `t_us` is when it really happened, on the clock of the `time` command. */
  mark(label: string, values?: Values | null, t_us?: number | null): Promise<Replies["mark"]>;
  /** Says who sits there now. */
  participant(name: string): Promise<Replies["participant"]>;
  /** Gives the `push` driver one sample. Null or NaN is a lost eye. It rejects while the daemon is away. */
  sample(x: number | null, y: number | null, t_us?: number | null, pupil?: number | null): Promise<Replies["sample"]>;
  /** Fires gazeenter, gazedwell and gazeleave on the element. The function that it returns stops that. */
  observe(element: Element, options?: { dwellMs?: number; name?: string }): () => void;
  /** The regions' elements that have not been visited in this showing, or have a change that has not been seen. */
  unseen(): Element[];
  close(): void;
}

interface ChangeDetail {
  id: number;
  regions: string[];
  pageRect: Rect;
  /** Its middle. */
  pageX: number;
  pageY: number;
  /** Since it appeared. */
  ageMs: number;
}

export interface GazeEvents
  extends Record<"gazeenter" | "gazedwell" | "gazeleave", CustomEvent<{ dwellMs: number; region: string }>> {
  gazepredict: CustomEvent<{
    region: string;
    probability: number;
    /** 0 for the likeliest element. */
    rank: number;
    /** The likeliest places on the whole page. */
    targets: { pageX: number; pageY: number; probability: number }[];
  }>;
  gazechange: CustomEvent<ChangeDetail & { phase: Change["phase"] }>;
  gazeunseen: CustomEvent<ChangeDetail>;
}

declare global {
  interface GlobalEventHandlersEventMap extends GazeEvents {}
}
