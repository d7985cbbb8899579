// The labelling page: joins the item on screen to the keys, the bar, the dialogs and htmx.
import { say } from "../site.js";
import { Item } from "./item.js";
import { handleKey } from "./keys.js";
import { clearProblems, dropSolvedProblems, showProblems } from "./problems.js";
import { retryDelay, troubleOf } from "./saver.js";
import { widgetAt } from "./widget.js";

const byId = (id) => document.getElementById(id);
const bar = document.querySelector(".work-bar");
const submitForm = byId("submit");
let item;
let resubmit;
let failures = 0;
let isSending = false;

function report(state, trouble) {
  const status = byId("save-status");
  status.textContent = status.dataset[state] ?? "";
  status.className = state;
  for (const kind of ["offline", "signed-out"]) byId(`trouble-${kind}`).hidden = kind !== trouble;
}

function showItem() {
  report("");
  clearProblems();
  failures = 0;
  item = new Item(byId("item"), report);
  item.draft.addEventListener("change", () => {
    // The worker is changing their mind, so a submit that failed must not go through behind their back.
    clearTimeout(resubmit);
    dropSolvedProblems(item);
  });
}

const commands = {
  submit: () => submitForm.requestSubmit(),
  z: () => item.undo(),
  "?": () => byId("help").showModal(),
  s: () => byId("skip")?.showModal(),
  f: () => byId("flag")?.showModal(),
};

document.addEventListener("keydown", (event) => {
  if (!isSending && handleKey(event, item, commands)) event.preventDefault();
});
document.addEventListener("focusin", ({ target }) => {
  const widget = widgetAt(target);
  if (widget?.stops.includes(widget)) widget.panel.item.cursor.mark(widget);
});
document.addEventListener("click", ({ target }) => {
  byId(target.closest("[data-opens]")?.dataset.opens)?.showModal();
  target.closest("[data-closes]")?.closest("dialog").close();
  if (target.closest("#undo")) item.undo();
});

for (const sign of ["keydown", "pointerdown", "pointermove", "wheel", "scroll"]) {
  addEventListener(sign, () => (item.clock.tick(), item.saver.heartbeat()), { capture: true, passive: true });
}
document.addEventListener("visibilitychange", () => {
  if (document.hidden) item.clock.tick();
  else item.clock.restart();
  item.saver.flush();
});
addEventListener("online", () => item.saver.flush());
addEventListener("pagehide", () => item.saver.flush());

function setSending(value) {
  isSending = byId("item").inert = value;
}

bar.addEventListener("htmx:configRequest", ({ target, detail }) => {
  detail.path = item.element.dataset.preview ?? item.address + detail.path;
  if (target !== submitForm) return;
  clearTimeout(resubmit);
  item.saver.pause();
  detail.parameters.draft = JSON.stringify(item.saver.payload(item.answers));
  setSending(true);
});

// Before the swap or the redirect: the server has the work, so nothing more may be sent for this item.
bar.addEventListener("htmx:beforeOnLoad", ({ target, detail: { xhr } }) => {
  if (target === submitForm) setSending(false);
  if (xhr.status >= 400 && ![409, 422].includes(xhr.status)) return;
  target.closest("dialog")?.close();
  if (xhr.status === 200) {
    item.saver.pause();
    item.draft.discard();
  }
  if (xhr.status < 300) target.reset();
  if (xhr.status === 204) say(target.dataset.done);
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "item") showItem();
  else if (target.id === "problems") showProblems(item);
});

bar.addEventListener("htmx:afterRequest", ({ target, detail: { xhr } }) => {
  const wasAnswered = [200, 204, 409, 422].includes(xhr.status);
  if (target !== submitForm) {
    target.querySelector(".field-error").hidden = wasAnswered;
    return;
  }
  if (xhr.status === 200) return;
  setSending(false);
  item.saver.resume();
  if (wasAnswered) return;
  report("unsaved", troubleOf(xhr.status));
  resubmit = setTimeout(commands.submit, retryDelay(++failures));
});

showItem();
