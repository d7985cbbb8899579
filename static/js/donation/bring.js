// Choosing chats on the participant's own device. `upload` is the only request with text, and it takes messages alone.
import { joined, readFiles } from "./chats.js";
import { splitPasted } from "./paste.js";

const PAGE = 20;
const byId = (id) => document.getElementById(id);
const copy = (id) => byId(id).content.firstElementChild.cloneNode(true);
const page = byId("bring").dataset;
const words = (name, values) => page[name].replace(/\{(\w+)\}/g, (_all, key) => values[key].toLocaleString());
const room = Number(page.room);
const chosen = new Set();
let [chats, parts, shown, skipped] = [[], [], PAGE, 0];

function complain(id, message) {
  Object.assign(byId(id), { textContent: message, hidden: !message });
  if (message) byId(id).scrollIntoView({ block: "nearest" });
}

const post = (body, headers = {}) =>
  fetch(location.pathname, { method: "POST", body, headers: { ...headers, "X-CSRFToken": page.token }, signal: AbortSignal.timeout(120_000) });

async function upload({ source, turns, title }) {
  const reply = await post(JSON.stringify({ source, turns }), { "Content-Type": "application/json" })
    .then((response) => response.json())
    .catch(() => ({}));
  if (!reply.id) throw new Error(reply.detail ? [title, reply.detail].filter(Boolean).join(": ") : page.offline);
  return reply.id;
}

// Deletes whatever a failed send left on the server, and keeps trying while the line is down.
let retry, clearing;
function takeBack() {
  clearTimeout(retry);
  clearing = post(new URLSearchParams())
    .then(({ status }) => status < 500, () => false)
    .then((isDone) => {
      if (!isDone) retry = setTimeout(takeBack, 2000);
      return isDone;
    });
  return clearing;
}

// All or nothing. The server keeps the chats once the form names them, which also leaves this page.
async function send(sent) {
  byId("bring").inert = true;
  try {
    await clearing;
    if (!(await takeBack())) throw new Error(page.offline);
    const ids = [];
    for (const chat of sent) ids.push(await upload(chat));
    byId("confirm").append(...ids.map((value) => Object.assign(document.createElement("input"), { name: "chat", value })));
    byId("confirm").submit();
  } catch (error) {
    await takeBack();
    byId("bring").inert = false;
    throw error;
  }
}

function message({ role, text }) {
  const item = copy("message");
  item.className = role ? `role-${role}` : "left-out";
  item.querySelector(".turn-role").textContent = page[role];
  item.querySelector(".turn-text").textContent = text;
  return item;
}

function showChoice() {
  byId("chosen").textContent = words("chosen", { count: chosen.size, room });
  byId("send-chosen").disabled = !chosen.size;
  for (const box of byId("found").querySelectorAll("input")) box.disabled = !box.checked && chosen.size >= room;
}

function row(chat) {
  const item = copy("found-chat");
  const [box, details] = [item.querySelector("input"), item.querySelector("details")];
  const day = chat.time ? `${new Date(chat.time).toLocaleDateString(undefined, { dateStyle: "medium" })} · ` : "";
  item.querySelector("bdi").textContent = chat.title || page.untitled;
  item.querySelector("summary span").textContent = `· ${day}${words("messages", { count: chat.turns.length })}`;
  box.checked = chosen.has(chat);
  box.addEventListener("change", () => {
    chosen[box.checked ? "add" : "delete"](chat);
    showChoice();
  });
  details.addEventListener("toggle", () => details.querySelector("ol").append(...chat.turns.map(message)), { once: true });
  return item;
}

function showChats() {
  const sought = new RegExp(byId("search").value.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const matches = chats.filter(({ title, turns }) => sought.test(title ?? "") || turns.some(({ text }) => sought.test(text)));
  // What is ticked stays in sight, so that nothing is sent by surprise.
  const listed = new Set([...matches.slice(0, shown), ...chosen]);
  byId("found").replaceChildren(...[...listed].map(row));
  byId("more").hidden = matches.length <= shown;
  byId("searching").hidden = byId("choosing").hidden = !chats.length;
  const status = [words("found", { shown: listed.size, count: chats.length }), skipped ? words("skipped", { count: skipped }) : ""];
  byId("export-status").textContent = chats.length ? status.join(" ") : "";
  showChoice();
}

byId("export").addEventListener("change", async ({ target }) => {
  if (!target.files.length) return;
  [chats, shown, byId("search").value] = [[], PAGE, ""];
  chosen.clear();
  showChats();
  complain("export-error", "");
  [target.disabled, byId("reading").hidden] = [true, false];
  const result = await readFiles([...target.files], (share, count) => {
    byId("reading").value = share;
    byId("export-status").textContent = words("reading", { count });
  });
  [target.disabled, byId("reading").hidden] = [false, true];
  ({ chats, skipped } = result);
  showChats();
  complain("export-error", result.isBroken ? page.broken : chats.length ? "" : page[result.cause]);
});
byId("search").addEventListener("input", () => {
  shown = PAGE;
  showChats();
});
byId("more").addEventListener("click", () => {
  shown += 5 * PAGE;
  showChats();
});

byId("send-chosen").addEventListener("click", async ({ target }) => {
  target.disabled = true;
  try {
    await send([...chosen].map((chat) => ({ ...chat, title: chat.title || page.untitled })));
  } catch (error) {
    complain("export-error", error.message);
    showChoice();
  }
});

// In this tab only, so that a reload keeps a paste that is not yet sent.
function keep(text) {
  try {
    if (text === undefined) return sessionStorage.getItem(location.pathname) ?? "";
    if (text) sessionStorage.setItem(location.pathname, text);
    else sessionStorage.removeItem(location.pathname);
  } catch {
    return "";
  }
}

function pastedPart(part) {
  const [item, who] = [message(part), copy("who")];
  who.value = part.role;
  who.addEventListener("change", () => {
    part.role = who.value;
    item.className = part.role ? `role-${part.role}` : "left-out";
  });
  item.querySelector(".turn-role").replaceWith(who);
  return item;
}

function showPasted() {
  keep(byId("paste").value);
  parts = splitPasted(byId("paste").value);
  byId("parts").replaceChildren(...parts.map(pastedPart));
  byId("send-pasted").disabled = !parts.length;
}

byId("paste").addEventListener("input", showPasted);
byId("send-pasted").addEventListener("click", async ({ target }) => {
  target.disabled = true;
  try {
    await send([{ source: "paste", turns: joined(parts) }]);
    keep("");
  } catch (error) {
    complain("paste-error", error.message);
    target.disabled = false;
  }
});
// The browser may bring the page back as it was left, in the middle of a send.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
byId("paste").value ||= keep();
showPasted();
// On a slow line, the file may have been chosen before this script arrived.
byId("export").dispatchEvent(new Event("change"));
