// The board by region, with search.

import { h } from "../dom.js";
import { cursorPager, empty, entryRow, hue } from "../parts.js";
import { changed } from "../route.js";
import { number, region } from "../words.js";
import { entry } from "./entry.js";

const SIZE = 50;

export async function entries(context) {
  if (context.id != null) return entry(context);
  const { type, q, author, history, before } = context.params;
  const [summary, page] = await Promise.all([
    context.summary,
    context.read("/entries", { type, q, author, history, before, limit: SIZE, values: false }),
  ]);
  const filter = (params) => changed({ ...params, before: null });
  const choice = (name, text, live) =>
    h(
      "a",
      { key: name ?? "", href: filter({ type: name }), "aria-current": name === type && "true", class: !live && "dim" },
      h("i.dot", { style: name ? hue(name) : {}, class: !name && "all" }),
      h("span", text),
      h("small", number(live)),
    );
  const toggle = (event) => (location.hash = filter({ history: event.target.checked ? "true" : null }));
  return h(
    "div.browser",
    h(
      "nav.regions",
      { "aria-label": "Regions" },
      choice(undefined, "All regions", summary.entries),
      summary.regions
        .toSorted((a, b) => region(a.name).localeCompare(region(b.name)))
        .map((one) => choice(one.name, region(one.name), one.live)),
    ),
    h(
      "section.card",
      h(
        "header",
        h("h2", type ? region(type) : "All regions"),
        q && h("a.chip", { href: filter({ q: null }), "aria-label": `Stop searching for ${q}` }, `“${q}” ×`),
        author && h("a.chip", { href: filter({ author: null }), "aria-label": "Show every author" }, `by ${author} ×`),
        h("label.check", h("input", { key: history, type: "checkbox", checked: Boolean(history), onchange: toggle }), "Include withdrawn"),
      ),
      page.items.length
        ? h("div.rows", page.items.map(entryRow))
        : empty("search", q || author ? "Nothing matches" : "No entries here", q ? "An entry must hold every word that you typed." : "They appear as they are posted."),
      cursorPager("before", before, page.next, ["Newest", "Older"]),
    ),
  );
}
