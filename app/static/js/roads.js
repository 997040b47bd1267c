// Draw a network's roads into canvas tiles, so that moving the map costs the same for any size of network.

import { element } from "./dom.js";

const TILE_PX = 512;
// From motorways to local streets. Widths are in pixels at zoom 14.
const STYLES = [
  { width: 4.4, fill: "#f8dfa6", casing: "#dcb96e", labelZoom: 12 },
  { width: 3.4, fill: "#fff", casing: "#c4bfb0", labelZoom: 13 },
  { width: 2.4, fill: "#fff", casing: "#cec9bb", labelZoom: 15 },
  { width: 1.3, fill: "#fff", casing: "#d9d5c9", labelZoom: 16 },
];
const LEAST_CASED_PX = 1.2;
const MAX_LABELS = 40;
const LETTER_PX = 5.6;

/** A label lies just above its road. */
function covers({ middle, angle, radius }, point) {
  const [x, y, cos, sin] = [point.x - middle.x, point.y - middle.y, Math.cos(angle), Math.sin(angle)];
  const [along, above] = [x * cos + y * sin, x * sin - y * cos];
  return Math.abs(along) < radius && above > 2 && above < 20;
}

export class Roads {
  /** Points are held in pixels at zoom 0, and each road has a box. */
  constructor({ units_per_degree: units, classes, sizes, names, moves }) {
    Object.assign(this, { classes, names });
    this.points = new Float64Array(moves.length);
    this.first = new Uint32Array(sizes.length + 1);
    this.boxes = new Float64Array(4 * sizes.length);
    let [east, north, at] = [0, 0, 0];
    sizes.forEach((size, road) => {
      let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
      for (const end = at + 2 * size; at < end; at += 2) {
        east += moves[at];
        north += moves[at + 1];
        const { x, y } = L.CRS.EPSG3857.latLngToPoint({ lng: east / units, lat: north / units }, 0);
        this.points[at] = x;
        this.points[at + 1] = y;
        left = Math.min(left, x);
        top = Math.min(top, y);
        right = Math.max(right, x);
        bottom = Math.max(bottom, y);
      }
      this.first[road + 1] = at;
      this.boxes.set([left, top, right, bottom], 4 * road);
    });
    this.streets = [...new Set(names)].filter(Boolean).sort();
  }

  layer() {
    const layer = L.gridLayer({ tileSize: TILE_PX, zIndex: 2, updateWhenZooming: false, updateWhenIdle: false });
    layer.createTile = (tile) => this.drawTile(tile);
    return layer;
  }

  /** The roads that meet a box of pixels at a scale, by class. */
  within(left, top, right, bottom, scale) {
    const { boxes, classes } = this;
    const found = STYLES.map(() => []);
    for (let road = 0; road < classes.length; road++) {
      const box = 4 * road;
      if (boxes[box] * scale > right || boxes[box + 2] * scale < left) continue;
      if (boxes[box + 1] * scale <= bottom && boxes[box + 3] * scale >= top) found[classes[road]].push(road);
    }
    return found;
  }

  drawTile({ x, y, z }) {
    const sharpness = Math.min(devicePixelRatio, 2);
    const canvas = element("canvas", { width: TILE_PX * sharpness, height: TILE_PX * sharpness });
    const pen = Object.assign(canvas.getContext("2d"), { lineCap: "round", lineJoin: "round" });
    pen.scale(sharpness, sharpness);
    const [left, top, scale, margin] = [x * TILE_PX, y * TILE_PX, 2 ** z, 20];
    const strokes = this.within(left - margin, top - margin, left + TILE_PX + margin, top + TILE_PX + margin, scale)
      .map((roads, kind) => ({ ...STYLES[kind], path: this.path(roads, left, top, scale) }))
      .map((style) => ({ ...style, width: Math.max(style.width * 1.5 ** (z - 14), 0.5) }))
      .reverse();
    for (const { path, width, casing } of strokes) {
      Object.assign(pen, { strokeStyle: casing, lineWidth: width < LEAST_CASED_PX ? width : width + 1.4 }).stroke(path);
    }
    for (const { path, width, fill } of strokes) {
      if (width >= LEAST_CASED_PX) Object.assign(pen, { strokeStyle: fill, lineWidth: width }).stroke(path);
    }
    return canvas;
  }

  /** Points within a pixel or two of the last are left out. */
  path(roads, left, top, scale) {
    const { points, first } = this;
    const path = new Path2D();
    for (const road of roads) {
      let [lastX, lastY] = [points[first[road]] * scale - left, points[first[road] + 1] * scale - top];
      path.moveTo(lastX, lastY);
      for (let at = first[road] + 2, end = first[road + 1]; at < end; at += 2) {
        const x = points[at] * scale - left;
        const y = points[at + 1] * scale - top;
        if (at + 2 === end || Math.abs(x - lastX) + Math.abs(y - lastY) > 2) path.lineTo((lastX = x), (lastY = y));
      }
    }
    return path;
  }

  /** The names of the larger streets in view, each once and clear of the others and of the `taken` points. */
  labels(map, taken) {
    const [zoom, { min, max }] = [map.getZoom(), map.getPixelBounds()];
    const [scale, placed] = [2 ** zoom, new Map()];
    const candidates = this.within(min.x, min.y, max.x, max.y, scale)
      .filter((_, kind) => zoom >= STYLES[kind].labelZoom)
      .flatMap((roads) => {
        const segments = roads.filter((road) => this.names[road]).map((road) => this.longestSegment(road, scale));
        return segments.filter(({ length }) => length > 20).sort((a, b) => b.length - a.length);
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

  longestSegment(road, scale) {
    const point = (at) => L.point(this.points[at] * scale, this.points[at + 1] * scale);
    let longest = { length: -1 };
    for (let at = this.first[road] + 2; at < this.first[road + 1]; at += 2) {
      const [start, end] = [point(at - 2), point(at)];
      const length = start.distanceTo(end);
      if (length <= longest.length) continue;
      const angle = Math.atan((end.y - start.y) / (end.x - start.x));
      longest = { name: this.names[road], length, angle, middle: start.add(end).divideBy(2) };
    }
    return longest;
  }

  /** A point on the street with this name, near its middle, or null. */
  find(name) {
    const roads = this.names.flatMap((other, road) => (name && other === name ? [road] : []));
    const middles = roads.map((road) => this.longestSegment(road, 1).middle);
    middles.sort((a, b) => a.x + a.y - b.x - b.y);
    return middles.length ? L.CRS.EPSG3857.pointToLatLng(middles[middles.length >> 1], 0) : null;
  }

  suggest(text) {
    const plain = (name) => name.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
    this.plainStreets ??= this.streets.map(plain);
    const wanted = plain(text.trim());
    return wanted ? this.streets.filter((_, number) => this.plainStreets[number].includes(wanted)).slice(0, 8) : [];
  }
}
