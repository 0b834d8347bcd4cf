// The list of pictures, and adding to it by upload.

import { byId, clearNotices, element, notify, thousands } from "./dom.js";
import { forgetUnsaved } from "./saving.js";
import { ask, request, upload } from "./server.js";

const MOST_LISTED = 200;

let entries = [];
let setup;

export const openId = () => location.hash.slice(1);
export const pathOf = (id) => `page/pictures/${encodeURIComponent(id)}`;
const megabytes = (count) => (count >= 1000 ? `${thousands(count / 1000)} GB` : `${count} MB`);
const matching = () => entries.filter(({ name }) => name.toLowerCase().includes(byId("filter").value.toLowerCase()));

function row(entry) {
  const link = element("a", { href: `#${entry.id}`, title: entry.name }, element("span", {}, entry.name));
  link.classList.toggle("reviewed", entry.reviewed);
  if (entry.id === openId()) link.ariaCurrent = "page";
  const remover = element("button", { className: "quiet", ariaLabel: `Remove ${entry.name}`, onclick: () => remove(entry) }, "×");
  return element("li", {}, link, ...(entry.kind === "upload" ? [remover] : []));
}

export function showList() {
  const focused = byId("pictures").querySelector("a:focus")?.hash;
  const groups = Object.entries({ upload: "Uploads", folder: setup.folder, sample: "Samples" }).flatMap(([kind, heading]) => {
    const members = matching().filter((entry) => entry.kind === kind);
    if (!members.length) return [];
    const first = Math.max(0, members.findIndex(({ id }) => id === openId()) - MOST_LISTED / 2);
    const listed = members.slice(first, first + MOST_LISTED);
    const more = element("p", {}, `${thousands(members.length - listed.length)} more: type part of a name`);
    return [element("h2", {}, heading), element("ul", {}, ...listed.map(row)), ...(listed.length < members.length ? [more] : [])];
  });
  byId("pictures").replaceChildren(...groups);
  byId("pictures").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", container: "nearest" });
  [...byId("pictures").querySelectorAll("a")].find(({ hash }) => hash === focused)?.focus();
}

async function reload() {
  const listing = await ask("page/pictures");
  entries = listing.pictures;
  listing.problems.forEach(notify);
  showList();
}

export function markReviewed(id) {
  const entry = entries.find((entry) => entry.id === id);
  if (!entry || entry.reviewed) return;
  entry.reviewed = true;
  showList();
}

export function stepPicture(by) {
  const next = matching()[matching().findIndex(({ id }) => id === openId()) + by];
  if (next) location.hash = next.id;
}

async function remove(entry) {
  if (entry.reviewed && !confirm(`Remove ${entry.name} and its review?`)) return;
  await request(pathOf(entry.id), { method: "DELETE" });
  forgetUnsaved(pathOf(entry.id));
  if (entry.id === openId()) location.hash = "";
  await reload();
}

async function add(files) {
  const [text, progress] = byId("uploading").children;
  let first;
  clearNotices();
  for (const [index, file] of files.entries()) {
    text.textContent = `Uploading ${file.name}` + (files.length > 1 ? ` (${index + 1} of ${files.length})` : "");
    byId("uploading").hidden = false;
    try {
      if (file.size > setup.max_upload_mb * 1e6) throw new Error(`${file.name}: is larger than ${megabytes(setup.max_upload_mb)}`);
      const { id } = await upload("page/pictures", file, (share) => (progress.value = share));
      location.hash = first ??= id;
    } catch (error) {
      notify(error.message);
    }
  }
  byId("uploading").hidden = true;
  await reload();
}

function acceptFiles() {
  byId("open").onclick = byId("choose").onclick = () => byId("chooser").click();
  byId("chooser").onchange = ({ target }) => {
    add([...target.files]);
    target.value = "";
  };
  addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    document.body.classList.remove("dropping");
    add([...event.dataTransfer.files]);
  });
}

export function showSamples() {
  const card = ({ id, name }) => element("a", { href: `#${id}` }, element("img", { src: `${pathOf(id)}/tiles/2/0/0`, alt: "" }), name);
  byId("samples").replaceChildren(...entries.filter(({ kind }) => kind === "sample").map(card));
}

export async function startLibrary(given) {
  setup = given;
  byId("upload-limit").textContent = megabytes(setup.max_upload_mb);
  byId("filter").oninput = showList;
  acceptFiles();
  await reload();
}
