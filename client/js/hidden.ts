// Whether the viewer cannot see this page. Chromium calls a tab that is being captured visible, even behind another.

/** Whatever captures this tab now. */
export const tabCaptures = new Set<object>();

export function isHidden(): boolean {
  if (document.hidden) return true;
  if (!tabCaptures.size || document.hasFocus() || outerHeight >= screen.height) return false;
  // Behind another, a tab has no window: its outer size is its viewport's, apart from the page's zoom.
  const zoom = outerWidth / innerWidth;
  return Math.abs(outerHeight - innerHeight * zoom) <= 2 * zoom;
}
