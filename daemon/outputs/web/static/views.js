// Draws the operator's two views.

/** @import { AttentionMap, Gaze, Point, Pose, RecentShowing, Rect, Region, Scene } from "./gazed.js" */
/** @import { Picture } from "./pictures.js" */
/** @typedef {CanvasRenderingContext2D} Context */

const MAX_LABELS = 30; // Of more regions in view than this, only the changed ones are named.
const ACCENT = "#4cc9f0";
const OUTLINE = "#5fd38d";
const UNSEEN = "#f5b84b";
const BLANK = "#232933";
const STRIP = 0.12; // The share of the view's width that a tall page has as a whole.
/** @type {Point} */
const UNBOUNDED = [Infinity, Infinity];
const HEAT = [
  [60, 10, 110],
  [190, 55, 85],
  [250, 140, 10],
  [252, 250, 160],
];

/**
 * Empty a canvas, give it the size that it has on the page, and return its context.
 * @param {HTMLCanvasElement} canvas
 */
export function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  return /** @type {Context} */ (canvas.getContext("2d"));
}

/**
 * Make a context draw `part` of some content fitted into a `box` of its canvas. Return the size of one CSS pixel.
 * @param {Context} context
 * @param {Rect} part
 * @param {Rect} box
 */
function fit(context, part, box = [0, 0, context.canvas.width, context.canvas.height]) {
  const scale = Math.min(box[2] / part[2], box[3] / part[3]);
  const [x, y] = [0, 1].map((axis) => box[axis] + (box[axis + 2] - part[axis + 2] * scale) / 2 - part[axis] * scale);
  context.setTransform(scale, 0, 0, scale, x, y);
  return devicePixelRatio / scale;
}

/**
 * @param {Context} context
 * @param {Rect} rect
 * @param {() => void} draw
 */
function clipped(context, rect, draw) {
  context.save();
  context.beginPath();
  context.rect(...rect);
  context.clip();
  draw();
  context.restore();
}

/**
 * @param {Rect} one
 * @param {Rect} other
 * @returns {Rect}
 */
function overlap(one, other) {
  const [x, y] = [0, 1].map((axis) => Math.max(one[axis], other[axis]));
  const [right, bottom] = [0, 1].map((axis) => Math.min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]));
  return [x, y, Math.max(right - x, 0), Math.max(bottom - y, 0)];
}

/**
 * Return the part of the screen in which a picture is visible.
 * @param {Rect} rect
 * @param {Rect | null} clip
 * @param {Point | null} screen
 */
const windowOf = (rect, clip, screen) => overlap(overlap(rect, clip ?? rect), [0, 0, ...(screen ?? UNBOUNDED)]);

/** @type {(shown: Picture["shown"]) => Rect} */
const wholeOf = ({ size_px }) => [0, 0, size_px?.[0] ?? 1, size_px?.[1] ?? 1];

/**
 * Return the part of a picture that is in view, in its own pixels, or null if all of it is.
 * @param {Picture["shown"]} shown
 * @param {Point | null} screen
 * @returns {Rect | null}
 */
function inView(shown, screen) {
  const { rect, clip } = shown;
  if (!rect) return null;
  const [x, y, width, height] = windowOf(rect, clip, screen);
  if (width * height >= 0.995 * rect[2] * rect[3]) return null;
  const [across, down] = [2, 3].map((side) => wholeOf(shown)[side] / rect[side]);
  return [(x - rect[0]) * across, (y - rect[1]) * down, width * across, height * down];
}

/**
 * Call `draw` in a picture's pixels. A tall page is drawn twice: around what is in view, and whole in a strip.
 * @param {HTMLCanvasElement} canvas
 * @param {Picture | undefined} picture
 * @param {Point | null} screen
 * @param {(context: Context, px: number, picture: Picture, isStrip: boolean) => void} draw
 */
function inPanes(canvas, picture, screen, draw) {
  const context = cleared(canvas);
  if (!picture) return;
  const [whole, part] = [wholeOf(picture.shown), inView(picture.shown, screen)];
  const [, , width, height] = whole;
  /** @type {Rect} */
  const main = [0, 0, canvas.width * (1 - STRIP), canvas.height];
  const reach = Math.max((width * main[3]) / main[2], 1.15 * (part?.[3] ?? height));
  if (!part || !(height > 1.5 * reach)) return draw(context, fit(context, whole), picture, false);
  const top = Math.max(Math.min(part[1] + (part[3] - reach) / 2, height - reach), 0);
  clipped(context, main, () => draw(context, fit(context, [0, top, width, reach], main), picture, false));
  const stripPx = STRIP * canvas.width;
  draw(context, fit(context, whole, [main[2] + 0.1 * stripPx, 0, 0.8 * stripPx, canvas.height]), picture, true);
}

