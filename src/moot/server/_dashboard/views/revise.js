// Retracting and restoring an entry, after a preview of all that it would change.

import { field, toast } from "../dialog.js";
import { h } from "../dom.js";
import { note, pill, tag } from "../parts.js";
import { toEntry } from "../route.js";
import { count, number } from "../words.js";

const LISTED = 500;
const BY_PEOPLE = ["moot.Decision", "moot.Answer"];

const line = (entry) =>
  h("a.row", { key: entry.id, href: toEntry(entry.id) }, tag(entry.type), h("span.label", entry.label || "(no text)"), pill(entry.status));

/** The entry that a dialog is about. */
const named = (entry) => h("div.quoted", h("p.line", tag(entry.type), h("span.by", `by ${entry.author}`), h("code.dim", entry.id)), h("p", entry.label));

export function retract(context, entry, verb = "Retract") {
  const path = `/entries/${entry.id}/retract`;
  context.confirm({
    title: `${verb} this ${BY_PEOPLE.includes(entry.type) ? entry.type.slice(5).toLowerCase() : "entry"}?`,
    body: [named(entry), field("Reason", "reason", { required: true })],
    preview: () => consequences((page) => context.write(path, { ...page, dry_run: true }), entry.id),
    button: verb,
    danger: true,
    submit: (form) => context.write(path, { reason: form.get("reason") }),
    done: verb === "Undo" ? "Undone." : "Retracted.",
  });
}

export function restore(context, entry) {
  context.confirm({
    title: "Restore this entry?",
    body: named(entry),
    button: "Restore",
    submit: () => context.write(`/entries/${entry.id}/restore`, {}),
    done: "Restored.",
  });
}

/** What people said comes first, then the rest. `dryRun({offset, limit})` gives a page of them. */
async function consequences(dryRun, own) {
  const trial = await dryRun({ limit: LISTED });
  const others = ({ entries }) => entries.filter((entry) => entry.id !== own);
  const { people = [], rest = [] } = Object.groupBy(others(trial), (entry) => (BY_PEOPLE.includes(entry.type) ? "people" : "rest"));
  const onward = (offset) => {
    const onclick = async ({ target }) => {
      const page = await dryRun({ offset, limit: LISTED }).catch((error) => toast(error.message, "bad"));
      if (page) target.replaceWith(...others(page).map(line), onward(offset + LISTED) || "");
    };
    return offset < trial.count && h("button.link", { type: "button", onclick }, `List more (${number(trial.count - offset)} to go)`);
  };
  const section = (title, rows, last) => (rows.length > 0 || last) && h("section", h("h3", title), h("div.rows", rows, last));
  const unlisted = trial.count - trial.entries.length;
  return {
    gist: people.map((entry) => entry.id),
    content: [
      section("Decisions and answers", people.map(line)),
      section(count(rest.length + unlisted, "other entry", "other entries"), rest.map(line), onward(LISTED)),
      !others(trial).length && note("Nothing else changes with it."),
    ],
  };
}
