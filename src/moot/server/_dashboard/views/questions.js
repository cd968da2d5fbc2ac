// What the board is waiting for a human to say, and what was said lately.

import { parse } from "../api.js";
import { field } from "../dialog.js";
import { h } from "../dom.js";
import { formFor } from "../form.js";
import { button, card, cited, empty, more, note, pager, pill, time } from "../parts.js";
import { to, toEntry } from "../route.js";
import { fields } from "../values.js";
import { phrase } from "../words.js";
import { retract } from "./revise.js";
import { outdatedBanner, readSources } from "./sources.js";
import { decide } from "./verdicts.js";

const SIZE = 10;
const ANSWERS = 5;

export async function questions(context) {
  const [page, answers] = await Promise.all([
    context.page("/questions", SIZE),
    context.read("/entries", { type: "moot.Answer", limit: ANSWERS }),
  ]);
  return [
    !page.total && outdatedBanner(context, (await readSources(context)).diagnosis),
    page.total
      ? page.items.map((one) => question(context, one, page.position))
      : empty("check", "Nothing awaits a human on this board", "Questions from sources, and conflicts that the arbiter will not settle, appear here."),
    pager(page),
    answers.items.length > 0 && answered(context, answers.items),
  ];
}

export function question(context, asked, seen) {
  const conflict = asked.about != null;
  const call = toolCall(asked);
  const mayAnswer = context.mayAct && (!asked.to.length || asked.to.includes(context.me.name));
  const all = conflict ? to("verdicts", { about: asked.about }) : to("entries", { grounds: "all" }, asked.id);
  return h(
    "section.card.question",
    { key: asked.id },
    h(
      "header",
      conflict ? pill("kept_both", "Conflict") : pill("pending", call ? "Approval" : "Question"),
      h("span.note", `Asked by ${asked.asked_by} · `, time(asked.asked_at)),
      conflict ? more(all, "Compare the rivals") : more(toEntry(asked.id), "Grounds"),
    ),
    h("h2", call?.headline ?? asked.text),
    call && [quotedFields(call.arguments), quotedFields(call.metadata)],
    asked.deadline &&
      h("p.note", "Due ", time(asked.deadline), asked.fallback != null && `, when the answer becomes “${asked.fallback}”.`),
    asked.rests_on.count > 0 && cited(asked.rests_on, 6, all),
    (asked.quorum > 1 || asked.to.length > 0) && note(whoAnswers(asked)),
    asked.votes.map((one) => vote(context, asked, one, mayAnswer)),
    h("footer", mayAnswer ? controls(context, asked, seen) : note(whyNot(context))),
  );
}

/** A model source asks `Run TOOL with {arguments}? {metadata}`, which reads better laid out. */
function toolCall({ text }) {
  const [, start, given, metadata] = text.match(/^(Run \S+(?: again \(call \d+\))?) with (\{.*\})\?(?: (\{.*\}))?$/s) ?? [];
  try {
    return { headline: `${start}?`, arguments: parse(given), metadata: metadata && parse(metadata) };
  } catch {
    return null;
  }
}

const quotedFields = (values) => Object.keys(values ?? {}).length > 0 && h("div.quoted", fields(values));

function whoAnswers({ quorum, to: people, form }) {
  const agreement = quorum > 1 && `${quorum} people must choose the same${form ? ", with the same values" : ""}.`;
  return [people.length > 0 && `It is put to ${people.join(", ")}.`, agreement].filter(Boolean).join(" ");
}

function whyNot({ params, me }) {
  if (params.at) return "Go back to now to answer.";
  return me.role === "human" ? `You are signed in as ${me.name}, who was not asked.` : "It takes a human's token to answer.";
}

function vote(context, asked, given, mayAnswer) {
  const { by, choice, note: said, values } = given;
  const own = by === context.me.name;
  return h(
    "div.vote",
    { key: by },
    h("p", h("b", by), choice ? ` chose “${choice}”` : " answered", values ? ", with these values:" : ".", own && " Answering again replaces that."),
    quotedFields(values),
    said && note(`Note: ${said}`),
    mayAnswer && !own && (values || !asked.options.length) && button(`Agree with ${by}…`, () => answer(context, asked, choice, given)),
  );
}

function controls(context, asked, seen) {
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

/** `agreed` is another person's vote, whose values are then sent as they are. */
function answer(context, asked, choice, agreed) {
  const call = toolCall(asked);
  const form = asked.form && !agreed && !(call && choice === "no") && formFor(asked.form, asked.options.length > 0);
  const editable = form ? Object.keys(asked.form.properties ?? {}) : [];
  const fixed = Object.entries({ ...call?.arguments, ...agreed?.values }).filter(([name]) => !editable.includes(name));
  context.confirm({
    title: "Give this answer?",
    body: [
      h("p.quoted", call?.headline ?? asked.text),
      choice && h("p", "Your answer: ", h("b", choice)),
      quotedFields(Object.fromEntries(fixed)),
      form?.fields,
      field("Note", "note", { maxlength: 10000 }),
    ],
    button: "Answer",
    submit: (data) => context.write(`/questions/${asked.id}/answer`, { choice, note: data.get("note"), values: form ? form.values() : agreed?.values }),
    done: asked.quorum > 1 ? "Your choice is recorded." : "Answered.",
  });
}

function answered(context, answers) {
  const row = (entry) =>
    h(
      "div.row",
      { key: entry.id },
      h("b.choice", entry.value.choice || "form"),
      entry.value.choice && entry.value.values && pill("plain", "With values"),
      h("a.label", { href: toEntry(entry.id) }, entry.value.text),
      h("span.by", entry.value.voters?.join(", ") || entry.value.by),
      time(entry.posted_at),
      context.mayAct && h("button.link", { type: "button", onclick: () => retract(context, entry, "Undo") }, "Undo…"),
    );
  return card("Latest answers", more(to("entries", { type: "moot.Answer" }), "All"), h("div.rows", answers.map(row)));
}
