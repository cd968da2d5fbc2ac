// Retracting or restoring an entry, or redoing a source, after a preview of all that it would change.

import { field, toast } from "../dialog.js";
import { h } from "../dom.js";
import { note, pill, tag } from "../parts.js";
import { toEntry } from "../route.js";
import { count, dollars, number } from "../words.js";

const LISTED = 500;
const BY_PEOPLE = ["moot.Decision", "moot.Answer"];
const SETTLEMENTS = [...BY_PEOPLE, "moot.Ruling"];

const line = (entry) =>
  h("a.row", { key: entry.id, href: toEntry(entry.id) }, tag(entry.type), h("span.label", entry.label || "(no text)"), pill(entry.status));

/** The entry that a dialog is about. */
const named = (entry) => h("div.quoted", h("p.line.wrap", tag(entry.type), h("span.by", `by ${entry.author}`), h("code.dim", entry.id)), h("p", entry.label), entry.type === "moot.Answer" && h("p", h("b", entry.value.choice)));

export function retract(context, entry, verb = "Retract") {
  const path = `/entries/${entry.id}/retract`;
  context.confirm({
    title: `${verb} this ${BY_PEOPLE.includes(entry.type) ? entry.type.slice(5).toLowerCase() : "entry"}?`,
    body: [named(entry), field("Reason", "reason", { required: true })],
    preview: () => consequences(context, path, entry.id),
    button: verb,
    danger: true,
    submit: (form) => context.write(path, { reason: form.get("reason") }),
    done: verb === "Undo" ? "Undone." : "Retracted.",
  });
}

export function restore(context, entry) {
  const path = `/entries/${entry.id}/restore`;
  context.confirm({
    title: "Restore this entry?",
    body: named(entry),
    preview: () => consequences(context, path, entry.id),
    button: "Restore",
    submit: () => context.write(path, {}),
    done: "Restored.",
  });
}

export function redo(context, source) {
  context.confirm({
    title: "Redo this source?",
    body: h("p", "A worker or the next run handles the triggers of ", h("b", source), " again, with its present code. Its kept results, finished tool calls and lasting facts are not repeated."),
    preview: () => consequences(context, "/sources/redo", null, { source }),
    button: "Redo",
    submit: () => context.write("/sources/redo", { source }),
    done: "Marked to be done again.",
  });
}

/** What had been settled comes first, then the rest. */
async function consequences(context, path, own, body) {
  const dryRun = (page) => context.write(path, { ...body, ...page, dry_run: true });
  const trial = await dryRun({ limit: LISTED });
  const others = ({ entries }) => entries.filter((entry) => entry.id !== own);
  const { settled = [], rest = [] } = Object.groupBy(others(trial), (entry) => (SETTLEMENTS.includes(entry.type) ? "settled" : "rest"));
  const onward = (offset) => {
    const onclick = async ({ target }) => {
      const page = await dryRun({ offset, limit: LISTED }).catch((error) => toast(error.message, "bad"));
      if (page) target.replaceWith(...others(page).map(line), onward(offset + LISTED) || "");
    };
    return offset < trial.count && h("button.link", { type: "button", onclick }, `List more (${number(trial.count - offset)} to go)`);
  };
  const section = (title, rows, last) => (rows.length > 0 || last) && h("section", h("h3", title), h("div.rows", rows, last));
  const unlisted = trial.count - trial.entries.length;
  const other = own || settled.length ? "other " : "";
  const cost = trial.tokens || trial.usd ? ` Last time that took ${count(trial.tokens, "token")} and ${dollars(trial.usd)}.` : "";
  return {
    gist: [settled.map((entry) => entry.id), trial.verdicts],
    content: [
      section("Decisions, answers and rulings", settled.map(line)),
      section("Verdicts", trial.verdicts.map(({ about, before, after }) => h("p.verdict", h("b", `${about}: `), `${before} becomes ${after}`))),
      trial.redone > 0 && note(`Up to ${count(trial.redone, "activation")} will be done again.${cost}`),
      section(count(rest.length + unlisted, `${other}entry`, `${other}entries`), rest.map(line), onward(LISTED)),
      !others(trial).length && note(`No ${other}entry changes with it.`),
    ],
  };
}
