// The pieces that views are made of.

import { h, icon } from "./dom.js";
import { changed, toEntry } from "./route.js";
import { moment, number, phrase, region } from "./words.js";

const TONES = new Map(
  Object.entries({
    good: "live conclusive unopposed arbitrated decided supported done quiescent converged",
    warn: "kept_both suspended contested needs_human blocked stale stalled budget round_limit exclusive conflictwarning outdated interrupted retrying",
    bad: "escalated rejected refuted failed parked error predicate_raised permission fenced timed_out budget_exhausted round_budget_exhausted",
    busy: "working started running claimed pending ready write",
  }).flatMap(([tone, words]) => words.split(" ").map((word) => [word, tone])),
);

export const toneOf = (word) => TONES.get(word.toLowerCase()) ?? "plain";
export const pill = (word, text = phrase(word)) => h("span.pill", { class: toneOf(word) }, text);

const HUES = new Map([["Evidence", 235], ["Conclusion", 290], ["Hypothesis", 335], ["Ruling", 155]]);

export function hue(name) {
  let sum = 0;
  for (const letter of name) sum = (sum * 37 + letter.codePointAt(0)) % 360;
  return { "--hue": HUES.get(region(name)) ?? sum };
}

export const tag = (type) => h("span.tag", { style: hue(type), title: type }, h("span", region(type)));
export const time = (at) => h("time", { datetime: at, title: at }, moment(at));

export function card(title, aside, ...body) {
  return h("section.card", h("header", h("h2", title), aside), ...body);
}

export const more = (address, text) => h("a.more", { href: address }, text, icon("arrow"));

export function empty(picture, title, text, ...rest) {
  return h(
    "div.empty",
    h("span.emblem", icon(picture)),
    h("h2", title),
    h("p", text),
    rest,
  );
}

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** A command for this store and board, ready to paste into a shell. */
export function command({ me, board }, start) {
  if (me.role !== "human") return null;
  if (!me.store) return note("Only the server's own process can open this store. Post to it over HTTP, or serve a file with --board.");
  const name = board && board !== "default" ? ` --name=${quoted(board)}` : "";
  return [
    h("pre.command", `${start} --board ${quoted(me.store)}${name}`),
    /[:=/](PASSWORD|TOKEN)\b/.test(me.store) && note("Put the store's own secret in place of the capitals."),
  ];
}

/** What the marks of a chart mean: `[class, text]` for each. */
export const legend = (...marks) => h("span.legend", marks.map(([mark, text]) => h("span", h("i", { class: mark }), text)));

export const note = (text) => h("p.note", text);

export function entryRow(entry) {
  return h(
    "a.row",
    { key: entry.id, href: toEntry(entry.id), class: entry.status !== "live" && "fallen" },
    tag(entry.type),
    h("span.label", entry.label || "(no text)"),
    entry.status !== "live" && pill(entry.status),
    h("span.by", entry.author),
    time(entry.posted_at),
  );
}

/** A trigger is made of the ids of its entries, or of none if it is a timer's. */
export const triggerLinks = (trigger) => (trigger.match(/[0-9a-f]{16}/g) ?? []).map((id) => h("a.chip", { href: toEntry(id) }, h("code", id.slice(0, 8))));

export const button = (text, onclick) => h("button.button", { type: "button", onclick }, text);

/** A list of terms and their values. Those with no value are left out. */
export function facts(pairs) {
  return h("dl.fields", pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));
}

/** The first few items, and the others behind "and 3 more". */
export function folded(items, most) {
  const rest = items.slice(most);
  return [items.slice(0, most), rest.length > 0 && h("details", h("summary", `and ${number(rest.length)} more`), rest)];
}

/** What something rests on: `{count, entries}`. `all` is the address of the whole list. */
export function cited({ count, entries }, most, all) {
  const shown = entries.slice(0, most);
  const item = (entry) =>
    h(
      "li",
      { key: entry.id },
      h("a", { href: toEntry(entry.id) }, h("span.label", entry.label), h("span.by", entry.author)),
    );
  return h(
    "ul.cited",
    shown.map(item),
    count > shown.length && h("li", h("a.rest", { href: all }, `and ${number(count - shown.length)} more`)),
  );
}

/** Links through a list that is paged by the offset in the parameter `name`. */
export function pager({ items, total, next, offset, size }, name = "offset") {
  if (!offset && next == null) return null;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("span.note", `${number(offset + 1)}–${number(offset + items.length)} of ${number(total)}`),
    offset > 0 && h("a.button", { href: changed({ [name]: Math.max(offset - size, 0) || null }) }, "Previous"),
    next != null && h("a.button", { href: changed({ [name]: next }) }, "Next"),
  );
}

/** Links through a list that is paged by a cursor in the parameter `name`. */
export function cursorPager(name, here, next, [first, onward] = ["First", "Next"]) {
  if (!here && next == null) return null;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    here && h("a.button", { href: changed({ [name]: null }) }, first),
    next != null && h("a.button", { href: changed({ [name]: next }) }, onward),
  );
}

export function figure(address, title, value, text, tone) {
  return h("a.card.figure-card", { href: address, class: tone }, h("span", title), h("b", value), h("small", text));
}

/** A heading that starts with ~ is hidden on a phone, and one with # is aligned for figures. */
export function table(headings, rows) {
  const heading = (text) => {
    const [, wide, numeric, title] = text.match(/^(~?)(#?)(.*)/s);
    return h("th", { scope: "col", class: `${wide && "wide"} ${numeric && "figure"}` }, title);
  };
  return h(
    "div.scroll",
    { tabindex: 0, role: "group", "aria-label": "Table" },
    h("table", h("thead", h("tr", headings.map(heading))), h("tbody", rows)),
  );
}
