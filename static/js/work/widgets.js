// The plain types of answer.
import { watchPasting } from "./pasting.js";
import { Widget, wireInputs } from "./widget.js";

export class ChoiceWidget extends Widget {
  constructor(control, panel) {
    super(control, panel);
    this.chips = this.makeChips();
    this.inputs = wireInputs(this.element, (index, isPointer) => this.answer(this.chips[index].value, { moveOn: isPointer }));
  }

  makeChips() {
    return this.control.chips;
  }

  draw() {
    this.inputs.forEach((input, index) => {
      input.checked = this.chips[index].value === this.value;
    });
  }

  blur() {
    this.isAfterMinus = false;
  }

  press(key) {
    if (key === "Shift") return false;
    // Someone who types "-2" must not get 2.
    const isNegative = this.isAfterMinus && /^\d$/.test(key);
    this.isAfterMinus = key === "-" && this.chips.some(({ value }) => value < 0);
    const chip = isNegative
      ? this.chips.find(({ value }) => value === -key)
      : (this.chips.find((chip) => chip.key === key) ?? (this.control.type === "boolean" && this.chips[key - 1]));
    if (chip) this.answer(chip.value);
    return Boolean(chip);
  }
}

export class MultiWidget extends Widget {
  takesEnter = true;

  constructor(control, panel) {
    super(control, panel);
    this.inputs = wireInputs(this.element, (index) => this.#toggle(control.chips[index].value));
  }

  draw() {
    this.inputs.forEach((input, index) => {
      input.checked = Boolean(this.value?.includes(this.control.chips[index].value));
    });
  }

  press(key) {
    const chip = this.control.chips.find((chip) => chip.key === key);
    if (chip) this.#toggle(chip.value);
    return Boolean(chip);
  }

  #toggle(value) {
    const chosen = this.value ?? [];
    this.set(chosen.includes(value) ? chosen.filter((other) => other !== value) : [...chosen, value]);
  }
}

export class TextWidget extends Widget {
  isTyped = true;
  takesEnter = true;

  constructor(control, panel) {
    super(control, panel);
    this.box = this.element.querySelector("textarea, input");
    this.box.addEventListener("input", () => this.set(this.read()));
    if (control.type === "text") this.#watchPasting();
  }

  // A group's entries share one mark, so starting afresh in one of them does not clear it.
  #watchPasting() {
    const { item, place, groupKey } = this.panel;
    watchPasting(this.box, (isPasted) => {
      if (isPasted || !groupKey) item.draft.markPasted(place, groupKey ?? this.control.key, isPasted);
    });
  }

  read() {
    if (!this.box.value) return undefined;
    return this.box.type === "number" ? this.box.valueAsNumber : this.box.value;
  }

  draw() {
    if (this.read() !== this.value) this.box.value = this.value ?? "";
  }

  focus() {
    this.box.focus({ preventScroll: true });
  }
}

// Several scales of which the worker scores only those that apply: a row's key, then its score.
export class ScoresWidget extends Widget {
  takesEnter = true;
  armed = null;

  constructor(control, panel) {
    super(control, panel);
    this.rows = [...this.element.querySelectorAll(".score")].map((element, index) => {
      const { key, chips } = control.parts[index];
      const inputs = wireInputs(element, (point) => {
        this.armed = null;
        this.set(panel.values[key] === chips[point].value ? undefined : chips[point].value, key);
      });
      return { element, inputs, key, chips, shortcut: control.chips[index].key };
    });
    this.element.addEventListener("focusout", () => this.#arm(null));
  }

  get isOpen() {
    return !this.rows.some(({ key }) => this.panel.values[key] > 0);
  }

  draw() {
    for (const row of this.rows) {
      row.inputs.forEach((input, point) => {
        input.checked = row.chips[point].value === this.panel.values[row.key];
      });
      row.element.classList.toggle("armed", row === this.armed);
    }
  }

  press(key) {
    if (!this.armed) {
      this.#arm(this.rows.find(({ shortcut }) => shortcut === key) ?? null);
      return Boolean(this.armed);
    }
    const row = this.armed;
    const chip = row.chips.find((chip) => chip.key === key);
    if (chip || key === "Escape") this.#arm(null);
    if (chip) this.set(chip.value, row.key);
    return !this.armed;
  }

  clear() {
    const rows = this.armed ? [this.armed] : this.rows;
    this.#arm(null);
    for (const { key } of rows) if (this.panel.values[key]) this.set(undefined, key);
  }

  #arm(row) {
    this.armed = row;
    for (const other of this.rows) other.element.classList.toggle("armed", other === row);
  }
}
