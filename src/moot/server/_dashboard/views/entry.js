// One entry: what it says, and the graph of why it is held.

import { h } from "../dom.js";
import { graph } from "../graph.js";
import { button, card, cited, entryRow, folded, legend, more, note, pager, pill, tag, time } from "../parts.js";
import { changed, to, toEntry } from "../route.js";
import { fields, long, rawRecords } from "../values.js";
import { count, number } from "../words.js";
import { restore, retract } from "./revise.js";

const DEPTHS = [["1", "1"], ["2", "2"], ["3", "3"], ["1000", "All"]];
const LISTED = 50;
const RECORDS = 5;

export async function entry(context) {
  const path = "/entries/" + encodeURIComponent(context.id);
  const depth = context.params.depth ?? "2";
  // On a phone the graph has room for one column, which would be the entry itself.
  const asList = (context.params.grounds ?? (matchMedia("(max-width: 820px)").matches ? "all" : "graph")) === "all";
  const [found, { nodes }, listed, reads] = await Promise.all([
    context.read(path),
    context.read(path + "/why", { depth, limit: 80 }),
    asList && context.page(path + "/grounds", LISTED),
    context.all(path + "/reads"),
  ]);
  const raw = rawRecords(found.value).map((text) => h("pre", long(text)));
  return [
    heading(context, found, nodes[0].reason),
    raw.length > 0 && card(raw.length > 1 ? "Raw records" : "Raw record", null, h("div.raw", folded(raw, RECORDS))),
    listed.total ? groundList(listed) : grounds(nodes, depth),
    reads.length > 0 && card("What was read", null, h("div.reads", folded(reads.map((one) => read(one, found)), LISTED))),
    card("Value", null, fields(found.value)),
  ];
}

function heading(context, found, reason) {
  const finder = (name, index) => [index > 0 && ", ", h("a", { href: to("entries", { author: name }) }, name)];
  const mayRevise = context.mayAct && !found.type.startsWith("moot.coordination.");
  return h(
    "section.heading",
    h(
      "div",
      h("p.line.wrap", h("a", { href: to("entries", { type: found.type }) }, tag(found.type)), pill(found.status), reason && h("span.note", reason)),
      h("h2", found.label || "(no text)"),
      h(
        "p.note",
        "By ", found.finders.map(finder), " · ", time(found.posted_at), " · ",
        h("a", { href: changed({ at: found.position }) }, `commit ${number(found.position)}`),
        ` · round ${found.round} · `, h("code", found.id),
      ),
    ),
    mayRevise && found.status === "live" && found.type !== "moot.Ruling" && button("Retract…", () => retract(context, found)),
    mayRevise && found.status === "rejected" && button("Restore…", () => restore(context, found)),
  );
}

function read({ call, type, arguments: given, gave, absent, moved }, found) {
  const asked = Object.entries(given).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return h(
    "div.lookup",
    h("p.line.wrap", tag(type), h("code", `${call}(${asked.join(", ")})`), absent && pill("absent", "Gave nothing"), moved && pill("outdated", "Has changed since")),
    cited(gave, RECORDS, to("entries", { type, at: found.position })),
  );
}

function groundList(page) {
  const back = more(changed({ grounds: "graph", offset: null }), "As a graph");
  return card(count(page.total, "ground"), back, h("div.rows", page.items.map(entryRow)), pager(page));
}

function grounds(nodes, depth) {
  const drawn = nodes.map((node, index) => ({
    id: node.id,
    links: node.grounds.map((link) => ({ id: link.id, class: `${link.kind} ${link.holds ? "" : "broken"}` })),
    card: ground(node, index === 0),
  }));
  const level = ([value, text]) =>
    h("a", { href: changed({ depth: value }), "aria-current": value === depth && "true" }, text);
  if (!drawn[0].links.length && !nodes[0].more) {
    return card("Why it is held", null, h("p.note.padded", "It is input: it rests on no other entry."));
  }
  return card(
    nodes[0].entry?.status === "live" ? "Why it is held" : "What it rested on",
    [
      legend(["key because", "needs"], ["key supports", "is supported by"], ["key read", "read"], ["key broken", "no longer holds"]),
      h("nav.segments", { "aria-label": "Depth" }, h("span", "Depth"), DEPTHS.map(level)),
      more(changed({ grounds: "all" }), "As a list"),
    ],
    graph(drawn, { label: "The graph of grounds", width: 280 }),
  );
}

function ground({ id, entry: found, more: hidden, grounds: links }, root) {
  if (!found) return h("div.node.fallen", note("In the archive"));
  const live = found.status === "live";
  return h(
    "a.node",
    { href: root && hidden ? changed({ grounds: "all" }) : toEntry(id), title: found.label, class: `${root ? "root" : ""} ${live ? "" : "fallen"}` },
    h("span.line", tag(found.type), live ? h("span.by", found.author) : pill(found.status)),
    h("span.label", found.label),
    hidden ? h("small.beyond", { title: `${count(hidden, "ground")} not shown` }, `+${number(hidden)}`) : !links.length && h("small.beyond", "input"),
  );
}
