// What stays in sight beside the controls: the headline, what is under way, and what went wrong.

import { button, byId, element } from "./dom.js";
import { plainly } from "./errors.js";

const PASSING_FAULTS = ["unreachable", "overloaded", "database_unavailable", "internal_error", "storage_full"];

export function say(headline = "", ...details) {
  byId("headline").textContent = headline;
  byId("answer").replaceChildren(...details.filter(Boolean));
}

export function showError(error, retry) {
  const again = retry && PASSING_FAULTS.includes(error.code) ? [button("Try again", retry)] : [];
  byId("error").replaceChildren(element("span", {}, plainly(error)), ...again);
}

/** Run something that the user asked for, say that it is under way, and show why if it fails. */
export async function attempt(action, status = "") {
  byId("error").textContent = "";
  if (status) byId("status").textContent = status;
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") showError(error, () => attempt(action, status));
  } finally {
    if (status) byId("status").textContent = "";
  }
}

/** A button that cannot be pressed again until its work is done. */
export function onPress(id, action, status) {
  byId(id).addEventListener("click", async ({ target }) => {
    target.disabled = true;
    await attempt(action, status);
    target.disabled = false;
  });
}
