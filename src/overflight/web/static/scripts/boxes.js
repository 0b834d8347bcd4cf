// Every box on one canvas, which slides with the picture and is drawn anew only when a move ends.

import { caption, marks } from "./marks.js";
import { map, reveal } from "./viewer.js";

const VERDICT_COLOURS = { accepted: "#4ade80", rejected: "#ff7a7a" };
const DOT_PX = 4;
const CAPTIONED_PX = 26;
const MOST_CAPTIONS = 600;

let hidden = false;

const colourOf = (mark) => VERDICT_COLOURS[mark.verdict] ?? marks.colours.get(mark.label);

// Leaflet's canvas renderer does the sizing, sliding and zooming; only its painting is replaced.
const BoxCanvas = L.Canvas.extend({
  repaint() {
    this._redrawRequest ??= L.Util.requestAnimFrame(this._redraw, this);
  },
  _draw() {
    if (!hidden) paint(this._ctx, this._bounds);
  },
});

function paint(context, { min, max }) {
  const scale = 2 ** map.getZoom();
  const origin = map.getPixelOrigin();
  const placed = ({ xyxy }) => [
    xyxy[0] * scale - origin.x,
    xyxy[1] * scale - origin.y,
    (xyxy[2] - xyxy[0]) * scale,
    (xyxy[3] - xyxy[1]) * scale,
  ];
  const captioned = [];
  let colour;
  for (const mark of marks.shown) {
    const [x, y, width, height] = placed(mark);
    if (x > max.x || y > max.y || x + width < min.x || y + height < min.y) continue;
    if (colour !== colourOf(mark)) context.fillStyle = context.strokeStyle = colour = colourOf(mark);
    if (Math.max(width, height) < DOT_PX) {
      context.fillRect(Math.round(x + width / 2) - 1, Math.round(y + height / 2) - 1, 3, 3);
      continue;
    }
    context.lineWidth = width < CAPTIONED_PX ? 1 : 2;
    context.strokeRect(x, y, width, height);
    if (mark.verdict === "rejected") context.stroke(new Path2D(`M${x} ${y}l${width} ${height}m0 ${-height}l${-width} ${height}`));
    if (width >= CAPTIONED_PX) captioned.push(mark);
  }
  if (marks.selected) {
    const [x, y, width, height] = placed(marks.selected);
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 2 }).strokeRect(x - 3, y - 3, width + 6, height + 6);
  }
  context.font = `600 11px ${getComputedStyle(document.body).fontFamily}`;
  for (const mark of captioned.length <= MOST_CAPTIONS ? captioned : []) {
    const [x, y] = placed(mark);
    context.fillStyle = colourOf(mark);
    context.fillRect(x - 1, y - 15, context.measureText(caption(mark)).width + 8, 15);
    context.fillStyle = "#0b0f14";
    context.fillText(caption(mark), x + 3, y - 4);
  }
}

/** The smallest shown box at a position, with a few screen pixels of grace. */
export function markAt({ lng: x, lat: y }) {
  const grace = 3 / 2 ** map.getZoom();
  const area = ({ xyxy }) => (xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]);
  const holds = ({ xyxy }) => x >= xyxy[0] - grace && x <= xyxy[2] + grace && y >= xyxy[1] - grace && y <= xyxy[3] + grace;
  return marks.shown.filter(holds).sort((first, second) => area(first) - area(second))[0] ?? null;
}

export function toggleBoxes() {
  hidden = !hidden;
  canvas.repaint();
}

map.createPane("boxes").style.zIndex = 450;
const canvas = new BoxCanvas({ padding: 0.25, pane: "boxes" }).addTo(map);
marks.on("change", () => canvas.repaint());
marks.on("select", (how) => {
  if (how.reveal) reveal(marks.selected.xyxy);
  canvas.repaint();
});
