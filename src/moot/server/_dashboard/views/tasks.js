// The task graph: what is done, who runs what, and why the rest has not started.

import { field } from "../dialog.js";
import { h } from "../dom.js";
import { graph } from "../graph.js";
import { button, card, empty, facts, folded, note, pager, pill, toneOf } from "../parts.js";
import { changed, to } from "../route.js";
import { shown } from "../values.js";
import { count, number } from "../words.js";
import { waitsFor } from "./agents.js";
import { pauseButton } from "./pause.js";

const SIZE = 60;
const LINKS = 40;
const ORDER = ["Done", "Running", "Ready", "Waiting", "Failed", "Cancelled"];

export async function tasks(context) {
  const { status } = context.params;
  const [summary, page, requests, chosen] = await Promise.all([
    context.summary,
    context.page("/tasks", SIZE, { status }),
    context.all("/lock-requests"),
    context.id != null && context.read("/task", { id: context.id }),
  ]);
  const used = ORDER.filter((name) => page.counts[name]);
  if (!used.length) {
    return empty("tasks", "No task has been planned", "Tasks appear here as a graph, from left to right in the order in which they can be done.");
  }
  const all = used.reduce((sum, name) => sum + page.counts[name], 0);
  const byAgent = Map.groupBy(requests, (one) => one.agent);
  const waits = (task) => (task.status === "Running" && byAgent.get(task.agent)) || [];
  const choice = (name, text) =>
    h("a", { href: changed({ status: name, offset: null }), "aria-current": name === status && "true" }, text);
  const nodes = page.items.map((task) => ({
    id: task.id,
    links: task.dependents.map((id) => ({ id, class: task.status === "Done" && "supports" })),
    card: node(context, task, waits(task)),
  }));
  return [
    card(
      `${number(page.counts.Done)} of ${count(all, "task")} done`,
      [
        h("nav.segments", { "aria-label": "Status" }, choice(undefined, "All"), used.map((name) => choice(name, `${name} ${number(page.counts[name])}`))),
        pauseButton(context, summary),
      ],
      h("div.balance.progress", { "aria-hidden": "true" }, used.map((name) =>
        h("span", { key: name, class: `${toneOf(name)} is-${name}`, style: { "flex-grow": page.counts[name] } }))),
      nodes.length ? graph(nodes, { label: "The task graph", width: 210, height: 78 }) : h("p.note.padded", "None has this status."),
    ),
    pager(page),
    chosen && detail(context, chosen, waits(chosen.task)),
  ];
}

const standing = (task, waits) => (waits.length ? pill("blocked", "Waits for a lock") : pill(task.status));

function node(context, task, waits) {
  return h(
    "a.node",
    { href: to("tasks", context.params, task.id), title: task.title || task.id, class: task.id === context.id && "root" },
    h("span.line", standing(task, waits), h("span.by", task.agent ?? task.role)),
    h("span.label", task.title || task.id),
  );
}

const links = (context, ids) => ids.length > 0 && folded(ids.map((id) => h("a.chip", { href: to("tasks", context.params, id) }, id)), LINKS);

function detail(context, { task, why, impact }, waits) {
  const ended = ["Done", "Failed", "Cancelled"].includes(task.status);
  const action = ended ? button("Reopen…", () => reopen(context, task)) : button("Cancel…", () => cancel(context, task, impact));
  return card(
    task.title || task.id,
    [standing(task, waits), context.mayAct && action],
    facts([
      ["Standing", waits.length ? h("a", { href: to("agents") }, `${task.agent} is running it. ${waits.map(waitsFor).join(". ")}.`) : why.reason],
      ["Id", h("code", task.id)],
      ["Depends on", links(context, task.depends_on)],
      ["Needed by", links(context, task.dependents)],
      ["Part of", links(context, task.parent ? [task.parent] : [])],
      ["Parts", links(context, task.children)],
      ["Payload", task.payload != null && shown(task.payload)],
      ["Result", task.result != null && shown(task.result)],
      ["Reason", task.reason],
    ]),
  );
}

const named = (task) => h("p.quoted", h("b", task.title || task.id), ` · ${task.status}`, task.agent && ` · ${task.agent}`);

function cancel(context, task, impact) {
  context.confirm({
    title: "Cancel this task?",
    body: [named(task), field("Reason", "reason"), note(`It takes ${count(impact.length, "other task")} with it.`), h("div", links(context, impact))],
    button: "Cancel the task",
    danger: true,
    submit: (form) => context.write("/tasks/cancel", { task: task.id, reason: form.get("reason") }),
    done: "Cancelled.",
  });
}

function reopen(context, task) {
  context.confirm({
    title: "Reopen this task?",
    body: [
      named(task),
      task.result == null ? note("It will be offered to agents again.") : [note("It will be offered to agents again, and this result withdrawn:"), h("div.quoted", shown(task.result))],
      task.dependents.length > 0 && [note("These depend on it:"), h("div", links(context, task.dependents))],
    ],
    button: "Reopen",
    danger: true,
    submit: () => context.write("/tasks/reopen", { task: task.id }),
    done: "Reopened.",
  });
}
