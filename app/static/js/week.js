// The usual week: roads coloured for one hour, and a clicked road's times beside its observations.

import { get } from "./api.js";
import { Chart, clearCharts } from "./charts.js";
import { count, fact, facts, hint } from "./dom.js";
import { drawLine, drawing, latLngs, reveal, showLegend } from "./map.js";
import { say } from "./outcome.js";
import { asPoint, asText } from "./places.js";
import { fields, setField } from "./query.js";

const BAD_TO_GOOD = ["#9e1b32", "#e0603a", "#e6b345", "#4fa89b", "#1c5f8c"];
const MEASURES = {
  speed_kph: {
    title: "Mean speed, km/h",
    limits: [15, 25, 40, 70],
    colours: BAD_TO_GOOD,
    labels: ["< 15", "15–25", "25–40", "40–70", "70 +"],
    about: "A two-way road has the colour of its slower direction.",
  },
  variation: {
    title: "Spread of the travel time",
    limits: [0.2, 0.3, 0.4, 0.6],
    colours: BAD_TO_GOOD.toReversed(),
    labels: ["< 20%", "20–30", "30–40", "40–60", "60% +"],
    about: "The spread is the standard deviation of the time for a kilometre or more of such road, as a share of its mean.",
  },
  observations: {
    title: "Observations in this hour",
    limits: [1, 3, 10, 30],
    colours: ["#d3d0c6", "#9ccbc3", "#4fa89b", "#1c5f8c", "#231c5c"],
    labels: ["None", "1–2", "3–9", "10–29", "30 +"],
    about: "The colours count what the latest fit saw, in both directions.",
  },
};
const DAYS = [...fields.day.options].map((option) => option.text);
const COMPASS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
const HOURS = [...Array(24 * DAYS.length).keys()];

const dayAndHour = (hour) => `${DAYS[Math.floor(hour / 24)]} ${String(hour % 24).padStart(2, "0")}:00`;
const WEEK_AXIS = {
  text: dayAndHour,
  tick: (hour) => dayAndHour(hour).slice(0, 3),
  splits: HOURS.filter((hour) => hour % 24 === 12),
};
const SPEED = { range: (_, __, most) => [0, 1.1 * most || 1], text: (kph) => `${Math.round(kph)} km/h`, size: 62 };
const hour = () => 24 * fields.day.value + Number(fields.hour.value);
let shownRoad = null;

export const week = {
  ends: [],
  keepsView: true,

  colouring: () => ({ ...MEASURES[fields.measure.value], measure: fields.measure.value, hour: hour() }),

  click: (point) => setField(fields.road, asText(point), { isClick: true }),

  async show(network, _, signal) {
    const { title, colours, labels, about } = MEASURES[fields.measure.value];
    showLegend(
      title,
      colours.map((colour, bin) => [colour, labels[bin]]),
    );
    const point = asPoint(fields.road.value);
    const basis =
      !network.is_fitted &&
      fact("This network is not fitted, so its times are given or assumed. Fit and test learns them from your data.");
    if (!point)
      return say(
        `The roads on a ${dayAndHour(hour()).replace(" ", " at ")}`,
        hint("Click a road to see its week."),
        facts(fact(about), basis),
      );
    const { directions } = await get(`networks/${network.id}/roads/week`, point, signal);
    drawing.clearLayers();
    clearCharts();
    drawLine(latLngs(directions[0].geometry), { color: "#1d2a2e", weight: 6 });
    const length = hint(
      `A stretch of ${count(Math.round(directions[0].length_m))} m, on a ${dayAndHour(hour()).replace(" ", " at ")}`,
    );
    say(directions[0].name ?? "An unnamed road", length, facts(...directions.map(showDirection), fact(about), basis));
    if (shownRoad !== fields.road.value) reveal(false); // the charts take room from the map
    shownRoad = fields.road.value;
  },
};

/** Draws its chart, and gives its figures for the chosen hour. */
function showDirection({ heading, length_m, mean_s, sd_s, observations, observed_mean_s }) {
  const kph = (seconds) => (seconds ? (3.6 * length_m) / seconds : null);
  const way = `Heading ${COMPASS[Math.round(heading / 45) % COMPASS.length]}`;
  const total = observations.reduce((sum, each) => sum + each);
  const observed = {
    label: "Observed",
    colour: "#c2571a",
    isDots: true,
    values: observed_mean_s.map(kph),
    notes: observations.map((each) => `(${each})`),
  };
  const lines = [
    { label: total ? "Fitted" : "Expected", colour: "#0b6e6e", isMain: true, values: mean_s.map(kph) },
    { label: "One deviation slower", colour: "#8a9497", dash: [4, 4], values: mean_s.map((mean, at) => kph(mean + sd_s[at])) },
    ...(total ? [observed] : []),
  ];
  new Chart(way, WEEK_AXIS).draw({
    times: HOURS,
    lines,
    unit: SPEED,
    caption: "",
    mark: { label: dayAndHour(hour()), at: hour() },
  });
  const seen = observations[hour()]
    ? `${count(observations[hour()], "observation")} in this hour averaged ${SPEED.text(kph(observed_mean_s[hour()]))}`
    : "Nothing was observed in this hour";
  return fact(`${way}: ${SPEED.text(kph(mean_s[hour()]))}. ${seen}${total ? `; the week has ${count(total)}` : ""}.`);
}
