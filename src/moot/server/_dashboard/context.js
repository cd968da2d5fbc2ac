// What a view is given: its address, and the means to read and write its board.

import { boardPath, get, write } from "./api.js";
import { confirm } from "./dialog.js";

const MOST_ROWS = 1000;

export function contextOf(route, me, signal, redraw) {
  const base = boardPath(route.board);
  const read = (path, params) => get(base + path, { at: route.params.at, ...params }, signal);
  let summary;
  return {
    ...route,
    me,
    signal,
    redraw,
    read,
    mayAct: me.role === "human" && route.params.at == null,

    get summary() {
      return (summary ??= read(""));
    },

    /** Read the page that the address names or, if the list has shrunk, its last page. */
    async page(path, size, params) {
      let offset = Math.max(Math.floor(route.params.offset) || 0, 0);
      let page = await read(path, { ...params, offset, limit: size });
      if (offset && !page.items.length) {
        offset = lastOffset(page.total, size);
        page = await read(path, { ...params, offset, limit: size });
      }
      return { ...page, offset, size };
    },

    /** Read every page of one snapshot. */
    async all(path) {
      let page = await read(path, { limit: MOST_ROWS });
      const items = page.items;
      while (page.next != null) {
        page = await read(path, { at: page.position, offset: page.next, limit: MOST_ROWS });
        items.push(...page.items);
      }
      return items;
    },

    write: (path, body, method = "POST") => write(method, base + path, body).finally(redraw),

    /** Every write goes through a dialog, which says who is about to do what on which board. */
    confirm: (options) => confirm({ ...options, signature: `As ${me.name}, on ${route.board}` }),
  };
}

const lastOffset = (total, size) => Math.max(Math.ceil(total / size) - 1, 0) * size;

/** One page of a list that has been read whole, in the form that `pager` takes. */
export function pageOf(items, wanted, size) {
  const offset = Math.min(Math.max(Math.floor(wanted) || 0, 0), lastOffset(items.length, size));
  const end = offset + size;
  return { items: items.slice(offset, end), total: items.length, next: end < items.length ? end : null, offset, size };
}
