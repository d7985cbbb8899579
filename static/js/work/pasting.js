// `note(true)` when text is pasted or dropped into the box, and `note(false)` when typing begins in an empty one.
export function watchPasting(box, note) {
  for (const way of ["paste", "drop"]) {
    box.addEventListener(way, (event) => {
      if ((event.clipboardData ?? event.dataTransfer)?.getData("text/plain").trim()) note(true);
    });
  }
  box.addEventListener("beforeinput", ({ inputType }) => {
    if (!box.value && ["insertText", "insertCompositionText"].includes(inputType)) note(false);
  });
}
