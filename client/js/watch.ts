// Has the daemon follow visits to the observed elements while the page is not a picture, by the rules of regions.

import { within } from "./boxes.ts";
import type { Elements } from "./elements.ts";
import { isOutage, warnOnce } from "./errors.ts";
import type { Link } from "./link.ts";
import { MAX_REGIONS } from "./regions.ts";
import type { Projection } from "./viewport.ts";

const MARGIN_PX = 16; // Gaze may stray this far from an element without leaving it.
const NOTHING = "[]";

export class Watch {
  /** Resolves once the daemon has the newest regions. */
  told: Promise<unknown> = Promise.resolve();
  #text = NOTHING;

  constructor(
    private link: Link,
    private elements: Elements,
  ) {}

  reconnect() {
    this.#text = NOTHING;
  }

  /** Say where the elements are on the screen. Without a projection, none is to be watched. */
  follow(projection: Projection | null) {
    if (!this.link.connected) return;
    const regions = projection && this.elements.regions.observed.size ? this.#inView(projection) : [];
    const text = JSON.stringify(regions);
    if (text === this.#text) return;
    this.#text = text;
    const request = this.link.request("watch", { regions, margin_px: MARGIN_PX * devicePixelRatio });
    this.told = request.catch((error) => isOutage(error) || warnOnce(`gazed cannot observe: ${error.message}`));
  }

  #inView({ onScreen }: Projection) {
    const layout = this.elements.layout();
    const regions = this.elements.regions.measure(layout, onScreen, (parts) => within(parts, layout.viewport));
    return regions.filter(({ parts }) => parts?.length !== 0).slice(0, MAX_REGIONS);
  }
}
