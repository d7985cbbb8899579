// The upload form: gathers dropped and chosen files, and sends them with a progress bar.
import { csrfToken } from "./site.js";

const form = document.querySelector("[data-upload]");
const words = form.dataset;
const input = form.elements.files;
const zone = form.querySelector(".drop-zone");
const list = form.querySelector(".chosen-files");
const problems = form.querySelector("[data-problems]");
const sending = form.querySelector("[data-sending-state]");
const send = form.querySelector(".button.primary");

let files = [...input.files];
let request = null;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log(bytes || 1) / Math.log(1024)));
  const amount = (bytes / 1024 ** power).toLocaleString(document.documentElement.lang, { maximumFractionDigits: 1 });
  return `${amount} ${["B", "KB", "MB", "GB"][power]}`;
}

function row(file) {
  const remove = element("button", words.remove, "button small quiet");
  remove.type = "button";
  remove.ariaLabel = `${words.remove} ${file.name}`;
  remove.addEventListener("click", () => {
    choose(files.filter((other) => other !== file));
    input.focus();
  });
  const item = element("li", "");
  item.append(element("span", file.name), element("span", size(file.size), "muted small nowrap"), remove);
  return item;
}

function choose(chosen) {
  if (!request) files = [...new Map(chosen.map((file) => [[file.name, file.size, file.lastModified].join(), file])).values()];
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  input.files = transfer.files;
  list.replaceChildren(...files.map(row));
}

function complain(messages) {
  problems.querySelector("ul").replaceChildren(...messages.map((message) => element("li", message)));
  problems.hidden = !messages.length;
  if (messages.length) problems.focus();
}

function showProgress({ loaded, total }) {
  const percent = total ? Math.floor((100 * loaded) / total) : 0;
  sending.querySelector("progress").value = percent;
  sending.querySelector("span").textContent = percent < 100 ? `${words.sending} · ${percent}%` : words.storing;
  // Once all is sent, stopping would no longer stop the upload.
  sending.querySelector("button").hidden = percent === 100;
}

function setRequest(next) {
  request = next;
  sending.hidden = !next;
  send.disabled = Boolean(next);
}

function finish({ status, response, responseURL }) {
  if (response?.next) {
    request = null;
    location.assign(response.next);
    return;
  }
  setRequest(null);
  const isSignedOut = status === 401 || status === 403 || (status === 200 && responseURL !== form.action);
  complain(response?.errors ?? [isSignedOut ? words.signedOut : ({ 0: words.offline, 413: words.tooLarge, 507: words.diskFull }[status] ?? words.failed)]);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const found = files.filter((file) => !file.size).map((file) => `${words.empty} ${file.name}`);
  if (files.length > Number(input.dataset.most)) found.push(`${words.tooMany} ${input.dataset.most}`);
  const mostBytes = Number(input.dataset.mostBytes);
  if (files.reduce((sum, file) => sum + file.size, 0) > mostBytes) found.push(`${words.overLimit} ${size(mostBytes)}`);
  complain(found);
  if (found.length || request) return;
  const body = new FormData(form);
  body.set("csrfmiddlewaretoken", csrfToken());
  // fetch cannot tell how much of a body has gone.
  const next = new XMLHttpRequest();
  next.open("POST", form.action);
  next.setRequestHeader("Accept", "application/json");
  next.responseType = "json";
  next.upload.addEventListener("progress", showProgress);
  next.addEventListener("load", () => finish(next));
  next.addEventListener("error", () => finish(next));
  next.addEventListener("abort", () => {
    setRequest(null);
    send.focus();
  });
  showProgress({ loaded: 0, total: 1 });
  setRequest(next);
  next.send(body);
});

input.addEventListener("change", () => choose([...files, ...input.files]));
// Some browsers empty the input when the dialog is dismissed.
input.addEventListener("cancel", () => choose(files));
sending.querySelector("button").addEventListener("click", () => request?.abort());

// The whole page takes a drop: one that missed the zone would open the file in place of the form.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("is-over", type === "dragover");
    if (type === "drop") choose([...files, ...event.dataTransfer.files]);
  });
}

addEventListener("beforeunload", (event) => request && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && setRequest(null));
zone.classList.add("is-scripted");
choose(files);
