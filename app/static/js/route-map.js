// Draw a reply's routes, their risky stretches and their ends.

import { element, hint, percent } from "./dom.js";
import { drawLine, drawing, latLngs, showPin } from "./map.js";

export const COLOURS = ["#0b6e6e", "#7a5bc7", "#c98a00"];
const RISK_COLOUR = "#d9412b";

const isDecisive = (risk) => risk.variance_share > 0.5;

/** `choose` gets the number of a route that is clicked. */
export function drawRoutes(advice, chosen, choose) {
  drawing.clearLayers();
  const { routes } = advice.result;
  const others = [...routes.keys()].filter((number) => number !== chosen).reverse();
  for (const number of [...others, chosen].filter((number) => routes[number].geometry)) {
    const style = { color: COLOURS[number], weight: number === chosen ? 6 : 3.5, className: `route-${number}` };
    drawLine(latLngs(routes[number].geometry), style).on("click", () => choose(number));
  }
  // A stretch that decides another route's fate explains why that route lost.
  const risksOf = (number) => advice.routes[number].risky_stretches.map((risk) => ({ ...risk, number }));
  const risks = [...others.flatMap(risksOf).filter(isDecisive), ...risksOf(chosen)];
  for (const risk of new Map(risks.map((each) => [each.edge, each])).values()) {
    if (risk.geometry) drawRisk(risk, risk.number === chosen).on("click", () => choose(risk.number));
  }
}

function drawRisk(risk, isOnChosen) {
  const style = {
    color: RISK_COLOUR,
    weight: isOnChosen ? 6 : 3.5,
    className: `risk-${risk.number}`,
    bubblingMouseEvents: false,
  };
  const line = L.polyline(latLngs(risk.geometry), style);
  const share = hint(`${percent(risk.variance_share)} of its route's risk`);
  const direction = line.getBounds().getCenter().lng < drawing.getBounds().getCenter().lng ? "right" : "left";
  const placing = { className: "risk-label", permanent: isDecisive(risk), interactive: true, direction };
  return line.bindTooltip(element("div", {}, risk.name ?? "An unnamed road", share), placing).addTo(drawing);
}

/** A place that was moved keeps its pin, and a dashed line joins that to the route. */
export function showEnd(end, asked, snap, [lon, lat]) {
  showPin(end, snap?.moved_m ? asked : { lon, lat });
  if (!snap?.moved_m) return;
  const line = L.polyline([asked, { lon, lat }], {
    color: "#1d2a2e",
    weight: 2,
    dashArray: "3 6",
    className: "move",
    interactive: false,
  });
  line.bindTooltip(`Moved ${Math.round(snap.moved_m)} m`, { className: "risk-label", permanent: true }).addTo(drawing);
}
