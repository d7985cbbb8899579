// One conversation on the page: its draft, its panels of questions, and the progress bar that follows them.
import { Clock } from "./clock.js";
import { Cursor } from "./cursor.js";
import { Draft, turnOf } from "./draft.js";
import { Panel } from "./panel.js";
import { Saver } from "./saver.js";

const DRAWN_AT_ONCE = 16;
const byId = (id) => document.getElementById(id);
const controls = new Map(JSON.parse(byId("controls").textContent).map((control) => [control.key, control]));

export class Item {
  constructor(element, report) {
    const work = JSON.parse(element.dataset.work);
    this.work = work;
    this.element = element;
    this.address = element.dataset.address;
    this.draft = new Draft(work);
    this.clock = new Clock(work.seconds);
    this.cursor = new Cursor(this);
    this.saver = new Saver({ draft: this.draft, clock: this.clock, address: this.address, caveat: element.dataset.caveat, report });
    this.panels = [...element.querySelectorAll(".turn[data-questions]:not([data-questions=''])")].map((turn) => this.#panel(turn));

    this.draft.addEventListener("change", ({ detail: place }) => {
      this.panelAt(place).draw();
      this.#showProgress();
    });
    this.draft.addEventListener("rebase", () => {
      for (const panel of this.panels) if (panel.isDrawn) panel.draw();
      this.#showProgress();
    });
    byId("tally")?.replaceChildren(element.dataset.tally);
    byId("reveal-words").hidden = !("reveals" in element.dataset);
    byId("submit-words").hidden = "reveals" in element.dataset;
    this.#drawFrom(0);
    this.#showProgress();
    scrollTo(0, 0);
    if (this.isGated) byId("gate").focus();
    else this.cursor.start();
  }

  // Behind a content warning that the worker has not yet accepted.
  get isGated() {
    return Boolean(byId("gate"));
  }

  passGate() {
    byId("gate").remove();
    for (const part of this.element.querySelectorAll(":scope > [hidden]")) part.hidden = false;
    this.cursor.start();
  }

  isLocked(place, key) {
    return Number(place) < this.work.lockedTurns && !this.work.neverLocked.includes(key);
  }

  close() {
    for (const panel of this.panels) panel.hide();
  }

  panelAt(place) {
    return this.panels.find((panel) => panel.place === place);
  }

  // What is submitted: the answers to the questions that are showing.
  get answers() {
    return this.panels.flatMap((panel) =>
      Object.entries(panel.state.answers).map(([question, value]) => ({ turn: turnOf(panel.place), question, value })),
    );
  }

  undo() {
    const step = this.draft.undo();
    if (step) this.cursor.moveTo(step.origin.element.isConnected ? step.origin : this.panelAt(step.place).stops[0]);
  }

  #panel(turn) {
    const { place, questions } = turn.dataset;
    return new Panel({
      item: this,
      place,
      host: turn.querySelector(".turn-side").appendChild(document.createElement("div")),
      controls: questions.split(" ").map((key) => controls.get(key)).filter(Boolean),
      read: () => this.draft.values(place),
      set: (key, value, origin) => this.draft.set(place, key, value, origin),
    });
  }

  // A few turns at a time, so that a long conversation takes keys at once.
  #drawFrom(start) {
    for (const panel of this.panels.slice(start, start + DRAWN_AT_ONCE)) if (!panel.isDrawn) panel.draw();
    if (start + DRAWN_AT_ONCE < this.panels.length && this.element.isConnected) {
      setTimeout(() => this.#drawFrom(start + DRAWN_AT_ONCE), 20);
    }
  }

  #showProgress() {
    const total = this.panels.length;
    const done = this.panels.filter((panel) => !panel.state.open).length;
    Object.assign(byId("progress"), { max: total || 1, value: done });
    byId("progress-text").textContent = byId("progress-text").dataset.format.replace("{done}", done).replace("{total}", total);
    byId("undo").disabled = !this.draft.canUndo;
  }
}
