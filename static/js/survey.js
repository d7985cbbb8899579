// The exit survey: notes pasted text, and keeps unsent answers through a reload of the tab.
import { watchPasting } from "./work/pasting.js";

const form = document.getElementById("survey");
const storageKey = `turnmark:${location.pathname}`;
const fields = [...form.querySelectorAll("textarea, [type=radio], [name=pasted]")];

function keep() {
  const entries = [...new FormData(form)].filter(([name]) => fields.some((field) => field.name === name));
  try {
    sessionStorage.setItem(storageKey, JSON.stringify(entries));
  } catch {}
}

function restore() {
  for (const [name, value] of JSON.parse(sessionStorage.getItem(storageKey)) ?? []) {
    for (const field of fields.filter((field) => field.name === name)) {
      if (field.type === "textarea") field.value = value;
      else if (field.value === value) field.checked = true;
    }
  }
}

for (const mark of form.querySelectorAll("[name=pasted]")) {
  watchPasting(form.elements[mark.dataset.box], (isPasted) => (mark.checked = isPasted));
}
form.addEventListener("input", keep);
try {
  restore();
} catch {}
