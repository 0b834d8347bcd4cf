// The pannable view. A Leaflet position is (y, x) in the picture's pixels, and zoom 0 is full size.

import { byId } from "./dom.js";

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const MAX_ZOOM = 4;
const PAN_PX = 120;
const REVEALED_PX = 130;
const animate = !matchMedia("(prefers-reduced-motion: reduce)").matches;

export const map = L.map("map", {
  crs: L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) }),
  center: [0, 0],
  zoom: 0,
  maxZoom: MAX_ZOOM,
  zoomSnap: 0,
  wheelPxPerZoomLevel: 40,
  zoomAnimation: animate,
  zoomControl: false,
  attributionControl: false,
  keyboard: false,
  trackResize: false,
});
new ResizeObserver(() => map.invalidateSize()).observe(byId("map"));

export const size = { width: 1, height: 1 };
export const boundsOf = ([left, top, right, bottom]) => L.latLngBounds([top, left], [bottom, right]);
export const wholeBounds = () => boundsOf([0, 0, size.width, size.height]);

function fittingZoom() {
  const view = map.getSize();
  return Math.min(2, Math.log2(Math.min(view.x / size.width, view.y / size.height) * 0.97));
}

/** Start on a picture of this size, no further out than `leastZoom`. */
export function frame(width, height, leastZoom = -Infinity) {
  Object.assign(size, { width, height });
  document.body.classList.add("viewing");
  map.invalidateSize();
  map.options.minZoom = Math.max(leastZoom, fittingZoom() - 1);
  map.setView(wholeBounds().getCenter(), fittingZoom(), { reset: true });
}

export function allowWholeView() {
  map.setMinZoom(fittingZoom() - 1);
}

export const fit = () => map.setView(wholeBounds().getCenter(), fittingZoom());
export const zoomBy = (steps) => map.setZoom(map.getZoom() + steps);
export const panBy = (x, y) => map.panBy([x * PAN_PX, y * PAN_PX], { animate });

/** Centre a box, large enough to judge. Not animated: keys can come faster than animations end. */
export function reveal(xyxy) {
  const side = Math.max(xyxy[2] - xyxy[0], xyxy[3] - xyxy[1]);
  map.setView(boundsOf(xyxy).getCenter(), Math.min(3, Math.round(Math.log2(REVEALED_PX / side))), { animate: false });
}

// Leaflet takes the nearest level, which blurs when it is the coarser one or the screen is dense.
const SharpTiles = L.TileLayer.extend({
  _setView(center, zoom, ...rest) {
    this._sharpZoom = Math.ceil(zoom + Math.log2(Math.min(devicePixelRatio, 2)) - 0.1);
    L.TileLayer.prototype._setView.call(this, center, zoom, ...rest);
  },
  _clampZoom() {
    return L.TileLayer.prototype._clampZoom.call(this, this._sharpZoom);
  },
});

export function tileLayer(picture) {
  return new SharpTiles(`${picture.path}/tiles/{level}/{x}/{y}?v=${picture.version}`, {
    level: ({ z }) => -z,
    tileSize: picture.tile_px,
    bounds: wholeBounds(),
    minZoom: -Infinity,
    minNativeZoom: 1 - picture.levels,
    maxNativeZoom: 0,
    updateWhenIdle: false,
    updateWhenZooming: false,
  });
}

byId("zoom-in").onclick = () => zoomBy(1);
byId("zoom-out").onclick = () => zoomBy(-1);
byId("fit").onclick = fit;
