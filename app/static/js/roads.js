// The roads of one tile, and how they are drawn.

export const TILE_PX = 512;
// From motorways to local streets. Widths are in pixels at zoom 14, and `emphasis` is a coloured road's opacity.
export const STYLES = [
  { width: 4.4, fill: "#f8dfa6", casing: "#dcb96e", labelZoom: 12, emphasis: 1 },
  { width: 3.4, fill: "#fff", casing: "#b3ad9b", labelZoom: 13, emphasis: 1 },
  { width: 2.4, fill: "#fff", casing: "#c0baa9", labelZoom: 15, emphasis: 0.9 },
  { width: 1.3, fill: "#fff", casing: "#cdc8b9", labelZoom: 16, emphasis: 0.5 },
];
const LEAST_CASED_PX = 1.2;
const NO_VALUE = "#d3d0c6";

export class Roads {
  /** Points are held in pixels at zoom 0, and each road has a box. */
  constructor({ units_per_degree: units, classes, sizes, names, moves, values }) {
    Object.assign(this, { classes, names, values });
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

  draw(canvas, { x, y, z }, colouring) {
    const sharpness = Math.min(devicePixelRatio, 2);
    canvas.width = canvas.height = TILE_PX * sharpness;
    const pen = Object.assign(canvas.getContext("2d"), { lineCap: "round", lineJoin: "round" });
    pen.scale(sharpness, sharpness);
    const [left, top, scale, margin] = [x * TILE_PX, y * TILE_PX, 2 ** z, 20];
    const stroke = (path, strokeStyle, lineWidth) => Object.assign(pen, { strokeStyle, lineWidth }).stroke(path);
    const kinds = this.within(left - margin, top - margin, left + TILE_PX + margin, top + TILE_PX + margin, scale)
      .map((roads, kind) => ({ ...STYLES[kind], roads, width: Math.max(STYLES[kind].width * 1.5 ** (z - 14), 0.5) }))
      .reverse();
    if (colouring) {
      for (const { roads, width, emphasis } of kinds) {
        pen.globalAlpha = emphasis;
        for (const [colour, own] of Map.groupBy(roads, (road) => colourOf(this.values[road], colouring))) {
          stroke(this.path(own, left, top, scale), colour, width ** 0.8 + 0.2);
        }
      }
      return;
    }
    const paths = kinds.map(({ roads }) => this.path(roads, left, top, scale));
    kinds.forEach(({ width, casing }, kind) => stroke(paths[kind], casing, width < LEAST_CASED_PX ? width : width + 1.4));
    kinds.forEach(({ width, fill }, kind) => width >= LEAST_CASED_PX && stroke(paths[kind], fill, width));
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
}

export function colourOf(value, { limits, colours }) {
  return value === null ? NO_VALUE : colours[limits.findLastIndex((limit) => value >= limit) + 1];
}
