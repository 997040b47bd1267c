// Place the names of the streets in view.

import { element } from "./dom.js";
import { drawing, map, pins } from "./map.js";
import { STYLES } from "./roads.js";

const MAX_LABELS = 40;
const LETTER_PX = 5.6;
const SAMPLE_PX = 8;
const PIN_RIM = [
  [-11, 0],
  [11, 0],
  [0, -11],
  [0, 11],
];

/** Markers for the larger streets of some tiles, each once and clear of the others and of the answer. */
export function streetNames(tiles) {
  const [zoom, { min, max }] = [map.getZoom(), map.getPixelBounds()];
  const [scale, placed, taken] = [2 ** zoom, new Map(), takenPixels()];
  const inView = [...tiles].map((roads) => [roads, roads.within(min.x, min.y, max.x, max.y, scale)]);
  const candidates = STYLES.flatMap(({ labelZoom }, kind) => {
    const named = ([roads, byKind]) =>
      byKind[kind].filter((road) => roads.names[road]).map((road) => roads.longestSegment(road, scale));
    return zoom < labelZoom
      ? []
      : inView
          .flatMap(named)
          .filter(({ length }) => length > 20)
          .sort((a, b) => b.length - a.length);
  });
  for (const label of candidates) {
    const { name, middle } = label;
    label.radius = (name.length * LETTER_PX) / 2 + 12;
    const room = Math.min(middle.x - min.x, max.x - middle.x, middle.y - min.y, max.y - middle.y);
    if (placed.has(name) || room < label.radius) continue;
    const others = [...placed.values()];
    const isApart = others.every((other) => other.middle.distanceTo(middle) > other.radius + label.radius);
    if (isApart && !taken.some((point) => covers(label, point))) placed.set(name, label);
    if (placed.size === MAX_LABELS) break;
  }
  return [...placed.values()].map(({ name, middle, angle }) => {
    const html = element("span", { className: "street", ariaHidden: "true" }, name);
    html.style.setProperty("--angle", `${angle}rad`);
    const icon = L.divIcon({ html, className: "", iconSize: [0, 0] });
    return L.marker(map.unproject(middle), { icon, pane: "streets", interactive: false, keyboard: false });
  });
}

/** A label lies just above its road. */
function covers({ middle, angle, radius }, point) {
  const [x, y, cos, sin] = [point.x - middle.x, point.y - middle.y, Math.cos(angle), Math.sin(angle)];
  const [along, above] = [x * cos + y * sin, x * sin - y * cos];
  return Math.abs(along) < radius && above > 2 && above < 20;
}

/** Points along the routes in view and round the pins and notes, which street names keep clear of. */
function takenPixels() {
  const view = map.getPixelBounds();
  const lines = drawing.getLayers().filter((layer) => layer instanceof L.Polyline && !(layer instanceof L.Polygon));
  const alongLines = lines.flatMap((line) =>
    line
      .getLatLngs()
      .flat(2)
      .map((point) => map.project(point))
      .flatMap((end, number, points) => {
        const seen = number && L.LineUtil.clipSegment(points[number - 1], end, view);
        const count = seen ? Math.ceil(seen[0].distanceTo(seen[1]) / SAMPLE_PX) : 0;
        return Array.from({ length: count }, (_, step) => seen[0].add(seen[1].subtract(seen[0]).multiplyBy(step / count)));
      }),
  );
  const marks = [
    ...Object.values(pins),
    ...drawing.getLayers().filter((layer) => layer instanceof L.Marker),
    ...lines.map((line) => line.getTooltip()),
  ];
  const centres = marks.filter((mark) => mark && map.hasLayer(mark)).map((mark) => map.project(mark.getLatLng()));
  return [...alongLines, ...centres.flatMap((centre) => PIN_RIM.map((offset) => centre.add(offset)))];
}
