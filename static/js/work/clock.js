// Active seconds for each turn: the gaps between signs of life, less those long enough to be a break.
const IDLE_MS = 60_000;

export class Clock {
  #seconds;
  #last = Date.now();
  place = "all";

  constructor(seconds) {
    this.#seconds = { ...seconds };
  }

  tick() {
    const now = Date.now();
    const gap = now - this.#last;
    if (gap > 0 && gap < IDLE_MS) this.#seconds[this.place] = (this.#seconds[this.place] ?? 0) + gap / 1000;
    this.#last = now;
  }

  // After time in another tab.
  restart() {
    this.#last = Date.now();
  }

  merge(seconds) {
    for (const [place, time] of Object.entries(seconds)) this.#seconds[place] = Math.max(time, this.#seconds[place] ?? 0);
  }

  read() {
    return Object.fromEntries(Object.entries(this.#seconds).map(([place, time]) => [place, Math.round(time * 10) / 10]));
  }
}
