// The batch view: submit a table, follow the jobs, read their faults, and download their results.

import { change, download, get, upload } from "./api.js";
import { dayAndTime } from "./clock.js";
import { arrange, button, byId, count, element, hint, table } from "./dom.js";
import { plainly } from "./errors.js";
import { networkIfOpen, networkName, openNetwork } from "./networks.js";
import { attempt, onPress, say, showError } from "./outcome.js";
import { driving, promise, tableOptions, view } from "./query.js";

const FORMATS = { csv: "CSV", xlsx: "Excel", geojson: "GeoJSON", parquet: "Parquet", jsonl: "JSONL" };
const STATES = { queued: "Queued", running: "Running", succeeded: "Finished", failed: "Failed", cancelled: "Cancelled" };
const [POLL_MS, PAGE_JOBS, MOST_IN_REPLY, FAULTS_SHOWN] = [500, 8, 1000, 20];
const cards = new Map();
let [nextPoll, wanted] = [undefined, PAGE_JOBS];

const isActive = (job) => ["queued", "running"].includes(job.status);

export const batch = { ends: [], show: showJobs };

async function submitJob() {
  const [[file], network] = [byId("table").files, openNetwork()];
  if (!file) throw new Error("Choose a table first.");
  const defaults = JSON.stringify({ ...(byId("shared-time").checked && promise()), ...driving() });
  const job = await upload("jobs/import", {
    file,
    name: file.name.slice(0, 256),
    network: network.id,
    defaults,
    ...tableOptions(),
  });
  cards.set(job.id, new Card(job, { isOwn: true }));
  await showJobs();
}

/** One more than is wanted, which tells whether there are older ones. */
async function newestJobs() {
  const jobs = [];
  for (let isFull = true; isFull && jobs.length <= wanted;) {
    const limit = Math.min(wanted + 1 - jobs.length, MOST_IN_REPLY);
    isFull = jobs.length + limit === jobs.push(...(await get("jobs", { limit, before: jobs.at(-1)?.id })).jobs);
  }
  return jobs;
}

async function showJobs() {
  const jobs = await newestJobs();
  if (view() !== "batch") return;
  for (const job of jobs) if (!cards.has(job.id)) cards.set(job.id, new Card(job));
  arrange(
    byId("jobs"),
    jobs.slice(0, wanted).map((job) => cards.get(job.id).show(job)),
  );
  byId("older-jobs").hidden = jobs.length <= wanted;
  say("", !jobs.length && hint("Jobs are listed here. They go on when the page is closed."));
  clearTimeout(nextPoll);
  if (jobs.some(isActive))
    nextPoll = setTimeout(() => showJobs().catch((error) => showError(error, () => attempt(showJobs))), POLL_MS);
}

/** Cards are updated in place, so that the keyboard's focus stays where it is. */
class Card {
  /** The faults of a job that `isOwn` are shown unasked. */
  constructor({ id, name, total, created_at, network_id }, { isOwn = false } = {}) {
    const action = (text, act) => button(text, () => attempt(act));
    const stem = name?.replace(/\.\w+$/, "") ?? id;
    const save = ([format, text]) =>
      action(`↓ ${text}`, () => download(`jobs/${id}/results?format=${format}`, `${stem}-results.${format}`));
    Object.assign(this, { id, state: element("p"), notes: hint(), downloads: Object.entries(FORMATS).map(save), listed: 0 });
    this.bar = element("progress", { max: total, ariaLabel: "Rows done" });
    this.cancel = action("Cancel", () => change("POST", `jobs/${id}/cancel`).then(showJobs));
    this.faults = element(
      "details",
      { open: isOwn, ontoggle: () => this.listFaults() },
      element("summary", {}, "Why rows failed"),
      element("div"),
    );
    const about = hint(
      [dayAndTime(created_at, networkIfOpen()?.timezone), networkName(network_id), id.slice(0, 10)].filter(Boolean).join(" · "),
    );
    const actions = element("div", { className: "row wraps" }, ...this.downloads, this.cancel);
    this.item = element(
      "li",
      { className: "card" },
      element("h3", {}, name ?? "Unnamed job"),
      about,
      this.bar,
      this.state,
      this.notes,
      this.faults,
      actions,
    );
  }

  show(job) {
    const failures = job.failed ? `, ${count(job.failed)} failed` : "";
    Object.assign(this.bar, { value: job.done, hidden: !isActive(job) });
    this.state.textContent = `${STATES[job.status]}: ${count(job.done)} of ${count(job.total, "row")}${failures}`;
    this.notes.textContent = [job.detail, ...job.notes].filter(Boolean).join(" ");
    [this.cancel.hidden, this.faults.hidden, this.failed] = [!isActive(job), !job.failed, job.failed];
    for (const link of this.downloads) link.hidden = isActive(job) || !job.done;
    this.listFaults();
    return this.item;
  }

  async listFaults() {
    const limit = Math.min(this.failed, FAULTS_SHOWN);
    if (!this.faults.open || this.isListing || !(limit > this.listed)) return;
    this.isListing = true;
    try {
      const { failures } = await get(`jobs/${this.id}/failures`, { limit });
      const rows = failures.map(({ id, code, detail }) => [id, plainly({ code, message: detail })]);
      this.faults.lastChild.replaceChildren(
        table(["Row", "Fault"], rows),
        hint(limit === FAULTS_SHOWN && "The results have any others."),
      );
      [this.listed, this.isListing] = [limit, false];
      this.listFaults();
    } catch (error) {
      this.isListing = false;
      showError(error);
    }
  }
}

onPress("submit-job", submitJob, "Reading the table…");
onPress("sample-trips", () => download(`networks/${openNetwork().id}/samples/trips`, "trips.csv"));
onPress("older-jobs", () => {
  wanted *= 2;
  return showJobs();
});
