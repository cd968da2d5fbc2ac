// Rival verdicts side by side, each with its evidence, and where the hypotheses stand.

import { field } from "../dialog.js";
import { h, icon } from "../dom.js";
import { card, cited, empty, entryRow, more, note, pager, pill, table, time } from "../parts.js";
import { to, toEntry } from "../route.js";
import { long } from "../values.js";
import { count, number, phrase } from "../words.js";
import { retract } from "./revise.js";

const SIZE = 10;
const SUPPORTS = 50;
const HYPOTHESES = 25;

export async function verdicts(context) {
  const { about, verdict } = context.params;
  if (about != null && verdict != null) return supports(context, about, verdict);
  const [page, claims] = await Promise.all([
    context.page("/outcomes", SIZE, { about }),
    about == null ? context.read("/hypotheses", { limit: HYPOTHESES }) : { total: 0 },
  ]);
  if (!page.total && !claims.total) {
    return empty("verdicts", "Nobody has concluded anything", "When sources post conclusions, the rivals appear here side by side, with their evidence.");
  }
  return [
    page.items.map((outcome) => subject(context, outcome, page.position, { most: about == null ? 8 : SUPPORTS })),
    pager(page),
    claims.total > 0 && hypotheses(claims),
  ];
}

async function supports(context, about, verdict) {
  const page = await context.page("/supports", SUPPORTS, { about, verdict });
  const title = `${count(page.total, "support")} for ${verdict}, about ${about}`;
  return card(title, more(to("verdicts", { about }), "Compare the rivals"), h("div.rows", page.items.map(entryRow)), pager(page));
}

/** `seen` is the position that is on screen. A decision is refused if the subject has changed since. */
export function subject(context, outcome, seen, { brief = false, most = brief ? 4 : 8 } = {}) {
  const { sides } = outcome;
  const choose = (verdict) => decide(context, outcome.about, verdict, seen);
  const share = (side, index) =>
    h("span", { class: `side-${index % 4}`, style: { "flex-grow": side.score || 0.02 } });
  return h(
    "section.card.subject",
    { key: outcome.about },
    h(
      "header",
      h("h2", h("a", { href: to("verdicts", { about: outcome.about }) }, phrase(outcome.about))),
      pill(outcome.reason),
      outcome.needs_human && h("span.waiting", "Awaiting a human"),
    ),
    outcome.decision ? decision(context, outcome.decision) : h("p.explanation", outcome.explanation),
    sides.length > 1 && h("div.balance", { "aria-hidden": "true" }, sides.map(share)),
    h("div.sides", sides.map((side, index) => rival(outcome, side, index, { brief, most, choose: context.mayAct && choose }))),
    context.mayAct && outcome.needs_human &&
      h("footer", h("button.link", { type: "button", onclick: () => choose("unknown") },
        sides.length > 1 ? "Close it with neither verdict" : "Close it without this verdict")),
  );
}

function decision(context, entry) {
  const { by, verdict, note: said } = entry.value;
  return h(
    "div.explanation",
    h(
      "p",
      h("a", { href: toEntry(entry.id) }, `${by} decided for `, h("b", verdict), " · ", time(entry.posted_at)),
      context.mayAct && [" · ", h("button.link", { type: "button", onclick: () => retract(context, entry, "Undo") }, "Undo…")],
    ),
    said && h("p.quoted", said),
  );
}

function rival(outcome, side, index, { brief, most, choose }) {
  const holds = outcome.verdict === side.verdict;
  const open = outcome.needs_human || (outcome.reason !== "decided" && !holds);
  const several = side.conclusions.length > 1;
  const authors = [...new Set(side.conclusions.map((entry) => entry.author))].join(", ");
  const rationales = side.conclusions.map((entry) =>
    h("div.rationale", { key: entry.id }, several && h("a", { href: toEntry(entry.id) }, h("b", `${entry.author}: `)), long(entry.value.rationale)),
  );
  const byline = `${phrase(side.confidence)} · by ${authors}`;
  return h(
    "article.side",
    { key: side.verdict, class: `side-${index % 4} ${side.mark ? "lost" : ""}` },
    h(
      "header",
      h("h3", { title: side.verdict }, phrase(side.verdict)),
      holds && h("span.pill.good", icon("check"), "Holds"),
      side.mark && pill(side.mark),
      h("b.score", { title: "Its score under the board's policy" }, number(side.score)),
    ),
    brief && side.supports.count ? h("details", h("summary", `${byline} · why`), rationales) : [note(byline), rationales],
    side.supports.count ? cited(side.supports, most, to("verdicts", { about: outcome.about, verdict: side.verdict })) : note("It cites no evidence."),
    h(
      "footer",
      choose && open &&
        h("button.button", {
          type: "button",
          class: outcome.needs_human && "decide",
          "aria-label": `Decide for ${side.verdict}`,
          onclick: () => choose(side.verdict),
        }, "Decide for this"),
      more(toEntry(side.conclusions[0].id), "Grounds"),
    ),
  );
}

export function decide(context, about, verdict, seen) {
  context.confirm({
    title: "Decide this subject?",
    body: [
      h("p", "About ", h("b", about), ", the verdict will be ", h("b", verdict), "."),
      field("Note", "note", { maxlength: 10000, placeholder: "Why, for whoever reads this later" }),
      note("Sources that wait for a ruling will act on it. If the conclusions or their evidence change, the subject comes back to a person."),
    ],
    button: "Decide",
    submit: (form) => context.write("/decisions", { about, verdict, seen, note: form.get("note") }),
    done: `Decided: ${verdict}.`,
  });
}

function hypotheses({ items, total }) {
  const row = (one) =>
    h(
      "tr",
      { key: one.id },
      h("td.dim", phrase(one.phenomenon)),
      h("td", h("a", { href: toEntry(one.id) }, phrase(one.claim))),
      h("td", pill(one.state)),
      h("td.figure", number(one.supports)),
      h("td.figure", number(one.refutes)),
    );
  return card(
    "Hypotheses",
    total > items.length && more(to("entries", { type: "moot.Hypothesis" }), `All ${number(total)}`),
    table(["Phenomenon", "Claim", "State", "#For", "#Against"], items.map(row)),
  );
}
