// A route's instructions, folded away until they are wanted.

import { button, element } from "./dom.js";
import { map, showMap } from "./map.js";

let isOpen = false;

/** `words` and `route` are the advice's and the reply's. Choosing a step shows its place. */
export function stepList(words, route) {
  const items = words.steps.map(({ instruction, distance }, number) => {
    const [lon, lat] = route.steps[number].location ?? [];
    const show = () => {
      map.setView({ lon, lat }, 17);
      showMap();
    };
    const step = button(instruction, show, { disabled: lon === undefined });
    return element("li", {}, step, element("span", { className: "hint" }, distance));
  });
  const ontoggle = ({ target }) => (isOpen = target.open);
  const list = element("ol", { className: "steps" }, ...items);
  return element("details", { open: isOpen, ontoggle }, element("summary", {}, "Instructions"), list);
}
