// What sources emit while they work, such as a model's reply. The board stores none of it.

import { h, patch } from "../dom.js";
import { card, pill, triggerLinks } from "../parts.js";
import { shown } from "../values.js";

const MOST_STREAMS = 12;
const MOST_PIECES = 4000;
/** `board.run` does not log a start at once, so its streams end by going silent: soon, if their trigger has ever finished. */
const PAUSE_MS = 1500;
const SILENCE_MS = 60_000;

/** By source and trigger: `{source, trigger, attempt, pieces, heardAt}`. */
const streams = new Map();

export const forgetEmitted = () => streams.clear();

/** Another attempt starts afresh, and so does whatever follows a null. */
export function hearEmitted(items) {
  for (const { source, trigger, attempt, value } of items) {
    const key = JSON.stringify([source, trigger]);
    const old = streams.get(key);
    const pieces = old?.attempt === attempt && value !== null ? old.pieces : [];
    if (value !== null && pieces.push(value) > MOST_PIECES) pieces.shift();
    streams.set(key, { source, trigger, attempt, pieces, heardAt: performance.now() });
    if (streams.size > MOST_STREAMS) streams.delete(streams.keys().next().value);
  }
  const place = document.querySelector(".emitted");
  if (place) patch(place, cards(place.dataset.source));
}

/** Drop the streams that have ended, going by `/sources` as it was asked for at `askedAt`. */
export function dropEnded({ diagnosis, work }, askedAt) {
  for (const [key, { source, trigger, heardAt }] of streams) {
    const recent = diagnosis.sources.find((one) => one.name === source)?.recent ?? [];
    const state = work[source]?.find((one) => one.trigger === trigger)?.state;
    const finished = recent.some((one) => one.triggers.includes(trigger));
    const patience = { working: Infinity, started: SILENCE_MS, interrupted: 0, retrying: 0 }[state] ?? (finished ? PAUSE_MS : SILENCE_MS);
    if (askedAt - heardAt > patience) streams.delete(key);
  }
}

/** The place where streams appear: all of them, or one source's. */
export const emitted = (context, source) => context.params.at == null && h("div.emitted.stack", { key: "emitted", "data-source": source }, cards(source));

function cards(only) {
  const one = ([key, { source, trigger, attempt, pieces }]) => {
    const aside = [triggerLinks(trigger), attempt > 1 && pill("retrying", `Attempt ${attempt}`), pill("working", "Draft")];
    return h("div", { key }, card(source, aside, h("div.stream", h("div", content(pieces)))));
  };
  return [...streams].filter(([, { source }]) => only == null || source === only).map(one);
}

/** Pieces of a reply run together. Whole phrases, with no space at either end, are lines of status. */
function content(pieces) {
  if (pieces.some((piece) => typeof piece !== "string")) return shown(pieces.at(-1));
  const phrases = pieces.every((piece) => piece === piece.trim()) && pieces.some((piece) => piece.includes(" "));
  return pieces.join(phrases ? "\n" : "");
}
