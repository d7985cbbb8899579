// A selection that moves through a text by words and sentences, for the keyboard.
export class Picker {
  span = null;
  // The word that stays put while Shift moves the other end, and the word at that end.
  #anchor = -1;
  #head = -1;

  constructor(source) {
    this.words = source.units("word");
    this.sentences = source.units("sentence");
  }

  byWord(step, extend) {
    const { words } = this;
    if (!words.length) return;
    const isFirstMove = this.#head < 0;
    const next = isFirstMove && step < 0 ? words.length - 1 : this.#head + step;
    this.#head = Math.max(0, Math.min(next, words.length - 1));
    if (!extend || !this.span) this.#anchor = this.#head;
    const [first, last] = [this.#anchor, this.#head].sort((a, b) => a - b);
    this.span = { start: words[first].start, end: words[last].end };
  }

  // The sentence around the current word, or the one next to it if that is already selected or taken.
  bySentence(step, extend) {
    const { sentences, words, span } = this;
    if (!sentences.length) return;
    const here = sentences.findIndex(({ end }) => end > words[this.#head]?.start);
    const isWhole = !span || (span.start <= sentences[here]?.start && span.end >= sentences[here].end);
    const next = here < 0 ? (step > 0 ? 0 : Infinity) : here + (isWhole ? step : 0);
    const sentence = sentences[Math.max(0, Math.min(next, sentences.length - 1))];
    const kept = extend && span ? span : sentence;
    this.span = { start: Math.min(kept.start, sentence.start), end: Math.max(kept.end, sentence.end) };
    const ends = [words.findIndex(({ end }) => end > this.span.start), words.findLastIndex(({ start }) => start < this.span.end)];
    [this.#anchor, this.#head] = step < 0 && extend ? ends.reverse() : ends;
  }
}
