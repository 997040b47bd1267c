// What lies under the answer: the network's roads, loaded a tile at a time, their names, and the credits.

import { get } from "./api.js";
import { byId, element } from "./dom.js";
import { frame, map } from "./map.js";
import { showError } from "./outcome.js";
import { Roads, TILE_PX } from "./roads.js";
import { streetNames } from "./streets.js";

const OSM_TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
const OSM_CREDIT = "© OpenStreetMap contributors";
const FINEST_ZOOM = 15; // of the service's tiles; closer views are drawn from these
const KEPT_TILES = 60;

const background = L.tileLayer(OSM_TILES, { maxZoom: 19, opacity: 0.6, zIndex: 1 });
const layer = L.gridLayer({
  tileSize: TILE_PX,
  zIndex: 2,
  updateWhenZooming: false,
  updateWhenIdle: false,
  noWrap: true,
  bounds: [
    [-85, -180],
    [85, 180],
  ],
});
const labels = L.layerGroup().addTo(map);
const [loaded, drawn] = [new Map(), new Map()];
let [network, colouring] = [null, null];

export async function showNetwork(chosen, signal) {
  const { area } = await get(`networks/${chosen.id}/roads`, { tile: "0/0/0" }, signal);
  const isSameMap = network && `${network.bbox}` === `${chosen.bbox}`;
  network = chosen;
  layer.remove();
  if (area && !isSameMap)
    frame(
      [
        [area[1], area[0]],
        [area[3], area[2]],
      ],
      8,
    );
  layer.addTo(map);
  byId("tiles-option").hidden = network.synthetic || !area;
  showBackground();
}

/** With a `measure` and an `hour` as the service takes them, and the `limits` between the `colours`. Null for none. */
export function colourRoads(chosen) {
  if (JSON.stringify(chosen) === JSON.stringify(colouring)) return;
  colouring = chosen;
  if (network) layer.remove().addTo(map);
}

export function showLabels() {
  labels.clearLayers();
  for (const label of streetNames(new Set(drawn.values()))) labels.addLayer(label);
}

/** Leaflet counts zooms for tiles of half this size. */
function roadsOf({ x, y, z }) {
  const closer = Math.max(z - 1 - FINEST_ZOOM, 0);
  const query = { tile: `${z - 1 - closer}/${x >> closer}/${y >> closer}`, measure: colouring?.measure, hour: colouring?.hour };
  const key = [network.id, ...Object.values(query)].join();
  if (!loaded.has(key)) {
    loaded.set(
      key,
      get(`networks/${network.id}/roads`, query).then((packed) => new Roads(packed)),
    );
    loaded.get(key).catch(() => loaded.delete(key));
  }
  if (loaded.size > KEPT_TILES) loaded.delete(loaded.keys().next().value);
  return loaded.get(key);
}

layer.createTile = (tile, done) => {
  const [canvas, colours] = [element("canvas"), colouring];
  const draw = (roads) => {
    if (!canvas.isConnected) return;
    roads.draw(canvas, tile, colours);
    drawn.set(canvas, roads);
  };
  roadsOf(tile)
    .then(draw, showError)
    .then(() => canvas.isConnected && done(null, canvas));
  return canvas;
};

function showBackground() {
  const { attribution, synthetic, bbox } = network;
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
  byId("credit").replaceChildren(
    ...credits
      .filter(Boolean)
      .flatMap((credit) => [" · ", credit])
      .slice(1),
  );
}

layer.on("tileunload", ({ tile }) => drawn.delete(tile));
layer.on("loading load", ({ type }) => (byId("map").ariaBusy = type === "loading"));
layer.on("load", showLabels);
map.on("moveend", showLabels);
byId("tiles").addEventListener("change", showBackground);
