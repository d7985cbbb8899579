// Active time on a study's pages. As on the labelling page, a long gap is a break and is left out.
// The gap may be longer here, because a page of instructions is read without touching anything.
const IDLE_MS = 90_000;
const REPORT_MS = 20_000;
const { address, token } = document.getElementById("journey-clock").dataset;
let last = document.hidden ? null : performance.now();
let unsent = 0;
// A place is kept only a few minutes for someone who has touched nothing, so the first touch is reported at once.
let isTouched = false;

function tick() {
  const now = performance.now();
  if (last !== null && now - last < IDLE_MS) unsent += now - last;
  last = document.hidden ? null : now;
  if (unsent >= REPORT_MS) report();
}

function touch() {
  const isFirst = !isTouched;
  isTouched = true;
  tick();
  // After a long silence there is no time to count, but the server must still learn that someone is here.
  if (isFirst) {
    unsent = Math.max(unsent, 200);
    report();
  }
}

function report() {
  if (unsent < 200 || !isTouched) return;
  navigator.sendBeacon(address, new URLSearchParams({ seconds: unsent / 1000, csrfmiddlewaretoken: token }));
  unsent = 0;
}

for (const name of ["pointerdown", "pointermove", "keydown", "scroll", "click"]) {
  addEventListener(name, touch, { capture: true, passive: true });
}
for (const name of ["visibilitychange", "pagehide"]) {
  addEventListener(name, () => {
    tick();
    report();
  });
}
