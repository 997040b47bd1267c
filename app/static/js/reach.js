// The reach view: the areas that can be reached within each budget.

import { ask } from "./api.js";
import { byId, element, hint, swatch } from "./dom.js";
import { drawing } from "./map.js";
import { confidence, fields, place, time } from "./query.js";

export async function showReach(network, signal) {
  const minutes = fields.minutes.value.split(/[\s,;]+/).filter(Boolean).map(Number);
  if (!minutes.length || !minutes.every((budget) => budget > 0)) throw new Error("Give minutes such as 5, 10, 15.");
  const budgets_s = minutes.map((budget) => 60 * budget);
  const query = { origin: place("from"), depart_at: time(), confidence: confidence(), budgets_s, with_edges: false };
  const { polygons, notes } = await ask(network, "reach", query, signal);
  drawing.clearLayers();
  const key = polygons.features.map((area, number, areas) => {
    const nearness = (number + 1) / areas.length;
    const colour = `hsl(${110 + 75 * nearness} ${35 + 40 * nearness}% ${68 - 44 * nearness}%)`;
    L.geoJSON(area, { interactive: false, style: { color: colour, weight: 1.5, fillOpacity: 0.24 } }).addTo(drawing);
    return element("p", { className: "area" }, swatch(colour), `Within ${area.properties.budget_s / 60} min`);
  });
  byId("answer").replaceChildren(
    element("h2", {}, `Where you can be with ${fields.confidence.value}% certainty, leaving at ${query.depart_at.slice(11)}`),
    key.length ? element("div", {}, ...key.reverse()) : hint("No area can be drawn: these roads have no coordinates."),
    element("ul", { className: "facts" }, ...notes.map((note) => element("li", {}, note))),
  );
}
