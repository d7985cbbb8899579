// The page of one dispute: keys for its controls, the disputed turn in view, and quotes taken from a selection.
const pane = document.querySelector(".dispute-text");
const disputed = pane.querySelector(".disputed");
// Some of the turn before stays in view, since a reply is judged by what it answers.
if (disputed) pane.scrollTop = disputed.offsetTop - pane.clientHeight / 3;

// Browsers send a form on Enter from an input, but not from a list or a text area.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("textarea, select, input")) return;
  const button = event.target.closest("details")?.querySelector("button[aria-keyshortcuts$=Enter]");
  if (!button) return;
  const isMeant = event.ctrlKey || event.metaKey || button.getAttribute("aria-keyshortcuts") === "Enter";
  if (isMeant || event.target.matches("input")) event.preventDefault();
  if (isMeant && !event.repeat) button.click();
});

document.addEventListener("keydown", (event) => {
  // A key that is held down would settle one dispute after another, unread.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("textarea")) return control.focus();
  control.click();
  control.closest("details[open]")?.querySelector("select, textarea, input:not([type=hidden])")?.focus();
});

let quotes = document.querySelector("[data-quotes]");
document.addEventListener("focusin", (event) => {
  if (event.target.matches("[data-quotes]")) quotes = event.target;
});
disputed?.addEventListener("pointerup", () => {
  const words = getSelection().toString().trim();
  if (!words || !quotes?.closest("details").open) return;
  quotes.value = `${quotes.value.trim()}\n${words}`.trim();
});
