// The parts of a question's form that concern answers: choices, a scale's points, conditions and worked-out values.
import { addButton, fieldset, fieldsOf, form, holder, idOf, more } from "./fields.js";
import { insert, listTools } from "./lists.js";
import { byId, el, fill, labels, start, words } from "./page.js";
import { answersOf, copyOfChoice, keysBeside, newChoice, newParts, own, pointsOf, renameChoice, suggestKey, titleOf } from "./scheme.js";

export function choicesForm(question, above, siblings) {
  question.choices ??= [];
  const [choices, path] = [question.choices, [...above, "choices"]];
  const entries = choices.map((choice, index) => {
    const field = fieldsOf(choice, [...path, index], "choice");
    const rename = (key) => renameChoice(choice, key, question, siblings);
    const setName = (name) => {
      choice.name = name;
      if (!newParts.has(choice) && choice.key) return;
      newParts.add(choice);
      rename(suggestKey(name, "choice", keysBeside(choice, choices)));
      byId(idOf([...path, index, "key"])).value = choice.key;
    };
    return holder("div", [...path, index], "entry",
      field.line("name", { label: `${words.choice} ${index + 1}`, set: setName }),
      listTools(choices, path, index, () => copyOfChoice(choice, question)),
      field.words("definition"),
      more(choice, words.moreChoice, field.words("example"), field.words("near_miss"),
        field.select("shortcut", [["", words.automatic], ...start.shortcuts.map((key) => [key, key])]),
        field.key(() => choice.key, (key) => {
          newParts.delete(choice);
          return rename(key);
        })));
  });
  return fieldset(path, labels.choices, entries, addButton(path, words.addChoice, () => insert(choices, path, choices.length, newChoice(question))));
}

// A box for each of `pairs`, and for any entry left over from before, so that it can be cleared.
function tableRows(question, name, above, pairs, className) {
  question[name] ??= {};
  const table = question[name];
  const leftOver = Object.keys(table).filter((key) => !pairs.some(([each]) => String(each) === key));
  const field = fieldsOf(table, [...above, name], name);
  return [...pairs, ...leftOver.map((key) => [key, key])].map(([key, label]) => field.line(key, { label, className, value: own(table, key) ?? "" }));
}

export function rangeForm(question, path, { startsAtZero }) {
  const field = fieldsOf(question, path, "question");
  const rows = () => tableRows(question, "points", path, pointsOf(question).map((point) => [point, point]), "row");
  const points = question.type === "scale" && el("div", {}, rows());
  const then = () => {
    if (points) points.replaceChildren(...rows());
  };
  return [
    el("div", { className: "pair" }, !(startsAtZero && question.min === 0) && field.number("min", 1, { then }), field.number("max", 5, { then })),
    points && fieldset([...path, "points"], [`${labels.points} `, el("span", { className: "optional" }, words.optional)], points),
  ];
}

export function derivedForm(question, path, earlier) {
  const field = fieldsOf(question, path, "question");
  const sources = earlier.filter((each) => ["choice", "derived"].includes(each.type));
  const answers = answersOf(sources.find((each) => each.key === question.source)) ?? [];
  const set = (key) => Object.assign(question, { source: key, mapping: {} });
  return [
    field.select("source", sources.map((each) => [each.key, titleOf(each)]), { set, hint: !sources.length && words.noSource }),
    fieldset([...path, "mapping"], labels.mapping, tableRows(question, "mapping", path, answers, "row wide")),
    field.line("otherwise", { optional: true }),
  ];
}

export function conditionForm(question, above, earlier) {
  const [when, path] = [question.when, [...above, "when"]];
  const targets = earlier.filter(answersOf);
  if (!targets.length && !when) return [];
  const field = fieldsOf(when ?? {}, path, "when");
  const picker = field.select("question", [["", words.always], ...targets.map((each) => [each.key, fill(words.dependsOn, { name: titleOf(each) })])], {
    label: words.ask,
    value: when ? (when.question ?? "?") : "",
    set: (key) => {
      if (key) question.when = { question: key, is: [] };
      else delete question.when;
    },
  });
  if (!when) return [picker];
  const test = when.is_not && !when.is?.length && (when.is_not.length || !when.is) ? "is_not" : "is";
  const chosen = () => when[test] ?? [];
  const known = answersOf(targets.find((each) => each.key === when.question)) ?? [];
  const leftOver = chosen().filter((value) => !known.some(([each]) => String(each) === String(value)));
  const boxes = [...known, ...leftOver.map((value) => [value, String(value)])].map(([value, name]) => {
    const isThis = (each) => String(each) === String(value);
    const box = el("input", { type: "checkbox", checked: chosen().some(isThis) });
    box.onchange = () => form.edit(null, () => (when[test] = box.checked ? [...chosen(), value] : chosen().filter((each) => !isThis(each))));
    return el("label", {}, box, name);
  });
  const setTest = (name) => (question.when = { question: when.question, [name]: chosen() });
  return [picker, field.select("test", [["is", words.is], ["is_not", words.isNot]], { label: words.test, value: test, set: setTest }), fieldset(path, words.answers, boxes)];
}
