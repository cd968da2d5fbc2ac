// The board at a glance: what is in dispute, the story so far, and who has been working.

import { h } from "../dom.js";
import { card, command, empty, entryRow, figure, more } from "../parts.js";
import { to } from "../route.js";
import { count, dollars, number } from "../words.js";
import { emitted } from "./emitted.js";
import { lanes } from "./lanes.js";
import { outdatedBanner, readSources } from "./sources.js";
import { story } from "./timeline.js";
import { subject } from "./verdicts.js";

export async function overview(context) {
  const [summary, outcomes, events, latest, { diagnosis }] = await Promise.all([
    context.summary,
    context.read("/outcomes", { limit: 1 }),
    context.read("/timeline", { limit: 10 }),
    context.read("/entries", { limit: 8, values: false }),
    readSources(context),
  ]);
  if (!summary.head) {
    return empty("overview", "This board is empty", "Whatever is posted appears here as it happens.", command(context, "moot investigate --example"));
  }
  const recent = card("Latest entries", more(to("entries"), "All"), latest.items.length ? h("div.rows", latest.items.map(entryRow)) : h("p.note.padded", "None yet."));
  const work = diagnosis.sources.length > 0 && card("Who woke when", more(to("sources"), "Sources"), lanes(diagnosis.sources, context.params.at));
  const told = events.total > 0 && card("Timeline", more(to("timeline"), count(events.total, "event")), story(events.items));
  return [
    outdatedBanner(context, diagnosis),
    figures(summary, diagnosis.sources),
    emitted(context),
    h(
      "div.columns",
      h("div.stack", outcomes.items.map((outcome) => subject(context, outcome, outcomes.position, { brief: true })), work, !told && recent),
      told && h("div.stack", told),
    ),
    told && recent,
  ];
}

function figures(summary, sources) {
  const sum = (name) => sources.reduce((total, source) => total + source[name], 0);
  const used = summary.regions.filter((one) => one.live).length;
  const waiting = summary.open_questions;
  return h(
    "div.figures",
    figure(to("entries"), "Entries", number(summary.entries), `in ${count(used, "region")}`),
    figure(to("questions"), "Awaiting a human", number(waiting), waiting === 1 ? "question" : "questions", waiting > 0 && "urgent"),
    figure(to("sources"), "Activations", number(sum("activations")), `by ${count(sources.filter((one) => one.activations).length, "source")}`),
    figure(to("sources"), "Spent", dollars(sum("usd")), count(sum("tokens"), "token")),
  );
}
