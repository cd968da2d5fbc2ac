// What surrounds every view: navigation, search, the slider through history, and signing in.

import { h, icon } from "./dom.js";
import { showKeys } from "./keys.js";
import { isPlaying } from "./replay.js";
import { changed, current, HOME, href, replace, to, travel } from "./route.js";
import { switchTheme } from "./theme.js";
import { viewOf, VIEWS } from "./views/index.js";
import { moment, number } from "./words.js";

const logo = () => h("img", { src: "assets/icon.svg", alt: "", width: 26, height: 26 });

export function sidebar({ route, summary, me }, signOut) {
  const link = ([name, { title }]) =>
    h(
      "a",
      { href: to(name), "aria-current": name === route.view && "page" },
      icon(name),
      h("span", title),
      name === "questions" && summary?.open_questions > 0 && h("b.badge", number(summary.open_questions)),
    );
  return h(
    "aside.sidebar",
    h("a.brand", { href: href({}) }, logo(), h("span", "Moot")),
    route.view !== HOME && [
      h("a.board", { href: href({}), title: "All boards" }, h("small", icon("back"), "All boards"), h("b", route.board)),
      h("nav", { "aria-label": "Views" }, [...VIEWS].map(link)),
    ],
    h(
      "div.me",
      { key: "me" },
      h("span.who", h("b", me.name), h("span", me.role)),
      tool("theme", "Switch between light and dark", switchTheme),
      tool("leave", "Sign out", signOut),
    ),
  );
}

function tool(picture, label, onclick) {
  return h("button.tool", { type: "button", "aria-label": label, title: label, onclick }, icon(picture));
}

/** How current the view is: a class, and its words. */
function freshness({ route, summary, connected }) {
  if (!connected) return ["lost", summary === undefined ? "Not connected" : "Reconnecting"];
  if (viewOf(route).onRequest) return ["still", "Runs on request"];
  return route.params.at ? ["past", "Looking back"] : ["now", "Live"];
}

export function topbar(state) {
  const { route } = state;
  const filters = ({ view, id }) => view === HOME || (view === "entries" && id == null);
  const search = ({ target }) => {
    if (filters(current())) replace(changed({ q: target.value, before: null, after: null, inbox: null }));
    else location.hash = to("entries", { q: target.value });
  };
  const [tone, text] = freshness(state);
  const label = route.view === HOME ? "Filter boards and questions" : "Search the board";
  return h(
    "header.topbar",
    h("h1", viewOf(route).title),
    h("span.state", { class: tone, role: "status" }, text),
    h(
      "label.search",
      icon("search"),
      h("input", {
        id: "search",
        type: "search",
        maxlength: 200,
        placeholder: label,
        "aria-label": label,
        value: (filters(route) && route.params.q) || "",
        oninput: search,
      }),
      h("kbd", "/"),
    ),
    h("button.tool", { type: "button", "aria-label": "Keyboard shortcuts", onclick: showKeys }, "?"),
  );
}

export function slider({ route, summary }, togglePlay) {
  const playing = isPlaying();
  const head = summary?.head ?? 0;
  const at = Math.min(Number(route.params.at ?? head) || 0, head);
  return h(
    "footer.slider",
    { class: route.params.at && "past" },
    tool(playing ? "pause" : "play", playing ? "Pause the replay" : "Replay the history", togglePlay),
    h("input", {
      type: "range",
      min: 0,
      max: head,
      value: at,
      disabled: !head,
      "aria-label": "Position in history",
      style: { "--filled": `${head ? (100 * at) / head : 0}%` },
      oninput: (event) => travel(Number(event.target.value), head),
    }),
    h(
      "span.place-in-time",
      h("b", `Commit ${number(at)} of ${number(head)}`),
      summary?.committed_at && h("span", moment(summary.committed_at)),
    ),
    h("a.button", { href: changed({ at: null, before: null }) }, "Back to now"),
  );
}

export function signIn(problem, submit) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(new FormData(event.target).get("token").trim().replace(/^.*#token=/, ""));
  };
  return h(
    "main.gate",
    { key: "gate" },
    h(
      "form.card",
      { onsubmit },
      h("h1.brand", logo(), "Moot"),
      h("p", "Open the link that ", h("code", "moot serve"), " printed, or paste a token."),
      h("label.field", "Token", h("input", { name: "token", type: "password", autocomplete: "off", required: true })),
      problem && h("p.problem", { role: "alert" }, problem),
      h("button.button.primary", "Sign in"),
    ),
  );
}
