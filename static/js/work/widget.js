// One question on one turn. Subclasses draw a type of answer and say what its keys do.
import { isBlank } from "./rules.js";

const byElement = new WeakMap();
let radioGroups = 0;

export const widgetAt = (element) => byElement.get(element.closest?.(".question"));
export const copyOf = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

// `pick(index, isPointer)`. Arrow keys also click a radio, and must not move the focus on.
export function wireInputs(container, pick) {
  const name = `radios-${radioGroups++}`;
  const inputs = [...container.querySelectorAll("input")];
  inputs.forEach((input, index) => {
    input.name = name;
    input.addEventListener("click", (event) => pick(index, event.detail > 0));
  });
  return inputs;
}

export class Widget {
  // True where Enter means "done with this question" rather than "submit".
  takesEnter = false;

  constructor(control, panel, element = copyOf(`control-${control.key}`)) {
    Object.assign(this, { control, panel, element });
    this.takesEnter = !control.required;
    byElement.set(element, this);
    element.setAttribute("aria-describedby", `head-${panel.place}`);
    element.querySelector(":scope > .explain")?.addEventListener("click", () => this.toggleExplanation());
  }

  get value() {
    return this.panel.values[this.control.key];
  }

  get isOpen() {
    return isBlank(this.value);
  }

  // The places where the keyboard can rest.
  get stops() {
    return [this];
  }

  set(value, key = this.control.key) {
    this.panel.set(key, value, this);
  }

  answer(value, { moveOn = true } = {}) {
    this.set(value);
    if (moveOn) this.panel.item.cursor.advanceFrom(this);
  }

  clear() {
    if (this.value !== undefined) this.set(undefined);
  }

  draw() {}

  // For what a widget draws outside its own element: when the cursor leaves it, and when it stops showing.
  blur() {}

  hide() {}

  remove() {
    this.hide();
    this.element.remove();
  }

  // Gives true if the key was this question's.
  press() {
    return false;
  }

  focus() {
    this.element.focus({ preventScroll: true });
  }

  toggleExplanation(show = !this.explanation) {
    const button = this.element.querySelector(":scope > .explain");
    if (!button) return;
    this.explanation?.remove();
    this.explanation = show ? this.element.appendChild(copyOf(`meanings-${this.control.key}`)) : null;
    button.ariaExpanded = String(show);
    if (show) this.element.scrollIntoView({ block: "nearest" });
  }

  showProblem(words) {
    const note = this.element.querySelector(":scope > .field-error");
    if (!note) return;
    note.textContent = words;
    note.hidden = !words;
  }
}
