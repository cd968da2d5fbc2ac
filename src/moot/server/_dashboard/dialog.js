// Dialogs and toasts. A dialog stays open until its write is acknowledged, and shows a refusal.

import { Refusal, Unreachable } from "./api.js";
import { h, patch } from "./dom.js";
import { toEntry } from "./route.js";
import { number } from "./words.js";

const TOAST_MS = 4000;

/** Good news fades. Bad news stays until it is dismissed. */
export function toast(text, tone = "good") {
  const dismiss = () => element.remove();
  const element = h("p.toast", { class: tone }, text, tone !== "good" && h("button.link", { type: "button", onclick: dismiss }, "Dismiss"));
  document.getElementById("toasts").append(element);
  if (tone === "good") setTimeout(dismiss, TOAST_MS);
}

/** A dialog is about the page behind it, so it closes with that page. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function open(title, form) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove(), onclick: inNewTab }, form);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A link in a dialog leaves the dialog, and what has been typed in it, as they are. */
function inNewTab({ target }) {
  target.closest("a[href]")?.setAttribute("target", "_blank");
}

export function inform(title, body) {
  open(title, h("form", { method: "dialog" }, h("h2", title), body, h("footer", h("button.button", "Close"))));
}

/**
 * Ask before a write. `submit(formData)` makes it, and `done` is the toast that follows.
 * With `preview`, which gives `{content, gist}`, the user first sees what the write would do. It is
 * worked out again on confirming, and if its gist has changed the user must confirm the new one.
 */
export function confirm({ title, body, button, danger, preview, submit, done, signature }) {
  const [previewed, problem] = [h("div.preview"), h("div", { role: "alert" })];
  const yes = h("button.button.primary", { class: danger && "danger" }, button);
  const no = h("button.button", { type: "button", onclick: () => dialog.close() }, "Go back");
  let [gist, busy] = [undefined, false];

  const showPreview = async () => {
    const [before, now] = [gist, await preview()];
    patch(previewed, [h("div.stack", now.content)]);
    return (gist = JSON.stringify(now.gist)) === before;
  };
  const attempt = async (label, work, writing) => {
    busy = true;
    patch(problem, []);
    yes.textContent = label;
    yes.ariaDisabled = "true";
    try {
      await work();
    } catch (error) {
      if (!dialog.open) return writing && toast(`${title} ${explain(error, writing)}`, "bad");
      patch(problem, [refusal(error, writing)]);
      problem.scrollIntoView({ block: "nearest" });
      if (error.problem?.changes || error.status === 404) retire();
    } finally {
      busy = false;
      yes.textContent = button;
      yes.ariaDisabled = null;
    }
  };
  /** What was refused because the board moved on cannot be tried again from this dialog. */
  const retire = () => {
    yes.remove();
    form.onsubmit = (event) => event.preventDefault();
    no.textContent = "Close";
    no.focus();
  };
  const save = async () => {
    if (preview && !(await showPreview())) {
      return patch(problem, [h("p.banner", "This would now do something else. Read it again, then confirm.")]);
    }
    if (!dialog.open) return;
    await submit(new FormData(form));
    dialog.close();
    toast(done);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    if (!busy) attempt("Saving…", save, true);
  };

  const footer = h("footer", yes, no, h("span.note", signature));
  const form = h("form", { onsubmit }, h("h2", title), body, previewed, problem, footer);
  const dialog = open(title, form);
  if (preview) attempt("Checking…", showPreview, false);
}

function explain(error, writing) {
  if (error instanceof Refusal && error.status < 500) return error.message;
  if (!(error instanceof Refusal || error instanceof Unreachable || error instanceof RangeError)) console.error(error);
  return writing && !(error instanceof RangeError) ? `${error.message} This may not have been saved: look at the board before you try again.` : error.message;
}

function refusal(error, writing) {
  const { changes = [], changed = 0 } = error.problem ?? {};
  return h(
    "div.banner.bad",
    h("p", h("b", explain(error, writing))),
    h("ul.changes", changes.map(({ id, text }) => h("li", h("a", { href: toEntry(id) }, text)))),
    changed > changes.length && h("p", `History has the other ${number(changed - changes.length)} changes.`),
  );
}

export const field = (label, name, attributes) => h("label.field", label, h("input", { name, maxlength: 2000, autocomplete: "off", ...attributes }));
