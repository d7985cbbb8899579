// The server's list of what is missing: repeated beside each question, and linked to it.
const title = document.title;

function widgetFor(item, link) {
  const { place, question } = link.dataset;
  return item.panelAt(place)?.widgets.find(({ control }) => [control, ...control.parts].some(({ key }) => key === question));
}

export function showProblems(item) {
  const summary = document.querySelector("#problems .error-summary");
  const widgets = [...summary.querySelectorAll("a")].map((link) => {
    const widget = widgetFor(item, link);
    widget?.showProblem(link.textContent);
    link.addEventListener("click", (event) => {
      event.preventDefault();
      if (widget) item.cursor.moveTo(widget.stops.find((stop) => stop.isOpen) ?? widget.stops[0]);
    });
    return widget;
  });
  document.title = `${summary.dataset.titlePrefix} ${title}`;
  // The keys go on working: the next one answers the first question in the list.
  item.cursor.mark(widgets[0]?.stops.find((stop) => stop.isOpen) ?? null);
  summary.focus();
}

export function clearProblems() {
  document.getElementById("problems").replaceChildren();
  document.title = title;
}

export function dropSolvedProblems(item) {
  const links = [...document.getElementById("problems").querySelectorAll("a")];
  if (links.length && links.every((link) => !widgetFor(item, link)?.isOpen)) clearProblems();
}
