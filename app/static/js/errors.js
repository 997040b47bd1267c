// Reword a refusal. The service speaks to programmers, of fields that the page calls by other names.

const FIELDS = {
  origin: "the start",
  destination: "the destination",
  depart_at: "the departure",
  arrive_by: "the deadline",
  budgets_s: "the minutes",
  max_states: "the state cap",
  dwell_s: "the stay",
  "vehicle.height_m": "the height",
  "vehicle.width_m": "the width",
  "vehicle.length_m": "the length",
  "vehicle.weight_t": "the weight",
  "vehicle.max_kph": "the top speed",
  speed_kph: "the speed",
  confidence: "the certainty",
  geometry: "the drawing",
  point: "that click",
  file: "the file",
  end: "the end",
};
const PHRASES = [
  [
    /^(.+?): no road lies .*nearest is about (.+?) away\); lon and lat look swapped.*/,
    "$1 is $2 from the nearest road. Write the longitude first",
  ],
  [/^(.+?): no road lies .*nearest is about (.+?) away\).*/, "$1 is $2 from the nearest road. Choose a point nearer to one"],
  [/closed to this vehicle, or is in avoid or avoid_edges/, "closed to this vehicle, or is of a kind to avoid"],
  [/the network has no node (.+), and no place of that name/, "no place is called $1"],
  [/set (date_order|decimal_mark) to \w+ or \w+/, "say which under More options"],
  [/; give an offset.*/, "; choose another time"],
  [/ Each point is a longitude and then a latitude/, ""],
  [/check vehicle, avoid, /, "check the vehicle, the roads to avoid, "],
  [/an ISO 8601 date/, "a date"],
  [/: Input should be greater than or equal to/g, " must be at least"],
  [/: Input should be less than or equal to/g, " must be at most"],
  [/: Input should be/g, " must be"],
  [/List should have at most (\d+) items.*/, "give $1 at most"],
  [/via\[(\d+)\]/g, (_, number) => `stop ${Number(number) + 1}`],
];

export function plainly({ code, message }) {
  if (!code) return message;
  // A field leads its clause. Elsewhere a word is one only if it has an underscore, unless it may be a file's column.
  const field = message.startsWith("file") ? /^file/ : /(?<=^|; )[\w.]+(?=(\[\d+\])?:)(\[\d+\])?|\b[a-z]+_\w+/g;
  const named = message.replace(field, (name) => FIELDS[name.replace(/\[\d+\]$/, "")] ?? name);
  const text = PHRASES.reduce((text, [pattern, words]) => text.replace(pattern, words), named);
  return text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}
