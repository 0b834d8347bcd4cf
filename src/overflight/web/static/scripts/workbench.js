// Opening a picture: its tiles at once, then progress, then what was found. The address names the picture.

import { byId, clearNotices, notify, thousands } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { stopDrawing } from "./drawing.js";
import { bind } from "./keys.js";
import { openId, pathOf, showList, showSamples, startLibrary, stepPicture } from "./library.js";
import { showPositionsIn } from "./position.js";
import { endReview, startReview } from "./review.js";
import { sendUnsaved } from "./saving.js";
import { showScale } from "./scale.js";
import { showScene, toggleSceneMap } from "./scene.js";
import { ask, cancelJob, followJob, isUnderWay } from "./server.js";
import { allowWholeView, fit, frame, map, tileLayer } from "./viewer.js";

const duration = (seconds) => (seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`);

let visit = new AbortController();
let tiles = null;

function showHeading(picture) {
  const facts = picture && [`${thousands(picture.width)} × ${thousands(picture.height)} px`, picture.gsd_m && `${Number(picture.gsd_m.toPrecision(3))} m a pixel`, picture.date];
  byId("title").textContent = picture?.name ?? "";
  byId("facts").textContent = facts?.filter(Boolean).join("  ·  ") ?? "";
  document.title = picture ? `${picture.name} · Overflight` : "Overflight";
}

function showWork(job, seconds) {
  const { state, progress: share, error } = job;
  const isActive = isUnderWay(job);
  const left = seconds > 3 && share > 0.02 && share < 1 ? `, about ${duration((seconds / share) * (1 - share))} left` : "";
  const texts = { waiting: "Waiting for other work", running: `Searching: ${Math.floor(share * 100)}%${left}`, cancelled: "Cancelled", failed: error };
  byId("working").hidden = state === "done";
  byId("working-text").textContent = texts[state] ?? "";
  Object.assign(byId("working").querySelector("progress"), { value: share, hidden: !isActive });
  byId("cancel").hidden = !isActive;
  byId("retry").hidden = isActive;
}

async function analyse(picture, signal) {
  const path = `${picture.path}/analysis`;
  byId("cancel").onclick = () => cancelJob(path);
  byId("retry").onclick = () => analyse(picture, signal);
  try {
    if ((await followJob(path, signal, showWork)).state !== "done") return;
    await sendUnsaved(picture.path);
    showFindings(picture, await ask(`${picture.path}/findings`, { signal }));
  } catch (error) {
    if (!signal.aborted) showWork({ state: "failed", progress: 0, error: error.message });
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
  const show = (job) => {
    byId("preparing").hidden = !isUnderWay(job);
    byId("preparing").querySelector("progress").value = job.progress;
  };
  let job;
  do job = await followJob(`${picture.path}/overview`, signal, show);
  while (job.state === "cancelled"); // by another tab that left this picture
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
  showScale(null);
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
    const picture = { id, path, ...(await ask(path, { signal })) };
    byId("welcome").hidden = true;
    showHeading(picture);
    frame(picture.width, picture.height, picture.is_whole ? -Infinity : 0);
    tiles = tileLayer(picture).addTo(map);
    showPositionsIn(picture);
    showScale(picture.gsd_m);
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
