// Swaps each turn's formatted text for its exact source, and back.
import { Source } from "./source.js";

const formatted = new WeakMap();

function rawNodes(element) {
  const { text, parts } = new Source(element);
  const nodes = [];
  const standIn = (tag, source) => {
    const node = document.createElement(tag);
    node.dataset.src = source;
    return node;
  };
  // A browser does not break the line at a CR on its own.
  const addText = (words) => {
    for (const part of words.split(/(\r(?!\n))/)) nodes.push(part === "\r" ? standIn("br", part) : part);
  };
  let done = 0;
  for (const { start, end } of parts.filter((part) => part.isMask)) {
    addText(text.slice(done, start));
    const token = text.slice(start, end);
    done = end;
    nodes.push(Object.assign(standIn("bdi", token), { className: "mask", textContent: token }));
  }
  addText(text.slice(done));
  return nodes;
}

// Call it again after adding turns to a root that is raw.
export function setRaw(root, isRaw) {
  root.classList.toggle("is-raw", isRaw);
  for (const element of root.querySelectorAll(".turn-text")) {
    if (isRaw === formatted.has(element)) continue;
    const nodes = formatted.get(element) ?? rawNodes(element);
    if (isRaw) formatted.set(element, [...element.childNodes]);
    else formatted.delete(element);
    element.replaceChildren();
    for (const node of nodes) element.append(node);
  }
  document.dispatchEvent(new Event("turnmark:text-redrawn"));
  return isRaw;
}

// Gives true if the text is now raw.
export const toggleRaw = (root) => setRaw(root, !root.classList.contains("is-raw"));
