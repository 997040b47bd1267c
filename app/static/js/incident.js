// Draw a new incident: a line that follows the roads from click to click, or an area.

import { ask, change } from "./api.js";
import { later, now } from "./clock.js";
import { byId, randomId } from "./dom.js";
import { map, showMap } from "./map.js";
import { openNetwork } from "./networks.js";
import { attempt, onPress } from "./outcome.js";
import { askAgain, form as query, view } from "./query.js";

const STYLE = { color: "#7a5bc7", weight: 5, interactive: false };
const USUAL_MS = 2 * 3600_000;
const form = byId("incident");
const sketch = L.featureGroup().addTo(map);
let [corners, drawn] = [[], null];

const isArea = () => form.elements.shape.value === "area";

export function addCorner(point) {
  if (form.hidden) return;
  corners = [...corners, point];
  redraw();
}

async function geometryOf(points) {
  if (points.length < (isArea() ? 3 : 2)) return null;
  if (isArea()) return { type: "Polygon", coordinates: [[...points, points[0]].map(({ lon, lat }) => [lon, lat])] };
  const trip = { origin: points[0], via: points.slice(1, -1), destination: points.at(-1), live: false };
  return (await ask(openNetwork(), "route", trip)).routes[0].geometry;
}

function redraw() {
  const next = corners.length
    ? "Click where it ends, or on the way there."
    : "Click the road where it begins, in the direction of travel.";
  byId("incident-hint").textContent = isArea() ? "Click each corner of the area." : next;
  sketch.clearLayers();
  for (const corner of corners)
    L.circleMarker(corner, { ...STYLE, radius: 5, weight: 2, fillColor: "#fff", fillOpacity: 1 }).addTo(sketch);
  const own = (drawn = geometryOf(corners));
  attempt(async () => {
    const geometry = await own;
    if (geometry && own === drawn)
      L.geoJSON(geometry, { ...STYLE, className: "sketch" })
        .addTo(sketch)
        .bringToBack();
  });
}

async function save() {
  const { shape, speed_kph, start, end, description } = Object.fromEntries(new FormData(form));
  const geometry = structuredClone(await drawn);
  if (!geometry)
    throw new Error(isArea() ? "Click at least three corners on the map." : "Click where it begins and where it ends.");
  if (shape === "both") geometry.coordinates.push(...geometry.coordinates.toReversed().slice(1));
  const effect = speed_kph ? { speed_kph: Number(speed_kph) } : { closed: true };
  await change("PUT", `networks/${openNetwork().id}/incidents/drawn-${randomId()}`, {
    start,
    end,
    geometry,
    ...effect,
    description: description || null,
  });
  form.reset();
  askAgain();
}

function showForm(isShown) {
  [form.hidden, byId("new-incident").hidden, corners] = [!isShown, isShown, []];
  redraw();
}

onPress("new-incident", () => {
  form.elements.start.value = now(openNetwork().timezone);
  form.elements.end.value = later(form.elements.start.value, USUAL_MS);
  showForm(true);
  form.elements.shape.focus({ preventScroll: true });
  showMap();
});
onPress("undo-point", () => {
  corners = corners.slice(0, -1);
  redraw();
});
form.elements.shape.addEventListener("change", redraw);
form.addEventListener("reset", () => showForm(false));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(save);
});

// A sketch belongs to one view of one network.
const abandon = () => form.hidden || form.reset();
query.addEventListener("change", () => view() === "today" || abandon());
query.elements.network.addEventListener("change", abandon);
addEventListener("popstate", abandon);
