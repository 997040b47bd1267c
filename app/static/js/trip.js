// The route view: the advice, its routes on the map, and their charts.

import { ask } from "./api.js";
import { CHANCE, Chart, MINUTES, clearCharts, onCommonTimes, quantile } from "./charts.js";
import { byId, coloured, element, hint, swatch } from "./dom.js";
import { drawing, showLabels, showPin } from "./map.js";
import { fields, place, promise, secondsAt } from "./query.js";

const COLOURS = ["#0b6e6e", "#7a5bc7", "#c98a00"];
const RISK_COLOUR = "#d9412b";
const CURVE_POINTS = 18;

const startOf = (route) => Date.parse(route.depart_at) / 1000;
const iso = (seconds) => new Date(1000 * seconds).toISOString();
const latLngs = (line) => L.GeoJSON.coordsToLatLngs(line.coordinates);
const isDecisive = (risk) => risk.variance_share > 0.5;
const percent = (share) => `${Math.round(100 * share)}%`;

export async function showTrip(network, signal) {
  const query = { origin: place("from"), destination: place("to"), ...promise() };
  if (query.depart_at && fields.deadline.value) query.arrive_by = fields.deadline.value;
  const cap = fields.states.value ? { max_states: Number(fields.states.value) } : {};
  const advice = await ask(network, "advice", { ...query, ...cap, max_routes: COLOURS.length }, signal);
  new TripView(network, query, cap, advice, signal).choose(0);
}

function drawRisk(risk, isOnChosen) {
  const line = L.polyline(latLngs(risk.geometry), { color: RISK_COLOUR, weight: isOnChosen ? 6 : 3.5 });
  const share = hint(`${percent(risk.variance_share)} of its route's risk`);
  const direction = line.getBounds().getCenter().lng < drawing.getBounds().getCenter().lng ? "left" : "right";
  const placing = { className: "risk-label", permanent: isDecisive(risk), direction };
  line.bindTooltip(element("div", {}, risk.name ?? risk.edge, share), placing).addTo(drawing);
}

/** A place that was moved keeps its pin, and a dashed line joins that to the route. */
function showEnd(end, asked, snap, [lon, lat]) {
  showPin(end, snap?.moved_m ? asked : { lon, lat });
  if (!snap?.moved_m) return;
  const line = L.polyline([[asked.lat, asked.lon], [lat, lon]], { color: "#1d2a2e", weight: 2, dashArray: "3 6", className: "move" });
  line.bindTooltip(`Moved ${Math.round(snap.moved_m)} m`, { className: "risk-label", permanent: true }).addTo(drawing);
}

class TripView {
  constructor(network, query, cap, advice, signal) {
    Object.assign(this, { network, query, cap, advice, signal, routes: advice.result.routes });
    const due = query.arrive_by;
    this.deadline = due && { label: `Deadline ${due.slice(11)}`, at: secondsAt(due, network.timezone) };
    this.describe();
    clearCharts();
    this.arrivals = new Chart("Chance of having arrived", network.timezone);
    this.bounds = cap.max_states && new Chart(`Bounds from ${cap.max_states} states`, network.timezone);
    const title = this.deadline ? "Chance of being on time, by departure" : "Travel time, by departure";
    const departures = new Chart(title, network.timezone);
    this.drawDepartures(departures).catch((error) => departures.say(error.message));
  }

  describe() {
    const { advice } = this;
    this.basisNote = element("li");
    this.riskNote = element("li", { className: "risk" });
    this.buttons = advice.routes.map((words, number) => {
      const lead = { leave_by: `Leave ${words.leave}`, on_time: `${words.on_time} on time` }[advice.result.objective];
      const details = [`Usually ${words.usual}`, lead && `${advice.certainty} within ${words.at_worst}`, words.distance];
      const button = element(
        "button",
        { type: "button", onclick: () => this.choose(number) },
        swatch(COLOURS[number]),
        element("span", { className: "via", title: words.via }, words.via),
        element("strong", {}, lead ?? `Within ${words.at_worst}`),
        element("span", { className: "hint" }, details.filter(Boolean).join(" · ")),
      );
      return coloured(button, COLOURS[number]);
    });
    const proof = element("li", { className: advice.result.certificate.status }, advice.proof);
    const notes = advice.notes.map((note) => element("li", { className: "note" }, note));
    byId("answer").replaceChildren(
      element("h2", {}, advice.headline),
      hint(advice.day),
      element("ul", { className: "facts" }, ...notes, proof, this.basisNote),
      element("ul", { className: "routes" }, ...this.buttons.map((button) => element("li", {}, button))),
      element("ul", { className: "facts" }, this.riskNote),
    );
  }

