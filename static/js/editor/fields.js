// Controls bound to the scheme's data. A path, such as ["questions", 0, "title"], names each one.
import { el, labels, start, words } from "./page.js";
import { titleOf } from "./scheme.js";

// The page sets `edit`, which runs a change so that it is kept and can be undone, and `redraw`.
export const form = { edit: null, redraw: null, open: [], unfolded: new WeakSet() };
export const idOf = (path) => `f-${path.join("-")}`;
export const isOpen = (path) => path.every((step, at) => form.open[at] === step);

export function restructure(change, focus) {
  form.edit(null, change);
  form.redraw(focus);
}

// A place where a problem can be shown.
export function holder(tag, path, className, ...children) {
  const element = el(tag, { className, "data-path": path.join(".") }, ...children);
  const error = el("p", { className: "field-error", id: `${idOf(path)}-error`, hidden: true });
  const above = [...element.querySelectorAll(":scope > :is(label, legend, .hint)")].at(-1);
  if (above) above.after(error);
  else element.prepend(error);
  return element;
}

export const fieldset = (path, legend, ...children) => holder("fieldset", path, "field", el("legend", {}, legend), ...children);

function labelled(path, control, { label, hint, optional, className = "" }) {
  const id = idOf(path);
  control.id = id;
  control.setAttribute("aria-describedby", `${hint ? `${id}-hint ` : ""}${id}-error`);
  const name = control.type === "checkbox"
    ? el("label", { className: "check" }, control, label)
    : el("label", { htmlFor: id }, `${label} `, optional && el("span", { className: "optional" }, words.optional));
  const note = hint && el("p", { className: "hint", id: `${id}-hint` }, hint);
  return holder("div", path, `field ${className}`, name, note, control.type !== "checkbox" && control);
}

// The builders for one part's fields. `kind` picks the hints.
export function fieldsOf(part, path, kind) {
  const store = (name, value) => {
    if (value === "") delete part[name];
    else part[name] = value;
  };
  const wrap = (name, control, settings) => labelled([...path, name], control, { label: labels[name], hint: start.hints[`${kind}.${name}`], ...settings });
  const typed = (name, control, { value = part[name] ?? "", set = store.bind(null, name), ...settings } = {}) => {
    Object.assign(control, { value, dir: "auto", autocomplete: "off" });
    control.oninput = () => {
      form.edit(control, () => set(control.value));
      settings.then?.(control.value);
    };
    return wrap(name, control, settings);
  };
  return {
    line: (name, settings) => typed(name, el("input", { type: "text" }), settings),
    words: (name, settings) => typed(name, el("textarea", { rows: 2 }), { optional: true, ...settings }),
    number: (name, usual, settings) => typed(name, el("input", { type: "number", placeholder: usual }), { value: part[name] ?? usual, ...settings }),
    // Taken on leaving the box, since references would follow each half-typed key.
    key(current, rename, settings = {}) {
      const control = el("input", { type: "text", value: current() ?? "", spellcheck: false, autocomplete: "off", readOnly: !rename });
      control.onchange = () => {
        if (control.value.trim()) form.edit(null, () => rename(control.value.trim()));
        control.value = current() ?? "";
      };
      return wrap("key", control, settings);
    },
    check(name, usual) {
      const control = el("input", { type: "checkbox", checked: part[name] ?? usual });
      control.onchange = () => form.edit(null, () => (part[name] = control.checked));
      return wrap(name, control);
    },
    select(name, pairs, { value = part[name] ?? "", set = store.bind(null, name), ...settings } = {}) {
      // A value that is no longer on offer stays in sight, beside the problem that it causes.
      const shown = pairs.some(([key]) => key === value) ? pairs : [[value, value || words.choose], ...pairs];
      const control = el("select", {}, shown.map(([key, text]) => el("option", { value: key, selected: key === value }, text)));
      control.onchange = () => restructure(() => set(control.value));
      return wrap(name, control, settings);
    },
  };
}

export function more(part, summary, ...children) {
  const details = el("details", { open: form.unfolded.has(part) }, el("summary", {}, summary), ...children);
  details.ontoggle = () => form.unfolded[details.open ? "add" : "delete"](part);
  return details;
}

// One of the sections of which only one is open at a time.
export function fold(path, title, facts, tools, body) {
  const open = isOpen(path);
  const toggle = el("button", { type: "button", className: "fold-toggle", id: `${idOf(path)}-toggle`, "aria-expanded": open },
    el("b", { id: `${idOf(path)}-heading` }, title), el("span", { className: "badge error", hidden: true }), facts && el("small", {}, facts));
  toggle.onclick = () => {
    form.open = open ? path.slice(0, -2) : path;
    form.redraw(toggle.id);
  };
  return el("div", { className: `fold${open ? " open" : ""}`, "data-fold": path.join(".") },
    el("div", { className: "fold-head" }, toggle, tools), open && holder("div", path, "fold-body", body()));
}

const ICONS = { up: "M8 13V3M4 7l4-4 4 4", down: "M8 3v10M4 9l4 4 4-4", duplicate: "M6 6h8v8H6zM10 3.5V2H2v8h1.5", remove: "M3 4h10M6 4V2h4v2M4.5 4l.5 10h6l.5-10" };

// A title may have been typed since its tools were drawn.
const toolNames = new WeakMap();
document.addEventListener("input", () => {
  for (const button of document.querySelectorAll(".tools button")) button.setAttribute("aria-label", toolNames.get(button)());
});

// `actions` maps a tool's name to its function, or to false where it cannot be used.
export function tools(path, part, actions) {
  return el("div", { className: "tools" }, Object.entries(actions).map(([tool, action]) => {
    const [icon, line] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    icon.setAttribute("viewBox", "0 0 16 16");
    icon.setAttribute("aria-hidden", "true");
    line.setAttribute("d", ICONS[tool]);
    icon.append(line);
    const name = () => `${words[tool]}: ${path.at(-1) + 1}. ${titleOf(part)}`;
    const settings = { type: "button", id: `${idOf(path)}-${tool}`, title: words[tool], "aria-label": name() };
    const button = el("button", { ...settings, disabled: !action, onclick: action || null }, icon);
    toolNames.set(button, name);
    return button;
  }));
}

export const addButton = (path, text, onclick) => el("button", { type: "button", className: "button small", id: `${idOf(path)}-add`, onclick }, text);
