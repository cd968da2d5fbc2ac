// Keyboard shortcuts.

import { inform } from "./dialog.js";
import { h } from "./dom.js";
import { current, HOME, href, to, travel } from "./route.js";
import { switchTheme } from "./theme.js";
import { VIEWS } from "./views/index.js";

const KEYS = [
  ["/", "Search"],
  ["h", "Home: all boards and questions"],
  ["1 … 0", "Go to a view"],
  ["j  k", "Next and previous item"],
  ["[  ]", "One commit back, or forward"],
  ["n", "Back to now"],
  ["t", "Light or dark"],
  ["?", "This list"],
];

export function showKeys() {
  inform("Keyboard shortcuts", h("dl.keys", KEYS.map(([keys, does]) => [h("dt", h("kbd", keys)), h("dd", does)])));
}

export function onKey(event, head) {
  const typing = event.target.closest("input:not([type=range]), textarea, select, dialog");
  if (event.key === "Escape" && event.target.id === "search") document.querySelector("main").focus();
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const at = Number(current().params.at ?? head);
  const onBoard = current().view !== HOME;
  const view = onBoard && /^\d$/.test(event.key) && [...VIEWS.keys()][(Number(event.key) + 9) % 10];
  const act = {
    "/": () => document.getElementById("search").focus(),
    "?": showKeys,
    h: () => (location.hash = href({})),
    "[": () => onBoard && travel(at - 1, head),
    "]": () => onBoard && travel(at + 1, head),
    n: () => onBoard && travel(head, head),
    t: switchTheme,
    j: () => step(1),
    k: () => step(-1),
  }[event.key];
  if (view) location.hash = to(view);
  else if (act) act();
  else return;
  event.preventDefault();
}

function step(by) {
  const items = [...document.querySelectorAll("main :is(a[href], button, summary)")].filter((item) => item.checkVisibility());
  items[Math.max(items.indexOf(document.activeElement) + by, 0)]?.focus();
}
