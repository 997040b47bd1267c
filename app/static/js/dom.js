// Text is only ever added as text nodes, so users' names and ids can never become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const hint = (...children) => element("p", { className: "hint" }, ...children);

export function coloured(node, colour) {
  node.style.setProperty("--colour", colour);
  return node;
}

export const swatch = (colour) => coloured(element("span", { className: "swatch" }), colour);

/** Run something that the user asked for, say that it is under way, and show why if it fails. */
export async function attempt(action, status = "") {
  byId("error").textContent = "";
  if (status) byId("status").textContent = status;
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") byId("error").textContent = error.message;
  } finally {
    if (byId("status").textContent === status) byId("status").textContent = "";
  }
}