/**
 * @param {Context} context
 * @param {number[][]} points
 * @param {string} colour
 * @param {number} width
 */
function line(context, points, colour, width, closed = false) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  if (closed) context.closePath();
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  context.stroke();
}

/** @type {(context: Context, x: number, y: number, radius: number, fill: string, edge: string, width: number) => void} */
function circle(context, x, y, radius, fill, stroke, width) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
  context.fill();
  context.stroke();
}

/**
 * @param {Context} context
 * @param {number} px
 * @param {number | null} [x]
 * @param {number | null} [y]
 */
function gazePoint(context, px, x, y) {
  if (typeof x !== "number" || typeof y !== "number") return;
  circle(context, x, y, 10 * px, "transparent", "#000", 5 * px);
  circle(context, x, y, 10 * px, "transparent", ACCENT, 2.5 * px);
}

/** @type {(rect: Rect) => Point[]} */
const corners = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
];

/**
 * Return a map as a translucent canvas, one pixel to a cell.
 * @param {AttentionMap} map
 */
export function heat({ shape: [rows, columns], pixels }) {
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  const image = new ImageData(columns, rows);
  const peak = pixels.reduce((highest, value) => Math.max(highest, value));
  pixels.forEach((value, cell) => {
    const level = (value / peak) ** 0.8;
    const step = Math.min(Math.floor(level * 3), 2);
    const colour = HEAT[step].map((low, channel) => low + (HEAT[step + 1][channel] - low) * (level * 3 - step));
    image.data.set([...colour, 200 * Math.min(level * 2, 1)], cell * 4);
  });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/**
 * @param {Context} context
 * @param {ImageBitmap | undefined} bitmap
 * @param {Rect} rect
 */
function paint(context, bitmap, rect) {
  context.fillStyle = BLANK;
  if (bitmap) context.drawImage(bitmap, ...rect);
  else context.fillRect(...rect);
}

/** @type {(context: Context, px: number, text: string, at: Point, colour: string) => void} */
function label(context, px, text, [x, y], colour) {
  context.font = `${12 * px}px system-ui`;
  context.fillStyle = "#000a";
  context.fillRect(x, y, context.measureText(text).width + 8 * px, 17 * px);
  context.fillStyle = colour;
  context.fillText(text, x + 4 * px, y + 13 * px);
}

/**
 * The scene frame, or a remote tracker's screen with its pictures.
 * @param {HTMLCanvasElement} canvas
 * @param {Point} size
 * @param {object} content
 * @param {ImageBitmap} [content.bitmap]
 * @param {Scene | Omit<Pose, "topic"> | null} [content.pose]
 * @param {Picture[]} [content.pictures]
 * @param {Omit<Gaze, "topic"> | null} content.gaze
 */
export function drawScene(canvas, size, { bitmap: frame, pose, pictures = [], gaze }) {
  const context = cleared(canvas);
  const px = fit(context, [0, 0, ...size]);
  paint(context, frame, [0, 0, ...size]);
  for (const { shown, bitmap } of pictures.toReversed()) {
    const { rect, clip } = shown;
    if (!rect) continue;
    const visible = windowOf(rect, clip, size);
    clipped(context, visible, () => paint(context, bitmap, rect));
    if (visible[2] && visible[3]) line(context, corners(visible), OUTLINE, 2 * px, true);
  }
  for (const { stimulus, corners: around } of pose?.others ?? []) {
    if (!around) continue;
    line(context, around, "#fff", 1.5 * px, true);
    label(context, px, stimulus ?? "", around[0], "#fff");
  }
  if (pose?.corners) line(context, pose.corners, OUTLINE, 2 * px, true);
  gazePoint(context, px, gaze?.x, gaze?.y);
}

/**
 * Return the outlines of what can be looked at of a region.
 * @param {Region} region
 */
function outlines({ parts, polygon, rect }) {
  if (parts) return parts.map(corners);
  return polygon ? [polygon] : rect ? [corners(rect)] : [];
}

/**
 * @param {Context} context
 * @param {number} px
 * @param {Region[]} regions
 * @param {Set<string>} changed
 */
function drawRegions(context, px, regions, changed) {
  const { d: scale, f: offset } = context.getTransform();
  const [top, bottom] = [-offset / scale, (context.canvas.height - offset) / scale];
  const visible = regions
    .map((region) => ({ name: region.name, shapes: outlines(region) }))
    .filter(({ shapes }) => shapes.some((it) => it.some(([, y]) => y > top) && it.some(([, y]) => y < bottom)));
  for (const { name, shapes } of visible) {
    for (const points of shapes) line(context, points, changed.has(name) ? UNSEEN : OUTLINE, 1.5 * px, true);
  }
  const named = visible.length > MAX_LABELS ? visible.filter(({ name }) => changed.has(name)) : visible;
  for (const { name, shapes } of named.slice(0, MAX_LABELS)) {
    const [x, y] = shapes[0][0];
    // Clear of the change's outline.
    if (changed.has(name)) label(context, px, `${name} · changed`, [x, Math.max(y - 23 * px, 0)], UNSEEN);
    else label(context, px, name, [x, y], OUTLINE);
  }
}

/**
 * The picture with a map and its regions. These change seldom, so they have a canvas of their own.
 * @param {HTMLCanvasElement} canvas
 * @param {Picture | undefined} picture
 * @param {Point | null} screen
 * @param {RecentShowing | undefined} recent
 */
export function drawPicture(canvas, picture, screen, recent) {
  inPanes(canvas, picture, screen, (context, px, { shown, bitmap, map }, isStrip) => {
    const [whole, part] = [wholeOf(shown), inView(shown, screen)];
    context.imageSmoothingQuality = "high";
    if (map && bitmap) context.filter = "saturate(0.25) brightness(0.7)"; // Or the picture's own colours would pass for heat.
    paint(context, bitmap, whole);
    context.filter = "none";
    if (map) context.drawImage(map, ...whole);
    if (part) {
      context.beginPath();
      for (const rect of [whole, part]) context.rect(...rect);
      context.fillStyle = "#0007";
      context.fill("evenodd");
      if (part[2] && part[3]) line(context, corners(part), ACCENT, 2 * px, true);
    }
    if (!isStrip) drawRegions(context, px, shown.regions, new Set(recent?.changed));
  });
}

/**
 * What comes and goes over the picture: unseen changes, fixations and gaze.
 * @param {HTMLCanvasElement} canvas
 * @param {Picture | undefined} picture
 * @param {Point | null} screen
 * @param {RecentShowing | undefined} recent
 * @param {Omit<Gaze, "topic"> | null} gaze
 */
export function drawScanpath(canvas, picture, screen, recent, gaze) {
  inPanes(canvas, picture, screen, (context, px, { shown }, isStrip) => {
    for (const [x, y, width, height] of recent?.unseen.map(({ rect }) => rect) ?? []) {
      const around = corners([x - 4 * px, y - 4 * px, width + 8 * px, height + 8 * px]);
      line(context, around, "#000", 4 * px, true);
      context.setLineDash([6 * px, 4 * px]);
      line(context, around, UNSEEN, 2.5 * px, true);
      context.setLineDash([]);
    }
    const [fixations, size] = [recent?.fixations ?? [], isStrip ? px / 3 : px];
    const path = fixations.map((fixation) => [fixation.image_x ?? 0, fixation.image_y ?? 0]);
    line(context, path, "#0008", 3.5 * size);
    line(context, path, "#fff", 1.5 * size);
    for (const [index, { start_us: start, end_us: end }] of fixations.entries()) {
      const [x, y] = path[index];
      circle(context, x, y, (3 + 4 * Math.sqrt(Math.min(end - start, 1e6) / 250e3)) * size, "#fffc", "#000a", size);
    }
    if (gaze?.stimulus === shown.stimulus) gazePoint(context, size, gaze.image_x, gaze.image_y);
  });
}

/**
 * Return the pixel of fitted content that a pointer event lies on.
 * @param {HTMLCanvasElement} canvas
 * @param {PointerEvent} event
 * @param {Point} size
 */
export function pointedAt({ clientWidth, clientHeight }, event, [width, height]) {
  const scale = Math.min(clientWidth / width, clientHeight / height);
  return [
    (event.offsetX - clientWidth / 2) / scale + width / 2,
    (event.offsetY - clientHeight / 2) / scale + height / 2,
  ];
}
