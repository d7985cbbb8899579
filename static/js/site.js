// What every page needs: CSRF for htmx, word of failed requests, copy buttons, confirmations, busy forms.
const toast = document.getElementById("toast");
let toastTimer;

export function say(message) {
  toast.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 5000);
}

// Read afresh each time: signing in again in another tab changes it.
export const csrfToken = () => document.cookie.match(/(?:^|; )turnmark_csrf=([^;]+)/)?.[1] ?? "";

document.addEventListener("htmx:configRequest", (event) => {
  event.detail.headers["X-CSRFToken"] = csrfToken();
});

for (const [name, message] of [["htmx:sendError", "offline"], ["htmx:responseError", "failed"]]) {
  document.addEventListener(name, (event) => {
    if (!event.target.closest("[data-own-errors]")) say(toast.dataset[event.detail.xhr?.status === 503 ? "away" : message]);
  });
}

document.addEventListener("click", async (event) => {
  const input = event.target.closest("[data-copy]")?.parentElement.querySelector("input");
  if (!input) return;
  input.select();
  // The clipboard API needs HTTPS or localhost; a lab's plain HTTP server has only the old command.
  await navigator.clipboard?.writeText(input.value).catch(() => document.execCommand("copy"));
  if (!navigator.clipboard) document.execCommand("copy");
  say(toast.dataset.copied);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy === "true" || (question && !confirm(question))) event.preventDefault();
  else form.ariaBusy = "true";
});

// A link or a complaint can point into a part that is folded.
function unfold(element) {
  for (let part = element?.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
}

function showTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target?.closest("details:not([open])")) return;
  unfold(target);
  target.scrollIntoView();
}

document.addEventListener("invalid", (event) => unfold(event.target), true);
addEventListener("hashchange", showTarget);
showTarget();

// On a phone the tabs scroll sideways, and the current one may be out of sight.
const tab = document.querySelector(".tabs [aria-current]");
if (tab) tab.parentElement.scrollLeft = tab.offsetLeft + tab.offsetWidth + 32 - tab.parentElement.clientWidth;

addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
});
