// Autosave: sends the draft soon after each change, and keeps trying until the server has it.
import { csrfToken } from "../site.js";

const PAUSE_MS = 500;
const HEARTBEAT_MS = 25_000;
const KEEPALIVE_LIMIT = 30_000;
const WRITER = crypto.getRandomValues(new Uint32Array(2)).join("x");

export const retryDelay = (failures) => Math.min(500 * 2 ** failures, 5000);
export const troubleOf = (status) => ({ 401: "signed-out", 403: "signed-out", 404: "signed-out", 413: "too-large" })[status] ?? "offline";

export class Saver {
  #timer;
  #failures = 0;
  #sentAt = Date.now();
  #isPaused = false;
  #hasSent = false;
  #owesSign = false;

  // `report(state, trouble)` hears "saving", "saved" or "unsaved".
  constructor({ draft, clock, address, caveat, report }) {
    Object.assign(this, { draft, clock, address, caveat, report });
    report("", caveat);
    draft.addEventListener("change", () => this.#saveSoon());
    if (draft.unsaved.length) this.#saveSoon();
  }

  payload(answers) {
    const { draft } = this;
    return { answers, asides: draft.asides, writer: WRITER, revision: ++draft.revision, base: draft.base, text_version: draft.textVersion, seconds: this.clock.read() };
  }

  // Reading is work too, so any sign of life renews the lease now and then.
  heartbeat() {
    const wait = this.#sentAt + HEARTBEAT_MS - Date.now();
    if (wait < 0) this.save();
    else if (!this.#hasSent && !this.#owesSign && !this.#isPaused) {
      // The hold is short until the server hears of one, and a slow reader may give no other.
      this.#owesSign = true;
      this.#timer ??= setTimeout(() => this.save(), wait);
    }
  }

  flush() {
    if (this.draft.unsaved.length || this.#failures || this.#owesSign) this.save();
  }

  pause() {
    this.#isPaused = true;
    clearTimeout(this.#timer);
  }

  resume() {
    this.#isPaused = false;
    return this.save();
  }

  async save() {
    if (this.#isPaused || !this.address) return;
    clearTimeout(this.#timer);
    this.#sentAt = Date.now();
    this.#hasSent = true;
    const changes = this.draft.unsaved;
    const payload = this.payload(this.draft.answers);
    const { status, newer, caveat, mustReload } = await this.#send(JSON.stringify(payload));
    if (status === 204) {
      this.draft.confirm(changes, payload.revision);
      this.#owesSign = false;
    }
    // A later request is on its way, and its answer is the one that counts.
    if (this.#isPaused || payload.revision !== this.draft.revision) return;
    if (mustReload) {
      // The text was masked or withdrawn. After a conflict, what is unsaved waits in localStorage for the new page.
      if (status === 204 && this.draft.unsaved.length) return this.save();
      this.pause();
      location.replace(`${this.address}?remasked`);
    } else if (status === 204) {
      this.#failures = 0;
      this.caveat = caveat;
      this.report(this.draft.unsaved.length ? "saving" : "saved", caveat);
    } else if (newer) {
      this.clock.merge(newer.seconds);
      this.draft.rebase(newer);
      await this.save();
    } else {
      this.report("unsaved", troubleOf(status));
      this.#failures++;
      // The same answers would be too large again. The next change sends them.
      if (status !== 413) this.#timer = setTimeout(() => this.save(), retryDelay(this.#failures));
    }
  }

  async #send(body) {
    try {
      const response = await fetch(`${this.address}draft/`, {
        method: "POST",
        body,
        headers: { "Content-Type": "application/json", "X-CSRFToken": csrfToken() },
        // Outlives a closing tab, but browsers allow that only for small bodies.
        keepalive: document.hidden && body.length < KEEPALIVE_LIMIT,
        signal: AbortSignal.timeout(15_000),
      });
      const { status, headers } = response;
      const newer = status === 409 ? await response.json() : null;
      return { status, newer, caveat: headers.get("Turnmark-Caveat"), mustReload: headers.has("Turnmark-Reload") };
    } catch {
      return { status: 0 };
    }
  }

  #saveSoon() {
    if (!this.address) return;
    if (!this.#failures) this.report("saving", this.caveat);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), PAUSE_MS);
  }
}
