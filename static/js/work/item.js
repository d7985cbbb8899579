// One conversation on the page: its draft, its panels of questions, and the progress bar that follows them.
import { Clock } from "./clock.js";
import { Cursor } from "./cursor.js";
import { Draft, isAside, turnOf } from "./draft.js";
import { Panel } from "./panel.js";
import { Saver } from "./saver.js";

// Up to this many turns are all made ready, for screen readers and find-in-page. Beyond it, only those near the screen.
const SHORT = 40;
const NEIGHBOURS = 2;
const byId = (id) => document.getElementById(id);
const controls = new Map(JSON.parse(byId("controls").textContent).map((control) => [control.key, control]));

export class Item {
  #extras;
  #open;
  #watcher;

  constructor(element, report) {
    const work = JSON.parse(element.dataset.work);
    this.work = work;
    this.element = element;
    this.address = element.dataset.address;
    this.draft = new Draft(work);
    this.clock = new Clock(work.seconds);
    this.cursor = new Cursor(this);
    this.saver = new Saver({ draft: this.draft, clock: this.clock, address: this.address, caveat: element.dataset.caveat, report });
    this.#extras = JSON.parse(element.querySelector("#extra-controls")?.dataset.controls ?? "[]");
    this.turns = [...element.querySelectorAll(".turn")];
    this.panels = this.turns.filter((turn) => turn.dataset.questions).map((turn) => this.#panel(turn));

    this.draft.addEventListener("change", ({ detail: place }) => this.#refresh([this.panelAt(place)]));
    this.draft.addEventListener("rebase", () => this.#refresh(this.panels));
    byId("tally")?.replaceChildren(element.dataset.tally);
    byId("reveal-words").hidden = !("reveals" in element.dataset);
    byId("submit-words").hidden = "reveals" in element.dataset;
    this.#open = new Set(this.panels.filter((panel) => panel.state.open));
    this.#showProgress();
    scrollTo(0, 0);
    if (this.isGated) byId("gate").focus();
    else this.cursor.start();
    const restoreScroll = this.#rememberScroll();
    requestAnimationFrame(() => {
      // The last step of a smooth scroll in the item before lands only now.
      restoreScroll();
      // After the first paint, which needs only the turns around the cursor.
      setTimeout(() => {
        this.#prepareTheRest();
        restoreScroll();
      });
    });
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
    return Number(place) < this.work.lockedTurns && !this.work.neverLocked.includes(`${place} ${key}`);
  }

  // Gives the turns around one their real height, so that scrolling to it lands where it should.
  prepareAround(turn) {
    const index = this.turns.indexOf(turn);
    for (const near of this.turns.slice(Math.max(0, index - NEIGHBOURS), index + NEIGHBOURS + 1)) this.#prepare(near);
  }

  close() {
    this.#watcher?.disconnect();
    for (const panel of this.panels) panel.hide();
  }

  panelAt(place) {
    return this.panels.find((panel) => panel.place === place);
  }

  // What is submitted: the answers to the questions that are showing.
  get answers() {
    return this.panels.flatMap((panel) =>
      Object.entries(panel.state.answers).map(([question, value]) => ({ turn: turnOf(panel.place), question, value })),
    ).filter((answer) => !isAside(answer));
  }

  undo() {
    const step = this.draft.undo();
    if (step) this.cursor.moveTo(step.origin.element.isConnected ? step.origin : this.panelAt(step.place).stops[0]);
  }

  #panel(turn) {
    const { place, questions } = turn.dataset;
    const own = questions.split(" ").map((key) => controls.get(key)).filter(Boolean);
    return new Panel({
      item: this,
      place,
      host: turn.querySelector(".turn-side").appendChild(document.createElement("div")),
      controls: [...own, ...this.#extras.filter((control) => control.place === place)],
      read: () => this.draft.values(place),
      set: (key, value, origin) => this.draft.set(place, key, value, origin),
    });
  }

  #prepare(turn) {
    turn.classList.add("near");
    const panel = this.panelAt(turn.dataset.place);
    if (panel && !panel.isDrawn) panel.draw();
  }

  // By an element and not by scrollY, since the turns above it have yet to take their real heights.
  #rememberScroll() {
    // The editor keeps a preview's place itself.
    if ("framed" in this.element.dataset) return () => {};
    const { current } = this.cursor;
    const anchor = scrollY && current ? current.element : this.element;
    const { top } = anchor.getBoundingClientRect();
    return () => {
      if (anchor.isConnected && this.cursor.current === current) scrollBy(0, anchor.getBoundingClientRect().top - top);
    };
  }

  #prepareTheRest() {
    if (!this.element.isConnected) return;
    if (this.turns.length <= SHORT) {
      for (const turn of this.turns) this.#prepare(turn);
      return;
    }
    const follow = ({ target, isIntersecting }) => (isIntersecting ? this.#prepare(target) : target.classList.remove("near"));
    this.#watcher = new IntersectionObserver((entries) => entries.forEach(follow), { rootMargin: "150% 0px" });
    for (const turn of this.turns) this.#watcher.observe(turn);
  }

  #refresh(panels) {
    for (const panel of panels) {
      if (panel.isDrawn) panel.draw();
      if (panel.state.open) this.#open.add(panel);
      else this.#open.delete(panel);
    }
    this.#showProgress();
  }

  #showProgress() {
    const total = this.panels.length;
    const done = total - this.#open.size;
    Object.assign(byId("progress"), { max: total || 1, value: done });
    byId("progress-text").textContent = byId("progress-text").dataset.format.replace("{done}", done).replace("{total}", total);
    byId("undo").disabled = !this.draft.canUndo;
  }
}
