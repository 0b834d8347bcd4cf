// The boxes of the open picture, the threshold, the selection and the verdicts: all that the page shows.
// A mark is {xyxy, label, score, verdict}; the score of a drawn box is null.

const leastCertainFirst = (first, second) => (first.score ?? 2) - (second.score ?? 2);

class Marks extends EventTarget {
  all = [];
  shown = [];
  colours = new Map();
  threshold = 0;
  selected = null;
  #history = [];

  /** `colours` maps each class to its CSS colour. */
  load(marks, colours, threshold) {
    Object.assign(this, { all: marks.sort(leastCertainFirst), colours, threshold, selected: null });
    this.#history = [];
    this.#refresh();
  }

  /** Events: "change" (what is shown), "select", and "judge", whose detail is the marks to save. */
  on(name, listener) {
    this.addEventListener(name, (event) => listener(event.detail));
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  setThreshold(threshold) {
    this.threshold = threshold;
    this.#refresh();
  }

  select(mark, { reveal = true } = {}) {
    this.selected = mark;
    this.#emit("select", { reveal });
  }

  step(by) {
    const index = this.selected ? this.shown.indexOf(this.selected) + by : 0;
    if (this.shown[index]) this.select(this.shown[index]);
  }

  /** Judge the selected box, and go on to the next that is unchecked. */
  judge(verdict) {
    if (!this.selected) return this.step(1);
    const index = this.shown.indexOf(this.selected);
    const next = [...this.shown.slice(index + 1), ...this.shown.slice(0, index)].find(isUnchecked);
    this.#record([this.selected], verdict);
    if (next && verdict !== "unchecked") this.select(next);
  }

  acceptRest() {
    this.#record(this.shown.filter(isUnchecked), "accepted");
  }

  add(xyxy, label) {
    const mark = { xyxy, label, score: null, verdict: "rejected" };
    this.all.push(mark);
    this.#record([mark], "accepted");
    this.select(mark, { reveal: false });
  }

  undo() {
    const before = this.#history.pop();
    if (!before) return;
    this.#apply(before);
    if (before.length === 1 && this.shown.includes(before[0][0])) this.select(before[0][0]);
  }

  #record(marks, verdict) {
    this.#history.push(marks.map((mark) => [mark, mark.verdict]));
    this.#apply(marks.map((mark) => [mark, verdict]));
  }

  #apply(verdicts) {
    for (const [mark, verdict] of verdicts) mark.verdict = verdict;
    this.#refresh();
    this.#emit("judge", verdicts.map(([mark]) => mark));
  }

  #refresh() {
    const least = Math.fround(this.threshold); // the server compares float32 scores
    this.shown = this.all.filter((mark) => mark.verdict === "accepted" || (mark.score !== null && mark.score >= least));
    if (!this.shown.includes(this.selected)) this.selected = null;
    this.#emit("change");
  }

  #emit(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}

export const isUnchecked = (mark) => mark.verdict === "unchecked";

export function caption(mark) {
  const score = mark.score === null ? "drawn" : mark.score.toFixed(2);
  return [score, marks.colours.size > 1 && mark.label, mark.track != null && `#${mark.track}`].filter(Boolean).join(" ");
}

export const marks = new Marks();
