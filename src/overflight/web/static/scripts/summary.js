// The counts, and the threshold's slider with the spread of scores above it.

import { byId, legendRow, thousands } from "./dom.js";
import { marks } from "./marks.js";

const BINS = 50;
const slider = byId("threshold");

function showCounts() {
  const counts = new Map([...marks.colours.keys()].map((label) => [label, 0]));
  let total = 0;
  for (const { label, verdict } of marks.shown) {
    if (verdict === "rejected") continue;
    counts.set(label, counts.get(label) + 1);
    total += 1;
  }
  const isAirplanes = counts.size === 1 && counts.has("airplane");
  byId("count").textContent = thousands(total);
  byId("count-noun").textContent = (isAirplanes ? "airplane" : "object") + (total === 1 ? "" : "s");
  const rows = [...counts].map(([label, count]) => legendRow(label, marks.colours.get(label), thousands(count)));
  byId("class-counts").replaceChildren(...(isAirplanes ? [] : rows));
}

function showHistogram() {
  const { width, height } = byId("histogram");
  const context = byId("histogram").getContext("2d");
  const [least, span] = [Number(slider.min), 1 - slider.min];
  const counts = new Array(BINS).fill(0);
  for (const { score } of marks.all) {
    if (score !== null && score >= least) counts[Math.min(BINS - 1, Math.floor(((score - least) / span) * BINS))] += 1;
  }
  context.clearRect(0, 0, width, height);
  counts.forEach((count, bin) => {
    const bar = Math.sqrt(count / Math.max(1, ...counts)) * height;
    context.fillStyle = least + ((bin + 0.5) / BINS) * span >= marks.threshold ? "#ffd91a" : "#465568";
    context.fillRect((bin * width) / BINS, height - bar, width / BINS - 3, bar);
  });
}

export function nudgeThreshold(by) {
  slider.stepUp(by);
  slider.dispatchEvent(new Event("input"));
  slider.dispatchEvent(new Event("change"));
}

slider.addEventListener("input", () => marks.setThreshold(slider.valueAsNumber));
marks.on("change", () => {
  slider.value = marks.threshold;
  slider.style.setProperty("--share", (marks.threshold - slider.min) / (1 - slider.min));
  byId("threshold-value").textContent = marks.threshold.toFixed(2);
  showCounts();
  showHistogram();
});
