// The questions beside one turn, or inside one entry of a repeated group.
import { AlternativeWidget, PersonaLineWidget, TurnWidget } from "./pointers.js";
import { resolve } from "./rules.js";
import { SpansWidget } from "./spans.js";
import { Widget } from "./widget.js";
import { ChoiceWidget, MultiWidget, ScoresWidget, TextWidget } from "./widgets.js";

export class Panel {
  #widgets = new Map();
  #showing = [];
  isDrawn = false;

  constructor({ item, place, host, controls, read, set, groupKey }) {
    Object.assign(this, { item, place, host, controls, read, set, groupKey });
  }

  get values() {
    return this.read();
  }

  get state() {
    return resolve(this.controls, this.values);
  }

  get widgets() {
    if (!this.isDrawn) this.draw();
    return this.#showing;
  }

  get stops() {
    return this.widgets.filter((widget) => !widget.element.disabled).flatMap((widget) => widget.stops);
  }

  hide() {
    for (const widget of this.#showing) widget.hide();
  }

  draw() {
    this.isDrawn = true;
    const showing = this.state.showing.map((control) => {
      if (!this.#widgets.has(control)) this.#widgets.set(control, new (WIDGETS[control.type] ?? ChoiceWidget)(control, this));
      return this.#widgets.get(control);
    });
    for (const widget of this.#showing) if (!showing.includes(widget)) widget.remove();
    showing.forEach((widget, index) => {
      // Moving an element that is already in place would take the focus from it.
      if (this.host.children[index] !== widget.element) this.host.insertBefore(widget.element, this.host.children[index]);
      widget.element.disabled = this.item.isLocked(this.place, widget.control.key);
      widget.draw();
      if (!widget.isOpen) widget.showProblem("");
    });
    this.#showing = showing;
  }
}

// The last stop in a group: "+" adds an entry and Enter moves on.
class MoreWidget extends Widget {
  constructor(group) {
    super({ ...group.control, required: false }, group.panel, group.element.querySelector(".more"));
    this.group = group;
    this.element.querySelector("button").addEventListener("click", () => this.press("+"));
  }

  get isOpen() {
    return true;
  }

  press(key) {
    if (key !== "+" && key !== "=") return false;
    this.set([...this.group.entries, {}]);
    this.panel.item.cursor.moveTo(this.group.panels.at(-1).stops[0]);
    return true;
  }

  clear() {
    this.group.removeEntry(this.group.entries.length - 1);
  }
}

class GroupWidget extends Widget {
  panels = [];

  constructor(control, panel) {
    super(control, panel);
    this.list = this.element.querySelector(".entries");
    this.model = this.list.removeChild(this.list.firstElementChild);
    this.more = new MoreWidget(this);
  }

  // A required group shows an empty entry, so that the first answer needs no "Add".
  get entries() {
    return this.value?.length ? this.value : this.control.required ? [{}] : [];
  }

  get stops() {
    return [...this.panels.flatMap((panel) => panel.stops), this.more];
  }

  get isOpen() {
    return this.panels.some((panel) => panel.state.open);
  }

  hide() {
    for (const panel of this.panels) panel.hide();
  }

  removeEntry(index) {
    this.set(this.entries.filter((_, other) => other !== index));
    this.panel.item.cursor.moveTo(this.more);
  }

  draw() {
    const count = this.entries.length;
    for (const panel of this.panels.splice(count)) {
      panel.hide();
      panel.host.parentElement.remove();
    }
    while (this.panels.length < count) this.panels.push(this.#addPanel(this.panels.length));
    for (const panel of this.panels) {
      panel.draw();
      panel.host.nextElementSibling.hidden = count === 1 && this.control.required;
    }
  }

  #addPanel(index) {
    const element = this.list.appendChild(this.model.cloneNode(true));
    element.lastElementChild.addEventListener("click", () => this.removeEntry(index));
    return new Panel({
      item: this.panel.item,
      place: this.panel.place,
      host: element.firstElementChild,
      controls: this.control.parts,
      groupKey: this.control.key,
      read: () => Object.assign(Object.create(null), this.entries[index]),
      set: (key, value, origin) => {
        const entries = this.entries.map((entry, other) => (other === index ? { ...entry, [key]: value } : entry));
        this.panel.set(this.control.key, entries, origin);
      },
    });
  }
}

const WIDGETS = {
  alternative: AlternativeWidget,
  date: TextWidget,
  group: GroupWidget,
  multi: MultiWidget,
  number: TextWidget,
  persona_line: PersonaLineWidget,
  scores: ScoresWidget,
  spans: SpansWidget,
  text: TextWidget,
  turn: TurnWidget,
};
