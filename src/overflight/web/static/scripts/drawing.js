// Drawing a box that the model missed, with the pointer or with the keys.

import { byId } from "./dom.js";
import { marks } from "./marks.js";
import { ARROWS, boundsOf, map, size } from "./viewer.js";

const START_PX = 80;
const STEP_PX = 4;
const LEAST_SIDE_PX = 2;

const outline = L.rectangle(boundsOf([0, 0, 1, 1]), { color: "#fff", weight: 2, dashArray: "5 4", fillOpacity: 0.1, interactive: false });
let draft = null;
let label;
let corner = null;

export const isDrawing = () => draft !== null;
const inPicturePixels = (screenPx) => screenPx / 2 ** map.getZoom();

function setDraft(xyxy) {
  const limits = [size.width, size.height];
  draft = xyxy.map((value, index) => Math.min(Math.max(Math.round(value * 10) / 10, 0), limits[index % 2]));
  outline.setBounds(boundsOf(draft));
}

function setLabel(chosen) {
  byId("drawing-label").textContent = label = chosen;
}

function showMode() {
  byId("drawing-hint").hidden = !isDrawing();
  byId("class-hint").hidden = marks.colours.size < 2;
  byId("draw").ariaPressed = String(isDrawing());
  byId("map").classList.toggle("drawing", isDrawing());
  map.dragging[isDrawing() ? "disable" : "enable"]();
}

export function stopDrawing() {
  draft = corner = null;
  outline.remove();
  showMode();
}

export function toggleDrawing() {
  if (isDrawing()) return stopDrawing();
  const { lng: x, lat: y } = map.getCenter();
  const reach = inPicturePixels(START_PX / 2);
  setDraft([x - reach, y - reach, x + reach, y + reach]);
  setLabel(marks.colours.has(label) ? label : [...marks.colours.keys()][0]);
  outline.addTo(map);
  showMode();
  byId("map").focus();
}

function finish() {
  if (Math.min(draft[2] - draft[0], draft[3] - draft[1]) < LEAST_SIDE_PX) return;
  marks.add(draft, label);
  stopDrawing();
}

function nudge([x, y], resizes) {
  const [left, top, right, bottom] = draft;
  const clamped = (value, least, most) => Math.min(Math.max(value, least), most);
  const [across, down] = [x, y].map((sign) => sign * inPicturePixels(STEP_PX));
  const dx = clamped(across, resizes ? left + LEAST_SIDE_PX - right : -left, size.width - right);
  const dy = clamped(down, resizes ? top + LEAST_SIDE_PX - bottom : -top, size.height - bottom);
  setDraft(resizes ? [left, top, right + dx, bottom + dy] : [left + dx, top + dy, right + dx, bottom + dy]);
  map.panInside(boundsOf(draft).getCenter(), { padding: [START_PX, START_PX], animate: false });
}

byId("map").addEventListener("keydown", (event) => {
  if (!isDrawing() || event.ctrlKey || event.metaKey || event.altKey) return;
  const labels = [...marks.colours.keys()];
  if (event.key in ARROWS) nudge(ARROWS[event.key], event.shiftKey);
  else if (event.key === "Enter") finish();
  else if (event.key.toLowerCase() === "c") setLabel(labels[(labels.indexOf(label) + 1) % labels.length]);
  else return;
  event.preventDefault();
});

byId("map").addEventListener("pointerdown", (event) => {
  if (!isDrawing() || event.button !== 0) return;
  corner = map.mouseEventToLatLng(event);
  byId("map").setPointerCapture(event.pointerId);
});

function dragTo(event) {
  const dragged = L.latLngBounds(corner, map.mouseEventToLatLng(event));
  const isDrag = Math.min(dragged.getEast() - dragged.getWest(), dragged.getNorth() - dragged.getSouth()) >= inPicturePixels(STEP_PX);
  if (isDrag) setDraft([dragged.getWest(), dragged.getSouth(), dragged.getEast(), dragged.getNorth()]);
  return isDrag;
}

byId("map").addEventListener("pointermove", (event) => corner && dragTo(event));
byId("map").addEventListener("pointerup", (event) => {
  if (corner && dragTo(event)) finish();
  corner = null;
});
