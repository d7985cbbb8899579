// The message list of collect/_chat_log.html.
const NEAR_END_PX = 60;

export class ChatLog {
  #box = document.getElementById("chat-log");
  #list = this.#box.querySelector("ol");
  #heard = document.getElementById("chat-heard");
  #status = document.getElementById("chat-status");
  #isFirst = true;

  // `lines` are [{mine, text, unfinished}], from position `from` to the end. Only what changed is drawn.
  show(lines, from = 0) {
    const box = this.#box;
    const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX;
    const before = this.#list.children.length;
    while (this.#list.children.length > from + lines.length) this.#list.lastChild.remove();
    lines.forEach((line, index) => this.#draw(this.#list.children[from + index] ?? this.#add(), line));
    const hasSent = lines.slice(Math.max(0, before - from)).some((line) => line.mine);
    // Someone who has scrolled up to read is left there.
    if (wasAtEnd || hasSent) box.scrollTop = box.scrollHeight;
    this.#isFirst = false;
  }

  say(status) {
    if (this.#status.textContent !== status) this.#status.textContent = status;
  }

  #add() {
    const item = document.createElement("li");
    item.className = "chat-line unfinished";
    item.append(document.createElement("b"), Object.assign(document.createElement("p"), { dir: "auto" }));
    return this.#list.appendChild(item);
  }

  #draw(item, { mine, text, unfinished }) {
    const [name, words] = item.children;
    const hasJustEnded = item.classList.contains("unfinished") && !unfinished;
    name.textContent = mine ? this.#box.dataset.you : this.#box.dataset.partner;
    if (words.textContent !== text) words.textContent = text;
    item.classList.toggle("mine", Boolean(mine));
    item.classList.toggle("unfinished", Boolean(unfinished));
    if (hasJustEnded && !mine && !this.#isFirst) this.#heard.textContent = `${name.textContent}: ${text}`;
  }
}
