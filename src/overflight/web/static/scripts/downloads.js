// The dialog of output formats.

import { byId, element } from "./dom.js";
import { marks } from "./marks.js";
import { sendUnsaved } from "./saving.js";
import { request } from "./server.js";

async function download(picture, offer) {
  byId("download-state").textContent = `Preparing ${offer.file_name}…`;
  try {
    await sendUnsaved(picture.path);
    const response = await request(`${picture.path}/downloads/${offer.ending}?min_score=${marks.threshold}`);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: offer.file_name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    byId("download-state").textContent = `Downloaded ${offer.file_name}`;
  } catch (error) {
    byId("download-state").textContent = error.message;
  }
}

export function offerDownloads(picture, offers) {
  const button = (offer) => element("button", { onclick: () => download(picture, offer) }, offer.title, element("small", {}, offer.purpose));
  const groups = [...new Set(offers.map(({ group }) => group))].flatMap((group) => [
    element("h2", {}, group),
    element("div", {}, ...offers.filter((offer) => offer.group === group).map(button)),
  ]);
  byId("formats").replaceChildren(...groups);
  byId("download").disabled = !offers.length;
}

byId("download").onclick = () => {
  byId("download-state").textContent = "";
  byId("downloads").showModal();
  byId("formats").querySelector("button").focus();
};
