"""Studies whose turns are correlated within conversations, and whose true alpha is known exactly."""

from dataclasses import dataclass

import numpy as np

from annotation.quality.stats.agreement import measure_agreement

RATERS = 3


@dataclass(frozen=True)
class Crowd:
    """Each conversation has a usual label and a clarity: the chance that a rater sees the true label."""

    level: str
    shares: tuple[float, ...]
    # The parameters of a beta distribution.
    clarity: tuple[float, float] = (2.5, 1)

    def true_alpha(self):
        # Guesses follow the same shares as the truth, so at every level alpha is the chance that both saw it.
        a, b = self.clarity
        return a * (a + 1) / ((a + b) * (a + b + 1))

    def study(self, conversations, seed):
        generator = np.random.default_rng([seed, conversations])

        def labels(count):
            return generator.choice(len(self.shares), count, p=self.shares)

        home = np.repeat(np.arange(conversations), generator.integers(4, 17, conversations))
        truth = np.where(generator.random(len(home)) < 0.5, labels(conversations)[home], labels(len(home)))
        unit, rater = np.divmod(np.arange(len(home) * RATERS), RATERS)
        seen = generator.random(len(unit)) < generator.beta(*self.clarity, conversations)[home[unit]]
        return unit, rater, np.where(seen, truth[unit], labels(len(unit))), home[unit]


def coverage(crowd, conversations, runs, by_conversation=True):
    hits = 0
    for run in range(runs):
        *answers, homes = crowd.study(conversations, run)
        clusters = homes if by_conversation else None
        ci = measure_agreement(*answers, level=crowd.level, clusters=clusters, seed=run).ci
        hits += ci is not None and ci[0] <= crowd.true_alpha() <= ci[1]
    return hits / runs
