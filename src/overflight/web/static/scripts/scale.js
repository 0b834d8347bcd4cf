// A bar of a round length on the ground, for a picture that knows its scale.

import { byId } from "./dom.js";
import { map } from "./viewer.js";

const LONGEST_PX = 110;

let metresAPixel = null;

function refresh() {
  byId("scale").hidden = !metresAPixel;
  if (!metresAPixel) return;
  const metresOnScreen = metresAPixel / 2 ** map.getZoom();
  const most = LONGEST_PX * metresOnScreen;
  const metres = [5, 2, 1].map((digit) => Number(`${digit}e${Math.floor(Math.log10(most))}`)).find((round) => round <= most) ?? most;
  const [text, bar] = byId("scale").children;
  text.textContent = metres >= 1000 ? `${metres / 1000} km` : `${metres} m`;
  bar.style.width = `${metres / metresOnScreen}px`;
}

export function showScale(gsdM) {
  metresAPixel = gsdM;
  refresh();
}

map.on("zoomend", refresh);
