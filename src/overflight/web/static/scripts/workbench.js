// Opening a picture: its tiles at once, then progress, then what was found. The address names the picture.

import { byId, clearNotices, notify, thousands } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { stopDrawing } from "./drawing.js";
import { bind } from "./keys.js";
import { openId, pathOf, showList, showSamples, startLibrary, stepPicture } from "./library.js";
import { showPositionsIn } from "./position.js";
import { endReview, startReview } from "./review.js";
import { allSaved } from "./saving.js";
import { showScene, toggleSceneMap } from "./scene.js";
import { ask, pause, request } from "./server.js";
import { allowWholeView, fit, frame, map, tileLayer } from "./viewer.js";

const POLL_MS = 200;

let visit = new AbortController();
let tiles = null;

function showHeading(picture) {
  const facts = picture && [`${thousands(picture.width)} × ${thousands(picture.height)} px`, picture.gsd_m && `${Number(picture.gsd_m.toPrecision(3))} m a pixel`, picture.date];
  byId("title").textContent = picture?.name ?? "";
  byId("facts").textContent = facts?.filter(Boolean).join("  ·  ") ?? "";
  document.title = picture ? `${picture.name} · Overflight` : "Overflight";
}

function showWork({ state, progress: share, error }, seconds) {
  const isActive = state === "waiting" || state === "running";
  const left = seconds > 3 && share > 0.02 && share < 1 ? `, about ${Math.ceil((seconds / share) * (1 - share))} s left` : "";
  const texts = { waiting: "Waiting for other work", running: `Searching: ${Math.floor(share * 100)}%${left}`, cancelled: "Cancelled", failed: error };
  byId("working").hidden = state === "done";
  byId("working-text").textContent = texts[state] ?? "";
  Object.assign(byId("working").querySelector("progress"), { value: share, hidden: !isActive });
  byId("cancel").hidden = !isActive;
  byId("retry").hidden = isActive;
}

async function analyse(picture, signal) {
  const path = `${picture.path}/analysis`;
  const cancel = () => request(path, { method: "DELETE" });
  const start = performance.now();
  byId("cancel").onclick = cancel;
  byId("retry").onclick = () => analyse(picture, signal);
  signal.addEventListener("abort", cancel);
  try {
    let job = await ask(path, { method: "POST", signal });
    for (showWork(job, 0); job.state === "waiting" || job.state === "running"; ) {
      await pause(Math.min(POLL_MS, performance.now() - start));
      job = await ask(path, { signal });
      showWork(job, (performance.now() - start) / 1000);
    }
    if (job.state === "done") showFindings(picture, await ask(`${picture.path}/findings`, { signal }));
  } catch (error) {
    if (!signal.aborted) showWork({ state: "failed", progress: 0, error: error.message });
  } finally {
    signal.removeEventListener("abort", cancel);
  }
}

function showFindings(picture, findings) {
  document.body.classList.add("found");
  findings.notes.forEach(notify);
  byId("summary").hidden = byId("review").hidden = !findings.marks;
  if (findings.marks) startReview(picture, findings);
  showScene(findings.scene);
  offerDownloads(picture, findings.downloads);
}

/** A large raster with no overviews shows a part at once, and all of itself when the server has reduced it. */
async function awaitOverview(picture, signal) {
  const view = () => `${map.getCenter()} ${map.getZoom()}`;
  const first = view();
  let job = await ask(`${picture.path}/overview`, { method: "POST", signal });
  while (job.state === "waiting" || job.state === "running") {
    byId("preparing").hidden = false;
    byId("preparing").querySelector("progress").value = job.progress;
    await pause(POLL_MS);
    job = await ask(`${picture.path}/overview`, { method: "POST", signal });
  }
  byId("preparing").hidden = true;
  if (job.error) return notify(job.error);
  allowWholeView();
  if (view() === first) fit();
}

function close() {
  visit.abort();
  visit = new AbortController();
  tiles?.remove();
  endReview();
  showScene(null);
  showHeading(null);
  showPositionsIn(null);
  offerDownloads(null, []);
  byId("working").hidden = byId("preparing").hidden = true;
  document.body.classList.remove("found");
}

function welcome() {
  document.body.classList.remove("viewing");
  byId("welcome").hidden = false;
  showSamples();
}

async function open() {
  close();
  showList();
  const { signal } = visit;
  const [id, path] = [openId(), pathOf(openId())];
  if (!id) return welcome();
  try {
    await allSaved();
    const picture = { id, path, ...(await ask(path, { signal })) };
    byId("welcome").hidden = true;
    showHeading(picture);
    frame(picture.width, picture.height, picture.is_whole ? -Infinity : 0);
    tiles = tileLayer(picture).addTo(map);
    showPositionsIn(picture);
    if (!byId("library").contains(document.activeElement)) byId("map").focus();
    // The first view goes first: the search would take every core from it.
    await new Promise((resolve) => tiles.once("load remove", resolve));
    await Promise.all([analyse(picture, signal), picture.is_whole || awaitOverview(picture, signal)]);
  } catch (error) {
    if (signal.aborted) return;
    notify(error.message);
    if (!map.hasLayer(tiles ?? {})) welcome();
  }
}

export async function start(setup) {
  bind(["m"], "Show or hide the map of scenes", toggleSceneMap);
  bind(["[", "]"], "Open the previous or the next picture", (key) => {
    clearNotices();
    stepPicture(key === "]" ? 1 : -1);
  });
  bind(["o"], "Upload pictures", () => byId("open").click());
  bind(["s"], "Download", () => byId("download").click());
  bind(["Escape"], "Stop drawing, and dismiss messages", () => {
    stopDrawing();
    clearNotices();
  });
  addEventListener("click", ({ target }) => target.closest("a[href^='#']") && clearNotices());
  await startLibrary(setup);
  addEventListener("hashchange", open);
  await open();
}
