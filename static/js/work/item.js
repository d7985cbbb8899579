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
    this.element = element;
    this.address = element.dataset.address;
    this.draft = new Draft(work);
    this.clock = new Clock(work.seconds);
    this.cursor = new Cursor(this);
    this.saver = new Saver({ draft: this.draft, clock: this.clock, address: this.address, report });
    this.turns = [...element.querySelectorAll(".turn[data-role]")].map(describeTurn);
    this.panels = [...element.querySelectorAll(".turn[data-questions]:not([data-questions=''])")].map((turn) => this.#panel(turn));

    this.draft.addEventListener("change", ({ detail: place }) => {
      this.panelAt(place).draw();
      this.#showProgress();
    });
    this.draft.addEventListener("rebase", () => {
      for (const panel of this.panels) if (panel.isDrawn) panel.draw();
      this.#showProgress();
    });
    byId("tally").textContent = element.dataset.tally;
    this.#drawFrom(0);
    this.#showProgress();
    scrollTo(0, 0);
    this.cursor.start();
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

function describeTurn(element) {
  const words = (selector) => element.querySelector(selector).textContent;
  return {
    index: Number(element.dataset.place),
    role: element.dataset.role,
    describe: () => `${words(".turn-number")}: ${[...words(".turn-text").slice(0, 200)].slice(0, 90).join("")}`,
  };
}
