// Small helpers for the document. Text only ever enters it as text, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const thousands = (number) => number.toLocaleString("en");

export function legendRow(label, colour, value) {
  const row = element("li", {}, element("span", { title: label }, label), element("b", {}, value));
  row.style.setProperty("--colour", colour);
  return row;
}

/** Show a problem until it is dismissed. */
export function notify(text) {
  if ([...byId("notices").children].some((shown) => shown.firstChild.data === text)) return;
  const dismiss = element("button", { className: "quiet", onclick: () => notice.remove() }, "Dismiss");
  const notice = element("p", {}, text, dismiss);
  byId("notices").append(notice);
}

export const clearNotices = () => byId("notices").replaceChildren();
