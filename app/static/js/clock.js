// Readings of the network's clock, written as 2027-03-02T09:00.

const DAY_MS = 86_400_000;
// A plus sign in an address is read as a space.
const TIME = /^(?:(\d{4}-\d\d-\d\d)[T ]+)?(\d\d?)[:.](\d\d)(:\d\d)?(?:\.\d+)? ?([ap]m)?(Z|[-+ ]?\d\d(?::?\d\d)?)?$/i;

const asUtc = (reading) => Date.parse(`${reading}Z`);
const written = (ms) => new Date(ms).toISOString().slice(0, 19).replace(/:00$/, "");

const readingAt = (ms, timeZone) => written(asUtc(new Date(ms).toLocaleString("sv-SE", { timeZone }).replace(" ", "T")));
export const now = (timeZone) => readingAt(Date.now(), timeZone).slice(0, 16);
export const later = (reading, ms) => written(asUtc(reading) + ms);
export const dayOf = (reading) => reading.slice(0, 10);

/** In seconds since 1970. The service has refused any reading that is ambiguous. */
export function secondsAt(reading, timeZone) {
  const offsetAt = (at) => asUtc(readingAt(at, timeZone)) - at;
  const naive = asUtc(reading);
  return (naive - offsetAt(naive - offsetAt(naive))) / 1000;
}

export function nextMorning(timeZone) {
  const reading = now(timeZone);
  return later(`${dayOf(reading)}T09:00`, reading.slice(11) >= "08:00" ? DAY_MS : 0);
}

/** A time as it was typed. One without a date is the first from the reading `after` on. `what` names it in an error. */
export function readTime(text, timeZone, after, what) {
  const [, day, hour, minute, second = "", half, offset] = TIME.exec(text.trim()) ?? [];
  const hours = half && hour >= 1 && hour <= 12 ? (hour % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const naive = `${day ?? dayOf(after)}T${String(hours).padStart(2, "0")}:${minute}${second}`;
  const [, sign, offsetHours, offsetMinutes = "00"] = /^([-+ ]?)(\d\d):?(\d\d)?$/.exec(offset ?? "") ?? [];
  const ms = Date.parse(naive + (offsetHours ? `${sign.trim() || "+"}${offsetHours}:${offsetMinutes}` : "Z"));
  // Date.parse takes 30 February for a day in March.
  if (Number.isNaN(ms) || (day && dayOf(written(asUtc(`${day}T00:00`))) !== day)) {
    throw new Error(`Cannot read ${what} “${text}”. Write it as 09:30, or as 2027-03-02 09:30.`);
  }
  const reading = offset ? readingAt(ms, timeZone) : written(ms);
  return day || reading >= after ? reading : later(reading, DAY_MS);
}

/** Such as Tue 2 Mar, 09:00. */
export function dayAndTime(instant, timeZone) {
  const parts = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
  return new Date(instant).toLocaleString("en-GB", { timeZone, ...parts });
}
