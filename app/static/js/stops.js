// A round's stops. A hidden field holds them in JSON, and a card for each shows and edits it.

import { arrange, button, byId, element, hint } from "./dom.js";
import { asPoint } from "./places.js";
import { fields, setField } from "./query.js";

const USUAL_MINUTES = 5;
const cards = [];

/** Each has a `place`, and perhaps `id`, `earliest` and `latest`, as text; a stay in `minutes`, with `sd_s`; a `heading` and a `side`. */
export function readStops() {
  try {
    return JSON.parse(fields.stops.value || "[]").map((stop) => ({ ...stop, place: stop.place.trim() }));
  } catch {
    fields.stops.value = "";
    throw new Error("The stops in the address cannot be read.");
  }
}

export const writeStops = (stops, detail) => setField(fields.stops, stops.length ? JSON.stringify(stops) : "", detail);
export const addStop = (place, detail) => writeStops([...readStops(), { place, minutes: USUAL_MINUTES }], detail);
export const nameOf = ({ id, place }, index) => id ?? (asPoint(place) ? `Stop ${index + 1}` : place);

export function changeStop(index, changes, detail) {
  const stops = readStops();
  writeStops(stops.with(index, { ...stops[index], ...changes }), detail);
}

/** `order` has the stops' positions in the order of the visits, and `timetable` the words for each visit. */
export function showStops(stops, order = [...stops.keys()], timetable = null) {
  const shown = order.map((index, visit) =>
    (cards[index] ??= new Card(index)).show(stops[index], visit, timetable?.stops[visit], timetable?.certainty),
  );
  arrange(byId("stops"), shown);
}

/** Cards are updated in place, so that the keyboard's focus stays where it is. */
class Card {
  constructor(index) {
    const input = (name, text, properties) => {
      const onchange = ({ target }) => changeStop(index, { [name]: target.value.trim() || undefined }, { isClick: true });
      this.inputs[name] = element("input", { onchange, ...properties });
      return element("label", {}, text, this.inputs[name]);
    };
    Object.assign(this, {
      index,
      inputs: {},
      number: element("span", { className: "pin stop" }),
      name: element("h3"),
      eta: hint(),
      chance: element("span", { className: "chance" }),
    });
    this.remove = button("×", () => writeStops(readStops().toSpliced(index, 1), { isClick: true }), { className: "icon" });
    const window = [
      input("earliest", "Not before", { placeholder: "Any time" }),
      input("latest", "Not after", { placeholder: "Any time" }),
    ];
    const editor = element(
      "div",
      { className: "sizes" },
      ...window,
      input("minutes", "Stay, min", { type: "number", min: 0, step: "any" }),
    );
    const summary = element("summary", {}, this.number, element("div", {}, this.name, this.eta), this.chance);
    this.item = element("li", { className: "card stop-card" }, element("details", {}, summary, editor), this.remove);
  }

  show(stop, visit, words, certainty) {
    this.number.textContent = visit + 1;
    this.name.textContent = nameOf(stop, this.index);
    this.remove.ariaLabel = `Remove ${this.name.textContent}`;
    const window = element("u", {}, words?.window ? `Window ${words.window}` : "Set a window");
    this.eta.replaceChildren(...(words ? [`Arrives ${words.eta} (${certainty} sure)`, element("br")] : []), window);
    this.chance.replaceChildren(...(words?.on_time ? [element("strong", {}, words.on_time), hint("on time")] : []));
    for (const [name, input] of Object.entries(this.inputs)) if (input !== document.activeElement) input.value = stop[name] ?? "";
    return this.item;
  }
}
