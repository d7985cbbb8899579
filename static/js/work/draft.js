// The answers to one item, with undo. Changes that the server has not confirmed also wait in localStorage.
import { moveValue } from "./moves.js";

const placeOf = (turn) => (turn === null ? "all" : String(turn));
export const turnOf = (place) => (place === "all" ? null : Number(place));

// Kept and merged like an answer, but never a label: a paste mark, or the answer to an attention check.
export const isAside = ({ question }) => question.startsWith("@");

export class Draft extends EventTarget {
  #places = new Map();
  #unsaved = new Map();
  #history = [];

  constructor(work) {
    super();
    this.storageKey = work.id && `turnmark:${work.id}`;
    this.revision = this.base = work.revision;
    this.textVersion = work.moves.length;
    this.#load(work);
    for (const change of Object.values(this.#stored())) {
      // Where newer work reached the server from elsewhere, an old change only fills a gap.
      const isNewest = work.revision <= change.revision;
      const value = moveValue(change.value, turnOf(change.place), work.moves.slice(change.textVersion ?? 0));
      if (isNewest || !(change.key in this.values(change.place))) this.#apply(change.place, change.key, value);
    }
  }

  values(place) {
    if (!this.#places.has(place)) this.#places.set(place, Object.create(null));
    return this.#places.get(place);
  }

  get answers() {
    return this.#entries.filter((entry) => !isAside(entry));
  }

  get asides() {
    return this.#entries.filter(isAside);
  }

  get #entries() {
    return [...this.#places].flatMap(([place, values]) =>
      Object.entries(values).map(([question, value]) => ({ turn: turnOf(place), question, value })),
    );
  }

  get unsaved() {
    return [...this.#unsaved.values()];
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  // `origin` is handed back by undo. Typing in one box undoes as one step.
  set(place, key, value, origin) {
    const last = this.#history.at(-1);
    if (!(origin?.isTyped && last?.origin === origin)) this.#history.push({ place, key, value: this.values(place)[key], origin });
    this.#change(place, key, value);
  }

  // No step of undo: taking a paste back and redoing it must not lose the mark.
  markPasted(place, key, isPasted) {
    const mark = `@pasted:${key}`;
    if (isPasted !== Boolean(this.values(place)[mark])) this.#change(place, mark, isPasted || undefined);
  }

  undo() {
    const step = this.#history.pop();
    if (step) this.#change(step.place, step.key, step.value);
    return step;
  }

  confirm(changes, revision) {
    this.base = Math.max(this.base, revision);
    const stored = this.#stored();
    for (const change of changes) {
      const id = `${change.place} ${change.key}`;
      if (this.#unsaved.get(id) !== change) continue;
      this.#unsaved.delete(id);
      delete stored[id];
    }
    this.#store(stored);
  }

  // Another tab saved first: take its answers, and lay this tab's unsaved changes over them.
  rebase(newer) {
    this.base = newer.revision;
    this.revision = Math.max(this.revision, newer.revision);
    this.#load(newer);
    for (const { place, key, value } of this.unsaved) this.#apply(place, key, value);
    this.dispatchEvent(new Event("rebase"));
  }

  discard() {
    this.#unsaved.clear();
    this.#store({});
  }

  #load({ answers, asides = [] }) {
    this.#places.clear();
    for (const { turn, question, value } of [...answers, ...asides]) this.values(placeOf(turn))[question] = value;
  }

  #apply(place, key, value) {
    if (value === undefined) delete this.values(place)[key];
    else this.values(place)[key] = value;
    const change = { place, key, value, revision: this.revision, textVersion: this.textVersion };
    this.#unsaved.set(`${place} ${key}`, change);
    return change;
  }

  #change(place, key, value) {
    this.#store({ ...this.#stored(), [`${place} ${key}`]: this.#apply(place, key, value) });
    this.dispatchEvent(new CustomEvent("change", { detail: place }));
  }

  // Storage may be full or switched off. The page then relies on the server alone.
  #stored() {
    try {
      return JSON.parse(localStorage.getItem(this.storageKey)) ?? {};
    } catch {
      return {};
    }
  }

  #store(changes) {
    if (!this.storageKey) return;
    try {
      if (Object.keys(changes).length) localStorage.setItem(this.storageKey, JSON.stringify(changes));
      else localStorage.removeItem(this.storageKey);
    } catch {}
  }
}
