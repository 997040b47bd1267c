// The address mirrors the form, so that a query can be shared, and Back undoes a change.

import { nextMorning, now, readTime } from "./clock.js";
import { byId } from "./dom.js";
import { fields } from "./query.js";

const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
const state = (field) => (isTicked(field) ? field.checked : field.value);
const defaults = new Map(
  [...fields].filter((field) => field.name && field.name !== "network").map((field) => [field, state(field)]),
);
const given = () => new URLSearchParams(location.search);

export const networkInAddress = () => given().get("network");

/** Throws, once all else is read, if something is not understood. */
export function readAddress(timeZone) {
  const address = given();
  // The slider has whole per cents, but an address may ask for any certainty.
  const certainty = Number(address.get("confidence"));
  if (certainty > 0 && certainty <= 100) {
    const step = Number.isInteger(certainty) ? 1 : "any";
    Object.assign(fields.confidence, { min: Math.min(50, certainty), max: Math.max(99, certainty), step });
  }
  for (const [field, usual] of defaults) field[isTicked(field) ? "checked" : "value"] = usual;
  const unread = [...address]
    .filter(([name, value]) => !["network", "time"].includes(name) && !fill(name, value))
    .map((pair) => pair.join("="));
  if (address.get("deadline") && !address.has("when")) fields.when.value = "leave";
  if ([...byId("options").querySelectorAll("[name]")].some((field) => state(field) !== defaults.get(field)))
    byId("options").open = true;
  fields.time.value = nextMorning(timeZone);
  if (address.get("time")) fields.time.value = readTime(address.get("time"), timeZone, now(timeZone), "the address's time");
  if (unread.length) throw new Error(`The address has ${unread.join(" and ")}, which the page cannot use.`);
}

/** Returns whether the field took the value. A parameter that is no field's is not the page's concern. */
function fill(name, value) {
  const named = [...defaults.keys()].filter((field) => field.name === name);
  const field = named.find((each) => !isTicked(each) || each.value === value);
  if (!field) return !named.length;
  if (isTicked(field)) return (field.checked = true);
  field.value = value;
  const isTaken = field.value === value || (field.value !== "" && Number(field.value) === Number(value));
  if (!isTaken) field.value = defaults.get(field);
  return isTaken;
}

/** Returns whether the address changed. Unless it `amends` the last change, Back undoes this one. */
export function writeAddress({ amends }) {
  const used = [...fields].filter((field) => field.name && state(field) && !field.closest("[hidden]"));
  const pairs = used.map(({ name, value }) => `${name}=${encodeURIComponent(value)}`);
  const address = new URL(`?${pairs.join("&").replace(/%2C|%3A/g, decodeURIComponent)}`, location);
  if (address.search === location.search) return false;
  history[amends ? "replaceState" : "pushState"](null, "", address);
  return true;
}
