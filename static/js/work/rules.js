// Which questions are showing and which are open. Only for drawing: the server's validator has the last word.

export function isBlank(value) {
  return value == null || (typeof value === "string" && !value.trim()) || (Array.isArray(value) && !value.length);
}

function holds(when, answers) {
  if (!(when.question in answers)) return false;
  const given = [answers[when.question]].flat();
  return when.is.length ? given.some((value) => when.is.includes(value)) : given.some((value) => !when.is_not.includes(value));
}

function answersTo(control, values) {
  if (control.type === "scores") {
    return Object.fromEntries(control.parts.filter(({ key }) => values[key] > 0).map(({ key }) => [key, values[key]]));
  }
  const value = values[control.key];
  if (isBlank(value)) return {};
  return { [control.key]: control.type === "group" ? value.map((entry) => resolve(control.parts, entry).answers) : value };
}

// A hidden question keeps its value in the draft, so that a slip from yes to no and back loses nothing.
export function resolve(controls, values) {
  const showing = [];
  const answers = Object.create(null);
  let open = 0;
  for (const control of controls) {
    if (control.when && !holds(control.when, answers)) continue;
    const own = answersTo(control, values);
    const isAnswered = Object.keys(own).length > 0;
    const hasOpenEntry = control.type === "group" && values[control.key]?.some((entry) => resolve(control.parts, entry).open);
    if ((control.required && !isAnswered) || hasOpenEntry) open += 1;
    Object.assign(answers, own);
    showing.push(control);
  }
  return { showing, answers, open };
}
