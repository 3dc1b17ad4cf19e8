// The element tree as it is drawn, through slots and shadow roots.

export const parentOf = (element: Element): Element | null =>
  element.assignedSlot ?? element.parentElement ?? (element.parentNode as ShadowRoot | null)?.host ?? null;

/** Return an element and those around it, from the inside out. */
export function lineOf(element: Element): Element[] {
  const line = [];
  for (let node: Element | null = element; node; node = parentOf(node)) line.push(node);
  return line;
}

export const childrenOf = (element: Element) => [...(element.shadowRoot?.children ?? []), ...element.children];

/** The page's own drawing of gaze, say, which is no news and hides nothing. */
export const isIgnored = (element: Element) => lineOf(element).some((it) => it.hasAttribute("data-gaze-ignore"));
