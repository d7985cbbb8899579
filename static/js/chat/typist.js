// Text arrives a poll at a time. Typing it out until the next poll makes it flow.
export class Typist {
  #element;
  #onGrow;
  #text = "";
  #html;
  #frame;

  constructor(element, onGrow) {
    this.#element = element;
    this.#onGrow = onGrow;
  }

  // Reaches `text` in `ms`, or at once if it does not continue what is shown. Then `html` takes its
  // place, if there is any: the server's own layout of the whole text, in which all of it is escaped.
  type(text, ms, html) {
    if (text === this.#text && html === this.#html) return;
    [this.#text, this.#html] = [text, html];
    cancelAnimationFrame(this.#frame);
    const shown = this.#element.textContent;
    if (!ms || !text.startsWith(shown) || matchMedia("(prefers-reduced-motion: reduce)").matches) return this.#finish();
    const rest = [...text.slice(shown.length)];
    const start = performance.now();
    const step = () => {
      const count = Math.max(1, Math.ceil((rest.length * (performance.now() - start)) / ms));
      if (count >= rest.length) return this.#onGrow(() => this.#finish());
      this.#onGrow(() => (this.#element.textContent = shown + rest.slice(0, count).join("")));
      this.#frame = requestAnimationFrame(step);
    };
    step();
  }

  #finish() {
    if (this.#html) this.#element.innerHTML = this.#html;
    else this.#element.textContent = this.#text;
  }
}
