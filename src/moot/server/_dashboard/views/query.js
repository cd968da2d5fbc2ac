// SPARQL on the board as it is now. The query is part of the address.

import { boardPath, get, send } from "../api.js";
import { pageOf } from "../context.js";
import { h } from "../dom.js";
import { button, card, note, pager, pill, table } from "../parts.js";
import { changed, current, toEntry } from "../route.js";
import { count, number } from "../words.js";

const ROWS = 200;
const ENTRY = "blackboard:entry/";
const EXAMPLES = [
  ["Who wrote what", "SELECT ?author ?type (COUNT(*) AS ?entries)\nWHERE { ?entry meta:author ?author ; a ?type }\nGROUP BY ?author ?type\nORDER BY DESC(?entries)"],
  ["Evidence for verdicts", "SELECT ?verdict ?summary ?evidence\nWHERE {\n  ?conclusion prop:verdict ?verdict ; meta:supportedBy ?evidence .\n  ?evidence prop:summary ?summary\n}"],
  ["Agents at work", 'SELECT ?agent ?operation\nWHERE { ?agent a type:AgentStatus ; prop:status "Working" ; prop:current_operation ?operation }'],
];

/** A query may be slow, so it runs in the background, and only when it is asked for. */
let last = null;

export async function query(context) {
  const text = context.params.query;
  const key = `${context.board}\n${text}`;
  if (text && last?.key !== key) start(context, key, text);
  const { head } = await context.summary;
  const ask = (value) => {
    forget();
    location.hash = changed({ query: value, offset: null });
    context.redraw();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    ask(new FormData(event.target).get("query"));
  };
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.form.requestSubmit();
  const example = ([title, value]) => {
    const onclick = (event) => {
      event.target.closest(".card").querySelector("textarea").value = value;
      ask(value);
    };
    return h("button", { type: "button", onclick, "aria-current": value === text && "true" }, title);
  };
  return [
    card(
      "SPARQL",
      h("nav.segments", { "aria-label": "Examples" }, EXAMPLES.map(example)),
      h(
        "form.editor",
        { onsubmit },
        h("textarea", { key, name: "query", rows: 7, required: true, spellcheck: "false", "aria-label": "Query", onkeydown }, text ?? EXAMPLES[0][1]),
        h("footer.line", h("button.button.primary", "Run"), note("Ctrl+Enter. It reads the board as it is now, wherever the slider stands.")),
      ),
    ),
    text && shown(context, last?.answer, head, () => ask(text)),
  ];
}

function forget() {
  last?.control.abort();
  last = null;
}

addEventListener("hashchange", () => current().view !== "query" && forget());

async function start(context, key, text) {
  forget();
  const mine = (last = { key, control: new AbortController() });
  mine.answer = await run(boardPath(context.board), text, mine.control.signal).catch((error) => ({ problem: error.message }));
  if (last === mine) context.redraw();
}

/** The query reads the board at some position from `first` to `final`, which differ only if it is busy. */
async function run(path, body, signal) {
  const headers = { "content-type": "application/sparql-query", accept: "application/sparql-results+json, text/turtle" };
  const take = async (response) => (response.headers.get("content-type").includes("json") ? response.json() : { turtle: await response.text() });
  const position = async () => (await get(path, {}, signal)).head;
  const first = await position();
  const answer = await send(path + "/sparql", { method: "POST", headers, body, signal }, take);
  return { ...answer, first, final: await position() };
}

function shown(context, answer, head, again) {
  if (!answer) return h("p.banner.busy", { role: "status" }, "Running…");
  const { problem, turtle, boolean, results, first, final } = answer;
  if (problem) return h("p.banner.bad", { role: "alert" }, problem);
  const age = [
    note(first === final ? `As of commit ${number(first)}` : `Read between commits ${number(first)} and ${number(final)}`),
    head > first && [pill("outdated", "The board has moved on"), button("Run again", again)],
  ];
  if (turtle != null) return card("Triples", age, h("pre.padded", turtle));
  if (!results) return card(boolean ? "Yes" : "No", age);
  const page = pageOf(results.bindings, context.params.offset, ROWS);
  const row = (found) => h("tr", answer.head.vars.map((name) => h("td", term(found[name]))));
  return card(count(page.total, "row"), age, table(answer.head.vars, page.items.map(row)), pager(page));
}

function term(found) {
  if (found?.type !== "uri") return typeof found?.value === "object" ? JSON.stringify(found.value) : found?.value;
  const name = h("code", found.value.replace(/^(?:blackboard:|http:\/\/agent-os\.org\/)(\w+)\//, "$1:"));
  return found.value.startsWith(ENTRY) ? h("a", { href: toEntry(found.value.slice(ENTRY.length).split("/")[0]) }, name) : name;
}
