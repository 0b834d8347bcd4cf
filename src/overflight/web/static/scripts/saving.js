// Sends each verdict to the server, in order, and keeps trying while it cannot be saved.

import { byId } from "./dom.js";
import { pause, request } from "./server.js";

const RETRY_MS = 2000;
// Browsers let a request of this many marks outlive its page.
const KEEPALIVE_MARKS = 100;

const waiting = new Map();
let sending = null;

function show(text, failed = false) {
  Object.assign(byId("saved"), { textContent: text, className: failed ? "failed" : "" });
}

async function sendAll() {
  for (const [path, change] of waiting) {
    waiting.delete(path);
    const json = { min_score: change.threshold, marks: [...change.marks] };
    try {
      await request(`${path}/review`, { method: "PATCH", json, keepalive: json.marks.length <= KEEPALIVE_MARKS });
    } catch (error) {
      show(`Not saved: ${error.message}`, true);
      enqueue(path, json.marks, waiting.get(path)?.threshold ?? change.threshold);
      await pause(RETRY_MS);
    }
  }
  sending = null;
  show("Saved");
}

function enqueue(path, marks, threshold) {
  waiting.set(path, { threshold, marks: new Set([...(waiting.get(path)?.marks ?? []), ...marks]) });
}

export function save(path, marks, threshold) {
  enqueue(path, marks, threshold);
  if (sending) return;
  show("Saving…");
  sending = sendAll();
}

export const allSaved = () => sending ?? Promise.resolve();

addEventListener("beforeunload", (event) => sending && event.preventDefault());
