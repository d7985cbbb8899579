// The message list of collect/_chat_log.html.
import { Typist } from "./typist.js";

const NEAR_END_PX = 60;

export class ChatLog {
  #box = document.getElementById("chat-log");
  #list = this.#box.querySelector("ol");
  #heard = document.getElementById("chat-heard");
  #status = document.getElementById("chat-status");
  #isFirst = true;
  #typists = new WeakMap();
  #typingMs;

  // The partner's new words are typed out over `typingMs`.
  constructor(typingMs = 0) {
    this.#typingMs = typingMs;
  }

  // `lines` are [{mine, text, html, unfinished}], from position `from` to the end. Only what changed is drawn.
  show(lines, from = 0) {
    const before = this.#list.children.length;
    this.#keepingTheEnd(() => {
      while (this.#list.children.length > from + lines.length) this.#list.lastChild.remove();
      for (const [index, line] of lines.entries()) this.#draw(this.#list.children[from + index] ?? this.#add(), line);
    });
    const hasSent = lines.slice(Math.max(0, before - from)).some((line) => line.mine);
    if (hasSent) this.#box.scrollTop = this.#box.scrollHeight;
    this.#isFirst = false;
  }

  say(status) {
    if (this.#status.textContent !== status) this.#status.textContent = status;
  }

  // Someone who has scrolled up to read is left there.
  #keepingTheEnd(change) {
    const box = this.#box;
    const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX;
    change();
    if (wasAtEnd) box.scrollTop = box.scrollHeight;
  }

  #add() {
    const item = document.createElement("li");
    item.className = "chat-line unfinished";
    const text = Object.assign(document.createElement("div"), { className: "turn-text", dir: "auto" });
    item.append(document.createElement("b"), text);
    this.#typists.set(item, new Typist(text, (change) => this.#keepingTheEnd(change)));
    return this.#list.appendChild(item);
  }

  #draw(item, { mine, text, html, unfinished }) {
    const name = item.firstChild;
    const hasJustEnded = item.classList.contains("unfinished") && !unfinished;
    name.textContent = mine ? this.#box.dataset.you : this.#box.dataset.partner;
    const ms = unfinished ? this.#typingMs : this.#typingMs / 2;
    this.#typists.get(item).type(text, mine || this.#isFirst ? 0 : ms, html);
    item.classList.toggle("mine", Boolean(mine));
    item.classList.toggle("unfinished", Boolean(unfinished));
    if (hasJustEnded && !mine && !this.#isFirst) this.#heard.textContent = `${name.textContent}: ${text}`;
  }
}
