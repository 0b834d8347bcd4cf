// Sends each verdict to the server, in order, and keeps trying while it cannot be saved.

import { byId } from "./dom.js";
import { request } from "./server.js";

const RETRY_MS = 2000;
// Browsers let a request of this many marks outlive its page.
const KEEPALIVE_MARKS = 100;

const unsaved = new Map();
let latest = Promise.resolve();
let retry;

function show(text, failed = false) {
  Object.assign(byId("saved"), { textContent: text, className: failed ? "failed" : "" });
}

async function send(path) {
  const change = unsaved.get(path);
  if (!change) return;
  const json = { min_score: change.threshold, marks: [...change.marks] };
  await request(`${path}/review`, { method: "PATCH", json, keepalive: json.marks.length <= KEEPALIVE_MARKS });
  if (unsaved.get(path) === change) unsaved.delete(path);
  if (!unsaved.size) show("Saved");
}

function tryAgainSoon(error) {
  show(`Not saved: ${error.message}`, true);
  clearTimeout(retry);
  retry = setTimeout(() => [...unsaved.keys()].forEach(sendUnsaved), RETRY_MS);
}

/** Fails if this picture's verdicts cannot be saved now. One that never can holds up no other picture. */
export function sendUnsaved(path) {
  const sent = latest.then(() => send(path));
  latest = sent.catch(tryAgainSoon);
  return sent;
}

export function save(path, marks, threshold) {
  if (!unsaved.size) show("Saving…");
  unsaved.set(path, { threshold, marks: new Set([...(unsaved.get(path)?.marks ?? []), ...marks]) });
  sendUnsaved(path);
}

export const forgetUnsaved = (path) => unsaved.delete(path);

addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
