// Requests to the service. One that is safe to repeat waits for the service to come back, and a refusal
// for want of the key asks the user for it.

import { byId, element } from "./dom.js";

const KEY_ITEM = "betimes-api-key";
const RETRY_MS = 1000;
const MOST_SENDS = 4; // in case it is the request that stops the service
let [keyPrompt, reconnection] = [null, null];

/** `code` is that of the problem document, or `unreachable`. */
class ServiceError extends Error {
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

async function sendOnce(path, options, read) {
  const key = sessionStorage.getItem(KEY_ITEM);
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const lost = (error) => {
    throw error.name === "AbortError" ? error : new ServiceError("unreachable", "The service cannot be reached.");
  };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch(lost);
  if (response.ok) return response[read]().catch(lost);
  if (response.status === 401) {
    await (keyPrompt ??= askForKey(Boolean(key)));
    return sendOnce(path, options, read);
  }
  // What is not a problem document comes from a proxy.
  const unexplained = { code: "unreachable", detail: `The service answered with the status ${response.status}.` };
  const { code, detail } = await response.json().catch(() => unexplained);
  throw new ServiceError(code, detail ?? unexplained.detail);
}

async function sendPatiently(path, options) {
  for (let sends = 1; ; sends++) {
    try {
      return await sendOnce(path, options, "json");
    } catch (error) {
      if (error.code !== "unreachable" || sends === MOST_SENDS) throw error;
      await (reconnection ??= reconnect());
    }
  }
}

async function reconnect() {
  byId("offline").hidden = false;
  do await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  while (
    !(await fetch("healthz").then(
      (response) => response.ok,
      () => false,
    ))
  );
  byId("offline").hidden = true;
  reconnection = null;
}

const given = (fields) => Object.entries(fields).filter(([, value]) => value || value === 0);
const asJson = (method, body) => ({ method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const get = (path, parameters = {}, signal) =>
  sendPatiently(`${path}?${new URLSearchParams(given(parameters))}`, { signal });
export const ask = (network, question, query, signal) =>
  sendPatiently(`networks/${network.id}/${question}`, { ...asJson("POST", query), signal });
export const change = (method, path, body) => sendOnce(path, body ? asJson(method, body) : { method }, "text");

export function upload(path, fields) {
  const body = new FormData();
  for (const [name, values] of given(fields)) for (const value of [values].flat()) body.append(name, value);
  return sendOnce(path, { method: "POST", body }, "json");
}

/** A plain link could not carry the API key. */
export async function download(path, name) {
  const href = URL.createObjectURL(await sendOnce(path, {}, "blob"));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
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
