// The outline: a button for each turn that has questions, showing which are still open.
export function fillOutline(item) {
  const dialog = document.getElementById("outline");
  const list = dialog.querySelector(".outline");
  const buttons = item.panels.map((panel) => {
    const state = panel.state.open ? "open" : "done";
    const button = Object.assign(document.createElement("button"), { type: "button", className: `is-${state}` });
    button.textContent = panel.place === "all" ? list.dataset.whole : Number(panel.place) + 1;
    button.ariaLabel = `${button.textContent}, ${list.dataset[state]}`;
    button.addEventListener("click", () => {
      dialog.close();
      const stop = panel.stops.find((stop) => stop.isOpen) ?? panel.stops[0];
      if (stop) item.cursor.moveTo(stop);
      else panel.host.closest(".turn").scrollIntoView();
    });
    return button;
  });
  list.replaceChildren(...buttons);
  (buttons.find((button) => button.className === "is-open") ?? buttons[0])?.setAttribute("autofocus", "");
}
