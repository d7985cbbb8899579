// Draws the forms for a scheme: its own details, its questions and its options.
import { say } from "../site.js";
import { choicesForm, conditionForm, derivedForm, rangeForm } from "./answers.js";
import { addButton, fieldset, fieldsOf, fold, holder, idOf, more, restructure, tools } from "./fields.js";
import { insert, listTools } from "./lists.js";
import { byId, el, fill, labels, start, words } from "./page.js";
import { aboutOf, allQuestions, changeType, copyOfQuestion, keysBeside, newParts, newQuestion, optionKey, renameOption, renameQuestion, suggestKey, titleOf } from "./scheme.js";

const nameIn = (pairs, value) => pairs.find(([key]) => key === value)?.[1];

export function schemeForms(scheme) {
  const optionTitles = Object.values(scheme.options ?? {}).map(titleOf).join(", ");
  return [
    fold(["scheme"], words.scheme, "", null, () => detailsForm(scheme)),
    el("h2", {}, labels.questions),
    holder("div", ["questions"], "field", questionList(scheme, scheme, [])),
    fold(["options"], labels.options, optionTitles || words.none, null, () => optionsForm(scheme)),
  ];
}

function detailsForm(scheme) {
  const field = fieldsOf(scheme, ["scheme"], "scheme");
  const keyFor = (title) => suggestKey(title ?? "", "scheme", [], "-");
  const setTitle = (title) => {
    const follows = !scheme.key || scheme.key === keyFor(scheme.title) || /-copy(-\d+)?$/.test(scheme.key);
    if (follows && !start.isSaved) byId(idOf(["scheme", "key"])).value = scheme.key = keyFor(title);
    scheme.title = title;
  };
  // A saved scheme's key is fixed, unless the YAML has changed it and it must be put back.
  const isFixed = start.isSaved && scheme.key === start.savedKey;
  return [
    field.line("title", { set: setTitle }),
    field.words("summary"),
    more(scheme, words.more, field.key(() => scheme.key, !isFixed && ((key) => (scheme.key = key))), field.words("citation"), field.check("compares_replies", false)),
  ];
}

// `owner` is the scheme, or the group or scores question whose parts these are.
function questionList(scheme, owner, above) {
  owner.questions ??= [];
  const [questions, path] = [owner.questions, [...above, "questions"]];
  const folds = questions.map((question, index) => {
    const facts = [nameIn(start.types, question.type), owner === scheme && nameIn(start.about, aboutOf(question)), question.when && words.conditional];
    const buttons = listTools(questions, path, index, () => copyOfQuestion(question, scheme));
    return fold([...path, index], titleOf(question), facts.filter(Boolean).join(" · "), buttons, () => questionForm(scheme, owner, question, [...path, index]));
  });
  const add = () => insert(questions, path, questions.length, newQuestion(scheme, owner));
  return [...folds, addButton(path, owner === scheme ? words.addQuestion : words.addPart, add)];
}

function questionForm(scheme, owner, question, path) {
  const field = fieldsOf(question, path, "question");
  const [siblings, isTop, isScore] = [owner.questions, owner === scheme, owner.type === "scores"];
  const earlier = siblings.slice(0, path.at(-1)).filter((each) => !isTop || aboutOf(each) === aboutOf(question));
  const types = start.types.filter(([type]) => (isScore ? type === "scale" : isTop || !["group", "scores"].includes(type)));
  const setTitle = (title) => {
    question.title = title;
    byId(`${idOf(path)}-heading`).textContent = titleOf(question);
    if (!newParts.has(question) && question.key) return;
    newParts.add(question);
    renameQuestion(question, suggestKey(title, "question", keysBeside(question, allQuestions(scheme))), siblings);
    byId(idOf([...path, "key"])).value = question.key;
  };
  const options = Object.entries(scheme.options ?? {}).map(([key, option]) => [key, titleOf(option)]);
  const isAsked = question.type !== "derived";
  return [
    field.line("title", { set: setTitle }),
    el("div", { className: "pair" },
      !(isScore && question.type === "scale") && field.select("type", types, { set: (type) => changeType(question, type) }),
      isTop && field.select("about", start.about, { value: aboutOf(question) })),
    start.typeHints[question.type] && el("p", { className: "hint type-hint" }, start.typeHints[question.type]),
    isAsked && field.words("prompt"),
    ...typeForm(scheme, question, path, { siblings, earlier, isScore }),
    ...conditionForm(question, path, isScore ? [] : earlier),
    more(question, words.more,
      !isAsked && field.words("prompt"), field.words("help"), field.words("example"), field.words("near_miss"),
      field.check("required", true),
      (options.length > 0 || question.option) && field.select("option", [["", words.none], ...options]),
      field.select("needs", [["", words.none], ...start.needs]),
      field.key(() => question.key, (key) => {
        newParts.delete(question);
        return renameQuestion(question, key, siblings);
      })),
  ];
}

function typeForm(scheme, question, path, { siblings, earlier, isScore }) {
  const field = fieldsOf(question, path, "question");
  switch (question.type) {
    case "choice":
    case "multi":
      return [choicesForm(question, path, siblings)];
    case "scale":
    case "number":
      return rangeForm(question, path, { startsAtZero: isScore });
    case "turn":
      return [field.select("points_to", start.pointsTo, { value: question.points_to ?? "turn" }), field.check("later_only", false)];
    case "group":
    case "scores":
      return [fieldset([...path, "questions"], words.parts, questionList(scheme, question, path))];
    case "derived":
      return derivedForm(question, path, earlier);
  }
  return [];
}

function optionsForm(scheme) {
  scheme.options ??= {};
  const options = Object.values(scheme.options);
  const add = (option) => {
    newParts.add(option);
    const key = suggestKey(option.title, "option", Object.keys(scheme.options));
    restructure(() => (scheme.options[key] = option), idOf(["options", options.length, "title"]));
  };
  const entries = options.map((option, index) => {
    const path = ["options", index];
    const field = fieldsOf(option, path, "option");
    const setTitle = (title) => {
      option.title = title;
      if (!newParts.has(option)) return;
      // Not a bare number, which JavaScript would move to the front of the table.
      renameOption(scheme, option, suggestKey(title, "option").replace(/^\d+$/, "option_$&"));
      byId(idOf([...path, "key"])).value = optionKey(scheme, option);
    };
    const move = (to) => to in options && (() => restructure(() => {
      const pairs = Object.entries(scheme.options);
      pairs.splice(to, 0, ...pairs.splice(index, 1));
      scheme.options = Object.fromEntries(pairs);
    }, idOf(["options", to, "title"])));
    const remove = () => {
      restructure(() => {
        const key = optionKey(scheme, option);
        delete scheme.options[key];
        for (const question of allQuestions(scheme)) if (question.option === key) delete question.option;
      }, `${idOf(["options"])}-add`);
      say(fill(words.removed, { name: titleOf(option) }));
    };
    const duplicate = () => add({ ...option, title: fill(words.copyOf, { name: titleOf(option) }) });
    return holder("div", path, "entry",
      field.line("title", { label: `${words.option} ${index + 1}`, set: setTitle }),
      tools(path, option, { up: move(index - 1), down: move(index + 1), duplicate, remove }),
      field.words("help"),
      more(option, words.more, field.key(() => optionKey(scheme, option), (key) => {
        newParts.delete(option);
        return renameOption(scheme, option, key);
      })));
  });
  return [el("p", { className: "hint" }, words.optionsHint), ...entries, addButton(["options"], words.addOption, () => add({ title: "" }))];
}
