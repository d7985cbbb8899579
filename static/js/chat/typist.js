// Text arrives a poll at a time. Typing it out until the next poll makes it flow.
export class Typist {
  #element;
  #onGrow;
  #text = "";
  #frame;

  constructor(element, onGrow) {
    this.#element = element;
    this.#onGrow = onGrow;
  }

  // Reaches `text` in `ms`, or at once if it does not continue what is shown.
  type(text, ms) {
    if (text === this.#text) return;
    this.#text = text;
    cancelAnimationFrame(this.#frame);
    const shown = this.#element.textContent;
    if (!ms || !text.startsWith(shown) || matchMedia("(prefers-reduced-motion: reduce)").matches) {
      this.#element.textContent = text;
      return;
    }
    const rest = [...text.slice(shown.length)];
    const start = performance.now();
    const step = () => {
      const count = Math.max(1, Math.ceil((rest.length * (performance.now() - start)) / ms));
      this.#onGrow(() => (this.#element.textContent = shown + rest.slice(0, count).join("")));
      if (count < rest.length) this.#frame = requestAnimationFrame(step);
    };
    step();
  }
}
