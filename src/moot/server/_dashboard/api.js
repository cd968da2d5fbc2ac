// Calls to the server. The token goes in a header, so no other site can ride on it.

import { token } from "./token.js";

const WRITE_MS = 60_000;
/** The server pings a stream every 15 s, so this much silence means that the network is cut. */
const SILENCE_MS = 40_000;
const RECONNECT_MS = 1000;

/** A request that was not carried out. `problem` is the server's JSON. */
export class Refusal extends Error {
  constructor(status, problem) {
    super(problem.detail ?? `The server answered ${status}.`);
    Object.assign(this, { status, problem });
  }
}

export class Unreachable extends Error {}

export function queryOf(params = {}) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return given.length ? "?" + new URLSearchParams(given) : "";
}

/** Make a request, and return what `take` reads from its response. */
export async function send(path, { headers, ...options }, take) {
  const authorization = "Bearer " + token.get()?.replace(/[^!-~]/g, "");
  try {
    const response = await fetch(path, { ...options, headers: { authorization, ...headers } });
    if (response.ok) return await take(response);
    throw new Refusal(response.status, await response.json().catch(() => ({})));
  } catch (error) {
    throw error instanceof Refusal ? error : new Unreachable("The server cannot be reached.", { cause: error });
  }
}

/** Parse JSON, keeping the digits of a whole number that is too long for a float. */
export function parse(text) {
  const exact = (_, value, { source = "" } = {}) => (/^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value);
  return JSON.parse(text, /(^|[\s:,[-])\d{16}/.test(text) ? exact : undefined);
}

const json = async (response) => (response.status === 204 ? null : parse(await response.text()));

export const get = (path, params, signal) => send(path + queryOf(params), { signal }, json);

export function write(method, path, body) {
  const headers = { "content-type": "application/json" };
  return send(path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(WRITE_MS) }, json);
}

export const boardPath = (board) => "v1/boards/" + encodeURIComponent(board);

export const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));

/** Pass each server-sent event to `heard(name, data)`, and each break to `lost`, until `signal` aborts. */
export async function follow(path, signal, heard, lost) {
  while (!signal.aborted) {
    const silence = new AbortController();
    let timer;
    const alive = () => {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), SILENCE_MS);
    };
    alive();
    const options = { signal: AbortSignal.any([signal, silence.signal]) };
    const error = await send(path, options, (response) => readEvents(response, alive, heard)).catch((caught) => caught);
    clearTimeout(timer);
    if (!signal.aborted) lost(error);
    await sleep(RECONNECT_MS);
  }
}

async function readEvents(response, alive, heard) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, name] = ["", ""];
  for (let read; !(read = await reader.read()).done; ) {
    alive();
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event: ")) name = line.slice(7);
      else if (line.startsWith("data: ")) heard(name, parse(line.slice(6)));
    }
  }
}
