// The scheme editor: forms and YAML over one working copy, which the server checks as it stores it.
import { csrfToken, say } from "../site.js";
import { form, idOf } from "./fields.js";
import { schemeForms } from "./forms.js";
import { byId, start, words } from "./page.js";
import { showPreview } from "./preview.js";
import { formPath, holderOf, selectLine, showInForms, showLines, showSummary } from "./problems.js";
import { Saver } from "./saver.js";
import { titleOf } from "./scheme.js";

const MOST_UNDOS = 100;
let { data: scheme, problems, onlyYaml } = start.state;
// Set while the YAML is what was edited last.
let yaml = onlyYaml ? start.state.yaml : null;
let inYaml = false;
let markBlanks = false;
let lastEdited = null;
const undos = [];

const saver = new Saver({
  address: byId("editor").dataset.autosave,
  revision: start.state.revision,
  content: () => ({ data: scheme, yaml }),
  onKept(state) {
    ({ problems, onlyYaml } = state);
    if (yaml === null) byId("yaml").value = state.yaml;
    else scheme = state.data;
    if (yaml !== null && !inYaml) form.redraw();
    showProblems();
    showPreview(state);
  },
});

function showProblems() {
  byId("heading").textContent = titleOf(scheme);
  byId("forms").hidden = inYaml || onlyYaml;
  byId("only-yaml").hidden = inYaml || !onlyYaml;
  showSummary(problems, scheme, { inYaml: inYaml || onlyYaml, goTo });
  if (inYaml) showLines(problems);
  else showInForms(problems, scheme, { markBlanks });
}

// A run of typing in one box is one step to undo.
function remember(control) {
  if (!control || control !== lastEdited) undos.push(JSON.stringify({ scheme, yaml, onlyYaml, open: form.open }));
  undos.splice(0, undos.length - MOST_UNDOS);
  lastEdited = control;
  byId("undo").disabled = false;
}

form.edit = (control, change) => {
  remember(control);
  change();
  [yaml, onlyYaml] = [null, false];
  saver.changed();
};

form.redraw = (focus = document.activeElement.id) => {
  // Positions may have shifted, so the old problems wait for the server's next answer.
  if (saver.isBehind) problems = [];
  byId("forms").replaceChildren(...schemeForms(scheme));
  if (saver.isBehind) showInForms([], scheme, { markBlanks });
  else showProblems();
  byId(focus)?.focus();
};

async function isAllKept() {
  const isSaved = await saver.flush();
  if (!isSaved) say(words.notYet);
  return Boolean(isSaved);
}

// The server turns one tab's content into the other's, so it must have the last change first.
async function showTab(wantsYaml) {
  if (!(await isAllKept())) return;
  inYaml = wantsYaml;
  byId("show-forms").ariaPressed = !inYaml;
  byId("show-yaml").ariaPressed = inYaml;
  byId("yaml-pane").hidden = !inYaml;
  form.redraw();
}

async function goTo(problem) {
  if (inYaml || onlyYaml) {
    await showTab(true);
    return selectLine(problem.line ?? 1);
  }
  const path = formPath(problem, scheme);
  [form.open, markBlanks] = [path, true];
  form.redraw();
  const holder = holderOf(path);
  if (holder?.parentElement.matches("details")) holder.parentElement.open = true;
  holder?.querySelector("input, textarea, select, button")?.focus();
}

byId("show-forms").onclick = () => showTab(false);
byId("show-yaml").onclick = () => showTab(true);
byId("yaml").onscroll = () => (byId("yaml-lines").scrollTop = byId("yaml").scrollTop);
byId("yaml").oninput = ({ target }) => {
  remember(target);
  yaml = target.value;
  showLines(problems);
  saver.changed();
};
byId("drop-yaml").onclick = () => {
  form.edit(null, () => {});
  form.redraw();
  showProblems();
};
byId("undo").onclick = () => {
  ({ scheme, yaml, onlyYaml, open: form.open } = JSON.parse(undos.pop()));
  if (yaml !== null) byId("yaml").value = yaml;
  lastEdited = null;
  byId("undo").disabled = !undos.length;
  saver.changed();
  form.redraw();
  saver.flush();
};

function submit(target) {
  if (target.ariaBusy === "true") return;
  target.ariaBusy = "true";
  target.elements.seen.value = saver.revision;
  target.elements.csrfmiddlewaretoken.value = csrfToken();
  target.submit();
}

byId("save").onsubmit = async (event) => {
  event.preventDefault();
  if (!(await isAllKept())) return;
  if (!problems.length) return submit(byId("save"));
  markBlanks = byId("problems").open = true;
  showProblems();
  byId("problem-count").focus();
};
byId("discard").onsubmit = async (event) => {
  event.preventDefault();
  if (confirm(byId("discard").dataset.question) && (await isAllKept())) submit(byId("discard"));
};

byId("keep-mine").onclick = () => saver.overrule();
byId("take-theirs").onclick = () => {
  saver.abandon();
  location.reload();
};
byId("keep-both").onclick = async ({ target }) => {
  target.disabled = true;
  const reply = await saver.post(target.dataset.address).then((response) => response.json()).catch(() => null);
  target.disabled = false;
  if (!reply?.address) return say(reply?.message ?? words.unkept);
  saver.abandon();
  location.assign(reply.address);
};

addEventListener("beforeunload", (event) => {
  // A key's box hands over its value when it loses focus.
  document.activeElement.blur();
  if (!saver.isBehind) return;
  saver.flush();
  event.preventDefault();
});
addEventListener("online", () => saver.flush());
document.addEventListener("visibilitychange", () => saver.flush());

byId("yaml").value = start.state.yaml;
form.open = start.isSaved ? [] : ["scheme"];
byId("problems").open = markBlanks = problems.length > 0 && (onlyYaml || scheme.questions?.length > 0);
form.redraw(scheme.title ? "" : idOf(["scheme", "title"]));
showPreview(start.state);
if (onlyYaml) showTab(true);
