// Build elements from text, so that no name can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const hint = (...children) => element("p", { className: "hint" }, ...children);
export const button = (text, onclick, properties) => element("button", { type: "button", onclick, ...properties }, text);
export const fact = (text, className = "") => text && element("li", { className }, text);
export const facts = (...items) => element("ul", { className: "facts" }, ...items);
export const count = (number, noun) => `${number.toLocaleString("en")}${noun ? ` ${noun}${number === 1 ? "" : "s"}` : ""}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const randomId = () => [...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36)).join("");

export function table(headers, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element(
    "table",
    {},
    element("thead", {}, row("th", headers)),
    element("tbody", {}, ...rows.map((cells) => row("td", cells))),
  );
}

export function coloured(node, colour) {
  node.style.setProperty("--colour", colour);
  return node;
}

export const swatch = (colour) => coloured(element("span", { className: "swatch" }), colour);

/** Moving an element takes the keyboard's focus from it, so the children are replaced only if they differ. */
export function arrange(parent, children) {
  const isSame = children.length === parent.children.length && children.every((child, at) => parent.children[at] === child);
  if (!isSame) parent.replaceChildren(...children);
}

/** The handler gets the file. The same file may be chosen again. */
export function onFile(buttonId, inputId, handle) {
  byId(buttonId).addEventListener("click", () => byId(inputId).click());
  byId(inputId).addEventListener("change", ({ target }) => {
    const [file] = target.files;
    target.value = "";
    if (file) handle(file);
  });
}
