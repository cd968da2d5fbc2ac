// A chart of which source was working when.

import { h } from "../dom.js";
import { time, toneOf } from "../parts.js";
import { to } from "../route.js";
import { duration } from "../words.js";

const endingTone = (ending) => (["outrun", "overtaken"].includes(ending) ? "warn" : toneOf(ending));

/** A lane for each source. Idle stretches are shortened, so that runs hours apart share a chart. */
export function lanes(all, at = Infinity) {
  const spans = all.flatMap((source) =>
    source.recent.filter((one) => one.position <= at).map((one) => {
      const end = +new Date(one.at);
      return { ...one, source: source.name, start: end - one.seconds * 1000, end };
    }),
  ).sort((a, b) => a.start - b.start);
  if (!spans.length) return h("p.note.padded", "No activation has finished yet.");
  const longest = Math.max(...spans.map((span) => span.end - span.start), 1);
  let [reach, saved] = [spans[0].start, spans[0].start];
  const breaks = [];
  for (const span of spans) {
    const idle = span.start - reach;
    if (idle > Math.max(2 * longest, 500)) {
      breaks.push({ x: reach - saved + longest / 4, idle });
      saved += idle - longest / 2;
    }
    span.x = span.start - saved;
    reach = Math.max(reach, span.end);
  }
  const share = (ms) => `${(100 * ms) / (reach - saved || 1)}%`;
  const least = Math.max((reach - saved) / 200, 0.005);
  // An outline in the background's colour would hide a brief bar on a narrow screen.
  const bar = (span) =>
    h("rect", { class: `${endingTone(span.ending)} ${span.end - span.start < 4 * least ? "brief" : ""}`, x: share(span.x), width: share(Math.max(span.end - span.start, least)), y: 4, height: 12, rx: 3 });
  const woken = [...Map.groupBy(spans, (span) => span.source)];
  const lane = ([name, own]) =>
    h(
      "a.lane",
      { key: name, href: to("sources", {}, name) },
      h("span.name", name),
      h("svg", { "aria-hidden": "true" }, breaks.map(({ x }) => h("line", { x1: share(x), x2: share(x), y1: 0, y2: 20 })), own.map(bar)),
      h("small", duration(own.reduce((sum, span) => sum + span.seconds, 0))),
    );
  const idle = duration(breaks.reduce((sum, one) => sum + one.idle, 0) / 1000);
  return h(
    "div.lanes",
    woken.map(lane),
    h("p.axis.note", time(new Date(spans[0].start).toISOString()), h("span", breaks.length ? `${idle} idle, left out at the dashes` : duration((reach - saved) / 1000)), time(new Date(reach).toISOString())),
  );
}
