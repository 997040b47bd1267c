// Wire the page together: open a network, and answer again whenever the query changes.
//
// A view names the fields that hold its `ends`, and can `show` its answer. It may also take a `click` on the
// map, give the roads a `colouring`, and say that it `isAlwaysFramed` or `keepsView`.

import { networkInAddress, readAddress, writeAddress } from "./address.js";
import { upload } from "./api.js";
import { colourRoads } from "./basemap.js";
import { batch } from "./batch.js";
import { clearCharts } from "./charts.js";
import { nextMorning } from "./clock.js";
import { byId, fact, facts, hint, onFile } from "./dom.js";
import { fit } from "./fit.js";
import { drawing, onClick, onDrop, pins, reveal, showLegend, showPin } from "./map.js";
import { chooseNetwork, networkIfOpen } from "./networks.js";
import { attempt, say, showError } from "./outcome.js";
import { Unclear, asText, locate } from "./places.js";
import { fields, form, setField, showFields, view } from "./query.js";
import { reach } from "./reach.js";
import { round } from "./round.js";
import { Suggestions } from "./suggestions.js";
import { today } from "./today.js";
import { trip } from "./trip.js";
import { week } from "./week.js";

const VIEWS = { route: trip, round, reach, batch, week, today, fit };
const PLACE_FIELDS = [...Object.keys(pins), "stops", "road"];
const FRAMED_FIELDS = [...PLACE_FIELDS, "view"];
const PATIENCE_MS = 4000;
const STILL_WORKING = "Still working. The first question of each kind compiles its search, which can take a minute.";
let [asking, answered] = [new AbortController(), null];

/** Only the newest question is ever answered. */
async function newQuestion(work) {
  asking.abort();
  const { signal } = (asking = new AbortController());
  document.body.ariaBusy = "true";
  const patience = setTimeout(() => byId("offline").hidden && (byId("status").textContent ||= STILL_WORKING), PATIENCE_MS);
  byId("error").textContent = "";
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    clearAnswer();
    if (error instanceof Unclear && error.places.length) error.offer();
    else showError(error, () => newQuestion(work));
  } finally {
    clearTimeout(patience);
    if (byId("status").textContent === STILL_WORKING) byId("status").textContent = "";
    if (!signal.aborted) document.body.ariaBusy = "false";
  }
}

function clearAnswer() {
  say();
  byId("more").replaceChildren();
  drawing.clearLayers();
  showLegend();
  clearCharts();
}

async function answer(signal, reframes) {
  const [network, current] = [networkIfOpen(), VIEWS[view()]];
  const given = current.ends.filter((end) => fields[end].value.trim());
  // An answer stays, dimmed, until the next of its kind replaces it.
  const kind = [view(), ...PLACE_FIELDS.map((name) => Boolean(fields[name].value.trim()))].join();
  if (kind !== answered) clearAnswer();
  answered = kind;
  colourRoads(current.colouring?.() ?? null);
  for (const end of Object.keys(pins)) if (!given.includes(end)) showPin(end, null);
  writeAddress({ amends: true });
  const ends = {};
  for (const end of given) {
    const text = fields[end].value;
    ends[end] = await locate(network, text, signal, (label) => setField(fields[end], label)).catch((error) => {
      if (!signal.aborted) showPin(end, null);
      throw error;
    });
    if (fields[end].value === text) fields[end].value = ends[end].label;
    writeAddress({ amends: true });
    showPin(end, ends[end].point);
  }
  await current.show(network, ends, signal);
  if (!signal.aborted && !current.keepsView) reveal((reframes && given.length > 0) || current.isAlwaysFramed);
}

function invite() {
  say("Start with a map", hint("Upload an OpenStreetMap extract (.osm.pbf), or any other network that the service reads."));
}

/** At the start, and after Back or Forward. */
const followAddress = () =>
  newQuestion(async (signal) => {
    const isOpen = networkIfOpen() && networkInAddress() === fields.network.value;
    const network = isOpen ? networkIfOpen() : await chooseNetwork(networkInAddress(), signal);
    if (!network) return invite();
    try {
      readAddress(network.timezone);
    } finally {
      showFields();
    }
    byId("stops").replaceChildren();
    return answer(signal, !isOpen);
  });

function switchNetwork(wanted, { isSameMap } = {}) {
  if (!isSameMap) for (const name of PLACE_FIELDS) fields[name].value = "";
  return newQuestion(async (signal) => {
    const network = await chooseNetwork(wanted, signal);
    if (!network) return invite();
    fields.time.value ||= nextMorning(network.timezone);
    writeAddress({ amends: false });
    return answer(signal, false);
  });
}

form.addEventListener("input", showFields);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("change", async ({ target, detail = {} }) => {
  showFields();
  if (!networkIfOpen() || !(writeAddress({ amends: false }) || target === fields.time)) return;
  await newQuestion((signal) => answer(signal, FRAMED_FIELDS.includes(target.name) && !detail.isClick));
  if (detail.note) byId("answer").append(facts(fact(detail.note, "note")));
});
form.addEventListener("refresh", () => newQuestion((signal) => answer(signal, false)));
fields.network.addEventListener("change", ({ detail }) => switchNetwork(fields.network.value, detail));
addEventListener("popstate", followAddress);

onClick(
  (point) => {
    const before = location.href;
    if (networkIfOpen()) VIEWS[view()].click?.(point);
    return location.href !== before;
  },
  () => history.back(),
);
for (const [end, pin] of Object.entries(pins)) onDrop(pin, (point) => setField(fields[end], asText(point), { isClick: true }));
for (const field of [fields.from, fields.to, fields.end, byId("new-stop")]) new Suggestions(field, networkIfOpen);
byId("swap").addEventListener("click", () => {
  const from = fields.from.value;
  fields.from.value = fields.to.value;
  setField(fields.to, from);
});
onFile("upload", "network-file", (file) =>
  attempt(async () => switchNetwork((await upload("networks/import", { file })).id), `Importing ${file.name}…`),
);

showFields();
followAddress();
