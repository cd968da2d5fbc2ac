// The address holds all that a view shows: #/BOARD/VIEW[/ID]?PARAMETERS.
// The home page is #/, or #/BOARD/home/ID while one of that board's questions is open in it.

import { queryOf } from "./api.js";

export const HOME = "home";

export function current() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/s);
  const [, board = "", view, id] = path.split("/").map(decoded);
  return { board, view: board ? view || "overview" : HOME, id, params: Object.fromEntries(new URLSearchParams(query)) };
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function href({ board, view = "overview", id, params }) {
  const parts = board ? [board, view, id].filter((part) => part != null) : [];
  return "#/" + parts.map(encodeURIComponent).join("/") + queryOf(params);
}

/** Another view of this board, at the same point in its history. */
export function to(view, params = {}, id = undefined) {
  const here = current();
  return href({ board: here.board, view, id, params: { at: here.params.at, ...params } });
}

export const toEntry = (id) => to("entries", {}, id);

/** This view, with some parameters changed. */
export function changed(params) {
  const here = current();
  return href({ ...here, params: { ...here.params, ...params } });
}

/** Go somewhere without adding a step for the Back button. */
export function replace(address) {
  location.replace(address);
}

/** Move through the board's history. Its last position is the present. */
export function travel(position, head) {
  replace(changed({ at: position >= head ? null : Math.max(position, 0), before: null, offset: null }));
}
