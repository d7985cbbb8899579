// Turns key presses into actions. Nothing fires in a text box, a dialog, or during IME input.
const SETTING = "turnmark:shortcuts-off";
const dialogs = [...document.querySelectorAll("dialog")];
const switchedOn = document.getElementById("shortcuts-on");
try {
  switchedOn.checked = !localStorage.getItem(SETTING);
  switchedOn.addEventListener("change", () => (switchedOn.checked ? localStorage.removeItem(SETTING) : localStorage.setItem(SETTING, "1")));
} catch {}

// By position where the layout would hide the key: digits on AZERTY, letters on Cyrillic or Arabic.
function keyOf(event) {
  if (/^[a-z0-9?+]$/i.test(event.key)) return event.key.toLowerCase();
  const [, digit, letter] = event.code.match(/^(?:Digit(\d)|Key([A-Z]))$/) ?? [];
  if (digit && !event.shiftKey) return digit;
  return letter && /^\p{L}$/u.test(event.key) ? letter.toLowerCase() : event.key;
}

function inTextBox(event, { cursor }) {
  if (!cursor.current?.element.contains(event.target)) return false;
  // In an empty box the arrows have nothing else to do, so they pass through it.
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.key === "Escape") cursor.current.element.focus();
  else if (event.key === "Enter" && !event.shiftKey && !event.repeat) cursor.advanceFrom(cursor.current);
  else if (step && event.target.matches("textarea") && !event.target.value) cursor.step(step);
  else return false;
  return true;
}

// `commands` maps a key to what the page does for it. Gives true if the key was used.
export function handleKey(event, item, commands) {
  const { target } = event;
  const { cursor } = item;
  if (event.isComposing || event.keyCode === 229 || event.altKey || dialogs.some(({ open }) => open)) return false;
  if (target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) return inTextBox(event, item);

  const key = keyOf(event);
  if (event.ctrlKey || event.metaKey) {
    const command = !event.shiftKey && { z: commands.z, Enter: commands.submit }[key];
    if (command) command();
    return Boolean(command);
  }
  if (key.length === 1 && !switchedOn.checked) return false;
  if (target.matches("input") && key.startsWith("Arrow")) return false;
  if (key === "Enter") {
    if (event.repeat) return true;
    if (target.matches("a, button, summary")) return false;
    if (cursor.current?.press(key, event)) return true;
    if (cursor.current?.takesEnter) cursor.advanceFrom(cursor.current);
    else commands.submit();
    return true;
  }
  // A held key would otherwise answer every turn alike.
  if (event.repeat && key.length === 1 && !"jk".includes(key)) return key !== " ";
  if (cursor.current?.press(key, event)) return true;
  const direction = { ArrowUp: -1, Backspace: -1, k: -1, ArrowDown: 1, j: 1 }[key];
  if (direction && !item.isGated) cursor.step(direction);
  else if (key === "Delete" || key === "-") cursor.current?.clear();
  else if (key === "d") cursor.current?.toggleExplanation();
  else if (key === "Escape") cursor.current?.toggleExplanation(false);
  else if (key in commands) commands[key]();
  else return false;
  return true;
}
