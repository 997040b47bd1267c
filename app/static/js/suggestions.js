// The list of places under a field that is being typed in.

import { element } from "./dom.js";
import { asPoint, describe, search } from "./places.js";
import { setField } from "./query.js";

const PAUSE_MS = 120;
const MOST_SHOWN = 7;

export class Suggestions {
  /** `network` gives the one that is open. */
  constructor(field, network) {
    Object.assign(this, { field, network });
    this.list = element("ul", {
      id: `${field.name || field.id}-places`,
      className: "suggestions",
      role: "listbox",
      ariaLabel: "Places",
    });
    Object.assign(field, { role: "combobox", ariaAutoComplete: "list", maxLength: 256 });
    field.setAttribute("aria-controls", this.list.id);
    field.after(this.list);
    this.list.addEventListener("mousedown", (event) => event.preventDefault()); // the field keeps the focus
    field.addEventListener("input", () => this.lookUp());
    field.addEventListener("keydown", (event) => this.press(event));
    for (const type of ["blur", "change"]) field.addEventListener(type, () => this.close());
    this.close();
  }

  lookUp() {
    clearTimeout(this.pause);
    this.asking?.abort();
    const [text, network] = [this.field.value.trim(), this.network()];
    if (!text || !network || asPoint(text)) return this.close();
    this.asking = new AbortController();
    // A failure needs no telling: the same lookup is made when the text is entered.
    const ask = () =>
      search(network, text, MOST_SHOWN, this.asking.signal).then(
        ({ places }) => this.show(places),
        () => {},
      );
    this.pause = setTimeout(ask, PAUSE_MS);
  }

  close() {
    clearTimeout(this.pause);
    this.asking?.abort();
    this.show([]);
  }

  show(places) {
    const option = (place, number) => {
      const onclick = () => setField(this.field, place.label);
      return element("li", { id: `${this.list.id}-${number}`, role: "option", onclick }, ...describe(place));
    };
    this.list.replaceChildren(...places.map(option));
    this.list.hidden = !places.length;
    this.field.ariaExpanded = places.length > 0;
    this.highlight(-1);
  }

  highlight(active) {
    this.active = active;
    [...this.list.children].forEach((option, number) => (option.ariaSelected = number === active));
    this.field.setAttribute("aria-activedescendant", this.list.children[active]?.id ?? "");
  }

  press(event) {
    const options = this.list.children;
    if (event.key === "Escape") this.close();
    else if (event.key === "ArrowDown" && options.length) this.highlight((this.active + 1) % options.length);
    else if (event.key === "ArrowUp" && options.length) this.highlight((this.active > 0 ? this.active : options.length) - 1);
    else if (event.key === "Enter" && this.active >= 0) options[this.active].click();
    else return;
    event.preventDefault();
  }
}
