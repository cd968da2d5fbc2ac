// Keeps the page current. A board is followed by its stream, and the home page by polling.

import { boardPath, follow, sleep } from "./api.js";
import { forgetEmitted } from "./views/emitted.js";

const POLL_MS = 2000;

let following = null;

export function stopFollowing() {
  following?.control.abort();
  following = null;
  forgetEmitted();
}

/**
 * Follow a board or, given null, the whole store. `on` has `poll`, `position`, `progress` and `lost`.
 * A hidden tab follows nothing, because a browser allows few connections to one server.
 */
export function keepFollowing(board, on) {
  if (following?.board === board) return;
  stopFollowing();
  if (document.hidden) return;
  following = { board, control: new AbortController() };
  const { signal } = following.control;
  if (board == null) poll(signal, on.poll);
  else follow(boardPath(board) + "/pulse?progress=true", signal, (name, data) => on[name]?.(data), on.lost);
}

/** A listing that is slow is asked for less often, so that it takes at most a tenth of the time. */
async function poll(signal, refresh) {
  await sleep(POLL_MS);
  while (!signal.aborted) {
    const began = performance.now();
    await refresh();
    await sleep(Math.max(POLL_MS, 10 * (performance.now() - began)));
  }
}
