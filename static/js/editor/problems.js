// Shows the server's findings: in the summary, beside each field, and in the YAML's margin.
import { byId, el, fill, labels, words } from "./page.js";
import { own, titleOf } from "./scheme.js";

// The forms keep the scheme's own fields in one section, and count options by position.
export function formPath({ path }, scheme) {
  if (path[0] === "questions") return path;
  if (path[0] !== "options") return ["scheme", ...path];
  return path.length < 2 ? path : ["options", Object.keys(scheme.options ?? {}).indexOf(path[1]), path[2] ?? "key"];
}

function placeInWords({ path }, scheme) {
  const names = [];
  let part = scheme;
  for (let at = 0; at < path.length; at += 2) {
    const [name, index] = path.slice(at, at + 2);
    const noun = own({ questions: at ? words.part : words.question, choices: words.choice, options: words.option }, name);
    part = noun && index !== undefined && own(part[name], index);
    if (!part) return [...names, own(labels, name)].filter(Boolean).join(", ");
    names.push(titleOf(part) !== words.untitled || name === "options" ? `${noun} “${titleOf(part)}”` : `${noun} ${index + 1}`);
  }
  return names.join(", ");
}

export function showSummary(problems, scheme, { inYaml, goTo }) {
  byId("no-problems").hidden = problems.length > 0;
  byId("problems").hidden = !problems.length;
  byId("problem-count").textContent = fill(words.problemCount, { number: problems.length });
  byId("problem-list").replaceChildren(...problems.map((problem) => {
    const place = inYaml && problem.line ? fill(words.line, { number: problem.line }) : placeInWords(problem, scheme);
    return el("li", {}, el("button", { type: "button", className: "link", onclick: () => goTo(problem) }, place && `${place}: `, problem.message));
  }));
}

// The field with this path, or else the nearest thing around it that is on the page.
export function holderOf(path) {
  const holders = new Map([...byId("forms").querySelectorAll("[data-path]")].map((each) => [each.dataset.path, each]));
  const isShut = (length) => byId("forms").querySelector(`.fold:not(.open)[data-fold="${CSS.escape(path.slice(0, length).join("."))}"]`);
  for (let length = path.length; length > 0 && !isShut(length); length--) {
    const found = holders.get(path.slice(0, length).join("."));
    if (found) return found;
  }
  return null;
}

// An empty box is not marked until `markBlanks`, so that a new question does not open in red.
export function showInForms(problems, scheme, { markBlanks }) {
  const paths = problems.map((problem) => formPath(problem, scheme));
  const holders = paths.map(holderOf);
  for (const holder of byId("forms").querySelectorAll("[data-path]")) {
    const control = holder.querySelector(":scope > :is(input, textarea, select)");
    const isBlank = control ? !control.value : !holder.querySelector(":checked, .fold, .entry");
    const text = isBlank && !markBlanks ? "" : [...new Set(problems.filter((_, at) => holders[at] === holder).map((each) => each.message))].join(" ");
    const error = holder.querySelector(":scope > .field-error");
    Object.assign(error, { textContent: text, hidden: !text });
    holder.classList.toggle("invalid", Boolean(text));
    if (control) control.ariaInvalid = text ? "true" : null;
    if (text && holder.parentElement.matches("details")) holder.parentElement.open = true;
  }
  for (const fold of byId("forms").querySelectorAll("[data-fold]")) {
    const number = paths.filter((path) => `${path.join(".")}.`.startsWith(`${fold.dataset.fold}.`)).length;
    Object.assign(fold.querySelector(".badge"), { hidden: !number || fold.matches(".open"), textContent: fill(words.problemCount, { number }) });
  }
}

export function showLines(problems) {
  const faulty = new Set(problems.map((problem) => problem.line));
  const lines = byId("yaml").value.split("\n").map((_, at) => (faulty.has(at + 1) ? el("b", {}, `${at + 1}\n`) : `${at + 1}\n`));
  const margin = document.createDocumentFragment();
  for (const line of lines) margin.append(line);
  byId("yaml-lines").replaceChildren(margin);
  byId("yaml-lines").scrollTop = byId("yaml").scrollTop;
}

export function selectLine(number) {
  const box = byId("yaml");
  const lines = box.value.split("\n");
  const from = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  box.focus();
  box.setSelectionRange(from, from + (lines[number - 1]?.length ?? 0));
  box.scrollTo(0, (number - 4) * parseFloat(getComputedStyle(box).lineHeight));
}
