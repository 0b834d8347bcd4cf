// The coordinates under the pointer or, when it is elsewhere, of the view's centre.

import { byId } from "./dom.js";
import { sceneAt } from "./scene.js";
import { ask } from "./server.js";
import { map, wholeBounds } from "./viewer.js";

let picture = null;
let pointer = null;
let isAsking = false;
let isStale = false;

export function showPositionsIn(opened) {
  picture = opened;
  refresh();
}

const degrees = (value, sides) => `${Math.abs(value).toFixed(6)}° ${sides[value < 0 ? 1 : 0]}`;

async function describe({ lng: x, lat: y }) {
  const place = picture.placed && (await ask(`${picture.path}/position?x=${x}&y=${y}`).catch(() => null));
  const onEarth = place && `${place.approximate ? "about " : ""}${degrees(place.latitude, "NS")}, ${degrees(place.longitude, "EW")}`;
  return [onEarth, `x ${Math.floor(x)}, y ${Math.floor(y)}`, sceneAt(x, y)].filter(Boolean).join("  ·  ");
}

// The server knows the projection. One question at a time, always about the newest position.
async function refresh() {
  isStale = true;
  if (isAsking) return;
  isAsking = true;
  while (isStale) {
    isStale = false;
    const at = pointer ? map.containerPointToLatLng(pointer) : map.getCenter();
    byId("position").textContent = picture && wholeBounds().contains(at) ? await describe(at) : "";
  }
  isAsking = false;
}

function follow(point) {
  pointer = point;
  refresh();
}

byId("map").addEventListener("pointermove", (event) => follow(map.mouseEventToContainerPoint(event)));
byId("map").addEventListener("pointerleave", () => follow(null));
map.on("moveend", refresh);
