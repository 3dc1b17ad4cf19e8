// What CSS makes of an element: whether it leaves the flow, what it is drawn over, and whether it hides that.
// Asking the browser what lies at a point would miss what is inert or out of view, and costs far more.

import { parentOf } from "./tree.ts";

interface Layer {
  element: Element;
  z: number;
  /** A stacking context holds its positioned descendants. An element that is only positioned does not. */
  isContext: boolean;
}

const IN_FLOW_Z = -0.5; // Between negative z-indices and all that is positioned.
const PICTORIAL = "img, video, canvas, iframe, svg, embed, object";

export const isInTopLayer = (element: Element) => element.matches(":modal, :popover-open");

/** Whether even fixed descendants are placed within an element of this style. */
export const holdsFixed = (style: CSSStyleDeclaration) =>
  [style.transform, style.translate, style.scale, style.rotate, style.filter].some((it) => it !== "none") ||
  /paint|layout|strict|content/.test(style.contain) ||
  style.willChange.includes("transform");

/** Whether an element of this style may lie over others. */
export const floats = (style: CSSStyleDeclaration) =>
  !["static", "relative"].includes(style.position) ||
  style.zIndex !== "auto" ||
  style.transform !== "none" ||
  style.translate !== "none";

/** Whether the element's own box hides what lies under it. A dimmed backdrop does. */
export function isOpaque(element: Element, style: CSSStyleDeclaration) {
  const alpha = Number(/(?:rgba\(.*,|\/) ([\d.]+)\)$/.exec(style.backgroundColor)?.[1] ?? 1);
  // What the mouse passes through is usually a gaze cursor or a heat map, unless it is a solid label.
  if (style.pointerEvents === "none") return alpha > 0.8 && Boolean(element.textContent.trim());
  return (
    alpha > 0.1 || style.backgroundImage !== "none" || style.backdropFilter !== "none" || element.matches(PICTORIAL)
  );
}

/** The order of painting, at one moment. */
export class Stacking {
  #layers = new Map<Element, Layer[]>();

  /** Whether one element is drawn over another, of which neither holds the other. */
  isOver(one: Element, other: Element) {
    const [ours, theirs] = [this.#layersOf(one), this.#layersOf(other)];
    let depth = 0;
    while (ours[depth] && ours[depth] === theirs[depth]) depth++;
    const our = ours.at(depth) ?? { element: one, z: IN_FLOW_Z };
    const their = theirs.at(depth) ?? { element: other, z: IN_FLOW_Z };
    if (our.z !== their.z) return our.z > their.z;
    return Boolean(their.element.compareDocumentPosition(our.element) & Node.DOCUMENT_POSITION_FOLLOWING);
  }

  /** Return the layers that an element is painted in, from the outside in. */
  #layersOf(element: Element): Layer[] {
    let layers = this.#layers.get(element);
    if (!layers) {
      const parent = parentOf(element);
      const outer = parent && !isInTopLayer(element) ? this.#layersOf(parent) : [];
      const own = layerOf(element, parent);
      layers = own ? [...outer.filter((layer) => layer.isContext), own] : outer;
      this.#layers.set(element, layers);
    }
    return layers;
  }
}

function layerOf(element: Element, parent: Element | null): Layer | null {
  if (isInTopLayer(element)) return { element, z: Infinity, isContext: true };
  const style = getComputedStyle(element);
  const isPositioned = style.position !== "static";
  const hasZ =
    style.zIndex !== "auto" && (isPositioned || /flex|grid/.test(getComputedStyle(parent ?? element).display));
  const isContext =
    hasZ ||
    /fixed|sticky/.test(style.position) ||
    holdsFixed(style) ||
    style.opacity !== "1" ||
    style.isolation !== "auto";
  return isContext || isPositioned ? { element, z: hasZ ? Number(style.zIndex) : 0, isContext } : null;
}
