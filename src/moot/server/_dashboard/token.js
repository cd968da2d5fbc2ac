// Each tab keeps the token that it signed in with, so that the name it shows is the one recorded.
// The latest token is also remembered for the tabs that are opened later.

const KEY = "moot.token " + location.pathname;
const signOuts = new BroadcastChannel(KEY);

let held = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
if (held) sessionStorage.setItem(KEY, held);

export const token = {
  get: () => held,
  set(value) {
    held = value;
    for (const storage of [sessionStorage, localStorage]) storage.setItem(KEY, value);
  },
  /** Also signs out every other tab that has the same token. */
  forget() {
    if (!held) return;
    signOuts.postMessage(held);
    if (localStorage.getItem(KEY) === held) localStorage.removeItem(KEY);
    sessionStorage.removeItem(KEY);
    held = null;
  },
  onSignOut(handler) {
    signOuts.onmessage = ({ data }) => data === held && handler();
  },
};
