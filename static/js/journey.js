// Active time on a study's pages. As on the labelling page, a long gap is a break and is left out.
// The gap may be longer here, because a page of instructions is read without touching anything.
const IDLE_MS = 90_000;
const REPORT_MS = 20_000;
const { address, token } = document.getElementById("journey-clock").dataset;
let last = document.hidden ? null : performance.now();
let unsent = 0;

function tick() {
  const now = performance.now();
  if (last !== null && now - last < IDLE_MS) unsent += now - last;
  last = document.hidden ? null : now;
  if (unsent >= REPORT_MS) report();
}

function report() {
  if (unsent < 200) return;
  navigator.sendBeacon(address, new URLSearchParams({ seconds: unsent / 1000, csrfmiddlewaretoken: token }));
  unsent = 0;
}

for (const name of ["pointerdown", "pointermove", "keydown", "scroll"]) {
  addEventListener(name, tick, { capture: true, passive: true });
}
for (const name of ["visibilitychange", "pagehide"]) {
  addEventListener(name, () => (tick(), report()));
}
