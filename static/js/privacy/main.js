// The review page: each key or button sends one action, and the reply replaces the conversation.
import { csrfToken, say } from "../site.js";
import { Cursor } from "./cursor.js";

const byId = (id) => document.getElementById(id);
const SHORTCUTS_OFF = "turnmark:review-shortcuts-off";
let cursor;
let isBusy = false;
// Keys pressed while an action is under way. They count only if it succeeds and the conversation stays.
let typedAhead = [];
// The second half of a double click or a double Enter would accept the next conversation unread.
const SHORTEST_LOOK_MS = 700;
let acceptsFrom = 0;

function showTools(isOpen) {
  document.body.classList.toggle("shows-tools", isOpen);
  byId("more-tools")?.setAttribute("aria-expanded", isOpen);
}

function show({ text, token } = {}) {
  const root = byId("case");
  history.replaceState(null, "", root.dataset.address);
  cursor = new Cursor(root);
  showTools(false);
  if (token && byId("token")) byId("token").value = token;
  cursor.toMask(cursor.masks[0], { scroll: text === undefined });
  if (text !== undefined || !cursor.text) cursor.toText(cursor.texts[text ?? 0], { scroll: false });
}

async function post(address, fields, { staysInText = false } = {}) {
  const old = byId("case");
  const kept = { token: byId("token")?.value, text: staysInText ? cursor.texts.indexOf(cursor.text) : undefined };
  isBusy = true;
  old.ariaBusy = "true";
  const request = { method: "POST", body: new URLSearchParams(fields), headers: { "X-CSRFToken": csrfToken() } };
  const response = await fetch(address, { ...request, redirect: "manual", signal: AbortSignal.timeout(30_000) }).catch(() => null);
  const html = [200, 409, 422].includes(response?.status) ? await response.text().catch(() => null) : null;
  const waiting = typedAhead;
  [isBusy, typedAhead, old.ariaBusy] = [false, [], null];
  if (html === null) return say(byId("toast").dataset[response ? "failed" : "offline"]);
  old.outerHTML = html;
  const root = byId("case");
  const hasStayed = root.dataset.action === old.dataset.action;
  htmx.process(root);
  // These may still quote what a mask in the last conversation hides.
  for (const quoting of [byId("spoken"), byId("confirm-unmask")?.querySelector("q")]) quoting?.replaceChildren();
  if (!hasStayed) {
    scrollTo(0, 0);
    acceptsFrom = performance.now() + SHORTEST_LOOK_MS;
  }
  root.focus({ preventScroll: true });
  show(kept);
  if (response.ok && hasStayed) for (const press of waiting) run(...press);
}

function send(action, fields = {}, options = {}) {
  const { action: address, version } = byId("case").dataset;
  if (address) post(address, { action, version, ...fields }, options);
}

function onMask(action, fields) {
  const { turn, reply, mask } = cursor.mask ?? {};
  if (cursor.mask) send(action, { turn, reply, mask, ...fields });
}

function ask(id, then) {
  if (!byId("case").dataset.action) return;
  const dialog = byId(id);
  dialog.querySelector("form").onsubmit = ({ submitter }) => then(submitter.value);
  dialog.showModal();
}

function maskSelection() {
  const { text, start, end } = cursor.selection ?? {};
  if (!text) return say(byId("spoken").dataset.select);
  cursor.toText(text, { scroll: false });
  const action = "field" in text.dataset ? "mask_field" : "mask_span";
  send(action, { ...text.dataset, start, end, token: byId("token").value }, { staysInText: true });
}

function maskEverywhere() {
  byId("words-text").value = cursor.selection?.words ?? cursor.mask?.was?.slice(0, 200) ?? "";
  ask("words", (scope) => {
    const fields = { text: byId("words-text").value, token: byId("token").value, everywhere: scope === "everywhere" };
    send("mask_text", fields, { staysInText: true });
  });
  // Or typing would add to the suggestion, and mask words that stand nowhere.
  byId("words-text").select();
}

