// What differs between an earlier commit and the one that the slider is on.

import { h } from "../dom.js";
import { card, more, pager, pill, tag } from "../parts.js";
import { changed, to, toEntry } from "../route.js";
import { count, number } from "../words.js";

const SIZE = 50;

export async function difference(context) {
  const { since } = context.params;
  const page = await context.page("/diff", SIZE, { since });
  const row = ({ kind, before, after, cause }) => {
    const entry = after ?? before;
    return h(
      "div.row.commit",
      { key: entry.id },
      pill(kind),
      h(
        "div.deeds",
        h("a.line", { href: toEntry(entry.id) }, tag(entry.type), h("span", entry.label)),
        before && after && h("a.note", { href: toEntry(before.id) }, `Was: ${before.label}`),
        cause.id !== entry.id && h("a.note", { href: toEntry(cause.id) }, `Because of: ${cause.label}`),
      ),
    );
  };
  const title = `${count(page.total, "difference")} from commit ${number(Number(since))} to ${number(page.position)}`;
  return card(title, more(changed({ since: null, offset: null }), "The commits"), h("div.rows", page.items.map(row)), pager(page));
}

export const compareLink = (since) => h("a.rest", { href: to("history", { since }), title: "What differs from the board after this commit" }, "Compare");
