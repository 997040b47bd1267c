// The form holds the query.

import { byId } from "./dom.js";

export const form = byId("query");
export const fields = form.elements;
const SIZES = ["height_m", "width_m", "length_m", "weight_t", "max_kph"];

export const view = () => (fields.view.value === "traffic" ? fields.show.value : fields.view.value);

export function showFields() {
  const modes = [
    fields.view.value,
    view(),
    byId("shared-time").checked && `timed-${view()}`,
    fields.when.value === "leave" && `leaving-${view()}`,
    fields.start.value && `late-${view()}`,
  ];
  for (const node of document.querySelectorAll("[data-shown]")) {
    node.hidden = !node.dataset.shown.split(" ").some((mode) => modes.includes(mode));
  }
  byId("certainty").value = `${fields.confidence.value}%`;
  byId("hour-text").value = `${fields.hour.value.padStart(2, "0")}:00`;
}

/** Change a field as the user would. After a change that `isClick`, the map stays where it is if it can. */
export function setField(field, value, detail = {}) {
  field.value = value;
  field.dispatchEvent(new CustomEvent("change", { bubbles: true, detail }));
}

/** For when the answer may have changed, though the query has not. */
export const askAgain = () => form.dispatchEvent(new Event("refresh"));

export const confidence = () => Number((fields.confidence.value / 100).toFixed(6));

export function time() {
  if (!fields.time.value) throw new Error("Give a whole date and time.");
  return fields.time.value;
}

/** The fields of a route query that say when, and how surely. */
export function promise() {
  return { [fields.when.value === "leave" ? "depart_at" : "arrive_by"]: time(), confidence: confidence() };
}

/** Those that say what is driven, and where it may not go. */
export function driving() {
  const sizes = SIZES.filter((name) => fields[name].value).map((name) => [name, Number(fields[name].value)]);
  const vehicle = { kind: fields.vehicle.value || "car", ...Object.fromEntries(sizes) };
  return { vehicle, avoid: new FormData(form).getAll("avoid") };
}

/** The fields of an upload that say how its dates and numbers are written. */
export const tableOptions = () => ({ date_order: byId("date-order").value, decimal_mark: byId("decimal-mark").value });
