// The reach view: the areas that can be reached within each budget.

import { ask } from "./api.js";
import { fact, facts, hint } from "./dom.js";
import { drawing, showLegend } from "./map.js";
import { say } from "./outcome.js";
import { asText } from "./places.js";
import { confidence, driving, fields, setField, time } from "./query.js";

export const reach = {
  ends: ["from"],
  isAlwaysFramed: true,

  click: (point) => setField(fields.from, asText(point)),

  async show(network, { from }, signal) {
    if (!from) return say("How far can you get?", hint("Click the map where you start."));
    const minutes = fields.minutes.value
      .split(/[\s,;]+/)
      .filter(Boolean)
      .map(Number);
    if (!minutes.length || !minutes.every((budget) => budget > 0 && budget <= 1440))
      throw new Error("Give minutes such as 5, 10, 15, and 1440 at most.");
    const budgets_s = minutes.map((budget) => 60 * budget);
    const query = { origin: from.end, depart_at: time(), confidence: confidence(), budgets_s, with_edges: false, ...driving() };
    const { polygons, notes } = await ask(network, "reach", query, signal);
    drawing.clearLayers();
    const key = polygons.features.map((area, number, areas) => {
      const nearness = (number + 1) / areas.length;
      const colour = `hsl(${110 + 75 * nearness} ${35 + 40 * nearness}% ${68 - 44 * nearness}%)`;
      L.geoJSON(area, { interactive: false, style: { color: colour, weight: 1, fillOpacity: 0.3 } }).addTo(drawing);
      return [colour, `${area.properties.budget_s / 60} min`];
    });
    showLegend(key.length && "Within", key.reverse());
    say(
      `Where you can be with ${fields.confidence.value}% certainty, leaving at ${query.depart_at.slice(11)}`,
      hint(
        key.length
          ? "A gap in an area is a road that takes longer, or land with no road."
          : "No area can be drawn: these roads have no coordinates.",
      ),
      facts(...notes.map((note) => fact(note))),
    );
  },
};
