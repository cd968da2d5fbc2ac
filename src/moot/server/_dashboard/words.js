// Numbers, times and names, as people read them.

export const number = (value) => value.toLocaleString("en");
export const count = (n, one, many = one + "s") => `${number(n)} ${n === 1 ? one : many}`;
export const region = (name) => name.replace(/^moot\.(coordination\.|sparql\.)?/, "");

/** `kept_both` reads as "Kept both". Anything but plain snake case is left as it is. */
export function phrase(word) {
  if (!/^[a-z]+([_ ][a-z]+)*$/.test(word)) return word;
  return word[0].toUpperCase() + word.slice(1).replaceAll("_", " ");
}

export function duration(seconds) {
  if (seconds < 1) return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

/** Small amounts keep two significant digits, so that a cost never reads as nothing. */
export function dollars(usd) {
  const digits = usd && usd < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return usd.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const DAY = { day: "numeric", month: "short", year: "numeric" };

function format(options) {
  const formatter = new Intl.DateTimeFormat("en-GB", options);
  return (at) => (Number.isNaN(+new Date(at)) ? String(at) : formatter.format(new Date(at)));
}

export const clock = format(CLOCK);
export const day = format(DAY);
export const utcClock = format({ ...CLOCK, timeZone: "UTC" });
export const utcDay = format({ ...DAY, timeZone: "UTC" });
export const moment = (at) => (day(at) === day(Date.now()) ? clock(at) : `${day(at)}, ${clock(at)}`);
