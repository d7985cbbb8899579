// The labelling page: joins the item on screen to the keys, the bar, the dialogs and htmx.
import { say } from "../site.js";
import { setRaw } from "../text/raw.js";
import { Item } from "./item.js";
import { handleKey } from "./keys.js";
import { fillOutline } from "./outline.js";
import { clearProblems, dropSolvedProblems, showProblems } from "./problems.js";
import { retryDelay, troubleOf } from "./saver.js";
import { widgetAt } from "./widget.js";

// The page itself scrolls to a new item's first question, which is no sign of life.
const OWN_SCROLL_MS = 2000;
const LONG_DRAFT = 50_000;
const byId = (id) => document.getElementById(id);
const bar = byId("work-bar");
const submitForm = byId("submit");
let item;
let resubmit;
let failures = 0;
let isSending = false;
let isRaw = false;
let shownAt = 0;

function report(state, trouble) {
  const status = byId("save-status");
  // "Saved" would say that the work counts.
  if (trouble === "excluded") state = "";
  status.textContent = status.dataset[state] ?? "";
  status.className = state;
  for (const note of bar.querySelectorAll(".trouble")) note.hidden = note.id !== `trouble-${trouble}`;
}

function showItem() {
  clearProblems();
  failures = 0;
  shownAt = Date.now();
  item?.close();
  if (isRaw) setRaw(byId("item"), true);
  item = new Item(byId("item"), report);
  item.draft.addEventListener("change", () => {
    // The worker is changing their mind, so a submit that failed must not go through behind their back.
    clearTimeout(resubmit);
    dropSolvedProblems(item);
  });
}

function open(id) {
  if (id === "outline") {
    if (item.isGated) return;
    fillOutline(item);
  }
  byId(id)?.showModal();
}

const commands = {
  submit: () => (item.isGated ? item.passGate() : submitForm.requestSubmit()),
  z: () => item.undo(),
  r: () => {
    isRaw = !isRaw;
    setRaw(item.element, isRaw);
    byId("raw")?.setAttribute("aria-pressed", isRaw);
  },
  "?": () => open("help"),
  o: () => open("outline"),
  s: () => (item.isGated ? byId("decline")?.requestSubmit() : open("skip")),
  f: () => open("flag"),
};

document.addEventListener("keydown", (event) => {
  if (!isSending && handleKey(event, item, commands)) event.preventDefault();
});
document.addEventListener("focusin", ({ target }) => {
  const widget = widgetAt(target);
  if (widget?.stops.includes(widget)) widget.panel.item.cursor.mark(widget);
});
document.addEventListener("click", ({ target }) => {
  open(target.closest("[data-opens]")?.dataset.opens);
  target.closest("[data-closes]")?.closest("dialog").close();
  if (target.closest("#undo")) commands.z();
  if (target.closest("#raw")) commands.r();
  if (target.closest("#pass-gate")) item.passGate();
});

for (const sign of ["keydown", "pointerdown", "pointermove", "wheel", "scroll"]) {
  addEventListener(sign, () => {
    item.clock.tick();
    if (sign !== "scroll" || Date.now() - shownAt > OWN_SCROLL_MS) item.saver.heartbeat();
  }, { capture: true, passive: true });
}
document.addEventListener("visibilitychange", () => {
  if (document.hidden) item.clock.tick();
  else item.clock.restart();
  item.saver.flush();
});
addEventListener("online", () => item.saver.flush());
addEventListener("pagehide", () => item.saver.flush());

// An answer given while a submit is under way would be lost with the item.
for (const input of ["click", "beforeinput"]) {
  document.addEventListener(input, (event) => {
    if (!isSending || !event.target.closest("#item")) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);
}

bar.addEventListener("htmx:confirm", (event) => {
  if (event.target !== submitForm || !item.isGated) return;
  event.preventDefault();
  byId("gate").focus();
});

bar.addEventListener("htmx:configRequest", ({ target, detail }) => {
  detail.path = item.element.dataset.preview ?? item.address + detail.path;
  // Ends a smooth scroll, whose remaining steps would move the next item.
  scrollTo(scrollX, scrollY);
  if (target !== submitForm) return;
  clearTimeout(resubmit);
  item.saver.pause();
  detail.parameters.draft = JSON.stringify({ ...item.saver.payload(item.answers), locked_turns: item.work.lockedTurns });
  // The server takes little in the usual encoding, which is costly to decode.
  const isLong = detail.parameters.draft.length > LONG_DRAFT;
  submitForm.enctype = isLong ? "multipart/form-data" : "application/x-www-form-urlencoded";
  if (isLong) delete detail.headers["Content-Type"];
  else detail.headers["Content-Type"] = submitForm.enctype;
  isSending = true;
});

// Before the swap or the redirect: the server has the work, so nothing more may be sent for this item.
bar.addEventListener("htmx:beforeOnLoad", ({ target, detail: { xhr } }) => {
  if (target === submitForm) isSending = false;
  if (xhr.status >= 400 && ![409, 422].includes(xhr.status)) return;
  target.closest("dialog")?.close();
  if (xhr.status === 200) {
    item.saver.pause();
    // A flagged item may come back after review, so its unsaved changes wait for it.
    if (!target.closest("#flag")) item.draft.discard();
  }
  if (xhr.status < 300) target.reset();
  if (xhr.status < 300 && target.dataset.done) say(target.dataset.done);
});

// Or htmx would send a clean-up event to every element of the old item.
document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
  if (target.id === "item" && detail.xhr.status === 200) target.replaceChildren();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "item") showItem();
  else if (target.id === "problems") showProblems(item);
});

// Another tab, or this one before a reload, saved last. If it held nothing new, there is nothing to check.
async function resubmitIfUnchanged() {
  const [refused, before] = [item, JSON.stringify(item.answers)];
  let wasMerged = false;
  item.draft.addEventListener("rebase", () => (wasMerged = true), { once: true });
  await item.saver.resume();
  if (wasMerged && item === refused && JSON.stringify(item.answers) === before) commands.submit();
}

bar.addEventListener("htmx:afterRequest", ({ target, detail: { xhr } }) => {
  const wasAnswered = [200, 204, 409, 422].includes(xhr.status);
  if (target !== submitForm) {
    const failure = target.querySelector(".field-error");
    if (failure) failure.hidden = wasAnswered;
    else if (!wasAnswered) report("", troubleOf(xhr.status));
    return;
  }
  if (xhr.status === 200) return;
  isSending = false;
  if (xhr.status === 409) return resubmitIfUnchanged();
  item.saver.resume();
  if (wasAnswered) return;
  report("unsaved", troubleOf(xhr.status));
  if (xhr.status !== 413) resubmit = setTimeout(commands.submit, retryDelay(++failures));
});

showItem();
