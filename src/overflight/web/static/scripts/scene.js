// The scene's name, or a large raster's map of scenes.

import { byId, element, legendRow } from "./dom.js";
import { boundsOf, map, size } from "./viewer.js";

const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

let cells = null;
let overlay = null;

/** `scene` is null, or {label, shares: [{label, share, colour}], cells}, with either a label or cells. */
export function showScene(scene) {
  overlay?.remove();
  cells = scene?.cells ?? null;
  overlay = cells && overlayOf(cells);
  byId("scene").hidden = !scene;
  Object.assign(byId("scene-tag"), { hidden: !scene?.label, textContent: scene?.label ?? "" });
  byId("scene-map").hidden = !cells;
  offerMap(false);
  const rows = (scene?.shares ?? []).map(({ label, share, colour }) => legendRow(label, colour, percent(share)));
  byId("scene-classes").replaceChildren(...rows);
}

function overlayOf({ class_ids: rows, colours, cell_px: [cellWidth, cellHeight] }) {
  const canvas = element("canvas", { width: rows[0].length, height: rows.length });
  const context = canvas.getContext("2d");
  rows.forEach((row, y) =>
    row.forEach((classId, x) => classId < 0 || Object.assign(context, { fillStyle: colours[classId] }).fillRect(x, y, 1, 1)),
  );
  const [width, height] = [canvas.width * cellWidth, canvas.height * cellHeight];
  const layer = L.imageOverlay(canvas.toDataURL(), boundsOf([0, 0, width, height]), { opacity: 0.4, className: "cells" });
  // The last cells may reach past the picture.
  const clipPath = `inset(0 ${100 - (100 * size.width) / width}% ${100 - (100 * size.height) / height}% 0)`;
  return layer.on("add", () => Object.assign(layer.getElement().style, { clipPath }));
}

export function sceneAt(x, y) {
  return cells?.classes[cells.class_ids[Math.floor(y / cells.cell_px[1])]?.[Math.floor(x / cells.cell_px[0])]];
}

export function toggleSceneMap() {
  if (!overlay) return;
  const shows = !map.hasLayer(overlay);
  if (shows) overlay.addTo(map);
  else overlay.remove();
  offerMap(shows);
}

function offerMap(isShown) {
  byId("scene-map").firstChild.textContent = isShown ? "Hide the map" : "Show the map";
}

byId("scene-map").onclick = toggleSceneMap;
