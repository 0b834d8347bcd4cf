// The review's buttons and keys, and saving what they change.

import { markAt } from "./boxes.js";
import { byId, thousands } from "./dom.js";
import { isDrawing, stopDrawing, toggleDrawing } from "./drawing.js";
import { showCropsOf } from "./gallery.js";
import { bind } from "./keys.js";
import { markReviewed } from "./library.js";
import { isUnchecked, marks } from "./marks.js";
import { save } from "./saving.js";
import { map } from "./viewer.js";

let picture = null;
let isReviewed = false;

export function startReview(opened, findings) {
  [picture, isReviewed] = [opened, findings.reviewed];
  byId("saved").textContent = "";
  byId("threshold").min = findings.least_score;
  showCropsOf(picture);
  marks.load(findings.marks, new Map(findings.colours), findings.min_score);
}

export function endReview() {
  picture = null;
  stopDrawing();
  marks.load([], new Map(), 0);
}

function showProgress() {
  const unchecked = marks.shown.filter(isUnchecked).length;
  const checked = marks.shown.length - unchecked;
  byId("checked").textContent = `${thousands(checked)} of ${thousands(marks.shown.length)} checked`;
  byId("accept-rest").textContent = marks.shown.length ? "Accept the rest" : "Confirm as empty";
  byId("accept-rest").disabled = isReviewed && !unchecked;
  byId("accept").disabled = byId("reject").disabled = !marks.shown.length;
  byId("undo").disabled = !marks.canUndo;
}

function action(keys, meaning, act, buttonId) {
  const whileReviewing = () => picture && act();
  bind(keys, meaning, whileReviewing);
  if (buttonId) byId(buttonId).onclick = whileReviewing;
}

action(["j"], "Go to the next box", () => marks.step(1));
action(["k"], "Go to the previous box", () => marks.step(-1));
action(["a"], "Accept the box, and go on", () => marks.judge("accepted"), "accept");
action(["r", "Delete"], "Reject the box, and go on", () => marks.judge("rejected"), "reject");
action(["u"], "Leave the box unchecked", () => marks.judge("unchecked"));
action(["d"], "Draw a missed box", toggleDrawing, "draw");
action(["z"], "Undo", () => marks.undo(), "undo");
byId("accept-rest").onclick = () => marks.acceptRest();

map.on("click", ({ latlng }) => isDrawing() || marks.select(markAt(latlng), { reveal: false }));
marks.on("change", showProgress);
marks.on("judge", (changed) => {
  isReviewed = true;
  save(picture.path, changed, marks.threshold);
  markReviewed(picture.id);
  showProgress();
});
// Looking at a picture is not reviewing it, so the threshold alone starts no review.
byId("threshold").addEventListener("change", () => picture && isReviewed && save(picture.path, [], marks.threshold));
