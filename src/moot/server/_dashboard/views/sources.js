// Which source woke when, at what cost, and why each is not acting now.

import { h } from "../dom.js";
import { card, command, empty, facts, folded, more, note, pill, table, time } from "../parts.js";
import { to, toEntry } from "../route.js";
import { count, dollars, duration, number, phrase, region } from "../words.js";
import { lanes } from "./lanes.js";

const UNUSED = { activations: 0, tokens: 0, usd: 0 };

/** The sources as they are now, with their totals as of the slider. */
export async function readSources(context) {
  const [found, usage] = await Promise.all([context.read("/sources", { at: null }), context.params.at && context.read("/usage")]);
  for (const source of usage ? found.diagnosis.sources : []) {
    Object.assign(source, Object.hasOwn(usage, source.name) ? usage[source.name] : UNUSED);
  }
  return found;
}

export async function sources(context) {
  const { diagnosis, why_not: held } = await readSources(context);
  if (!diagnosis.sources.length) {
    return empty("sources", "No source has run on this board", "Start a worker, and each of its activations shows up here.", command(context, "moot worker MODULE:TEAM"));
  }
  const chosen = diagnosis.sources.find((source) => source.name === context.id);
  if (chosen) return oneSource(chosen, held[chosen.name]);
  const row = (source) =>
    h(
      "tr",
      { key: source.name },
      h("td.name", h("a", { href: to("sources", {}, source.name) }, source.name)),
      h("td", standing(source, held[source.name])),
      h("td.dim", held[source.name].detail),
      [source.activations, source.written, source.tokens].map((n) => h("td.figure", number(n))),
      h("td.figure", dollars(source.usd)),
    );
  return [
    card(
      "Who woke when",
      h("span.legend", h("i.swatch.good"), "done", h("i.swatch.plain"), "skipped", h("i.swatch.warn"), "redone", h("i.swatch.bad"), "failed"),
      lanes(diagnosis.sources, context.params.at),
    ),
    diagnosis.symptoms.length > 0 && symptoms(diagnosis.symptoms),
    card(
      "Why each is not acting",
      context.params.at ? note("State and writes are as of now") : diagnosis.reason && pill(diagnosis.reason, `Last run: ${diagnosis.reason.replaceAll("_", " ")}`),
      table(["Source", "State", "Because", "#Woke", "#Wrote", "#Tokens", "#Cost"], diagnosis.sources.map(row)),
    ),
  ];
}

const standing = (source, held) => (source.begun.length ? pill("working") : pill(held.reason));

function symptoms(found) {
  const item = (one) =>
    h("li", h("p", pill("stalled", phrase(one.kind)), h("b", one.sources.join(", ")), one.detail), one.fix && note(one.fix));
  return card("Worth a look", null, h("ul.symptoms", found.map(item)));
}

function oneSource(source, held) {
  const tally = (counts) => Object.entries(counts).map(([name, n]) => `${region(name)} × ${number(n)}`).join(", ");
  const known = [
    ["Not acting because", held.detail],
    ["To change that", held.fix],
    ["Trigger", source.trigger],
    ["Writes", source.writes.map(region).join(", ")],
    ["Woken by", tally(source.woken_by)],
    ["Endings", tally(source.endings)],
    ["Refused writes", tally(source.refused)],
    ["Traceback", held.traceback && h("pre", held.traceback)],
  ];
  const trigger = (cue) => (cue.match(/[0-9a-f]{16}/g) ?? []).map((id) => h("a.chip", { href: toEntry(id) }, h("code", id.slice(0, 8))));
  const row = (one) =>
    h(
      "tr",
      { key: one.position },
      h("td.name", time(one.at)),
      h("td", pill(one.ending)),
      h("td", folded(one.triggers.map(trigger), 4)),
      h("td.dim", one.note.trim().split("\n").at(-1)),
      h("td.figure", duration(one.seconds)),
    );
  return [
    h(
      "section.heading",
      h(
        "div",
        h("p.line", standing(source, held)),
        h("h2", source.name),
        note(`Version ${source.version} · ${count(source.activations, "activation")} · ${count(source.written, "write")} · ${count(source.tokens, "token")} · ${dollars(source.usd)}`),
      ),
      more(to("entries", { author: source.name }), "Its entries"),
    ),
    card("Conduct", null, facts(known)),
    source.recent.length > 0 && card("Latest activations", null, table(["Finished", "Ending", "Woken by", "Note", "#Took"], source.recent.toReversed().map(row))),
  ];
}
