// The whole store: one inbox of open questions, and how each board stands.

import { get } from "../api.js";
import { h } from "../dom.js";
import { card, command, cursorPager, empty, figure, note, pill, table, time } from "../parts.js";
import { changed, HOME, href } from "../route.js";
import { count, dollars, number } from "../words.js";
import { question } from "./questions.js";
import { subject } from "./verdicts.js";

const QUESTIONS = 10;
const BOARDS = 25;
/** Counting stops here, so that the page costs the same however many boards there are. */
const COUNTED = 50;
const FILTERS = [["Waiting", "has_questions"], ["Failing", "has_failures"], ["Working", "has_work"]];

export async function home(context) {
  const { q, only, after, inbox: cursor } = context.params;
  const list = (path, params) => get(`v1/${path}`, { q, ...params }, context.signal);
  /** A later page that has emptied gives way to the first. */
  const page = async (path, start, params) => {
    const found = await list(path, { ...params, after: start });
    return start && !found.items.length ? list(path, params) : { ...found, start };
  };
  const filter = FILTERS.some(([, name]) => name === only) && { [only]: true };
  const [asked, boards, opened, ...counts] = await Promise.all([
    page("questions", cursor, { limit: QUESTIONS }),
    page("boards", after, { limit: BOARDS, ...filter }),
    context.id != null && openedCard(context),
    list("questions", { limit: COUNTED }),
    list("boards", { limit: COUNTED, has_failures: true }),
    list("boards", { limit: COUNTED, has_work: true }),
  ]);
  const unreadable = Object.entries(Object.assign({}, ...[asked, boards, ...counts].map((one) => one.unreadable)));
  if (!boards.items.length && !unreadable.length && !q && !filter) {
    const text = "Each board that this token may see appears here once something is posted to it.";
    return empty("overview", "No boards yet", text, command({ me: context.me }, "moot investigate --example"));
  }
  return [
    figures(...counts),
    unreadable.map(([name, error]) => h("p.banner.bad", { key: `unreadable ${name}` }, h("b", `${name} cannot be read. `), error)),
    inbox(context, asked, opened, unreadable.length > 0),
    boardList(context, boards),
  ];
}

function figures(asked, failing, working) {
  const one = ({ items, next }, title, only, thing, tone) => {
    const value = number(items.length) + (next == null ? "" : "+");
    return figure(changed({ only, after: null }), title, value, items.length === 1 ? thing : `${thing}s`, items.length > 0 && tone);
  };
  return h(
    "div.figures",
    one(asked, "Awaiting a human", "has_questions", "question", "urgent"),
    one(failing, "Failing", "has_failures", "board", "failing"),
    one(working, "With work to do", "has_work", "board"),
  );
}

/** A conflict's id changes with its grounds, so the address names its subject too. */
async function openedCard(context) {
  const { about } = context.params;
  const reading = about == null ? context.read("/questions", { id: context.id }) : context.read("/outcomes", { about });
  const page = await reading.catch((error) => (error.status === 404 ? { items: [] } : Promise.reject(error)));
  return page.items.map((one) => (about == null ? question : subject)(context, one, page.position))[0];
}

function inbox(context, page, opened, partial) {
  const row = (asked) => {
    const isOpen = asked.board === context.board && (asked.about == null ? asked.id === context.id : asked.about === context.params.about);
    const place = isOpen ? {} : { board: asked.board, view: HOME, id: asked.id };
    const address = href({ ...place, params: { ...context.params, about: isOpen ? null : asked.about } });
    return h(
      "div",
      { key: `${asked.board} ${asked.about ?? asked.id}` },
      h(
        "a.row",
        { href: address, "aria-expanded": String(isOpen) },
        h("b.author", { title: asked.board }, asked.board),
        h("span.label", asked.text),
        asked.about != null && pill("kept_both", "Conflict"),
        asked.deadline && h("span.pill.warn", "Due ", time(asked.deadline)),
        h("span.by", asked.asked_by),
        time(asked.asked_at),
      ),
      isOpen && h("div.opened", opened),
    );
  };
  const nothing = context.params.q ? "No open question matches." : `Nothing awaits a human on any board${partial ? " that could be read" : ""}.`;
  return h(
    "section.card.inbox",
    { key: "inbox" },
    h("header", h("h2", "Inbox"), note("Open questions, board by board")),
    page.items.length ? h("div.rows", page.items.map(row)) : h("p.note.padded", nothing),
    cursorPager("inbox", page.start, page.next),
  );
}

function boardList({ params }, page) {
  const choice = ([text, name]) => h("a", { href: changed({ only: name, after: null }), "aria-current": name === params.only && "true" }, text);
  const row = (board) =>
    h(
      "tr",
      { key: board.name },
      h("td.name", h("a", { href: href({ board: board.name }) }, board.name)),
      h("td", h("span.line.wrap", standing(board))),
      h("td.dim.wide", time(board.active_at)),
      h("td.figure.wide", number(board.entries)),
      h("td.figure.wide", number(board.tokens)),
      h("td.figure", dollars(board.usd)),
    );
  return card(
    "Boards",
    h("nav.segments", { "aria-label": "Boards to show" }, [["All"], ...FILTERS].map(choice)),
    page.items.length
      ? table(["Board", "State", "~Last active", "~#Entries", "~#Tokens", "#Cost"], page.items.map(row))
      : h("p.note.padded", "No board matches."),
    cursorPager("after", page.start, page.next),
  );
}

function standing(board) {
  const link = (view, content) => h("a.plain-link", { href: href({ board: board.name, view }) }, content);
  const failure = board.parked ? `${number(board.parked)} parked` : `Last run: ${board.reason?.replaceAll("_", " ")}`;
  const marks = [
    board.open_questions > 0 && link("questions", pill("needs_human", count(board.open_questions, "question"))),
    board.has_failures && link("sources", pill("failed", failure)),
    board.has_work && link("sources", pill("working", "Work to do")),
    board.due && h("span.note", "Wakes ", time(board.due)),
  ];
  return marks.some(Boolean) ? marks : h("span.dim", "Quiet");
}
