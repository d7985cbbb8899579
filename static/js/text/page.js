// The lead's page for one conversation.
import { toggleRaw } from "./raw.js";

const button = document.getElementById("show-raw");
button.addEventListener("click", () => (button.ariaPressed = String(toggleRaw(document.querySelector(".turns")))));
