// The form holds the query, and the address mirrors it.

import { byId } from "./dom.js";

export const form = byId("query");
export const fields = form.elements;
const POINT = /^([-+]?\d+(?:\.\d+)?)\s*,\s*([-+]?\d+(?:\.\d+)?)$/;
const NAMES = ["network", "view", "from", "to", "when", "time", "deadline", "minutes", "confidence", "states"];

export function readAddress() {
  const given = new URLSearchParams(location.search);
  // The slider has whole per cents, but an address may ask for any certainty.
  const certainty = Number(given.get("confidence"));
  if (certainty > 0 && certainty <= 100) {
    const step = Number.isInteger(certainty) ? 1 : "any";
    Object.assign(fields.confidence, { min: Math.min(50, certainty), max: Math.max(99, certainty), step });
  }
  for (const name of NAMES.slice(1)) if (given.has(name)) fields[name].value = given.get(name);
  fields.when.value ||= "arrive";
  if (fields.states.value) form.querySelector("details").open = true;
  return given.get("network");
}

export function writeAddress() {
  const used = NAMES.filter((name) => fields[name].value && !fields[name].closest?.("[hidden]"));
  const pairs = used.map((name) => `${name}=${encodeURIComponent(fields[name].value)}`);
  history.replaceState(null, "", `?${pairs.join("&").replace(/%2C|%3A/g, decodeURIComponent)}`);
}

export function showFields() {
  const view = fields.view.value;
  const modes = [view, byId("shared-time").checked && `timed-${view}`, fields.when.value === "leave" && `leaving-${view}`];
  for (const node of document.querySelectorAll("[data-shown]")) {
    node.hidden = !node.dataset.shown.split(" ").some((mode) => modes.includes(mode));
  }
  byId("certainty").value = `${fields.confidence.value}%`;
}

/** A point, a node's id, or null. */
export function place(name) {
  const text = fields[name].value.trim();
  const point = POINT.exec(text);
  return point ? { lon: Number(point[1]), lat: Number(point[2]) } : text || null;
}

export function setPlace(name, { lng, lat }) {
  fields[name].value = `${lng.toFixed(5)},${lat.toFixed(5)}`;
}

export const confidence = () => Number((fields.confidence.value / 100).toFixed(6));

export function time() {
  if (!fields.time.value) throw new Error("Give a whole date and time.");
  return fields.time.value;
}

/** The fields of a route query that say when, and how surely. */
export function promise() {
  return { [fields.when.value === "leave" ? "depart_at" : "arrive_by"]: time(), confidence: confidence() };
}

/** The next 09:00 on the network's clock. */
export function nextMorning(timeZone) {
  const [day, clock] = new Date().toLocaleString("sv-SE", { timeZone }).split(" ");
  const morning = new Date(`${day}T09:00Z`);
  if (clock >= "08:00") morning.setUTCDate(morning.getUTCDate() + 1);
  return morning.toISOString().slice(0, 16);
}

/** A reading of the network's clock, in seconds since 1970. The service has refused any that is ambiguous. */
export function secondsAt(reading, timeZone) {
  const asUtc = (text) => Date.parse(`${text}Z`);
  const offsetAt = (at) => asUtc(new Date(at).toLocaleString("sv-SE", { timeZone }).replace(" ", "T")) - at;
  const naive = asUtc(reading);
  return (naive - offsetAt(naive - offsetAt(naive))) / 1000;
}
