// Draws the operator's two views.

const ACCENT = "#4cc9f0";
const OUTLINE = "#5fd38d";
const UNSEEN = "#f5b84b";
const BLANK = "#232933";
const STRIP = 0.12; // The share of the view's width that a tall page has as a whole.
const HEAT = [[60, 10, 110], [190, 55, 85], [250, 140, 10], [252, 250, 160]];

function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  return canvas.getContext("2d");
}

/** Make a context draw `part` of some content fitted into a `box` of its canvas. Return the size of one CSS pixel. */
function fit(context, part, box = [0, 0, context.canvas.width, context.canvas.height]) {
  const scale = Math.min(box[2] / part[2], box[3] / part[3]);
  const [x, y] = [0, 1].map((axis) => box[axis] + (box[axis + 2] - part[axis + 2] * scale) / 2 - part[axis] * scale);
  context.setTransform(scale, 0, 0, scale, x, y);
  return devicePixelRatio / scale;
}

function clipped(context, rect, draw) {
  context.save();
  context.beginPath();
  context.rect(...rect);
  context.clip();
  draw();
  context.restore();
}

function overlap(one, other) {
  const start = [0, 1].map((axis) => Math.max(one[axis], other[axis]));
  const end = [0, 1].map((axis) => Math.min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]));
  return [...start, ...end.map((side, axis) => Math.max(side - start[axis], 0))];
}

/** Return the part of the screen in which a picture is visible. */
const windowOf = ({ rect, clip }, screen) => overlap(overlap(rect, clip ?? rect), [0, 0, ...(screen ?? [Infinity, Infinity])]);

/** Return the part of a picture that is in view, in its own pixels, or null if all of it is. */
function inView(shown, screen) {
  if (!shown.rect) return null;
  const part = windowOf(shown, screen).map((side, index) => ((side - (index < 2 ? shown.rect[index] : 0)) * shown.size_px[index % 2]) / shown.rect[2 + (index % 2)]);
  return part[2] * part[3] < 0.995 * shown.size_px[0] * shown.size_px[1] ? part : null;
}

/** Call `draw(context, px, isStrip)` in a picture's pixels. A tall page is drawn twice: around what is in view, and whole. */
function inPanes(canvas, picture, screen, draw) {
  const context = cleared(canvas);
  if (!picture) return;
  const [width, height] = picture.shown.size_px;
  const [whole, part] = [[0, 0, width, height], inView(picture.shown, screen)];
  const main = [0, 0, canvas.width * (1 - STRIP), canvas.height];
  const reach = Math.max((width * main[3]) / main[2], 1.15 * part?.[3]);
  if (!(height > 1.5 * reach)) return draw(context, fit(context, whole), false);
  const top = Math.max(Math.min(part[1] + (part[3] - reach) / 2, height - reach), 0);
  clipped(context, main, () => draw(context, fit(context, [0, top, width, reach], main), false));
  draw(context, fit(context, whole, [main[2] + 0.1 * STRIP * canvas.width, 0, 0.8 * STRIP * canvas.width, canvas.height]), true);
}

function line(context, points, colour, width, closed = false) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  if (closed) context.closePath();
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  context.stroke();
}

function circle(context, x, y, radius, fill, stroke, width) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
  context.fill();
  context.stroke();
}

function gazePoint(context, px, x, y) {
  if (x === null || x === undefined) return;
  circle(context, x, y, 10 * px, "transparent", "#000", 5 * px);
  circle(context, x, y, 10 * px, "transparent", ACCENT, 2.5 * px);
}

const corners = ([x, y, width, height]) => [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];

/** Return a map as a translucent canvas, one pixel to a cell. */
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
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function paint(context, bitmap, rect) {
  context.fillStyle = BLANK;
  if (bitmap) context.drawImage(bitmap, ...rect);
  else context.fillRect(...rect);
}

function label(context, px, text, [x, y], colour) {
  context.font = `${12 * px}px system-ui`;
  context.fillStyle = "#000a";
  context.fillRect(x, y, context.measureText(text).width + 8 * px, 17 * px);
  context.fillStyle = colour;
  context.fillText(text, x + 4 * px, y + 13 * px);
}

/** The scene frame, or a remote tracker's screen with its pictures. */
export function drawScene(canvas, size, { frame, outline, others = [], pictures = [], gaze }) {
  const context = cleared(canvas);
  const px = fit(context, [0, 0, ...size]);
  paint(context, frame, [0, 0, ...size]);
  for (const { shown, bitmap } of pictures.filter(({ shown }) => shown.rect).reverse()) {
    const visible = windowOf(shown, size);
    clipped(context, visible, () => paint(context, bitmap, shown.rect));
    if (visible[2] && visible[3]) line(context, corners(visible), OUTLINE, 2 * px, true);
  }
  for (const { stimulus, corners: around } of others.filter((other) => other.corners)) {
    line(context, around, "#fff", 1.5 * px, true);
    label(context, px, stimulus, around[0], "#fff");
  }
  if (outline) line(context, outline, OUTLINE, 2 * px, true);
  gazePoint(context, px, gaze?.x, gaze?.y);
}

/** The picture with a map and its regions. These change seldom, so they have a canvas of their own. */
export function drawPicture(canvas, picture, screen) {
  inPanes(canvas, picture, screen, (context, px, isStrip) => {
    const { shown, bitmap, map, changed } = picture;
    const [whole, part] = [[0, 0, ...shown.size_px], inView(shown, screen)];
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
    for (const { name, polygon, rect } of isStrip ? [] : shown.regions) {
      const [points, colour] = [polygon ?? corners(rect), changed.has(name) ? UNSEEN : OUTLINE];
      line(context, points, colour, 1.5 * px, true);
      const [x, y] = points[0];
      if (changed.has(name)) label(context, px, `${name} · changed`, [x, Math.max(y - 23 * px, 0)], colour); // Clear of the change's outline.
      else label(context, px, name, [x, y], colour);
    }
  });
}

/** What comes and goes over the picture: unseen changes, fixations and gaze. */
export function drawScanpath(canvas, picture, screen, gaze) {
  inPanes(canvas, picture, screen, (context, px, isStrip) => {
    for (const [x, y, width, height] of picture.changes.values()) {
      const around = corners([x - 4 * px, y - 4 * px, width + 8 * px, height + 8 * px]);
      line(context, around, "#000", 4 * px, true);
      context.setLineDash([6 * px, 4 * px]);
      line(context, around, UNSEEN, 2.5 * px, true);
      context.setLineDash([]);
    }
    const [fixations, size] = [[...picture.fixations.values()], isStrip ? px / 3 : px];
    const path = fixations.map((fixation) => [fixation.image_x, fixation.image_y]);
    line(context, path, "#0008", 3.5 * size);
    line(context, path, "#fff", 1.5 * size);
    for (const { image_x: x, image_y: y, start_us: start, end_us: end } of fixations) {
      circle(context, x, y, (3 + 4 * Math.sqrt(Math.min(end - start, 1e6) / 250e3)) * size, "#fffc", "#000a", size);
    }
    if (gaze?.stimulus === picture.shown.stimulus) gazePoint(context, size, gaze.image_x, gaze.image_y);
  });
}

/** Return the pixel of fitted content that a pointer event lies on. */
export function pointedAt(event, [width, height]) {
  const { clientWidth, clientHeight } = event.target;
  const scale = Math.min(clientWidth / width, clientHeight / height);
  return [(event.offsetX - clientWidth / 2) / scale + width / 2, (event.offsetY - clientHeight / 2) / scale + height / 2];
}
