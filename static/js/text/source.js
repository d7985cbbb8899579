// Ties what a `.turn-text` shows to the stored text. Its text nodes and `data-src` attributes, in order, are that
// text (see datasets/rendering/pieces.py). Offsets here are UTF-16 units; `toStored` and `fromStored` convert.
const UNSHOWN = "\u2060";
const isBlank = (character) => /[\s\u2060]/.test(character);

export class Source {
  text = "";
  // As long as `text`, with Markdown's marks blanked and each mask as one word.
  outline = "";
  // What can be seen: text nodes, and masks, which are taken whole or not at all.
  parts = [];

  constructor(element) {
    this.#read(element);
  }

  #read(parent) {
    for (const node of parent.childNodes) {
      const text = node.data ?? node.dataset.src;
      if (text === undefined) {
        this.#read(node);
        continue;
      }
      const isMask = node.className === "mask";
      const start = this.text.length;
      this.text += text;
      this.outline += node.data ?? (isMask ? "X" : /[\r\n|]/.test(text) ? "\n" : UNSHOWN).repeat(text.length);
      if (node.data || isMask) this.parts.push({ node, isMask, start, end: this.text.length });
    }
  }

  toStored({ start, end }) {
    const count = (offset) => [...this.text.slice(0, offset)].length;
    return { start: count(start), end: count(end) };
  }

  fromStored({ start, end }) {
    const points = [...this.text];
    const count = (offset) => points.slice(0, offset).join("").length;
    return { start: count(start), end: count(end) };
  }

  // What a DOM range covers of this text, in whole characters and without blank ends. Null if that is nothing.
  spanOf(range) {
    let start, end;
    for (const part of this.parts) {
      if (!range.intersectsNode(part.node)) continue;
      const shown = part.isMask ? part.node.firstChild : part.node;
      const from = shown === range.startContainer ? range.startOffset : 0;
      const to = shown === range.endContainer ? range.endOffset : shown.length;
      if (from >= to || !range.intersectsNode(shown)) continue;
      start ??= part.isMask ? part.start : part.start + from;
      end = part.isMask ? part.end : part.start + to;
    }
    const span = this.#trim(start, end);
    if (!span) return null;
    const characters = new Intl.Segmenter().segment(this.text);
    const last = characters.containing(span.end - 1);
    return { start: characters.containing(span.start).index, end: last.index + last.segment.length };
  }

  rangeOf(span) {
    const parts = this.#within(span);
    const [first, last] = [parts[0], parts.at(-1)];
    const range = new Range();
    if (!first) return range;
    range.setStart(first.node, first.isMask ? 0 : Math.max(span.start - first.start, 0));
    range.setEnd(last.node, last.isMask ? 1 : Math.min(span.end, last.end) - last.start);
    return range;
  }

  quote(span) {
    let done = span.start;
    const words = this.#within(span).map(({ node, isMask, start, end }) => {
      const gap = this.outline.slice(done, start).includes("\n") ? " " : "";
      done = end;
      return gap + (isMask ? node.textContent : this.text.slice(Math.max(start, span.start), Math.min(end, span.end)));
    });
    return words.join("").trim() || this.text.slice(span.start, span.end);
  }

  // The spans of each "word" or "sentence". Punctuation counts only where there is nothing else.
  units(granularity) {
    const all = [...new Intl.Segmenter(undefined, { granularity }).segment(this.outline)]
      .map(({ index, segment }) => this.#trim(index, index + segment.length))
      .filter(Boolean);
    const worded = all.filter(({ start, end }) => /\P{P}/u.test(this.outline.slice(start, end)));
    return worded.length ? worded : all;
  }

  #within({ start, end }) {
    return this.parts.filter((part) => part.start < end && part.end > start);
  }

  #trim(start, end) {
    while (start < end && isBlank(this.outline[start])) start++;
    while (start < end && isBlank(this.outline[end - 1])) end--;
    return start < end ? { start, end } : null;
  }
}
