// Wire the page together: choose a network, and answer again whenever the query changes.

import { get, upload } from "./api.js";
import { showJobs, submitJob } from "./batch.js";
import { clearCharts } from "./charts.js";
import { attempt, byId, element, hint } from "./dom.js";
import { drawing, onChoice, reveal, showNetwork, showPin } from "./map.js";
import { fields, form, nextMorning, place, readAddress, setPlace, showFields, writeAddress } from "./query.js";
import { showReach } from "./reach.js";
import { Roads } from "./roads.js";
import { showTrip } from "./trip.js";

const ENDS = ["from", "to"];
const DEMO_TRIP = { from: "x20y8", to: "x20y24" };
const PATIENCE_MS = 4000;
const STILL_WORKING = "Still working. The first question of each kind compiles its search, which can take a minute.";
let networks = new Map();
let network = null;
let roads = null;
let focusedEnd = null;
let asking = new AbortController();

/** Only the newest question is ever answered. */
function newQuestion() {
  asking.abort();
  asking = new AbortController();
  return asking.signal;
}

/** The newest version of a name goes by that name, so that an address stays true after a new import. */
async function listNetworks(wanted) {
  const summaries = (await get("networks")).networks;
  networks = new Map();
  for (const each of summaries) networks.set(each.name && !networks.has(each.name) ? each.name : each.id, each);
  const label = (key, { name, created_at }) => (name && key !== name ? `${name}, ${created_at.slice(0, 16).replace("T", " ")}` : key);
  fields.network.replaceChildren(...[...networks].map(([key, each]) => new Option(label(key, each), key)));
  if (!networks.size) {
    fields.network.append(new Option("No network yet", ""));
    return prompt("Start with a map", "Upload an OpenStreetMap extract (.osm.pbf), GraphML, zipped GMNS or JSON.");
  }
  if (wanted) fields.network.value = [...networks].find(([key, { id }]) => [key, id].includes(wanted))?.[0] ?? "";
  if (!fields.network.value) throw new Error(`No network is called “${wanted}”. Choose or upload one.`);
  return openNetwork();
}

async function openNetwork() {
  const chosen = networks.get(fields.network.value);
  network = null;
  clearAnswer();
  const packed = await get(`networks/${chosen.id}/roads`, newQuestion());
  [network, roads] = [chosen, new Roads(packed)];
  fields.time.value ||= nextMorning(network.timezone);
  showNetwork(network, roads, packed.area);
  answer({ reframes: true });
}

function clearAnswer() {
  byId("answer").replaceChildren();
  drawing.clearLayers();
  clearCharts();
}

function prompt(title, text, ...more) {
  byId("answer").replaceChildren(element("h2", {}, title), hint(text), ...more);
}

async function answer({ reframes = false } = {}) {
  showFields();
  if (!network) return;
  const [view, signal] = [fields.view.value, newQuestion()];
  const ends = { route: ENDS, reach: ["from"], batch: [] }[view];
  writeAddress();
  for (const end of ENDS) showPin(end, ends.includes(end) && place(end));
  document.body.ariaBusy = "true";
  const patience = setTimeout(() => (byId("status").textContent = STILL_WORKING), PATIENCE_MS);
  await attempt(async () => {
    try {
      if (view !== "route" || !ends.every(place)) clearAnswer();
      if (view === "batch") await showJobs();
      else if (!ends.every(place)) invite(view);
      else await (view === "route" ? showTrip : showReach)(network, signal);
      reveal(reframes);
    } catch (error) {
      if (!signal.aborted) clearAnswer();
      throw error;
    }
  });
  clearTimeout(patience);
  if (byId("status").textContent === STILL_WORKING) byId("status").textContent = "";
  if (!signal.aborted) document.body.ariaBusy = "false";
}

function invite(view) {
  if (view === "reach") return prompt("How far can you get?", "Click the map where you start.");
  const tryDemo = () => {
    for (const end of ENDS) fields[end].value = DEMO_TRIP[end];
    answer({ reframes: true });
  };
  const isDemo = network.name === "demo" && network.synthetic;
  const demo = isDemo ? [element("button", { type: "button", onclick: tryDemo }, "Try a trip across the river")] : [];
  return prompt("When must you leave?", `Click the map where you ${place("from") ? "are going" : "start"}.`, ...demo);
}

function forgetEnds() {
  for (const end of ENDS) fields[end].value = "";
}

async function importNetwork(file) {
  const { id } = await upload("networks/import", { file });
  forgetEnds();
  await listNetworks(id);
}

onChoice((point, draggedEnd) => {
  if (fields.view.value === "batch") return;
  const isOrigin = fields.view.value === "reach" || !place("from") || focusedEnd === "from";
  setPlace(draggedEnd ?? (isOrigin ? "from" : "to"), point);
  focusedEnd = null;
  answer();
});

for (const end of ENDS) {
  fields[end].addEventListener("focus", () => (focusedEnd = end));
  fields[end].addEventListener("input", () => {
    byId("streets").replaceChildren(...(roads?.suggest(fields[end].value) ?? []).map((name) => new Option(name)));
  });
  fields[end].addEventListener("change", () => {
    const point = roads?.find(fields[end].value.trim());
    if (point) setPlace(end, point);
  });
}

form.addEventListener("input", showFields);
form.addEventListener("change", ({ target }) => answer({ reframes: ["view", "minutes"].includes(target.name) }));
form.addEventListener("submit", (event) => event.preventDefault());
fields.network.addEventListener("change", () => {
  forgetEnds();
  attempt(openNetwork, "Loading the roads…");
});
byId("swap").addEventListener("click", () => {
  [fields.from.value, fields.to.value] = [fields.to.value, fields.from.value];
  answer();
});
byId("upload").addEventListener("click", () => byId("network-file").click());
byId("network-file").addEventListener("change", ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file) attempt(() => importNetwork(file), `Importing ${file.name}…`);
});
byId("submit-job").addEventListener("click", async ({ target }) => {
  target.disabled = true;
  await attempt(() => submitJob(network), "Reading the table…");
  target.disabled = false;
});

const wanted = readAddress();
showFields();
attempt(() => listNetworks(wanted), "Loading the roads…");
