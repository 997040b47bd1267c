// Places as the user writes them: lon,lat, a node's id, or a name that the service looks up.

import { get } from "./api.js";
import { button, element, hint } from "./dom.js";
import { centre, drawing, marker, reveal } from "./map.js";
import { say } from "./outcome.js";

const POINT = /^([-+]?\d+(?:\.\d+)?)\s*,\s*([-+]?\d+(?:\.\d+)?)$/;
const MOST_CHOICES = 20;
const KINDS = { city: "City", town: "Town", village: "Village", district: "District", site: "Place", node: "Node" };

export const asText = ({ lon, lat }) => `${lon.toFixed(5)},${lat.toFixed(5)}`;

export function asPoint(text) {
  const [, lon, lat] = POINT.exec(text.trim()) ?? [];
  return lon && { lon: Number(lon), lat: Number(lat) };
}

export const search = (network, text, limit, signal) =>
  get(`networks/${network.id}/places`, { text: text.trim(), limit, ...centre() }, signal);

export const describe = ({ name, area, kind }) => [
  element("strong", {}, name),
  hint([KINDS[kind], area].filter(Boolean).join(" · ")),
];

/** A text that names several places, or none. `choose` takes the label of the one that was meant. */
export class Unclear extends Error {
  constructor(text, reply, choose) {
    super(`No place is called “${text}”. Check the spelling, or click the map.`);
    Object.assign(this, { text, choose }, reply);
  }

  offer() {
    const places = this.exact ? this.places.slice(0, this.exact) : this.places.slice(0, 6);
    const choices = places.map((place, number) => {
      const pick = () => this.choose(place.label);
      marker(number + 1, place.label, "stop")
        .setLatLng(place)
        .on("click", pick)
        .addTo(drawing);
      const choice = button(element("span", { className: "pin stop", ariaHidden: "true" }, `${number + 1}`), pick);
      choice.append(...describe(place));
      return element("li", {}, choice);
    });
    const unlisted = this.exact > places.length && hint(`These are the nearest of ${this.exact}. Add the town to find another.`);
    say(
      this.exact ? `Which ${places[0].name}?` : `No place is called “${this.text}”. Is it one of these?`,
      unlisted,
      element("ul", { className: "choices" }, ...choices),
    );
    reveal(true);
  }
}

/** Gives the `end` for a query, the place's `label`, and its `point` if it has one. */
export async function locate(network, text, signal, choose) {
  const point = asPoint(text);
  if (point && Math.abs(point.lat) <= 90 && Math.abs(point.lon) <= 180) return { end: point, point, label: text };
  const reply = await search(network, text, MOST_CHOICES, signal);
  if (!reply.match) throw new Unclear(text, reply, choose);
  const { label, kind, lon, lat } = reply.match;
  return { end: kind === "node" ? label : { lon, lat }, point: lon !== null && { lon, lat }, label };
}
