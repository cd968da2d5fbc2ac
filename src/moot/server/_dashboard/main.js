// Draws the view that the address names, and draws it again whenever the board moves.

import { get, Refusal, Unreachable } from "./api.js";
import { contextOf } from "./context.js";
import { closeDialogs } from "./dialog.js";
import { h, patch } from "./dom.js";
import { onKey } from "./keys.js";
import { keepFollowing, stopFollowing } from "./live.js";
import { empty } from "./parts.js";
import { toggleReplay } from "./replay.js";
import { current, HOME, href } from "./route.js";
import { sidebar, signIn, slider, topbar } from "./shell.js";
import { applyTheme } from "./theme.js";
import { token } from "./token.js";
import { hearEmitted } from "./views/emitted.js";
import { viewOf } from "./views/index.js";
import { pauseBanner } from "./views/pause.js";

const RECHECK_MS = 2000;

const app = document.getElementById("app");
const state = { me: null, route: null, summary: null, connected: true };
let drawing = null;

async function start() {
  const given = location.hash.match(/^#token=(.+)/);
  if (given) {
    token.set(given[1]);
    history.replaceState(null, "", location.pathname);
  }
  leave();
  const used = token.get();
  if (!used) return signOut();
  try {
    const me = await get("v1/me");
    const board = location.hash ? null : (me.first_board ?? (await onlyBoard()));
    if (used !== token.get()) return;
    if (!location.hash) history.replaceState(null, "", href({ board }));
    state.me = me;
  } catch (error) {
    return signOut(error.message);
  }
  draw();
}

/** A store that has just one board opens on it, and any other on the home page. */
async function onlyBoard() {
  const { items, next, unreadable } = await get("v1/boards", { limit: 1 });
  return next == null && !Object.keys(unreadable).length ? items[0]?.name : null;
}

/** Take down all that was shown under the present name. */
function leave() {
  state.me = state.route = null;
  drawing?.control.abort();
  drawing = null;
  stopFollowing();
  closeDialogs();
  patch(app, []);
  delete app.dataset.drawn;
}

function signOut(problem) {
  if (!problem) token.forget();
  leave();
  const submit = (value) => {
    token.set(value);
    start();
  };
  patch(app, [signIn(problem, submit)]);
  app.querySelector("input").focus();
}

/** One drawing at a time. Another view cancels it, and any other news leads to just one more. */
async function draw() {
  if (!state.me) return;
  const view = href({ ...current(), params: {} });
  if (drawing?.view === view) return void (drawing.again = true);
  drawing?.control.abort();
  const mine = (drawing = { view, control: new AbortController(), again: true });
  try {
    while (mine.again && drawing === mine) {
      mine.again = false;
      await drawOnce(mine.control.signal);
    }
  } finally {
    if (drawing === mine) drawing = null;
  }
}

async function drawOnce(signal) {
  const [address, route] = [location.hash, current()];
  const context = contextOf(route, state.me, signal, draw);
  const home = route.view === HOME;
  app.classList.toggle("loading", address !== app.dataset.drawn);
  const [summary, drawn] = await Promise.allSettled([home ? null : context.summary, viewOf(route).draw(context)]);
  if (signal.aborted) return;
  const error = summary.reason ?? drawn.reason;
  if (error?.status === 401) return signOut(error.message);
  if (error && !(error instanceof Refusal || error instanceof Unreachable)) console.error(error);
  const down = error instanceof Unreachable || error?.status >= 500;
  if (home || down) state.connected = !down;
  app.classList.remove("loading");
  keepFollowing(home ? null : route.board, { poll: draw, position: moved, progress: hearEmitted, lost });
  if (down && address === app.dataset.drawn) return paint();
  state.summary = summary.value;
  const content = error ? failure(error, summary.reason?.status === 404) : drawn.value;
  show(route, address, [state.summary?.pause && pauseBanner(context, state.summary.pause), content]);
}

function failure(error, gone) {
  if (!gone) return empty("search", "This cannot be shown", error.message);
  return empty("search", "There is no such board", "It was dropped, or has not been made yet. If a board takes this name, it appears here.");
}

function show(route, address, content) {
  const [before, place] = [state.route && placeOf(state.route), placeOf(route)];
  state.route = route;
  paint(h("div.view", { key: place, class: `of-${viewOf(route).name}` }, content));
  app.dataset.drawn = address;
  document.title = [viewOf(route).title, route.view !== HOME && route.board, "Moot"].filter(Boolean).join(" · ");
  if (before && before !== place) arrive();
}

/** While this stays the same, the page keeps its scroll and focus. */
function placeOf(route) {
  const { offset, before } = route.params;
  if (route.view === HOME) return HOME;
  return href({ ...route, id: viewOf(route).selects ? null : route.id, params: { offset, before } });
}

function arrive() {
  const main = app.querySelector("main");
  main.scrollTop = 0;
  if (!document.activeElement.matches("input")) main.focus();
}

function moved(position) {
  const back = !state.connected;
  state.connected = true;
  if (back) checkName();
  if (back || position !== state.summary?.head) draw();
}

/** A server that has restarted may know this token by another name. */
async function checkName() {
  const me = await get("v1/me").catch(() => state.me);
  if (state.me && JSON.stringify(me) !== JSON.stringify(state.me)) start();
}

function lost(error) {
  if (error?.status === 401) return signOut(error.message);
  state.connected = false;
  if (error?.status === 404 && state.summary) draw();
  else paint();
}

function paint(content) {
  if (!state.route) return;
  const home = state.route.view === HOME;
  const skip = () => app.querySelector("main").focus();
  patch(app, [
    h(
      "div.frame",
      { key: "frame", class: home && "home" },
      h("button.skip.button", { type: "button", onclick: skip }, "Skip to the view"),
      sidebar(state, () => signOut()),
      topbar(state),
      h("main", { tabindex: -1, "data-keep": !content }, content),
      !home && slider(state, () => toggleReplay(state.summary?.head ?? 0, paint)),
    ),
  ]);
}

addEventListener("hashchange", () => {
  closeDialogs();
  if (location.hash.startsWith("#token=")) start();
  else draw();
});
addEventListener("keydown", (event) => state.route && onKey(event, state.summary?.head ?? 0));
document.addEventListener("visibilitychange", () => (document.hidden ? stopFollowing() : draw()));
// What a source emits can end with no commit to say so.
setInterval(() => !document.hidden && app.querySelector(".stream") && draw(), RECHECK_MS);
token.onSignOut(signOut);
applyTheme();
start();
