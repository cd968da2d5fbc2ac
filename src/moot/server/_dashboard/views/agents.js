// Who is on the board, what each holds and waits for, and what they have said.

import { pageOf } from "../context.js";
import { h } from "../dom.js";
import { card, command, empty, more, note, pager, pill, table, time } from "../parts.js";
import { to, toEntry } from "../route.js";
import { count } from "../words.js";
import { pauseButton } from "./pause.js";

const SIZE = 24;
const LOCKS = 25;
const MESSAGES = 20;
const LONGEST = 300;

const resource = (one) => JSON.stringify([one.resource_type, one.resource_id]);

export async function agents(context) {
  const [summary, page, locks, requests, said] = await Promise.all([
    context.summary,
    context.page("/agents", SIZE),
    context.all("/locks"),
    context.all("/lock-requests"),
    context.read("/messages", { limit: MESSAGES }),
  ]);
  if (!page.total && !said.items.length) {
    return empty("agents", "No agent has joined", "Agents that join from Python, over HTTP or through MCP appear here, with their locks and messages.", command(context, "moot mcp"));
  }
  return [
    h("div.line.spread", note(count(page.total, "agent")), pauseButton(context, summary)),
    page.total > 0 && h("div.agents", page.items.map(agent)),
    pager(page),
    locks.length > 0 && lockTable(context, locks, Map.groupBy(requests, resource)),
    said.items.length > 0 &&
      card("Latest messages", more(to("entries", { type: "moot.coordination.Message" }), "All"), h("div.rows", said.items.toReversed().map(message))),
  ];
}

/** "Waits for file a.py, which ada holds". */
export function waitsFor({ resource_type: type, resource_id: id, held_by: holders }) {
  return `Waits for ${type} ${id}${holders.length ? `, held by ${holders.join(", ")}` : ""}`;
}

function agent(one) {
  const [wanted] = one.waiting_for;
  const doing = wanted ? waitsFor(wanted) : one.current_operation || "Nothing at the moment";
  return h(
    "article.card.agent",
    { key: one.id, class: one.stale && "silent" },
    h(
      "header",
      h("h2", h("a", { href: to("entries", { author: one.id }) }, one.id)),
      one.died_at ? pill("failed", "Dead") : one.stale ? pill("stale", "Silent") : pill(one.status),
    ),
    h("p.label", { title: doing }, one.task && !wanted ? h("a", { href: to("tasks", {}, one.task) }, doing) : doing),
    h("p.note", one.role && `${one.role} · `, count(one.locks.length, "lock"), " · joined ", time(one.started_at)),
    one.died_at ? h("p.note", "Declared dead ", time(one.died_at)) : one.stale && one.last_heartbeat && h("p.note", "Last heard ", time(one.last_heartbeat)),
  );
}

/** The locks that someone waits for come first. */
function lockTable(context, locks, queues) {
  const contested = (lock) => Number(queues.has(resource(lock)));
  const page = pageOf(locks.toSorted((a, b) => contested(b) - contested(a)), context.params.locks, LOCKS);
  const row = (held) => {
    const waiting = (queues.get(resource(held)) ?? []).map((one) => one.agent).join(", ");
    return h(
      "tr",
      { key: held.entry },
      h("td", h("span.dim", `${held.resource_type} `), h("code", held.resource_id)),
      h("td.wide", pill(held.mode)),
      h("td.name", held.holder),
      h("td.dim", waiting),
      h("td.dim.wide", time(held.acquired_at)),
      h("td.figure.wide", String(held.fence)),
      h("td.figure", context.mayAct && h("button.link", { type: "button", onclick: () => force(context, held, waiting) }, "Break…")),
    );
  };
  const headings = ["Resource", "~Mode", "Holder", "Waiting", "~Since", "~#Fence", "#"];
  return card("Locks", note(count(locks.length, "lock")), table(headings, page.items.map(row)), pager(page, "locks"));
}

function force(context, held, waiting) {
  context.confirm({
    title: "Break this lock?",
    body: [
      h("p", h("b", held.holder), ` holds ${held.resource_type} `, h("code", held.resource_id), "."),
      note(`It may still be working on it. ${waiting ? `Next in the queue: ${waiting}.` : "Nobody waits for it."}`),
    ],
    button: "Break",
    danger: true,
    submit: () => context.write(`/locks/${held.entry}`, undefined, "DELETE"),
    done: "The lock is broken.",
  });
}

function message(one) {
  const text = typeof one.payload === "string" ? one.payload : JSON.stringify(one.payload ?? undefined);
  return h(
    "a.row",
    { key: one.entry, href: toEntry(one.entry) },
    h("b.author", one.sender, h("span.dim", ` → ${one.to ?? "all"}`)),
    pill(one.type, one.type.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)),
    h("span.label", text?.slice(0, LONGEST)),
    time(one.at),
  );
}
