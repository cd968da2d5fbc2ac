// A fact's JSON, laid out for reading. Text is never escaped, and never cut off for good.

import { h } from "./dom.js";
import { folded } from "./parts.js";
import { toEntry } from "./route.js";
import { number } from "./words.js";

const LONGEST = 5000;
const ITEMS = 20;
const DEEPEST = 4;

export const isObject = (value) => typeof value === "object" && value !== null && !JSON.isRawJSON?.(value);
const isBlank = (value) => value === "" || value === null || (isObject(value) && !Object.keys(value).length);

export function fields(value, depth = 0) {
  const all = Object.entries(value);
  const blank = all.filter(([, held]) => isBlank(held)).map(([name]) => name);
  return h(
    "dl.fields",
    all.filter(([, held]) => !isBlank(held)).map(([name, held]) => [h("dt", name), h("dd", shown(held, depth + 1))]),
    blank.length > 0 && [h("dt.dim", "empty"), h("dd.dim", blank.join(", "))],
  );
}

export function shown(value, depth = 0) {
  if (typeof value === "string") return /^[0-9a-f]{16}$/.test(value) ? h("a.chip", { href: toEntry(value) }, h("code", value)) : long(value);
  if (!isObject(value) || isBlank(value)) return JSON.stringify(value);
  if (depth > DEEPEST) return h("pre", long(JSON.stringify(value, null, 2)));
  if (!Array.isArray(value)) return fields(value, depth);
  return h("div.items", folded(value.map((item) => h("div", shown(item, depth))), ITEMS));
}

export function long(text) {
  if (text.length <= LONGEST) return text;
  return [text.slice(0, LONGEST), h("details", h("summary", `and ${number(text.length - LONGEST)} more characters`), text.slice(LONGEST))];
}

/** The texts under every field called `raw`, which is where readers keep the original record. */
export function rawRecords(value) {
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([name, held]) => (name === "raw" && typeof held === "string" && held ? [held] : rawRecords(held)));
}
