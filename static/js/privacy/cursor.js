// Where the reviewer is in one conversation: at a mask, in a text, and perhaps with words picked.
import { Picker } from "../text/picker.js";
import { Source } from "../text/source.js";

const byId = (id) => document.getElementById(id);
const picked = new Highlight();
CSS.highlights.set("picked", picked);

export class Cursor {
  mask = null;
  text = null;
  #picker = null;

  constructor(root) {
    picked.clear();
    this.texts = [...root.querySelectorAll(".turn-text")];
    // The sort is stable, so masks that are equally certain come in reading order.
    this.masks = JSON.parse(root.dataset.masks ?? "[]").sort((a, b) => a.isAccepted - b.isAccepted || a.confidence - b.confidence);
    for (const mask of this.masks) {
      mask.text = root.querySelector(`[data-turn="${mask.turn}"][data-reply="${mask.reply}"]`);
      mask.chip = mask.text.querySelectorAll(".mask")[mask.mask];
      mask.chip?.classList.toggle("accepted", mask.isAccepted);
    }
  }

  toMask(mask, { scroll = true } = {}) {
    if (!mask) return;
    this.mask?.chip?.classList.remove("current");
    this.mask = mask;
    this.toText(mask.text, { scroll: false });
    mask.chip?.classList.add("current");
    if (scroll) mask.chip?.scrollIntoView({ block: "nearest" });
    const place = byId("spoken").dataset.of.replace("{place}", this.masks.indexOf(mask) + 1).replace("{total}", this.masks.length);
    const isKept = mask.was !== null;
    byId("current").hidden = false;
    byId("current-label").textContent = mask.label;
    byId("current-place").textContent = place;
    byId("current-how").textContent = mask.how;
    Object.assign(byId("current-was"), { textContent: mask.was, hidden: !isKept });
    byId("current-gone").hidden = isKept;
    for (const key of "ux") document.querySelector(`[data-key="${key}"]`).disabled = !isKept;
    byId("spoken").textContent = `${place}. ${mask.label}: ${mask.was ?? byId("current-gone").textContent}`;
  }

  stepMask(step) {
    this.toMask(this.masks.at((this.masks.indexOf(this.mask) + step) % this.masks.length));
  }

  toText(text, { scroll = true } = {}) {
    if (!text) return;
    this.dropPicked();
    this.text?.classList.remove("current");
    this.text = text;
    text.classList.add("current");
    if (scroll) text.scrollIntoView({ block: "nearest" });
  }

  stepText(step) {
    this.toText(this.texts[this.texts.indexOf(this.text) + step]);
    byId("spoken").textContent = this.text?.textContent.slice(0, 200) ?? "";
  }

  pick(unit, step, extend) {
    if (!this.text) return;
    getSelection().removeAllRanges();
    const source = new Source(this.text);
    this.#picker ??= new Picker(source);
    this.#picker[unit](step, extend);
    picked.clear();
    if (!this.#picker.span) return;
    const range = source.rangeOf(this.#picker.span);
    picked.add(range);
    const { top, bottom } = range.getBoundingClientRect();
    if (top < 0 || bottom > innerHeight) scrollBy(0, top - innerHeight / 3);
    byId("spoken").textContent = source.quote(this.#picker.span);
  }

  dropPicked() {
    this.#picker = null;
    picked.clear();
  }

  get wholeText() {
    return { start: 0, end: [...new Source(this.text).text].length };
  }

  // What the mouse has selected, or else the keys: its text's element, its stored offsets and its words.
  get selection() {
    const chosen = getSelection();
    const around = (node) => (node?.closest ? node : node?.parentElement)?.closest(".turn-text");
    const byMouse = chosen.isCollapsed ? null : (around(chosen.anchorNode) ?? around(chosen.focusNode));
    const text = byMouse ?? this.text;
    if (!text) return null;
    const source = new Source(text);
    let span = this.#picker?.span;
    if (byMouse) {
      // Firefox splits a selection into several ranges around what cannot be selected.
      const range = chosen.getRangeAt(0).cloneRange();
      const { endContainer, endOffset } = chosen.getRangeAt(chosen.rangeCount - 1);
      range.setEnd(endContainer, endOffset);
      span = source.spanOf(range);
    }
    return span ? { text, ...source.toStored(span), words: source.text.slice(span.start, span.end) } : null;
  }
}