function maskTurn() {
  const { text } = cursor;
  if (!text) return;
  const { turn, field } = text.dataset;
  if (turn) return send("mask_turn", { turn }, { staysInText: true });
  send("mask_field", { field, ...cursor.wholeText, token: byId("token").value }, { staysInText: true });
}

function undoEverywhere() {
  if (!cursor.mask?.was) return;
  byId("confirm-unmask").querySelector("q").textContent = cursor.mask.was.slice(0, 200);
  ask("confirm-unmask", () => onMask("undo_mask", { everywhere: true }));
}

const chooseToken = (place) => () => {
  if (byId("token")) byId("token").selectedIndex = place;
};
const commands = {
  a: () => onMask("accept_mask"),
  u: () => onMask("undo_mask"),
  x: undoEverywhere,
  m: maskSelection,
  e: maskEverywhere,
  t: maskTurn,
  c: () => ask("confirm-chat", () => send("mask_chat")),
  z: () => post(byId("case").dataset.takeBack + location.search, {}),
  s: () => byId("later")?.click(),
  j: () => cursor.stepMask(1),
  k: () => cursor.stepMask(-1),
  Enter: () => performance.now() >= acceptsFrom && send("accept"),
  ArrowDown: () => cursor.stepText(1),
  ArrowUp: () => cursor.stepText(-1),
  ArrowRight: (extend) => cursor.pick("byWord", 1, extend),
  ArrowLeft: (extend) => cursor.pick("byWord", -1, extend),
  ".": () => cursor.pick("bySentence", 1, false),
  ",": () => cursor.pick("bySentence", -1, false),
  ">": () => cursor.pick("bySentence", 1, true),
  "<": () => cursor.pick("bySentence", -1, true),
  Escape: () => cursor.dropPicked(),
  "?": () => byId("keys").showModal(),
  ...Object.fromEntries([1, 2, 3, 4].map((key) => [key, chooseToken(key - 1)])),
};

function run(key, extend) {
  if (isBusy) typedAhead.push([key, extend]);
  else commands[key](extend);
}

document.addEventListener("keydown", (event) => {
  const { target, shiftKey } = event;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(commands, key) || target.closest("dialog[open]")) return;
  if (key.length === 1 ? !byId("shortcuts-on").checked : target.closest("select")) return;
  if (key === "Enter" && target.closest("a, button")) return;
  event.preventDefault();
  // A held key must not accept what nobody has looked at.
  if (!event.repeat || /^(Arrow.*|[jk])$/.test(key)) run(key, shiftKey);
});

// Or pressing a button would drop the selection that it is to mask.
document.addEventListener("mousedown", (event) => event.target.closest("[data-key], #more-tools") && event.preventDefault());
document.addEventListener("click", ({ target, detail }) => {
  if (target.closest("#more-tools")) return showTools(!document.body.classList.contains("shows-tools"));
  target.closest("[data-closes]")?.closest("dialog").close();
  const whose = target.closest("[data-masks-id]")?.dataset.masksId;
  if (whose) return isBusy || send("mask_id", { whose });
  const key = target.closest("[data-key]")?.dataset.key;
  if (key) return isBusy || (key === "Enter" && detail > 1) || run(key);
  cursor.toText(target.closest(".turn-text"), { scroll: false });
  cursor.toMask(cursor.masks.find(({ chip }) => chip === target), { scroll: false });
});

document.addEventListener("selectionchange", () => cursor.selection?.text && showTools(true));

try {
  byId("shortcuts-on").checked = !localStorage.getItem(SHORTCUTS_OFF);
  byId("shortcuts-on").addEventListener("change", ({ target }) => localStorage.setItem(SHORTCUTS_OFF, target.checked ? "" : "1"));
} catch {
  // Storage is switched off, so the choice lasts for this page only.
}
show();
