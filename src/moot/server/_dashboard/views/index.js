// The views, in the order of the sidebar and of their number keys.
// With `selects`, an id picks something within the view. With `onRequest`, the view is not live.

import { empty } from "../parts.js";
import { HOME } from "../route.js";
import { agents } from "./agents.js";
import { entries } from "./entries.js";
import { history } from "./history.js";
import { home } from "./home.js";
import { overview } from "./overview.js";
import { query } from "./query.js";
import { questions } from "./questions.js";
import { sources } from "./sources.js";
import { tasks } from "./tasks.js";
import { timeline } from "./timeline.js";
import { verdicts } from "./verdicts.js";

export const VIEWS = new Map([
  ["overview", { title: "Overview", draw: overview }],
  ["entries", { title: "Entries", draw: entries }],
  ["verdicts", { title: "Verdicts", draw: verdicts }],
  ["questions", { title: "Questions", draw: questions }],
  ["timeline", { title: "Timeline", draw: timeline }],
  ["sources", { title: "Sources", draw: sources }],
  ["agents", { title: "Agents", draw: agents }],
  ["tasks", { title: "Tasks", draw: tasks, selects: true }],
  ["history", { title: "History", draw: history }],
  ["query", { title: "Query", draw: query, onRequest: true }],
]);

export function viewOf({ view }) {
  if (view === HOME) return { name: HOME, title: "Home", draw: home };
  if (VIEWS.has(view)) return { name: view, ...VIEWS.get(view) };
  return { name: "none", title: "Not found", draw: () => empty("search", "There is no such view", "") };
}
