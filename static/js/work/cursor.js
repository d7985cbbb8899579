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
    this.current = widget;
    widget?.element.classList.add("current");
    widget?.element.closest(".turn").classList.add("current");
    this.item.clock.tick();
    this.item.clock.place = widget?.panel.place ?? "all";
  }

  moveTo(widget, { smooth = true } = {}) {
    const from = this.current?.panel.place;
    this.mark(widget ?? null);
    if (!widget) return document.querySelector("#submit button").focus({ preventScroll: true });
    widget.focus();
    reveal(widget.element, { isNewTurn: from !== widget.panel.place, smooth });
  }

  start() {
    this.moveTo(this.#firstRequired(), { smooth: false });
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

function reveal(question, { isNewTurn, smooth }) {
  const floor = document.querySelector(".work-bar").getBoundingClientRect().top - 12;
  const turn = question.closest(".turn").getBoundingClientRect();
  const own = question.getBoundingClientRect();
  let distance = 0;
  if (isNewTurn && (turn.top < 0 || turn.bottom > floor)) {
    // A new turn is read from its top, with as much of the turn before it as there is room for.
    distance = turn.top - Math.max(12, Math.min(floor * 0.3, floor - turn.height));
  } else if (own.bottom > floor) {
    distance = Math.min(own.bottom - floor, own.top - 12);
  } else if (own.top < 0) {
    distance = own.top - 12;
  }
  const isCalm = !smooth || Math.abs(distance) > 3 * innerHeight || matchMedia("(prefers-reduced-motion)").matches;
  if (distance) scrollBy({ top: distance, behavior: isCalm ? "instant" : "smooth" });
}
