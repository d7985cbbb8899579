// Which question the keys answer, and how the page scrolls to keep it in view.

export class Cursor {
  // Null while the focus rests on the submit button.
  current = null;

  constructor(item) {
    this.item = item;
  }

  mark(widget) {
    if (widget === this.current) return;
    this.current?.element.classList.remove("current");
    this.current?.element.closest(".turn")?.classList.remove("current");
    this.current?.toggleExplanation(false);
    this.current?.blur();
    this.current = widget;
    widget?.element.classList.add("current");
    widget?.element.closest(".turn").classList.add("current");
    if (widget) this.item.prepareAround(widget.element.closest(".turn"));
    this.item.clock.tick();
    this.item.clock.place = widget?.panel.place ?? "all";
  }

  moveTo(widget, { scroll = "smooth" } = {}) {
    const from = this.current?.panel.place;
    this.mark(widget ?? null);
    if (!widget) return document.getElementById("submit").firstElementChild.focus({ preventScroll: true });
    widget.focus();
    if (scroll !== "none") bringIntoView(widget.element, { isNewTurn: from !== widget.panel.place, smooth: scroll === "smooth" });
  }

  start() {
    const isFresh = !this.item.draft.answers.length;
    const first = isFresh ? this.item.panels[0]?.stops[0] : this.#firstRequired();
    // A preview in a frame must not take the focus from the editor around it.
    if ("framed" in this.item.element.dataset && !document.hasFocus()) return this.mark(first ?? null);
    // The turns above a first question are read first, unless they are only a window's context.
    const staysAtTop = isFresh && !this.item.element.querySelector(".turn.context:first-child");
    this.moveTo(first, { scroll: staysAtTop ? "none" : "instant" });
  }

  // The next question without an answer, then any that was passed over, then the submit button.
  advanceFrom(widget) {
    for (const stop of this.#walk(widget, 1)) if (stop.isOpen) return this.moveTo(stop);
    this.moveTo(this.#firstRequired());
  }

  step(direction) {
    const [next] = this.#walk(this.current, direction);
    if (next || direction > 0) this.moveTo(next);
  }

  #firstRequired() {
    const panel = this.item.panels.find((panel) => panel.state.open);
    return panel?.stops.find((stop) => stop.isOpen && stop.control.required);
  }

  *#walk(widget, direction) {
    const { panels } = this.item;
    if (!widget && direction > 0) return;
    let index = widget ? panels.findIndex((panel) => panel.place === widget.panel.place) : panels.length - 1;
    for (; panels[index]; index += direction) {
      const stops = direction > 0 ? panels[index].stops : panels[index].stops.reverse();
      yield* stops.slice(stops.indexOf(widget) + 1);
    }
  }
}

function bringIntoView(question, { isNewTurn, smooth }) {
  const floor = document.getElementById("work-bar").getBoundingClientRect().top - 12;
  const turn = question.closest(".turn").getBoundingClientRect();
  const own = question.getBoundingClientRect();
  // On a narrow screen the persona sheet sticks above the turns.
  const sheet = document.getElementById("persona-sheet")?.getBoundingClientRect();
  const ceiling = 12 + (sheet && sheet.right > turn.left ? sheet.height : 0);
  let distance = 0;
  if (isNewTurn && (turn.top < ceiling || turn.bottom > floor)) {
    // A new turn is read from its top, with as much of the turn before it as there is room for.
    distance = turn.top - Math.max(ceiling, Math.min(floor * 0.3, floor - turn.height));
    // A long run of questions with no text to read first: go to the question itself.
    if (question.closest(".closing") && own.bottom - distance > floor) distance = own.top - ceiling;
  } else if (own.bottom > floor) {
    distance = Math.min(own.bottom - floor, own.top - ceiling);
  } else if (own.top < ceiling) {
    distance = own.top - ceiling;
  }
  const isCalm = !smooth || Math.abs(distance) > 3 * innerHeight || matchMedia("(prefers-reduced-motion)").matches;
  if (distance) scrollBy({ top: distance, behavior: isCalm ? "instant" : "smooth" });
}
