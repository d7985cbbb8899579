// Changes to the scheme's data that touch more than one field: keys, references and types.
import { fill, start, words } from "./page.js";

const TYPED_FIELDS = new Set(Object.values(start.ownFields).flat());
// Parts made on this page. Only their keys follow their titles: stored answers may name the others.
export const newParts = new WeakSet();
const setAside = new WeakMap();

export const own = (table, key) => (table && Object.hasOwn(table, key) ? table[key] : undefined);
export const titleOf = (part) => (part?.title ?? part?.name ?? "").trim() || words.untitled;
export const aboutOf = (question) => question.about ?? "assistant";
export const allQuestions = (holder) => (holder.questions ?? []).flatMap((each) => [each, ...allQuestions(each)]);

export function suggestKey(title, fallback, taken = [], joiner = "_") {
  const plain = title.normalize("NFKD").replace(/[\p{M}'’]/gu, "").toLowerCase();
  const base = plain.match(/[a-z0-9]+/g)?.slice(0, 5).join(joiner).slice(0, 50) ?? fallback;
  let key = base;
  for (let number = 2; taken.includes(key); number++) key = `${base}${joiner}${number}`;
  return key;
}

export const keysBeside = (part, parts) => parts.filter((each) => each !== part).map((each) => each.key);

export function pointsOf(question) {
  const [min, max] = [Number(question.min ?? 1), Number(question.max ?? 5)];
  const count = max - min + 1;
  return count > 0 && count <= start.mostPoints ? Array.from({ length: count }, (_, at) => min + at) : [];
}

// Pairs of a value and its name, or null where a question's answers cannot be listed.
export function answersOf(question) {
  switch (question?.type) {
    case "boolean":
      return [[true, words.yes], [false, words.no]];
    case "scale":
      return pointsOf(question).map((point) => [point, `${point} ${own(question.points, point) ?? ""}`]);
    case "choice":
    case "multi":
      return (question.choices ?? []).map((choice) => [choice.key, titleOf(choice)]);
    case "derived":
      return [...new Set([...Object.values(question.mapping ?? {}), question.otherwise])].filter(Boolean).map((value) => [value, value]);
  }
  return null;
}

const withKeyRenamed = (table, from, to) => Object.fromEntries(Object.entries(table).map(([key, value]) => [key === from ? to : key, value]));
// Where two parts share a key, a reference cannot be told to be to this one, so it stays.
const isClear = (part, key, parts) => ![part.key, key].some((each) => keysBeside(part, parts).includes(each));

export function renameQuestion(question, key, siblings) {
  if (question.key && isClear(question, key, siblings)) {
    for (const other of siblings) {
      if (other.when?.question === question.key) other.when.question = key;
      if (other.source === question.key) other.source = key;
    }
  }
  question.key = key;
}

export function renameChoice(choice, key, question, siblings) {
  if (choice.key && isClear(choice, key, question.choices)) {
    for (const other of siblings) {
      for (const test of ["is", "is_not"]) {
        if (other.when?.question === question.key && other.when?.[test]) other.when[test] = other.when[test].map((each) => (each === choice.key ? key : each));
      }
      if (other.source === question.key && other.mapping) other.mapping = withKeyRenamed(other.mapping, choice.key, key);
    }
  }
  choice.key = key;
}

export const optionKey = (scheme, option) => Object.keys(scheme.options).find((key) => scheme.options[key] === option);

export function renameOption(scheme, option, wanted) {
  const from = optionKey(scheme, option);
  const taken = Object.keys(scheme.options).filter((key) => key !== from);
  const key = taken.includes(wanted) ? suggestKey(wanted, "option", taken) : wanted;
  scheme.options = withKeyRenamed(scheme.options, from, key);
  for (const question of allQuestions(scheme)) if (question.option === from) question.option = key;
}

export function newChoice(question) {
  const choice = { key: suggestKey("", "choice", keysBeside(null, question.choices)), name: "" };
  newParts.add(choice);
  return choice;
}

export function newQuestion(scheme, holder) {
  const question = { key: suggestKey("", "question", keysBeside(null, allQuestions(scheme))), title: "" };
  newParts.add(question);
  if (holder.type === "scores") return Object.assign(question, { type: "scale", min: 0, max: holder.questions.at(-1)?.max ?? 5 });
  if (holder === scheme && scheme.questions.at(-1)?.about) question.about = scheme.questions.at(-1).about;
  changeType(question, "choice");
  return question;
}

// What the new type has no use for is set aside, so that changing back loses nothing.
export function changeType(question, type) {
  const kept = setAside.get(question) ?? {};
  const slot = (name, kind) => (name === "questions" ? kind : name);
  for (const name of TYPED_FIELDS) {
    if (name in question) kept[slot(name, question.type)] = question[name];
    delete question[name];
  }
  setAside.set(question, kept);
  question.type = type;
  const fields = start.ownFields[type] ?? [];
  for (const name of fields) if (slot(name, type) in kept) question[name] = kept[slot(name, type)];
  if (fields.includes("choices") && !question.choices) {
    question.choices = [];
    while (question.choices.length < 2) question.choices.push(newChoice(question));
  }
}

export function copyOfChoice(choice, question) {
  const name = fill(words.copyOf, { name: titleOf(choice) });
  const copy = { ...choice, name, key: suggestKey(name, "choice", keysBeside(null, question.choices)) };
  delete copy.shortcut;
  newParts.add(copy);
  return copy;
}

export function copyOfQuestion(question, scheme) {
  const copy = structuredClone(question);
  const taken = keysBeside(null, allQuestions(scheme));
  copy.title = fill(words.copyOf, { name: titleOf(question) });
  copy.key = suggestKey(copy.title, "question", taken);
  taken.push(copy.key);
  for (const part of copy.questions ?? []) {
    renameQuestion(part, suggestKey(part.key ?? "", "part", taken), copy.questions);
    taken.push(part.key);
  }
  newParts.add(copy);
  return copy;
}
