// Requests to the service. A refusal for want of the key asks the user for it, and tries again.

import { byId } from "./dom.js";

const KEY_ITEM = "betimes-api-key";
let keyPrompt = null;

export async function send(path, options = {}) {
  const key = sessionStorage.getItem(KEY_ITEM);
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The service cannot be reached. Is it running?");
  });
  if (response.status === 401) {
    await (keyPrompt ??= askForKey(Boolean(key)));
    return send(path, options);
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The service answered with the status ${response.status}.`);
}

export const get = async (path, signal) => (await send(path, { signal })).json();

export async function ask(network, question, query, signal) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, signal };
  return (await send(`networks/${network.id}/${question}`, { ...options, body: JSON.stringify(query) })).json();
}

export async function upload(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  return (await send(path, { method: "POST", body })).json();
}

async function askForKey(wasRefused) {
  const dialog = byId("key-dialog");
  byId("key-hint").textContent = wasRefused ? "That key was refused." : "It is kept until you close this tab.";
  byId("key").value = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  sessionStorage.setItem(KEY_ITEM, byId("key").validity.valid ? byId("key").value.trim() : "");
  keyPrompt = null;
}
