// The route view: the advice, and a choice among its routes.

import { ask } from "./api.js";
import { showLabels } from "./basemap.js";
import { readTime } from "./clock.js";
import { button, byId, coloured, element, fact, facts, hint, percent, swatch } from "./dom.js";
import { say } from "./outcome.js";
import { asText } from "./places.js";
import { driving, fields, promise, setField } from "./query.js";
import { COLOURS, drawRoutes, showEnd } from "./route-map.js";
import { stepList } from "./steps.js";
import { TripCharts } from "./trip-charts.js";

const DEMO_TRIP = { from: "x20y8", to: "x20y24" };

export const trip = {
  ends: ["from", "to"],

  click: (point) => setField(fields.from.value.trim() ? fields.to : fields.from, asText(point), { isClick: true }),

  async show(network, { from, to }, signal) {
    if (!from || !to) return invite(network, from);
    const query = { origin: from.end, destination: to.end, ...promise(), ...driving() };
    const deadline = query.depart_at && fields.deadline.value.trim();
    if (deadline) query.arrive_by = readTime(deadline, network.timezone, query.depart_at, "the deadline");
    const cap = fields.states.value ? { max_states: Number(fields.states.value) } : {};
    const advice = await ask(network, "advice", { ...query, ...cap, max_routes: COLOURS.length, steps: true }, signal);
    new TripView(query, advice, new TripCharts(network, query, cap, advice, signal)).choose(0);
  },
};

function invite(network, from) {
  const tryDemo = () => {
    fields.from.value = DEMO_TRIP.from;
    setField(fields.to, DEMO_TRIP.to);
  };
  const demo = network.name === "demo" && network.synthetic && button("Try a trip across the river", tryDemo);
  say("When must you leave?", hint(`Click the map where you ${from ? "are going" : "start"}.`), demo);
}

class TripView {
  constructor(query, advice, charts) {
    Object.assign(this, { query, advice, charts, basisNote: element("li"), riskNote: element("li", { className: "risk" }) });
    this.proof = fact(advice.proof, advice.result.certificate.status);
    this.otherNote = fact("This is an alternative. The first route is the best.");
    this.buttons = advice.routes.map((words, number) => {
      const lead = { leave_by: `Leave ${words.leave}`, on_time: `${words.on_time} on time` }[advice.result.objective];
      const details = [`Usually ${words.usual}`, lead && `${advice.certainty} within ${words.at_worst}`, words.distance];
      const choice = button(swatch(COLOURS[number]), () => this.choose(number));
      choice.append(
        element("span", { className: "via" }, words.via),
        element("strong", {}, lead ?? `Within ${words.at_worst}`),
        element("span", { className: "hint" }, details.filter(Boolean).join(" · ")),
      );
      return coloured(choice, COLOURS[number]);
    });
    say(
      advice.headline,
      hint(advice.day),
      facts(...advice.notes.map((note) => fact(note, "note")), this.proof, this.otherNote, this.basisNote),
      element("ul", { className: "routes" }, ...this.buttons.map((choice) => element("li", {}, choice))),
      facts(this.riskNote),
    );
  }

  choose(chosen) {
    const { advice, query } = this;
    const [words, route] = [advice.routes[chosen], advice.result.routes[chosen]];
    this.buttons.forEach((choice, number) => (choice.ariaPressed = number === chosen));
    byId("headline").textContent = words.headline;
    [this.proof.hidden, this.otherNote.hidden] = [chosen > 0, chosen === 0];
    this.basisNote.textContent = words.basis;
    this.describeRisks(words.risky_stretches);
    drawRoutes(advice, chosen, (number) => this.choose(number));
    if (route.geometry) {
      showEnd("from", query.origin, advice.result.snapped_origin, route.geometry.coordinates[0]);
      showEnd("to", query.destination, advice.result.snapped_destination, route.geometry.coordinates.at(-1));
    }
    showLabels();
    byId("more").replaceChildren(stepList(words, route));
    this.charts.choose(chosen);
  }

  describeRisks(risks) {
    const names = [...new Set(risks.map((risk) => risk.name ?? "an unnamed road"))];
    const share = percent(risks.reduce((sum, risk) => sum + risk.variance_share, 0));
    this.riskNote.hidden = !risks.length;
    this.riskNote.textContent = `About ${share} of this route's risk of delay lies in its red stretches: ${names.join(", ")}.`;
  }
}
