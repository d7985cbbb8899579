// Evidence: stretches of the turn's own text, selected by mouse, touch or keyboard.
import { Picker } from "../text/picker.js";
import { Source } from "../text/source.js";
import { Widget, widgetAt } from "./widget.js";

// The same as the server's limit.
const MAX_SPANS = 50;
const OWN_TEXT = ".turn-text[data-own]";
// The widgets that have something highlighted.
const painted = new Set();

// Without the Highlight API the quotes still list what was taken.
const [taken, picked] = ["evidence", "picked"].map((name) => {
  const highlight = window.Highlight ? new Highlight() : new Set();
  CSS.highlights?.set(name, highlight);
  return highlight;
});

export class SpansWidget extends Widget {
  takesEnter = true;
  #ranges = [];
  #picker = null;
  #listed = "[]";

  constructor(control, panel) {
    super(control, panel);
    this.list = this.element.querySelector(".quotes");
    this.model = this.list.removeChild(this.list.firstElementChild);
    this.status = this.element.querySelector(".spans-status");
    this.takeButton = this.element.querySelector(".take-selection");
    // Pressing the button would otherwise drop the selection before the click arrives.
    this.takeButton.addEventListener("mousedown", (event) => event.preventDefault());
    this.takeButton.addEventListener("click", () => take(offer));
    for (const widget of painted) if (!widget.element.isConnected) widget.hide();
  }

  get text() {
    return this.element.closest(".turn").querySelector(OWN_TEXT);
  }

  get spans() {
    return this.value ?? [];
  }

  // Spans that overlap become one, so a double click followed by a third leaves one quote.
  add(span, source) {
    const added = source.toStored(span);
    const others = this.spans.filter(({ start, end }) => {
      if (end <= added.start || start >= added.end) return true;
      Object.assign(added, { start: Math.min(start, added.start), end: Math.max(end, added.end) });
      return false;
    });
    if (others.length >= MAX_SPANS) return this.showProblem(this.status.dataset.full);
    this.set([...others, added].sort((a, b) => a.start - b.start));
    this.#announce("added", source.quote(span));
  }

