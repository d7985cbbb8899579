// Sends the whole working copy soon after each change, and keeps trying until the server has it.
import { csrfToken } from "../site.js";
import { byId, words } from "./page.js";

const PAUSE = 400;
const RETRY = 3000;
// Browsers refuse a larger request that may outlive its page.
const KEEPALIVE_BYTES = 60_000;

export class Saver {
  // Not randomUUID, which needs HTTPS.
  #tab = crypto.getRandomValues(new Uint32Array(3)).join("x");
  #changes = 0;
  #kept = 0;
  #sequence = 0;
  #timer;
  #sending = null;
  #theirs = null;

  constructor({ address, revision, content, onKept }) {
    Object.assign(this, { address, revision, content, onKept });
  }

  get isBehind() {
    return this.#kept < this.#changes;
  }

  changed() {
    this.#changes++;
    if (byId("conflict").hidden) byId("save-status").textContent = words.saving;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), PAUSE);
  }

  // Resolves to whether the server now has every change.
  async flush() {
    while (this.isBehind && byId("conflict").hidden) {
      this.#sending ??= this.#send().finally(() => (this.#sending = null));
      if (!(await this.#sending)) break;
    }
    return !this.isBehind;
  }

  post(address) {
    const body = new Blob([JSON.stringify({ ...this.content(), seen: this.revision, tab: this.#tab, sequence: ++this.#sequence })]);
    // With HX-Request, a lapsed sign-in is answered with 401 and not with a page.
    const headers = { "Content-Type": "application/json", "X-CSRFToken": csrfToken(), "HX-Request": "true" };
    return fetch(address, { method: "POST", headers, body, keepalive: body.size < KEEPALIVE_BYTES, signal: AbortSignal.timeout(20_000) });
  }

  overrule() {
    this.revision = this.#theirs;
    byId("conflict").hidden = true;
    this.changed();
  }

  abandon() {
    this.#kept = this.#changes;
  }

  async #send() {
    const changes = this.#changes;
    const response = await this.post(this.address).catch(() => null);
    const reply = await response?.json().catch(() => null);
    const status = response?.status;
    const isKept = status === 200 && Boolean(reply);
    const isOvertaken = status === 409 || status === 404;
    byId("signed-out").hidden = status !== 401 && status !== 403;
    byId("trouble").hidden = isKept || isOvertaken || !byId("signed-out").hidden;
    byId("trouble").textContent = reply?.message ?? words.offline;
    if (isKept) {
      [this.#kept, this.revision] = [changes, reply.revision];
      if (this.isBehind) return true;
      this.onKept(reply);
    } else if (isOvertaken) {
      this.#theirs = reply?.revision;
      byId("conflict-reason").textContent = reply?.message ?? words.gone;
      byId("keep-mine").hidden = byId("take-theirs").hidden = status === 404;
      byId("conflict").hidden = false;
      byId("conflict").scrollIntoView({ block: "nearest" });
    } else if (status !== 422) {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.flush(), RETRY);
    }
    byId("save-status").textContent = isKept ? words.kept : words.unkept;
    return isKept;
  }
}