  choose(chosen) {
    this.chosen = chosen;
    this.buttons.forEach((button, number) => (button.ariaPressed = number === chosen));
    const risks = this.advice.routes[chosen].risky_stretches;
    this.basisNote.textContent = this.advice.routes[chosen].basis;
    this.describeRisks(risks);
    this.drawRoutes(risks);
    showLabels();
    const curves = this.routes.map((route, number) => ({
      ...route.travel_time,
      start: startOf(route),
      colour: COLOURS[number],
      isMain: number === chosen,
      dash: number === 2 && number !== chosen ? [5, 5] : undefined, // alternatives often coincide
    }));
    const caption = this.query.depart_at ? "On each route" : "On each route, leaving at its own time";
    this.arrivals.draw({ ...onCommonTimes(curves, this.deadline), level: this.query.confidence, caption });
    if (this.bounds) this.drawBounds(chosen).catch((error) => this.bounds.say(error.message));
  }

  describeRisks(risks) {
    const names = [...new Set(risks.map((risk) => risk.name ?? "an unnamed road"))];
    const share = percent(risks.reduce((sum, risk) => sum + risk.variance_share, 0));
    this.riskNote.hidden = !risks.length;
    this.riskNote.textContent = `About ${share} of this route's risk of delay lies in its red stretches: ${names.join(", ")}.`;
  }

  drawRoutes(risks) {
    drawing.clearLayers();
    const others = [...this.routes.keys()].filter((number) => number !== this.chosen).reverse();
    for (const number of [...others, this.chosen].filter((number) => this.routes[number].geometry)) {
      const [points, weight] = [latLngs(this.routes[number].geometry), number === this.chosen ? 6 : 3.5];
      for (const style of [{ color: "#fff", weight: weight + 3 }, { color: COLOURS[number], weight }]) {
        const line = L.polyline(points, { ...style, bubblingMouseEvents: false, interactive: number !== this.chosen });
        line.on("click", () => this.choose(number)).addTo(drawing);
      }
    }
    // A stretch that decides another route's fate explains why that route lost.
    const decisive = others.flatMap((number) => this.advice.routes[number].risky_stretches.filter(isDecisive));
    for (const risk of new Map([...decisive, ...risks].map((each) => [each.edge, each])).values()) {
      if (risk.geometry) drawRisk(risk, risks.includes(risk));
    }
    const line = this.routes[this.chosen].geometry?.coordinates;
    if (!line) return;
    const { snapped_origin, snapped_destination } = this.advice.result;
    showEnd("from", this.query.origin, snapped_origin, line[0]);
    showEnd("to", this.query.destination, snapped_destination, line.at(-1));
  }

  /** Bounds are for whole edges, so they have a chart and an exact curve of their own. */
  async drawBounds(chosen) {
    const { edges, depart_at } = this.routes[chosen];
    const route = await ask(this.network, "evaluate", { edges, depart_at, ...this.cap }, this.signal);
    if (chosen !== this.chosen) return;
    const curves = [
      { ...route.bounds.upper, label: "Upper", colour: "#3d7dd8" },
      { ...route.travel_time, label: "Exact", colour: COLOURS[chosen], isMain: true },
      { ...route.bounds.lower, label: "Lower", colour: "#8a9497" },
    ].map((curve) => ({ ...curve, start: startOf(route) }));
    this.bounds.draw({ ...onCommonTimes(curves, this.deadline), caption: "Whole edges" });
  }

  async drawDepartures(chart) {
    const { origin, destination, arrive_by, confidence } = this.query;
    const [first, last] = this.departureSpan();
    const every_s = Math.min(Math.ceil((last - first) / CURVE_POINTS / 10) * 10, 7 * 86400);
    const start = startOf(this.routes[0]);
    const span = { depart_from: iso(start - Math.ceil((start - first) / every_s) * every_s), depart_until: iso(last + every_s), every_s };
    const query = { origin, destination, arrive_by, confidence, ...span, time_limit_s: 5 };
    const { departures } = await ask(this.network, "departures", query, this.signal);
    const minutes = (level) => departures.map((point) => point.quantiles_s[level === 1 ? "1.0" : level] / 60);
    const main = { colour: COLOURS[0], isMain: true };
    const lines = arrive_by
      ? [{ ...main, values: departures.map((point) => point.on_time_probability) }]
      : [
          { ...main, label: `${this.advice.certainty} within`, values: minutes(confidence) },
          { colour: "#8a9497", label: "Usually", values: minutes(0.5) },
        ];
    const isProven = departures.every((point) => point.certificate.status === "proven");
    chart.draw({
      times: departures.map(startOf),
      lines,
      unit: arrive_by ? CHANCE : MINUTES,
      level: arrive_by && confidence,
      mark: { label: `Leave ${this.advice.routes[0].leave}`, at: start },
      caption: `Best route${isProven ? "" : " found"}${arrive_by ? " for each departure" : ""}`,
    });
  }

  /** With a deadline, from surely on time to hardly ever; without, the hours around the departure. */
  departureSpan() {
    const [best] = this.routes;
    const start = startOf(best);
    if (!this.deadline) return [start - 3600, start + 7200];
    const quickest = Math.min(...this.routes.map((route) => quantile(route.travel_time, 0.01)));
    const slowest = best.quantiles_s["0.99"];
    const margin = Math.max(0.15 * (slowest - quickest), 30);
    return [Math.min(start, this.deadline.at - slowest) - margin, Math.max(start, this.deadline.at - quickest)].map(Math.round);
  }
}
