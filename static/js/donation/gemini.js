// Google Takeout lists prompts, each with its reply as HTML. This follows datasets/formats/account_exports/gemini.py.
export const PRODUCT = /Gemini|Bard/;
const VERB =
  /^(?:(?:Prompted|Branched|Answered|Asked|Said|Submitted query|Hiciste la petición|Υποβλήθηκε το ερώτημα)(?:\s|$)|(?:Eingegebener Prompt|Has dicho|Sorulan istem|送信したメッセージ)[:：]\s?)/;
const CHAT_LINK = /https:\/\/(?:gemini|bard)\.google\.com\/(?:[\w-]+\/)*(?:app|chat|gem\/[\w-]+)\/(\w+)/g;
const TITLE_LENGTH = 80;

const block = (text) => `\n\n${text}\n\n`;
const around = (mark) => (text) => text.replace(/\S(.*\S)?/s, (words) => mark + words + mark);
const PLAIN = "0123456789+-−=()";
const shifted = (signs, mark) => (text) =>
  [...text.trim()].every((sign) => PLAIN.includes(sign))
    ? text.replace(/\S/g, (sign) => signs[PLAIN.indexOf(sign)])
    : `${mark}(${text})`;
const SHIFTS = { SUP: shifted("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "^"), SUB: shifted("₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", "_") };

function code(node) {
  const text = node.nodeType === Node.TEXT_NODE ? node.data : [...node.childNodes].map(code).join("");
  return SHIFTS[node.nodeName]?.(text) ?? text;
}

const each = (names, convert) => Object.fromEntries(names.split(" ").map((name) => [name, convert]));
const MARKDOWN = {
  ...SHIFTS,
  ...each("P DIV TABLE CAPTION FIGCAPTION ARTICLE SECTION DETAILS SUMMARY DL", (text) => block(text.trim())),
  ...each("DEL S STRIKE", around("~~")),
  ...each("CODE KBD SAMP", around("`")),
  Q: (text) => `"${text}"`,
  DT: (text) => `\n\n${text.trim()}\n`,
  DD: (text) => `:   ${text.trim().replace(/\n(?=.)/g, "\n    ")}\n`,
  INPUT: (_text, node) => (node.type === "checkbox" ? (node.checked ? "[x]" : "[ ]") : ""),
  BLOCKQUOTE: (text) => block(text.trim().replace(/^(?=(.?))/gm, (_all, next) => (next ? "> " : ">"))),
  STRONG: around("**"),
  B: around("**"),
  EM: around("*"),
  I: around("*"),
  PRE: (_text, node) => block(`\`\`\`\n${code(node).replace(/^\n+|\s+$/g, "")}\n\`\`\``),
  BR: () => "  \n",
  HR: () => block("---"),
  IMG: () => "[image]",
  SCRIPT: () => "",
  STYLE: () => "",
  A(text, node) {
    const address = node.getAttribute("href");
    return !address || !text ? text : text === address ? `<${address}>` : `[${text}](${address})`;
  },
  UL: (text, node) => (node.parentNode.closest("li") ? `\n${text.trimEnd()}` : block(text.trimEnd())),
  OL: (text, node) => MARKDOWN.UL(text, node),
  LI(text, node) {
    const list = node.parentNode;
    const mark = list.nodeName === "OL" ? `${list.start + [...list.children].indexOf(node)}. ` : "- ";
    return `${mark}${text.trim().replace(/\n(?=.)/g, `\n${" ".repeat(mark.length)}`)}\n`;
  },
  TD: (text, node) => ` ${text.trim().replaceAll("\n", " ")}${" |".repeat(node.colSpan)}`,
  TH: (text, node) => MARKDOWN.TD(text, node),
  TR: (text, node) => `|${text}\n${node.rowIndex ? "" : `|${" --- |".repeat([...node.cells].reduce((sum, cell) => sum + cell.colSpan, 0))}\n`}`,
};
const BLOCK = /^(P|DIV|D[LTD]|ARTICLE|SECTION|H\d|[UO]L|LI|PRE|BLOCKQUOTE|T(ABLE|HEAD|BODY|[RDH]))$/;

function markdown(node) {
  if (node.nodeType === Node.TEXT_NODE) {
    let text = node.data.replace(/\s*\n\s*/g, "\n").replace(/[ \t]+/g, " ");
    if (BLOCK.test((node.previousSibling ?? node.parentNode).nodeName)) text = text.trimStart();
    return BLOCK.test((node.nextSibling ?? node.parentNode).nodeName) ? text.trimEnd() : text;
  }
  // Where two blocks meet, their empty lines are one.
  const meet = (before, after) => {
    const [kept, added] = [before.replace(/\n{1,4}$/, ""), after.replace(/^\n+/, "")];
    return kept + "\n".repeat(Math.min(2, Math.max(before.length - kept.length, after.length - added.length))) + added;
  };
  const text = [...node.childNodes].map(markdown).reduce(meet, "");
  const level = node.nodeName.match(/^H(\d)$/)?.[1];
  return level ? block(`${"#".repeat(level)} ${text.trim()}`) : (MARKDOWN[node.nodeName]?.(text, node) ?? text);
}

// Such a document runs no script and fetches no image.
const fromHtml = (html) => markdown(new DOMParser().parseFromString(html ?? "", "text/html").body).trim();

export const isActivity = (data) => Array.isArray(data.products) && "title" in data;

// Adds an entry to each chat that it links to. With no link, it is a chat of its own.
export function addActivity(chats, entry) {
  if (!PRODUCT.test(entry.products.join()) || !(entry.safeHtmlItem?.length || VERB.test(entry.title))) return;
  const prompt = entry.title.replace(VERB, "");
  const hasFiles = entry.attachedFiles?.length || entry.imageFile;
  const messages = [
    { role: "user", text: !prompt.trim() && hasFiles ? "[file]" : prompt },
    { role: "assistant", text: (entry.safeHtmlItem ?? []).map(({ html }) => fromHtml(html)).find(Boolean) ?? "" },
  ];
  const ids = [...JSON.stringify([entry.details, entry.titleUrl]).matchAll(CHAT_LINK)].map((link) => link[1]);
  for (const id of new Set(ids.length ? ids : [Symbol()])) {
    chats.set(id, [{ time: Date.parse(entry.time), messages }, ...(chats.get(id) ?? [])]);
  }
}

export function fromActivity(entries) {
  const messages = entries.sort((a, b) => a.time - b.time).flatMap((entry) => entry.messages);
  return { source: "gemini", title: messages[0].text.trim().split("\n")[0].slice(0, TITLE_LENGTH), time: entries[0].time, messages };
}
