// The log: who did what, commit by commit.

import { h } from "../dom.js";
import { cursorPager, empty, pill, tag, time } from "../parts.js";
import { to, toEntry } from "../route.js";
import { count, number } from "../words.js";
import { compareLink, difference } from "./difference.js";

const SIZE = 30;
const VERBS = { post: "", retract: "retracted", restore: "restored", revoke: "took back a finding of" };
const DEEDS = {
  again: (n) => `found ${count(n, "entry", "entries")} again`,
  archive: (n) => `archived ${number(n)}`,
  declare: (n) => `declared ${count(n, "type")}`,
  enlist: (n) => `enlisted ${count(n, "source")}`,
  begin: () => "began a run",
  start: () => "woke",
  finish: (_, { ending }) => (ending === "done" ? "finished" : []),
  redo: () => "asked for a redo",
  retry: () => "gave parked triggers new attempts",
  spend: () => "recorded a cost",
  keep: () => "kept a result",
  report: () => "reported on a run",
};

export async function history(context) {
  if (context.params.since != null) return difference(context);
  const { position } = await context.summary;
  const end = Math.min(Number(context.params.before ?? Infinity) - 1, position);
  if (!(end > 0)) return empty("history", "Nothing has happened yet", "Every commit is listed here, and you can look at the board as it was after any of them.");
  const after = Math.max(end - SIZE, 0);
  const page = await context.read("/log", { at: null, after, limit: end - after, values: false });
  return h(
    "section.card",
    h("div.rows", page.items.toReversed().map(row)),
    cursorPager("before", end < position, after > 0 ? after + 1 : null, ["Newest", "Older"]),
  );
}

function row(commit) {
  const address = to("entries", { at: commit.position });
  const unnamed = Object.keys(VERBS).reduce((sum, op) => sum + (commit.did[op] ?? 0), 0) - commit.entries.length;
  const deeds = Object.entries(commit.did).flatMap(([op, n]) => DEEDS[op]?.(n, commit) ?? []).join(", ");
  return h(
    "div.row.commit",
    { key: commit.position },
    h("a.position", { href: address, title: "See the board as it was then" }, h("code", number(commit.position))),
    h("b.author", commit.author),
    h(
      "div.deeds",
      commit.entries.map(touched),
      unnamed > 0 && h("a.rest", { href: address }, `and ${number(unnamed)} more`),
      !commit.entries.length && deeds && h("span.dim", deeds),
      commit.ending && commit.ending !== "done" && h("a", { href: to("sources", {}, commit.author) }, pill(commit.ending)),
    ),
    compareLink(commit.position),
    time(commit.at),
  );
}

function touched({ op, id, reason, entry }) {
  return h(
    "a",
    { href: toEntry(id) },
    h("span.line", VERBS[op] && h("b.verb", VERBS[op]), entry && tag(entry.type), h("span.label", entry?.label ?? id)),
    reason && h("span.note", `Reason: ${reason}`),
  );
}
