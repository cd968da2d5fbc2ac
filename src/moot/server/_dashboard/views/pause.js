// Pausing a board's agents, and lifting the pause.

import { field } from "../dialog.js";
import { h } from "../dom.js";
import { button, note } from "../parts.js";

/** It heads every view of a board that is paused. */
export function pauseBanner(context, { by, reason }) {
  const resume = () =>
    context.confirm({
      title: "Resume the work?",
      body: [h("p.quoted", `${by} paused it${reason ? `: ${reason}` : "."}`), note("Agents can claim tasks again at once.")],
      button: "Resume",
      submit: () => context.write("/pause", undefined, "DELETE"),
      done: "Resumed.",
    });
  return h(
    "div.banner.line",
    { key: "pause" },
    h("p", h("b", `Paused by ${by}. `), reason || "No task is handed out."),
    context.mayAct && button("Resume…", resume),
  );
}

export function pauseButton(context, summary) {
  const pause = () =>
    context.confirm({
      title: "Pause the work?",
      body: [field("Reason", "reason"), note("No task is handed out until someone resumes. Running tasks carry on.")],
      button: "Pause",
      submit: (form) => context.write("/pause", { reason: form.get("reason") }, "PUT"),
      done: "Paused.",
    });
  return context.mayAct && !summary.pause && button("Pause…", pause);
}
