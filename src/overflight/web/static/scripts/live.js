// The live view: the newest frame with what was found in it. The next is asked for only once it is shown.

import { byId, thousands } from "./dom.js";
import { marks } from "./marks.js";
import { showScene } from "./scene.js";
import { ask, pause } from "./server.js";
import { frame, map, size, wholeBounds } from "./viewer.js";

const RETRY_MS = 1000;

let overlay = null;

async function show(shot) {
  const picture = Object.assign(new Image(), { src: shot.jpeg });
  await picture.decode();
  if (!overlay || shot.width !== size.width || shot.height !== size.height) frame(shot.width, shot.height);
  const previous = overlay;
  overlay = L.imageOverlay(picture, wholeBounds()).addTo(map);
  previous?.remove();
  document.body.classList.add("found");
  byId("summary").hidden = !shot.marks;
  marks.load(shot.marks ?? [], new Map(shot.colours), marks.threshold);
  showScene(shot.scene);
}

export async function start({ title }) {
  document.body.classList.add("live");
  byId("title").textContent = title;
  document.title = `${title} · Overflight`;
  let version = 0;
  byId("facts").textContent = "Waiting for the first frame";
  for (;;) {
    try {
      await new Promise(requestAnimationFrame); // a hidden tab asks for nothing
      const news = await ask(`page/live?after=${version}`);
      if (news.shot) await show(news.shot);
      const frameText = news.shot?.frame != null && `frame ${thousands(news.shot.frame)}`;
      if (news.version !== version) byId("facts").textContent = [frameText, news.note].filter(Boolean).join("  ·  ");
      version = news.version;
    } catch (error) {
      byId("facts").textContent = `${error.message} The picture is not live.`;
      version = 0;
      await pause(RETRY_MS);
    }
  }
}
