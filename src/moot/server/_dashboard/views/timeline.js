// The story, in order of instant.

import { h } from "../dom.js";
import { empty, hue, pager } from "../parts.js";
import { toEntry } from "../route.js";
import { duration, phrase, utcClock, utcDay } from "../words.js";

const SIZE = 50;

export async function timeline(context) {
  const page = await context.page("/timeline", SIZE);
  if (!page.total) {
    return empty("timeline", "The timeline is empty", "Each TimelineEvent that a source posts takes its place here, in order of when it happened.");
  }
  return [h("section.card", story(page.items, { gaps: true })), pager(page)];
}

export function story(entries, { gaps = false } = {}) {
  const step = ({ id, value, author }, index) => {
    const before = entries[index - 1]?.value.at;
    const later = before && (new Date(value.at) - new Date(before)) / 1000;
    return [
      (!before || utcDay(before) !== utcDay(value.at)) &&
        h("li.day", { key: `day ${id}` }, `${utcDay(value.at)} · UTC`),
      h(
        "li.step",
        { key: id, style: hue(value.stage) },
        h(
          "a",
          { href: toEntry(id) },
          h("span.when", h("time", { datetime: value.at }, utcClock(value.at)), gaps && later >= 1 && h("small", `+${duration(later)}`)),
          h("span.what", h("b", phrase(value.stage.replaceAll("-", " "))), h("span.label", value.description)),
          gaps && h("span.by", author),
        ),
      ),
    ];
  };
  return h("ol.story", entries.map(step));
}
