// The application, which knows nothing of gaze. Its readings are made up.

const STATIONS = 24;
const flowOf = (number, hour) => 55 + 25 * Math.sin(hour / 5 + number) + 12 * Math.sin(hour * 1.3 + number * 7);

export const cards = Array.from({ length: STATIONS }, (_, index) => {
  const card = document.querySelector("template").content.firstElementChild.cloneNode(true);
  card.dataset.number = index + 1;
  card.dataset.gazeRegion = card.querySelector(".name").textContent = `Station ${index + 1}`;
  card.addEventListener("pointerenter", () => loadHistory(card));
  return document.querySelector("main").appendChild(card);
});

/** Fetch and draw a station's last two days, once. The wait stands for a slow server. */
export async function loadHistory(card) {
  if (card.dataset.history) return;
  card.dataset.history = "loading";
  await new Promise((resolve) => setTimeout(resolve, 300));
  const points = Array.from({ length: 48 }, (_, hour) => `${hour},${100 - flowOf(Number(card.dataset.number), hour)}`);
  card.querySelector("polyline").setAttribute("points", points.join(" "));
  card.dataset.history = "loaded";
}

export function raiseAlert(card) {
  card.querySelector(".alert")?.remove();
  const alert = Object.assign(document.createElement("p"), { className: "alert", textContent: "Pressure is falling" });
  alert.dataset.gazeRegion = `Alert ${card.dataset.number}`;
  card.append(alert);
}

function showFlows() {
  for (const [index, card] of cards.entries()) {
    card.querySelector(".flow").textContent = `${flowOf(index + 1, Date.now() / 5000).toFixed(0)} l/s`;
  }
}

let alerts = 0;
function raiseNextAlert() {
  raiseAlert(cards[(19 + 7 * alerts++) % STATIONS]);
  setTimeout(raiseNextAlert, 20_000);
}

showFlows();
setInterval(showFlows, 1000);
setTimeout(raiseNextAlert, 4000);
