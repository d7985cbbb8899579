// Adding, moving, duplicating and removing the entries of a list of questions or choices.
import { say } from "../site.js";
import { form, idOf, restructure, tools } from "./fields.js";
import { fill, words } from "./page.js";
import { titleOf } from "./scheme.js";

export function insert(list, path, index, entry) {
  const isQuestion = path.at(-1) === "questions";
  if (isQuestion) form.open = [...path, index];
  restructure(() => list.splice(index, 0, entry), idOf([...path, index, isQuestion ? "title" : "name"]));
}

export function listTools(list, path, index, copy) {
  const entry = list[index];
  // The open question stays open wherever it ends up.
  const rearrange = (change, focus) => restructure(() => {
    const opened = path.every((step, at) => form.open[at] === step) && list[form.open[path.length]];
    change();
    if (opened) form.open = list.includes(opened) ? form.open.with(path.length, list.indexOf(opened)) : path.slice(0, -1);
  }, focus);
  const move = (to, tool) => to in list && (() => {
    const usable = to === 0 ? "down" : to === list.length - 1 ? "up" : tool;
    rearrange(() => list.splice(to, 0, ...list.splice(index, 1)), `${idOf([...path, to])}-${usable}`);
  });
  return tools([...path, index], entry, {
    up: move(index - 1, "up"),
    down: move(index + 1, "down"),
    duplicate: () => insert(list, path, index + 1, copy()),
    remove() {
      const next = list.length > 1 ? `${idOf([...path, Math.min(index, list.length - 2)])}-duplicate` : `${idOf(path)}-add`;
      rearrange(() => list.splice(index, 1), next);
      say(fill(words.removed, { name: titleOf(entry) }));
    },
  });
}
