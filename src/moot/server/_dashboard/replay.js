// Plays a board's history from the slider's position to the present.

import { sleep } from "./api.js";
import { current, travel } from "./route.js";

const STEPS = 80;
const PAUSE_MS = 250;

let playing = null;

export const isPlaying = () => playing != null;

/** It ends as soon as anything else changes the address. `repaint` shows whether it is playing. */
export async function toggleReplay(head, repaint) {
  const replay = (playing = playing ? null : {});
  let at = Number(current().params.at ?? 0);
  let address = location.hash;
  while (replay && playing === replay && location.hash === address && at < head) {
    travel((at += Math.ceil(head / STEPS)), head);
    address = location.hash;
    await sleep(PAUSE_MS);
  }
  if (playing === replay) playing = null;
  repaint();
}
