// Today's traffic: the roads that are slower than usual, and the incidents.

import { change, get } from "./api.js";
import { dayAndTime, dayOf, now, readTime } from "./clock.js";
import { button, byId, count, element, fact, facts, hint, percent } from "./dom.js";
import { addCorner } from "./incident.js";
import { drawLine, drawing, frame, latLngs, showLegend } from "./map.js";
import { attempt, say } from "./outcome.js";
import { askAgain, fields } from "./query.js";
import { colourOf } from "./roads.js";

const SLOWNESS = { limits: [1.5, 2], colours: ["#e6b345", "#e0603a", "#9e1b32"] };
const [CLOSED, SLOWED] = ["#1d2a2e", "#7a5bc7"];
const LEGEND = [
  ...["1.2 ×", "1.5 ×", "2 × +"].map((text, bin) => [SLOWNESS.colours[bin], text]),
  [CLOSED, "Closed"],
  [SLOWED, "Slowed"],
];
const [REFRESH_MS, SLOWEST_NAMED] = [60_000, 5];
const canvas = L.canvas({ pane: "slow-roads" }); // thousands of lines would be slow as SVG

export const today = {
  ends: [],
  keepsView: true,
  click: addCorner,

  async show(network, _, signal) {
    const { id, timezone } = network;
    const at = fields.at.value.trim() && readTime(fields.at.value, timezone, `${dayOf(now(timezone))}T00:00`, "the time");
    const [status, slow, { incidents }] = await Promise.all([
      get(`networks/${id}/traffic`, {}, signal),
      get(`networks/${id}/traffic/roads`, { at }, signal),
      get(`networks/${id}/incidents`, { ends_after: at || new Date().toISOString() }, signal),
    ]);
    drawing.clearLayers();
    for (const road of slow.features.toReversed().filter((each) => each.geometry)) drawSlowRoad(road);
    byId("incident-list").replaceChildren(...incidents.map((incident) => showIncident(incident, network, slow.at)));
    showLegend("Time against the usual, and incidents", LEGEND);
    describe(status, slow, timezone);
    const refresh = setTimeout(askAgain, REFRESH_MS);
    signal.addEventListener("abort", () => clearTimeout(refresh));
  },
};

function describe({ newest_reading, coverage }, slow, timeZone) {
  if (!newest_reading)
    return say("No readings of today's traffic have come", hint("Routes use the usual times, and any incidents below."));
  const names = [...new Set(slow.features.map((road) => road.properties.name).filter(Boolean))].slice(0, SLOWEST_NAMED);
  return say(
    slow.total
      ? `${count(slow.total, "road segment")} ${slow.total === 1 ? "is" : "are"} slower than usual`
      : "No road is much slower than usual",
    hint(`Newest reading: ${dayAndTime(newest_reading, timeZone)}`),
    facts(
      names.length && fact(`Slowest: ${names.join(", ")}.`, "risk"),
      slow.total > slow.features.length && fact(`The slowest ${count(slow.features.length)} are drawn.`),
      "0.9" in coverage && fact(`Of recent 90% promises, ${percent(coverage["0.9"])} were kept.`),
    ),
  );
}

function drawSlowRoad({ geometry, properties: { name, factor } }) {
  const line = L.polyline(latLngs(geometry), { renderer: canvas, color: colourOf(factor, SLOWNESS), weight: 4 });
  line
    .bindTooltip(() => element("div", {}, `${name ?? "An unnamed road"}: ${factor.toFixed(1)} × the usual time`), {
      sticky: true,
    })
    .addTo(drawing);
}

/** Draws it, dashed if it has yet to begin, and gives its card. */
function showIncident({ id, start, end, closed, speed_kph, description, roads }, network, at) {
  const dashArray = Date.parse(start) > Date.parse(at) ? "2 9" : null;
  const line = drawLine(latLngs(roads), {
    color: closed ? CLOSED : SLOWED,
    weight: 5,
    dashArray,
    interactive: false,
    className: "incident-line",
  });
  const effect = closed ? "Closed" : `Slowed to ${speed_kph} km/h`;
  const title = button(description ?? effect, () => line.getBounds().isValid() && frame(line.getBounds()), {
    className: "link",
    title: "Show on the map",
  });
  const about = hint(
    `${description ? `${effect}, ` : ""}${dayAndTime(start, network.timezone)} to ${dayAndTime(end, network.timezone)}`,
  );
  const remove = () =>
    attempt(() => change("DELETE", `networks/${network.id}/incidents/${encodeURIComponent(id)}`).then(askAgain));
  const cross = button("×", () => confirm(`Delete “${title.textContent}”? Routes will no longer allow for it.`) && remove(), {
    className: "icon",
    ariaLabel: `Delete ${title.textContent}`,
  });
  return element("li", { className: "card incident" }, element("div", {}, title, about), cross);
}
