// The round view: stops from clicks, names or a table, their order, and when each is reached.

import { ask, download, upload } from "./api.js";
import { showLabels } from "./basemap.js";
import { dayOf, readTime } from "./clock.js";
import { button, byId, element, fact, facts, hint, onFile } from "./dom.js";
import { drawing, marker, onDrop } from "./map.js";
import { openNetwork } from "./networks.js";
import { attempt, say } from "./outcome.js";
import { asText, locate } from "./places.js";
import { confidence, driving, fields, setField, tableOptions, time } from "./query.js";
import { drawRoutes } from "./route-map.js";
import { stepList } from "./steps.js";
import { addStop, changeStop, nameOf, readStops, showStops, writeStops } from "./stops.js";

export const round = {
  ends: ["from", "end"],

  click(point) {
    if (fields.from.value.trim()) addStop(asText(point), { isClick: true });
    else setField(fields.from, asText(point), { isClick: true });
  },

  async show(network, { from, end = from }, signal) {
    const stops = readStops();
    if (stops.length !== byId("stops").children.length) showStops(stops);
    const located = await Promise.all(
      stops.map(({ place }, index) => locate(network, place, signal, (label) => changeStop(index, { place: label }))),
    );
    if (!from || !stops.length) {
      drawStops(stops, located);
      return invite(network, from);
    }
    const via = stops.map((stop, index) => asVisit(stop, index, located[index].end, network.timezone));
    if (fields.start.value && !via.some((visit) => visit.latest))
      throw new Error("To leave as late as possible, give some stop a time under Not after.");
    const when = fields.start.value ? {} : { depart_at: time() };
    const query = { origin: from.end, destination: end.end, via, ...when, confidence: confidence(), ...driving() };
    const advice = await ask(
      network,
      "advice",
      { ...query, optimize_order: fields.reorder.checked, steps: true, compact: true },
      signal,
    );
    showRound(advice, stops, located);
  },
};

function invite(network, from) {
  const sample = button("Download a sample", () => attempt(() => download(`networks/${network.id}/samples/stops`, "stops.csv")), {
    className: "link",
  });
  const next = from
    ? "Click each stop, type it, or load a table of them. "
    : "Click the map where the round starts, or load a table whose first row is that place. ";
  say("Plan a round of stops", hint(next, sample));
}

function showRound(advice, stops, located) {
  const [route] = advice.result.routes;
  const order = route.stops.map((stop) => stop.index);
  const notes = advice.notes.map((note) => fact(note, "note"));
  const proof = fact(advice.proof, advice.result.certificate.status);
  say(advice.headline, hint(advice.day), element("p", {}, advice.timetable.summary));
  showStops(stops, order, advice.timetable);
  byId("more").replaceChildren(facts(...notes, proof, fact(advice.routes[0].basis)), stepList(advice.routes[0], route));
  drawRoutes({ ...advice, routes: [{ risky_stretches: [] }] }, 0, () => {});
  drawStops(stops, located, order);
  showLabels();
}

function drawStops(stops, located, order = [...stops.keys()]) {
  order.forEach((index, visit) => {
    const move = (point) => changeStop(index, { place: asText(point) }, { isClick: true });
    if (located[index].point)
      onDrop(marker(visit + 1, nameOf(stops[index], index), "stop"), move)
        .setLatLng(located[index].point)
        .addTo(drawing);
  });
}

/** A window's times are on the round's day, unless they give another. */
function asVisit(stop, index, end, timeZone) {
  const at = typeof end === "string" ? end : { ...end, heading: stop.heading, side: stop.side };
  const [id, midnight] = [nameOf(stop, index), `${dayOf(time())}T00:00`];
  const earliest = stop.earliest && readTime(stop.earliest, timeZone, midnight, `the window of ${id}`);
  const latest = stop.latest && readTime(stop.latest, timeZone, earliest || midnight, `the window of ${id}`);
  const mean_s = 60 * (stop.minutes ?? 0);
  return {
    id,
    at,
    earliest,
    latest,
    ...(stop.sd_s && mean_s ? { service: { kind: "lognormal", mean_s, sd_s: stop.sd_s } } : { dwell_s: mean_s }),
  };
}

async function loadTable(file) {
  const [network, date] = [openNetwork(), dayOf(time())];
  const table = await upload(`networks/${network.id}/stops`, { file, date, ...tableOptions() });
  const shortly = (instant) => instant && readTime(instant, network.timezone).replace(`${date}T`, "").replace("T", " ");
  const stops = table.stops.map(({ id, at, earliest, latest, dwell_s, service }) => ({
    id,
    place: typeof at === "string" ? at : asText(at),
    earliest: shortly(earliest),
    latest: shortly(latest),
    minutes: (service?.mean_s ?? dwell_s ?? 0) / 60,
    sd_s: service?.sd_s,
    heading: at.heading,
    side: at.side,
  }));
  if (!fields.from.value.trim()) fields.from.value = stops.shift().place;
  byId("stops").replaceChildren();
  writeStops(stops, { note: table.notes.join(" ") });
}

byId("new-stop").addEventListener("change", (event) => {
  const place = event.target.value.trim();
  event.stopPropagation();
  event.target.value = "";
  if (place) addStop(place);
});
onFile("stop-table", "stop-file", (file) => attempt(() => loadTable(file)));
