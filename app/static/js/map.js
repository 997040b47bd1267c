// The map: the pins, whatever the answer draws, and what a click on it means.

import { byId, element } from "./dom.js";

const DOUBLE_CLICK_MS = 280;

export const map = L.map("map", { attributionControl: false, minZoom: 1, maxZoom: 19, zoomSnap: 0.25 }).setView([0, 0], 2);
map.createPane("slow-roads").style.zIndex = 350;
map.createPane("streets").style.zIndex = 450;
export const drawing = L.featureGroup().addTo(map);
export const pins = { from: marker("A", "Start"), to: marker("B", "Destination"), end: marker("B", "End") };

const asLonLat = ({ lng, lat }) => ({ lon: L.Util.wrapNum(lng, [-180, 180], true), lat });
export const centre = () => asLonLat(map.getCenter());
export const latLngs = (line) => L.GeoJSON.coordsToLatLngs(line.coordinates, line.type === "LineString" ? 0 : 1);

export function marker(text, title, kind = "") {
  const icon = L.divIcon({ html: element("span", { className: `pin ${kind}` }, `${text}`), className: "", iconSize: [26, 26] });
  return L.marker([0, 0], { icon, title, keyboard: false });
}

/** `move` gets the point that the marker is dropped on. */
export function onDrop(movable, move) {
  L.setOptions(movable, { draggable: true });
  return movable.on("dragend", () => move(asLonLat(movable.getLatLng())));
}

export function showPin(end, point) {
  if (point) pins[end].setLatLng(point).addTo(map);
  else pins[end].remove();
}

/** A line on a white edge. A click on it is not a click on the map. */
export function drawLine(points, style) {
  const options = { ...style, bubblingMouseEvents: false };
  const edge = L.polyline(points, { ...options, color: "#fff", weight: style.weight + 3, className: "" });
  return L.featureGroup([edge.addTo(drawing), L.polyline(points, options).addTo(drawing)]);
}

/** On a phone the map may be scrolled out of sight. */
export const showMap = () => map.getContainer().scrollIntoView({ block: "nearest" });

export function frame(bounds, padding = 36) {
  map.invalidateSize({ pan: false });
  map.fitBounds(bounds, { padding: [padding, padding], maxZoom: 16.5, animate: false });
}

/** Bring the drawing and the pins into view if they are not, and frame them anyway if asked to. */
export function reveal(always) {
  map.invalidateSize({ pan: false });
  const bounds = drawing.getBounds();
  for (const pin of Object.values(pins)) if (map.hasLayer(pin)) bounds.extend(pin.getLatLng());
  if (!bounds.isValid()) return;
  if (bounds.getNorthEast().equals(bounds.getSouthWest()))
    map.panInside(bounds.getCenter(), { padding: [14, 14], animate: false });
  else if (always || !map.getBounds().contains(bounds)) frame(bounds);
}

/** A click counts once it is not the first half of a double click. If that proves slower still, `undo` takes it back. */
export function onClick(choose, undo) {
  let latest = {};
  map.on("click", ({ latlng, originalEvent: { detail } }) => {
    if (detail < 2) {
      const click = (latest = {});
      click.timer = setTimeout(() => (click.hasCounted = choose(asLonLat(latlng))), DOUBLE_CLICK_MS);
    } else {
      clearTimeout(latest.timer);
      if (latest.hasCounted) undo();
      latest = {};
    }
  });
  map.on("keypress", ({ originalEvent: event }) => {
    if (event.key === "Enter" && event.target === map.getContainer()) choose(centre());
  });
}

/** Each entry is a colour and its meaning. */
export function showLegend(title, entries = []) {
  const key = entries.map(([colour, text]) => {
    const entry = element("span", {}, text);
    entry.style.borderTopColor = colour;
    return entry;
  });
  byId("legend").replaceChildren(...(title ? [element("strong", {}, title), element("div", {}, ...key)] : []));
}

new ResizeObserver(() => map.invalidateSize({ pan: false })).observe(byId("map"));
