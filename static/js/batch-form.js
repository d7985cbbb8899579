// The lead's batch pages: folded fields open when they are at fault, and live parts wait for the reader.

function unfold(field) {
  const section = field?.closest("details");
  if (section) section.open = true;
}

// A browser cannot point at an invalid field inside a closed section, and would refuse in silence.
document.addEventListener("invalid", (event) => unfold(event.target), true);

document.addEventListener("click", (event) => {
  const link = event.target.closest(".error-summary a");
  if (link) unfold(document.getElementById(link.hash.slice(1)));
});

// Where raters are added as needed, two are enough to start with, unless the lead has chosen a number.
document.addEventListener("input", ({ target }) => {
  const raters = target.closest(".batch-form")?.elements.raters;
  if (!raters) return;
  if (target === raters) raters.dataset.chosen = "";
  else if (target.name === "max_raters" && raters.defaultValue === "3" && !("chosen" in raters.dataset)) {
    raters.value = target.value ? "2" : raters.defaultValue;
  }
});

function isInUse(part) {
  const selection = getSelection();
  return (
    part.querySelector(":focus-visible, a:focus, button:focus, :active") !== null ||
    (!selection.isCollapsed && selection.containsNode(part, true)) ||
    [...part.querySelectorAll(".table")].some((table) => table.scrollLeft !== 0)
  );
}

document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.target.matches("[data-live]") && (document.hidden || isInUse(event.target))) event.preventDefault();
});

// Checked again, since the reader may have started while the request was out. The next poll catches up.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (event.target.matches("[data-live]") && isInUse(event.target)) event.detail.shouldSwap = false;
});
