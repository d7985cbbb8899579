// Turns a selection, made by mouse, touch or the arrow keys, into the offsets that the server hides.
import { Picker } from "../text/picker.js";
import { Source } from "../text/source.js";

const form = document.getElementById("selection");
const button = document.getElementById("hide-selection");
const texts = [...document.querySelectorAll("[data-turn]")];
const pickers = new Map();

function choose(element, source, span) {
  button.disabled = !span;
  document.getElementById("selected").textContent = span ? source.quote(span) : "";
  if (!span) return;
  const stored = { turn: element.dataset.turn, ...source.toStored(span) };
  for (const [name, value] of Object.entries(stored)) form.elements[name].value = value;
}

let clearing;
document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  const range = selection.isCollapsed ? null : selection.getRangeAt(0);
  const touched = range ? texts.filter((text) => range.intersectsNode(text)) : [];
  const spans = touched
    .map((element) => ({ element, source: new Source(element) }))
    .map((each) => ({ ...each, span: each.source.spanOf(range) }))
    .filter(({ span }) => span);
  clearTimeout(clearing);
  if (spans.length === 1) choose(spans[0].element, spans[0].source, spans[0].span);
  else if (spans.length) choose();
  // A tap on the button can clear the selection before its click arrives.
  else clearing = setTimeout(choose, 500);
});

for (const element of texts) {
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !button.disabled) return form.requestSubmit(button);
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const source = new Source(element);
    if (!pickers.has(element)) pickers.set(element, new Picker(source));
    const picker = pickers.get(element);
    picker.byWord(step, event.shiftKey);
    if (!picker.span) return;
    getSelection().removeAllRanges();
    getSelection().addRange(source.rangeOf(picker.span));
    choose(element, source, picker.span);
  });
}

document.querySelector(":target [data-turn]")?.focus();
