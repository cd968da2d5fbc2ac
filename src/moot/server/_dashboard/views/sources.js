// Which source woke when, at what cost, and why each is not acting now.

import { h } from "../dom.js";
import { button, card, command, empty, facts, folded, legend, more, note, pill, table, time, triggerLinks } from "../parts.js";
import { to } from "../route.js";
import { count, dollars, duration, number, phrase, region } from "../words.js";
import { dropEnded, emitted } from "./emitted.js";
import { lanes } from "./lanes.js";
import { redo } from "./revise.js";

const UNUSED = { activations: 0, tokens: 0, usd: 0 };
const FAILURES = ["failed", "parked"];
/** The states of unfinished work. A source shows the first of them that it has. */
const WORK = {
  working: "started",
  started: "in a run that sends no heartbeat and may have been killed, started",
  retrying: "waiting for another attempt, last failed",
  interrupted: "left by a worker that is gone, started",
};

/** The sources as they are now, with their totals as of the slider. */
export async function readSources(context) {
  const askedAt = performance.now();
  const [found, usage] = await Promise.all([context.read("/sources", { at: null }), context.params.at && context.read("/usage")]);
  for (const source of usage ? found.diagnosis.sources : []) {
    Object.assign(source, Object.hasOwn(usage, source.name) ? usage[source.name] : UNUSED);
  }
  dropEnded(found, askedAt);
  return found;
}

/** Lists and totals leave outdated results out, so a view that could pass for complete says so. */
export function outdatedBanner({ params }, diagnosis) {
  const total = params.at ? 0 : diagnosis.sources.reduce((sum, source) => sum + source.outdated, 0);
  const text = [h("b", `${count(total, "result is", "results are")} outdated`), ", and left out until a worker or the next run has redone the work."];
  return total > 0 && h("div.banner.line", { key: "outdated" }, h("p", text), more(to("sources"), "Sources"));
}

export async function sources(context) {
  const { diagnosis, why_not: held, work } = await readSources(context);
  if (!diagnosis.sources.length) {
    return empty("sources", "No source has run on this board", "Start a worker, and each of its activations shows up here.", command(context, "moot worker MODULE:TEAM"));
  }
  const chosen = diagnosis.sources.find((source) => source.name === context.id);
  if (chosen) return oneSource(context, chosen, held[chosen.name], work[chosen.name]);
  const row = (source) =>
    h(
      "tr",
      { key: source.name },
      h("td.name", h("a", { href: to("sources", {}, source.name) }, source.name)),
      h("td", standing(held[source.name], work[source.name])),
      h("td.dim", cause(held[source.name], work[source.name])),
      [source.activations, source.written, source.tokens].map((n) => h("td.figure.wide", number(n))),
      h("td.figure.wide", dollars(source.usd)),
    );
  return [
    emitted(context),
    card(
      "Who woke when",
      legend(["swatch good", "done"], ["swatch plain", "skipped"], ["swatch warn", "redone"], ["swatch bad", "failed"]),
      lanes(diagnosis.sources, context.params.at),
    ),
    diagnosis.symptoms.length > 0 && symptoms(diagnosis.symptoms),
    card(
      "What each is doing",
      context.params.at ? note("State and writes are as of now") : diagnosis.reason && pill(diagnosis.reason, `Last run: ${diagnosis.reason.replaceAll("_", " ")}`),
      table(["Source", "State", "Detail", "~#Woke", "~#Wrote", "~#Tokens", "~#Cost"], diagnosis.sources.map(row)),
    ),
  ];
}

const statesOf = (work) => Object.keys(WORK).filter((state) => work.some((one) => one.state === state));

const standing = (held, work) => pill(statesOf(work)[0] ?? held.reason);

function cause(held, work) {
  const line = (state) => {
    const since = work.filter((one) => one.state === state).map((one) => one.since).sort();
    return h("p", `${count(since.length, "trigger")}, ${WORK[state]} `, time(since[0]));
  };
  return work.length ? [statesOf(work).map(line), held.traceback && h("p", held.detail)] : held.detail;
}

/** Each distinct traceback once, the latest first. */
function failures(source, held) {
  const alike = Map.groupBy(source.recent.filter((one) => FAILURES.includes(one.ending)).toReversed(), (one) => one.note);
  if (held.traceback && ![...alike.keys()].some((text) => text.endsWith(held.traceback))) alike.set(held.traceback, []);
  const item = ([traceback, times]) =>
    h(
      "div.failure",
      { key: traceback },
      times.length > 0 && h("p.note", `${count(times.length, "time")}, last at `, time(times[0].at), " ", [...new Set(times.flatMap((one) => one.triggers))].map(triggerLinks)),
      h("p.quoted", times[0]?.error ?? held.error),
      h("details", h("summary", "Traceback"), h("pre", traceback)),
    );
  return alike.size > 0 && card("Latest failures", null, [...alike].map(item));
}

function symptoms(found) {
  const item = (one) =>
    h("li", h("p", pill("stalled", phrase(one.kind)), h("b", one.sources.join(", ")), one.detail), one.fix && note(one.fix));
  return card("Worth a look", null, h("ul.symptoms", found.map(item)));
}

function oneSource(context, source, held, work) {
  const tally = (counts) => Object.entries(counts).map(([name, n]) => `${region(name)} × ${number(n)}`).join(", ");
  const known = [
    [work.length ? "Unfinished" : "Not acting because", cause(held, work)],
    ["To change that", !work.length && held.fix],
    ["Trigger", source.trigger],
    ["Writes", source.writes.map(region).join(", ")],
    ["Woken by", tally(source.woken_by)],
    ["Endings", tally(source.endings)],
    ["Refused writes", tally(source.refused)],
  ];
  const row = (one) =>
    h(
      "tr",
      { key: one.position },
      h("td.name", time(one.at)),
      h("td", pill(one.ending)),
      h("td", folded(one.triggers.map(triggerLinks), 4)),
      h("td.dim", !FAILURES.includes(one.ending) ? one.note : one.error),
      h("td.figure", duration(one.seconds)),
    );
  return [
    h(
      "section.heading",
      h(
        "div",
        h("p.line", standing(held, work)),
        h("h2", source.name),
        note(`Version ${source.version} · ${count(source.activations, "activation")} · ${count(source.written, "write")} · ${count(source.tokens, "token")} · ${dollars(source.usd)}`),
      ),
      context.mayAct && source.parked.length > 0 && button("Retry…", () => retry(context, source)),
      context.mayAct && source.activations > 0 && button("Redo…", () => redo(context, source.name)),
      more(to("entries", { author: source.name }), "Its entries"),
    ),
    emitted(context, source.name),
    card("Status", null, facts(known)),
    failures(source, held),
    source.recent.length > 0 && card("Latest activations", null, table(["Finished", "Ending", "Woken by", "Note", "#Took"], source.recent.toReversed().map(row))),
  ];
}

function retry(context, { name, parked }) {
  context.confirm({
    title: "Retry the parked triggers?",
    body: h("p", h("b", name), ` has ${count(parked.length, "parked trigger")}. A worker or the next run tries them again.`),
    button: "Retry",
    submit: () => context.write("/sources/retry", { source: name }),
    done: "They have new attempts.",
  });
}
