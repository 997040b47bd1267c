// The batch view: submit a table, follow the recent jobs, and download their results.

import { get, send, upload } from "./api.js";
import { attempt, byId, element, hint } from "./dom.js";
import { fields, promise } from "./query.js";

const FORMATS = { csv: "CSV", geojson: "GeoJSON", parquet: "Parquet", jsonl: "JSONL" };
const STATES = { queued: "Queued", running: "Running", succeeded: "Finished", failed: "Failed", cancelled: "Cancelled" };
const POLL_MS = 500;
const cards = new Map();
let nextPoll;

const isActive = (job) => ["queued", "running"].includes(job.status);
const count = (number) => number.toLocaleString("en");

export async function submitJob(network) {
  const [file] = byId("table").files;
  if (!network || !file) throw new Error(network ? "Choose a table first." : "Upload a network first.");
  await upload("jobs/import", {
    file,
    name: file.name.slice(0, 256),
    network: network.id,
    defaults: byId("shared-time").checked && JSON.stringify(promise()),
    date_order: byId("date-order").value,
    decimal_mark: byId("decimal-mark").value,
  });
  await showJobs();
}

/** Cards are updated in place, so that the keyboard's focus stays where it is. */
export async function showJobs() {
  const { jobs } = await get("jobs?limit=8");
  for (const job of jobs.toReversed()) {
    if (!cards.has(job.id)) cards.set(job.id, addCard(job));
    cards.get(job.id)(job);
  }
  clearTimeout(nextPoll);
  if (jobs.some(isActive) && fields.view.value === "batch") {
    nextPoll = setTimeout(() => showJobs().catch((error) => (byId("error").textContent = error.message)), POLL_MS);
  }
}

/** Returns the function that updates the card. */
function addCard({ id, name, total }) {
  const button = (text, action) => element("button", { type: "button", onclick: () => attempt(action) }, text);
  const [bar, state, notes] = [element("progress", { max: total, ariaLabel: "Rows done" }), element("p"), hint()];
  const cancel = button("Cancel", () => send(`jobs/${id}/cancel`, { method: "POST" }).then(showJobs));
  const downloads = Object.entries(FORMATS).map(([format, text]) => button(`↓ ${text}`, () => download(id, name, format)));
  const actions = element("div", { className: "row" }, ...downloads, cancel);
  byId("jobs").prepend(element("li", {}, element("h3", {}, name ?? id), bar, state, notes, actions));
  return (job) => {
    const failures = job.failed ? `, ${count(job.failed)} failed` : "";
    bar.value = job.done;
    state.textContent = `${STATES[job.status]}: ${count(job.done)} of ${count(total)} rows${failures}`;
    notes.textContent = [job.detail, ...job.notes].filter(Boolean).join(" ");
    cancel.hidden = !isActive(job);
    for (const link of downloads) link.hidden = isActive(job) || !job.done;
  };
}

/** A plain link could not carry the API key. */
async function download(id, name, format) {
  const href = URL.createObjectURL(await (await send(`jobs/${id}/results?format=${format}`)).blob());
  element("a", { href, download: `${name?.replace(/\.\w+$/, "") ?? id}-results.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
