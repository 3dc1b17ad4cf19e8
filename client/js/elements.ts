// What is known of the page's elements, kept up to date on demand.

import { Layout } from "./layout.ts";
import { Regions } from "./regions.ts";
import { Survey } from "./survey.ts";

export class Elements {
  readonly regions = new Regions();
  /** Whether `data-gaze-region` makes a region, as it does while the page is the picture. */
  heedsMarks = false;
  #survey?: Survey;

  constructor(
    private onMutation: () => void,
    private options: AddEventListenerOptions,
  ) {}

  /** A page that neither observes elements nor is a picture never pays for one. */
  get survey() {
    this.#survey ??= new Survey(this.onMutation, this.options);
    return this.#survey;
  }

  /** Let go of the mutations so far, which hold on to removed elements. */
  drain() {
    this.#survey?.catchUp();
  }

  /** Take in the mutations so far, and name the regions. */
  refresh() {
    this.survey.catchUp();
    this.regions.update(this.heedsMarks ? this.survey.marked : []);
  }

  layout() {
    this.refresh();
    return new Layout(this.survey.floaters, this.regions.elements, this.regions.observed);
  }
}
