// What the board is waiting for a human to say, and what was said lately.

import { field } from "../dialog.js";
import { h } from "../dom.js";
import { formFor } from "../form.js";
import { button, card, cited, empty, more, note, pager, pill, time } from "../parts.js";
import { to, toEntry } from "../route.js";
import { phrase } from "../words.js";
import { retract } from "./revise.js";
import { decide } from "./verdicts.js";

const SIZE = 10;
const ANSWERS = 5;

export async function questions(context) {
  const [page, answers] = await Promise.all([
    context.page("/questions", SIZE),
    context.read("/entries", { type: "moot.Answer", limit: ANSWERS }),
  ]);
  return [
    page.total
      ? page.items.map((one) => question(context, one, page.position))
      : empty("check", "Nothing awaits a human on this board", "Questions from sources, and conflicts that the arbiter will not settle, appear here."),
    pager(page),
    answers.items.length > 0 && answered(context, answers.items),
  ];
}

export function question(context, asked, seen) {
  const conflict = asked.about != null;
  const all = conflict ? to("verdicts", { about: asked.about }) : to("entries", { grounds: "all" }, asked.id);
  return h(
    "section.card.question",
    { key: asked.id },
    h(
      "header",
      conflict ? pill("kept_both", "Conflict") : pill("pending", "Question"),
      h("span.note", `Asked by ${asked.asked_by} · `, time(asked.asked_at)),
      conflict ? more(all, "Compare the rivals") : more(toEntry(asked.id), "Grounds"),
    ),
    h("h2", asked.text),
    asked.deadline &&
      h("p.note", "Due ", time(asked.deadline), asked.fallback != null && `, when the answer becomes “${asked.fallback}”.`),
    asked.rests_on.count > 0 && cited(asked.rests_on, 6, all),
    asked.quorum > 1 && note(`${asked.quorum} people must choose the same. ${asked.votes.map(([by, choice]) => `${by} ${choice ? `chose “${choice}”` : "has answered"}.`).join(" ")}`),
    asked.to.length > 0 && note(`It is put to ${asked.to.join(", ")}.`),
    h("footer", context.mayAct ? controls(context, asked, seen) : note(whyNot(context))),
  );
}

const whyNot = ({ params }) => (params.at ? "Go back to now to answer." : "It takes a human's token to answer.");

function controls(context, asked, seen) {
  if (asked.to.length && !asked.to.includes(context.me.name)) return null;
  const choose = (choice) => (asked.about == null ? answer(context, asked, choice) : decide(context, asked.about, choice, seen));
  if (asked.options.length) return asked.options.map((option) => button(phrase(option), () => choose(option)));
  if (asked.form) return button("Fill in…", () => choose(""));
  const onsubmit = (event) => {
    event.preventDefault();
    choose(new FormData(event.target).get("choice"));
  };
  return h(
    "form.inline",
    { onsubmit },
    h("input", { name: "choice", required: true, maxlength: 10000, placeholder: "Your answer", "aria-label": "Your answer" }),
    h("button.button.primary", "Answer"),
  );
}

function answer(context, asked, choice) {
  const form = asked.form && formFor(asked.form, asked.options.length > 0);
  context.confirm({
    title: "Give this answer?",
    body: [h("p.quoted", asked.text), choice && h("p", "Your answer: ", h("b", choice)), form?.fields, field("Note", "note", { maxlength: 10000 })],
    button: "Answer",
    submit: (data) => context.write(`/questions/${asked.id}/answer`, { choice, note: data.get("note"), values: form?.values() }),
    done: asked.quorum > 1 ? "Your choice is recorded." : "Answered.",
  });
}

function answered(context, answers) {
  const row = (entry) =>
    h(
      "div.row",
      { key: entry.id },
      h("b.choice", entry.value.choice),
      h("a.label", { href: toEntry(entry.id) }, entry.value.text),
      h("span.by", entry.value.by),
      time(entry.posted_at),
      context.mayAct && h("button.link", { type: "button", onclick: () => retract(context, entry, "Undo") }, "Undo…"),
    );
  return card("Latest answers", more(to("entries", { type: "moot.Answer" }), "All"), h("div.rows", answers.map(row)));
}
