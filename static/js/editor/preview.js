// The labelling page in a frame. A new frame loads unseen and then takes the old one's place, so nothing flashes.
import { byId, el } from "./page.js";

const [picker, frames] = [byId("picker"), byId("frames")];
const optionsOff = new Set();
let version = "";
let shown = "";

function load({ keepPlace }) {
  const size = Number(byId("dataset").selectedOptions[0].dataset.size);
  Object.assign(byId("conversation"), { max: size, disabled: size < 2, value: Math.max(1, Math.min(size, Math.trunc(byId("conversation").value))) });
  const query = new URLSearchParams([...new FormData(picker), ...[...optionsOff].map((key) => ["off", key]), ["v", version]]);
  if (!version || String(query) === shown) return;
  shown = String(query);
  frames.querySelector(".loading")?.remove();
  frames.ariaBusy = "true";
  const frame = el("iframe", { className: "loading", title: frames.dataset.title, src: `${picker.action}?${query}` });
  frame.addEventListener("load", () => {
    frames.ariaBusy = null;
    // An error page cannot be framed. The last preview stays, and the next change tries again.
    if (!frame.contentDocument) {
      shown = "";
      return frame.remove();
    }
    const old = frames.querySelector("iframe:not(.loading)");
    if (old?.contentDocument && keepPlace) frame.contentWindow.scrollTo(0, old.contentWindow.scrollY);
    old?.remove();
    frame.className = "";
    byId("no-preview").hidden = true;
  }, { once: true });
  frames.append(frame);
}

export function showPreview(state) {
  const holdsItBack = ({ path }) => !["key", "title"].includes(path[0]);
  byId("preview-behind").hidden = !state.preview || !state.problems.some(holdsItBack);
  if (state.preview !== version) {
    byId("preview-options").replaceChildren(...state.options.map(([key, title]) => {
      const box = el("input", { type: "checkbox", checked: !optionsOff.has(key), onchange: () => optionsOff[box.checked ? "delete" : "add"](key) });
      return el("label", {}, box, title);
    }));
  }
  version = state.preview;
  load({ keepPlace: true });
}

picker.addEventListener("change", (event) => load({ keepPlace: event.target.type === "checkbox" }));
picker.addEventListener("submit", (event) => {
  event.preventDefault();
  load({ keepPlace: false });
});
