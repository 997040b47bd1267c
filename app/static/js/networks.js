// The list of networks, and the one that is open.

import { get } from "./api.js";
import { showNetwork } from "./basemap.js";
import { fields } from "./query.js";

let [networks, opened] = [new Map(), null];

export const networkIfOpen = () => opened;

export function openNetwork() {
  if (!opened) throw new Error("Upload or choose a network first.");
  return opened;
}

/** The newest version of a name goes by that name, so that an address stays true after a new import. */
function label(key, { name, created_at, is_fitted }) {
  const details = [is_fitted && "fitted", name && key !== name && created_at.slice(0, 16).replace("T", " ")];
  return [name ?? key, ...details.filter(Boolean)].join(", ");
}

export const networkName = (id) => [...networks].filter(([, each]) => each.id === id).map((entry) => label(...entry))[0];

/** Opens the network with this name or id, or else the newest. Gives null if there is none. */
export async function chooseNetwork(wanted, signal) {
  opened = null;
  const summaries = (await get("networks", {}, signal)).networks;
  networks = new Map();
  for (const each of summaries) networks.set(each.name && !networks.has(each.name) ? each.name : each.id, each);
  const options = [...networks].map(([key, each]) => new Option(label(key, each), key));
  fields.network.replaceChildren(...(options.length ? options : [new Option("No network yet", "")]));
  if (!networks.size) return null;
  if (wanted) fields.network.value = [...networks].find(([key, { id }]) => [key, id].includes(wanted))?.[0] ?? "";
  const chosen = networks.get(fields.network.value);
  if (!chosen) throw new Error(`No network is called “${wanted}”. Choose or upload one.`);
  await showNetwork(chosen, signal);
  return (opened = chosen);
}
