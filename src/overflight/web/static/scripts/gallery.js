// Crops of the shown boxes. Only the rows in view exist, so that any number of them scroll smoothly.

import { byId, element } from "./dom.js";
import { caption, marks } from "./marks.js";

const LEAST_CARD_PX = 88;
const CONTEXT = 1.5;
const gallery = byId("gallery");

let picture;
let cards = new Map();
let cardsMade = 0;

export function showCropsOf(opened) {
  picture = opened;
  gallery.scrollTop = 0;
}

function layout() {
  const columns = Math.max(1, Math.floor(gallery.clientWidth / LEAST_CARD_PX));
  return { columns, side: Math.floor(gallery.clientWidth / columns) };
}

function makeCard(mark) {
  const [left, top, right, bottom] = mark.xyxy;
  const side = Math.ceil(Math.max(right - left, bottom - top) * CONTEXT);
  const [x, y] = [(left + right - side) / 2, (top + bottom - side) / 2].map(Math.round);
  const outline = element("i");
  outline.style.inset = [top - y, x + side - right, y + side - bottom, left - x]
    .map((gap) => `calc(4px + (100% - 8px) * ${gap / side})`)
    .join(" ");
  const crop = element("img", { src: `${picture.path}/crop?x=${x}&y=${y}&side=${side}&v=${picture.version}`, alt: "" });
  const properties = { id: `card-${cardsMade++}`, role: "option", onclick: () => marks.select(mark) };
  const card = element("div", properties, crop, outline, element("span", {}, caption(mark)));
  card.style.setProperty("--colour", marks.colours.get(mark.label));
  byId("cards").append(card);
  return card;
}

function render() {
  const { columns, side } = layout();
  byId("cards").style.height = `${Math.ceil(marks.shown.length / columns) * side}px`;
  const first = Math.max(0, Math.floor(gallery.scrollTop / side) - 1) * columns || 0;
  const count = side && (Math.ceil(gallery.clientHeight / side) + 3) * columns;
  const before = cards;
  cards = new Map(marks.shown.slice(first, first + count).map((mark) => [mark, before.get(mark) ?? makeCard(mark)]));
  for (const [mark, card] of before) {
    if (cards.has(mark)) continue;
    card.firstChild.removeAttribute("src"); // gives up a crop that is still loading
    card.remove();
  }
  [...cards].forEach(([mark, card], offset) => {
    const index = first + offset;
    Object.assign(card, {
      className: `card ${mark.verdict}`,
      ariaLabel: `${mark.label}, ${caption(mark)}, ${mark.verdict}`,
      ariaSelected: String(mark === marks.selected),
      ariaPosInSet: index + 1,
      ariaSetSize: marks.shown.length,
    });
    const [left, top] = [(index % columns) * side, Math.floor(index / columns) * side];
    Object.assign(card.style, { left: `${left}px`, top: `${top}px`, width: `${side}px`, height: `${side}px` });
  });
  gallery.setAttribute("aria-activedescendant", cards.get(marks.selected)?.id ?? "");
}

function scrollToSelected() {
  const { columns, side } = layout();
  const top = Math.floor(marks.shown.indexOf(marks.selected) / columns) * side;
  if (marks.selected) gallery.scrollTop = Math.min(top, Math.max(gallery.scrollTop, top + side - gallery.clientHeight));
  render();
}

gallery.addEventListener("keydown", (event) => {
  const { columns } = layout();
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!step || event.altKey) return;
  event.preventDefault();
  marks.step(step);
});
gallery.addEventListener("scroll", render);
new ResizeObserver(render).observe(gallery);
marks.on("select", scrollToSelected);
marks.on("change", () => {
  gallery.hidden = !marks.shown.length;
  byId("nothing").hidden = !gallery.hidden;
  render();
});
