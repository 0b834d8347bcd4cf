// Keyboard shortcuts, and the dialog that lists them.

import { byId, element } from "./dom.js";

const SHOWN = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
const actions = new Map();

/** `act` is called with the one of `keys` that was pressed. */
export function bind(keys, meaning, act) {
  for (const key of keys) actions.set(key, act);
  const caps = keys.map((key) => element("kbd", {}, SHOWN[key] ?? (key.length > 1 ? key : key.toUpperCase())));
  byId("key-list").append(element("dt", {}, ...caps), element("dd", {}, meaning));
}

addEventListener("keydown", (event) => {
  const key = event.key.length > 1 ? event.key : event.key.toLowerCase();
  // Many layouts type brackets with AltGr or Option, so only letters and named keys leave those to the browser.
  const isSymbol = /^[^a-z]$/.test(key);
  const isBrowsers = event.metaKey || (isSymbol ? event.ctrlKey && !event.altKey : event.ctrlKey || event.altKey);
  const isFields = event.target.type === "search" || (event.target.type === "range" && key.startsWith("Arrow"));
  if (event.defaultPrevented || isBrowsers || isFields || document.querySelector("dialog[open]") || !actions.has(key)) return;
  event.preventDefault();
  actions.get(key)(key);
});

byId("help").onclick = () => byId("keys").showModal();