  draw() {
    this.paint();
    const listed = JSON.stringify(this.spans);
    if (listed === this.#listed) return;
    this.#listed = listed;
    const source = new Source(this.text);
    this.list.replaceChildren(...this.spans.map((span, index) => this.#quote(source.quote(source.fromStored(span)), index)));
  }

  paint() {
    this.#unpaint();
    const pick = this.#picker?.span;
    if (!this.spans.length && !pick) return;
    const source = new Source(this.text);
    this.#ranges = this.spans.map((span) => source.rangeOf(source.fromStored(span)));
    for (const range of this.#ranges) taken.add(range);
    if (pick) {
      this.#ranges.push(source.rangeOf(pick));
      picked.add(this.#ranges.at(-1));
    }
    painted.add(this);
  }

  press(key, event) {
    // Arrows scroll a wide table or block of code that has the focus.
    if (this.element.disabled || event.target.closest(".turn-text *")) return false;
    if (key === "Enter" && offer?.widget === this) {
      take(offer);
      return true;
    }
    const pick = this.#picker?.span;
    if (pick && (key === "Enter" || key === "Escape")) {
      this.#picker.span = null;
      this.status.textContent = "";
      if (key === "Enter") this.add(pick, new Source(this.text));
      this.paint();
      return true;
    }
    const byWord = { ArrowRight: 1, ArrowLeft: -1 }[key];
    // By position on layouts that have letters there, such as Cyrillic and Arabic.
    const isForeign = key.length === 1 && key > "~";
    const bySentence = isForeign ? { Period: 1, Comma: -1 }[event.code] : { ".": 1, ">": 1, ",": -1, "<": -1 }[key];
    if (!byWord && !bySentence) return false;

    const source = new Source(this.text);
    this.text.closest("details")?.setAttribute("open", "");
    this.#picker ??= new Picker(source);
    if (bySentence) this.#picker.bySentence(bySentence, event.shiftKey);
    else this.#picker.byWord(isRightToLeft(source) ? -byWord : byWord, event.shiftKey);
    this.paint();
    if (this.#picker.span) {
      this.#announce("selected", source.quote(this.#picker.span));
      reveal(this.#ranges.at(-1));
    }
    return true;
  }

  blur() {
    this.#picker = null;
    this.status.textContent = "";
    if (this.element.isConnected && painted.has(this)) this.paint();
  }

  hide() {
    this.#picker = null;
    this.#unpaint();
  }

  #unpaint() {
    for (const range of this.#ranges.splice(0)) {
      taken.delete(range);
      picked.delete(range);
    }
    painted.delete(this);
  }

  #quote(words, index) {
    const item = this.model.cloneNode(true);
    const button = item.querySelector("button");
    item.querySelector("q").textContent = words;
    button.ariaLabel = `${button.textContent}: ${words.slice(0, 80)}`;
    button.addEventListener("click", () => {
      const rest = this.spans.filter((_, other) => other !== index);
      this.focus();
      this.set(rest.length ? rest : undefined);
      this.#announce("removed", words);
    });
    return item;
  }

  #announce(what, words) {
    this.status.textContent = `${this.status.dataset[what]} ${words}`;
  }
}

// By the first letter, as the browser decides it, but not by a mask's, which differs in the raw view.
function isRightToLeft({ parts }) {
  const words = parts.find(({ node }) => /\p{L}/u.test(node.data ?? ""))?.node.data;
  return /^\P{L}*[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/u.test(words ?? "");
}

function reveal(range) {
  const scroller = range.endContainer.parentElement?.closest("pre, .table-block");
  const { top, bottom, left, right } = [...range.getClientRects()].at(-1) ?? {};
  const box = scroller?.getBoundingClientRect();
  if (box && (left < box.left || right > box.right)) scroller.scrollLeft += right - box.right + 24;
  if (top < 60 || bottom > innerHeight - 120) scrollBy(0, top - innerHeight / 3);
}

// The browser's selection as a span, with the question that would get it.
function selected() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const textAround = (node) => (node.closest ? node : node.parentElement)?.closest(OWN_TEXT);
  const text = textAround(selection.anchorNode) ?? textAround(selection.focusNode);
  const questions = [...(text?.closest(".turn").querySelectorAll(".question") ?? [])];
  const widgets = questions.map(widgetAt).filter((widget) => widget instanceof SpansWidget && !widget.element.disabled);
  const widget = widgets.find((widget) => widget === widget.panel.item.cursor.current) ?? widgets[0];
  if (!widget) return null;
  // Firefox splits a selection into several ranges around what cannot be selected.
  const range = selection.getRangeAt(0).cloneRange();
  const { endContainer, endOffset } = selection.getRangeAt(selection.rangeCount - 1);
  range.setEnd(endContainer, endOffset);
  const source = new Source(text);
  const span = source.spanOf(range);
  return span && { widget, source, span };
}

let offer = null;
let isMouseDown = false;
let settling;

function showOffer(next) {
  if (offer) offer.widget.takeButton.hidden = true;
  offer = next;
  if (offer) offer.widget.takeButton.hidden = false;
}

function take(selection) {
  showOffer(null);
  const { widget, source, span } = selection ?? {};
  if (!widget?.element.isConnected || widget.element.disabled) return;
  getSelection().removeAllRanges();
  widget.focus();
  widget.add(span, source);
}

document.addEventListener("pointerdown", (event) => {
  isMouseDown = event.pointerType === "mouse" && !event.button && !event.target.closest("button, label, summary");
});
document.addEventListener("mouseup", () => {
  // After the browser has dealt with the click, which may drop an older selection.
  if (isMouseDown) setTimeout(() => take(selected()));
  isMouseDown = false;
});
// A finger's selection is still being adjusted by its handles, so it waits for a button.
document.addEventListener("selectionchange", () => {
  clearTimeout(settling);
  settling = setTimeout(() => isMouseDown || showOffer(selected()), 150);
});
document.addEventListener("turnmark:text-redrawn", () => {
  for (const widget of [...painted]) widget.element.isConnected ? widget.paint() : widget.hide();
});
