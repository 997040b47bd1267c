// The route view's charts: the chance of having arrived, the bounds on it, and other departures.

import { ask } from "./api.js";
import { CHANCE, Chart, MINUTES, clearCharts, clockAxis, onCommonTimes, quantile } from "./charts.js";
import { secondsAt } from "./clock.js";
import { plainly } from "./errors.js";
import { COLOURS } from "./route-map.js";

const CURVE_POINTS = 18;

const startOf = (route) => Date.parse(route.depart_at) / 1000;
const iso = (seconds) => new Date(1000 * seconds).toISOString();

export class TripCharts {
  constructor(network, query, cap, advice, signal) {
    Object.assign(this, { network, query, cap, advice, signal, routes: advice.result.routes });
    const [due, clock] = [query.arrive_by, clockAxis(network.timezone)];
    this.deadline = due && { label: `Deadline ${due.slice(11)}`, at: secondsAt(due, network.timezone) };
    clearCharts();
    this.arrivals = new Chart("Chance of having arrived", clock);
    this.bounds = cap.max_states && new Chart(`Bounds from ${cap.max_states} states`, clock);
    const departures = new Chart(this.deadline ? "Chance of being on time, by departure" : "Travel time, by departure", clock);
    this.drawDepartures(departures).catch((error) => departures.say(plainly(error)));
  }

  choose(chosen) {
    this.chosen = chosen;
    const curves = this.routes.map((route, number) => ({
      ...route.travel_time,
      start: startOf(route),
      colour: COLOURS[number],
      isMain: number === chosen,
      dash: number === 2 && number !== chosen ? [5, 5] : undefined, // alternatives often coincide
    }));
    const caption = this.query.depart_at ? "On each route" : "On each route, leaving at its own time";
    this.arrivals.draw({ ...onCommonTimes(curves, this.deadline), level: this.query.confidence, caption });
    if (this.bounds) this.drawBounds(chosen).catch((error) => this.bounds.say(plainly(error)));
  }

  /** Bounds are for whole edges, so they have a chart and an exact curve of their own. */
  async drawBounds(chosen) {
    const { edges, depart_at } = this.routes[chosen];
    const route = await ask(
      this.network,
      "evaluate",
      { edges, depart_at, vehicle: this.query.vehicle, ...this.cap },
      this.signal,
    );
    if (chosen !== this.chosen) return;
    const curves = [
      { ...route.bounds.upper, label: "Upper", colour: "#3d7dd8" },
      { ...route.travel_time, label: "Exact", colour: COLOURS[chosen], isMain: true },
      { ...route.bounds.lower, label: "Lower", colour: "#8a9497" },
    ].map((curve) => ({ ...curve, start: startOf(route) }));
    this.bounds.draw({ ...onCommonTimes(curves, this.deadline), caption: "Whole edges" });
  }

  async drawDepartures(chart) {
    const { arrive_by, confidence } = this.query;
    const [first, last] = this.departureSpan();
    const every_s = Math.min(Math.ceil((last - first) / CURVE_POINTS / 10) * 10, 7 * 86400);
    const start = startOf(this.routes[0]);
    const span = {
      depart_from: iso(start - Math.ceil((start - first) / every_s) * every_s),
      depart_until: iso(last + every_s),
      every_s,
    };
    const query = { ...this.query, depart_at: undefined, ...span, time_limit_s: 5 };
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
