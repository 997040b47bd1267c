// The map: the network's roads, the two pins, and whatever the answer draws.

import { byId, element } from "./dom.js";

const OSM_TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
const OSM_CREDIT = "© OpenStreetMap contributors";
const SAMPLE_PX = 8;
const PIN_RIM = [[-11, 0], [11, 0], [0, -11], [0, 11]];

export const map = L.map("map", { attributionControl: false, maxZoom: 19, zoomSnap: 0.25 }).setView([0, 0], 2);
map.createPane("streets").style.zIndex = 450;
export const drawing = L.featureGroup().addTo(map);
const [roadLayer, labels] = [L.layerGroup().addTo(map), L.layerGroup().addTo(map)];
const background = L.tileLayer(OSM_TILES, { maxZoom: 19, opacity: 0.6, zIndex: 1 });
const pins = { from: pin("A", "Origin"), to: pin("B", "Destination") };
let shown = { network: null, roads: null };

function pin(letter, title) {
  const icon = L.divIcon({ html: element("span", { className: "pin" }, letter), className: "", iconSize: [26, 26] });
  return L.marker([0, 0], { icon, title, draggable: true, keyboard: false });
}

export function showNetwork(network, roads, area) {
  shown = { network, roads };
  roadLayer.clearLayers();
  if (area) map.fitBounds([[area[1], area[0]], [area[3], area[2]]], { animate: false, padding: [16, 16] });
  roadLayer.addLayer(roads.layer());
  byId("tiles-option").hidden = network.synthetic || !area;
  showBackground();
  showLabels();
}

function showBackground() {
  const { attribution, synthetic, bbox } = shown.network;
  const hasTiles = byId("tiles").checked && !byId("tiles-option").hidden;
  if (hasTiles) background.addTo(map);
  else background.remove();
  const isOsm = attribution?.includes("OpenStreetMap");
  const link = (text) => element("a", { href: "https://www.openstreetmap.org/copyright", rel: "noreferrer" }, text);
  const credits = [
    isOsm ? link(attribution) : attribution,
    hasTiles && !isOsm && link(OSM_CREDIT),
    synthetic && "A made-up network",
    !bbox && "This network has no coordinates: type its nodes' ids",
  ];
  byId("credit").replaceChildren(...credits.filter(Boolean).flatMap((credit) => [" · ", credit]).slice(1));
}

export function showLabels() {
  labels.clearLayers();
  for (const label of shown.roads?.labels(map, takenPixels()) ?? []) labels.addLayer(label);
}

/** Points along the routes in view and round the pins and notes, which street names keep clear of. */
function takenPixels() {
  const view = map.getPixelBounds();
  const lines = drawing.getLayers().filter((layer) => layer instanceof L.Polyline);
  const alongLines = lines.flatMap((line) =>
    line.getLatLngs().map((point) => map.project(point)).flatMap((end, number, points) => {
      const seen = number && L.LineUtil.clipSegment(points[number - 1], end, view);
      const count = seen ? Math.ceil(seen[0].distanceTo(seen[1]) / SAMPLE_PX) : 0;
      return Array.from({ length: count }, (_, step) => seen[0].add(seen[1].subtract(seen[0]).multiplyBy(step / count)));
    }),
  );
  const marks = [...Object.values(pins), ...lines.map((line) => line.getTooltip())];
  const centres = marks.filter((mark) => mark && map.hasLayer(mark)).map((mark) => map.project(mark.getLatLng()));
  return [...alongLines, ...centres.flatMap((centre) => PIN_RIM.map((offset) => centre.add(offset)))];
}

export function showPin(end, point) {
  if (point && Math.abs(point.lat) <= 90) pins[end].setLatLng([point.lat, point.lon]).addTo(map);
  else pins[end].remove();
}

/** Move the map only if the drawing is out of view, or if asked to. */
export function reveal(always) {
  map.invalidateSize({ pan: false });
  const bounds = drawing.getBounds();
  if (bounds.isValid() && (always || !map.getBounds().contains(bounds))) {
    map.fitBounds(bounds, { padding: [36, 36], maxZoom: 17, animate: false });
  }
}

/** `choose` gets the point, and the end if a pin was dragged. */
export function onChoice(choose) {
  map.on("click", ({ latlng }) => choose(latlng.wrap()));
  map.on("keypress", ({ originalEvent: event }) => {
    if (event.key === "Enter" && event.target === map.getContainer()) choose(map.getCenter().wrap());
  });
  for (const [end, marker] of Object.entries(pins)) marker.on("dragend", () => choose(marker.getLatLng().wrap(), end));
}

map.on("moveend", showLabels);
byId("tiles").addEventListener("change", showBackground);
new ResizeObserver(() => map.invalidateSize({ pan: false })).observe(byId("map"));
