// All that the dashboard does with gaze.

import { Gazed } from "http://127.0.0.1:7480/gazed.js";
import { cards, loadHistory } from "./plant.js";

const gazed = new Gazed();
const pointer = document.querySelector("#pointer");
const firstMissed = () => document.querySelector(".alert.missed");

// Load a chart before the eyes get to it. The second event covers a wrong guess.
for (const card of cards) {
  for (const type of ["gazepredict", "gazeenter"]) card.addEventListener(type, () => loadHistory(card));
}

// An alert is pointed out only if the viewer has not found it alone, and only until they have.
document.addEventListener("gazeunseen", ({ target }) => {
  if (target.matches(".alert")) target.classList.add("missed");
  point();
});
document.addEventListener("gazechange", ({ target, detail }) => {
  if (detail.phase === "seen" && target.matches(".alert")) target.classList = "alert seen";
  point();
});
addEventListener("scroll", point);
pointer.addEventListener("click", () => firstMissed()?.scrollIntoView({ block: "center", behavior: "smooth" }));

function point() {
  const alert = firstMissed();
  pointer.hidden = !alert;
  if (!alert) return;
  const { top, bottom } = alert.getBoundingClientRect();
  const arrow = bottom > innerHeight ? "↓" : top < document.querySelector("header").offsetHeight ? "↑" : "⚠";
  pointer.textContent = `${arrow} ${alert.parentElement.dataset.gazeRegion}: ${alert.textContent}`;
}

gazed.on("connection", ({ connected }) => {
  document.querySelector("#state").textContent = connected ? "Following gaze" : "Looking for gazed…";
});
gazed.showPage("pump stations", { unseenMs: 2000 }).catch(console.warn);
