"""Dawid-Skene with priors whose strengths are learnt from the answers.

Plain Dawid-Skene fits a whole confusion matrix to each rater, and with few answers it fits noise. Here a
rater's matrix is shrunk towards the crowd's, tilted by that rater's overall skill, which is shrunk in turn.
A unit is always judged by counts that leave that unit out, so no answer can vouch for itself.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]

# Prior strengths to choose from, in answers.
_STRENGTHS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 256.0, 4096.0)
_MOST_ROUNDS = 40
_SETTLED_WITHIN = 1e-3
P = dict(crowd=10.0, every=3, floor=0, anchor=0.0, start=(3, 4), rounds=40, margin=1.0)


def estimate_posteriors(unit: Codes, rater: Codes, label: Codes) -> Floats:
    """Units by labels: the probability of each label. Codes count from 0, with none left out."""
    answers = _Answers(unit, rater, label)
    shares = answers.vote_shares()
    if answers.labels == 1:
        return shares.T
    belief = shares
    steps = P["start"]
    for number in range(P["rounds"]):
        model = _Model(answers, belief, shares)
        if number % P["every"] == 0 and number < 16:
            steps = model.climb(steps)
        joint = model.log_joint(steps)
        updated = np.exp(joint - joint.max(axis=0))
        updated /= updated.sum(axis=0)
        if np.abs(updated - belief).max() < _SETTLED_WITHIN:
            break
        belief = updated if number == 0 else 0.3 * belief + 0.7 * updated
    return updated.T


def _sum_by(group: Codes, rows: Floats, size: int) -> Floats:
    return np.stack([np.bincount(group, row, size) for row in rows])


class _Answers:
    def __init__(self, unit, rater, label):
        self.unit, self.rater, self.label = unit, rater, label
        self.units, self.raters, self.labels = (int(codes.max()) + 1 for codes in (unit, rater, label))
        self.habit = np.unique(rater * self.labels + label, return_inverse=True)[1]
        self.hit = (np.arange(self.labels)[:, None] == label).astype(float)

    def vote_shares(self):
        votes = _sum_by(self.unit, self.hit, self.units)
        return votes / votes.sum(axis=0)


def _others(group, rows):
    return np.maximum(_sum_by(group, rows, 0).take(group, axis=1) - rows, 0)


class _Model:
    def __init__(self, a, belief, shares):
        self.a = a
        K = a.labels
        own = belief.take(a.unit, axis=1)
        self.said, self.saw = _others(a.habit, own), _others(a.rater, own)
        mixed = (1 - P["anchor"]) * belief + P["anchor"] * shares
        pooled = _sum_by(a.label, mixed.take(a.unit, axis=1), K)
        acc = (np.trace(pooled) + 7) / (pooled.sum() + 10)
        coin = np.where(np.eye(K), acc, (1 - acc) / (K - 1))
        pooled += P["crowd"] * K * coin
        pooled /= pooled.sum(axis=1, keepdims=True)
        self.diag = np.diag(pooled)[:, None]
        self.crowd = pooled.take(a.label, axis=1)
        tally = _others(a.rater, np.stack([(own * a.hit).sum(axis=0), (own * self.diag).sum(axis=0), np.ones(len(a.unit))]))
        self.right, self.expected, self.n = tally
        self.acc = acc
        self.prior = np.log((mixed.sum(axis=1, keepdims=True) + 5) / (a.units + 5 * K))

    def log_joint(self, steps):
        a = self.a
        s1, s2 = (_STRENGTHS[s] for s in steps)
        r, e = self.right + s1 * self.acc, self.expected + s1 * self.acc
        n = self.n + s1
        odds = r / (n - r) * (n - e) / e
        base = self.crowd * (1 + a.hit * (odds - 1)) / (1 + self.diag * (odds - 1))
        chance = (self.said + s2 * base) / (self.saw + s2)
        return self.prior + _sum_by(a.unit, np.log(chance), a.units)

    def evidence(self, steps):
        j = self.log_joint(steps)
        m = j.max(axis=0)
        return (m + np.log(np.exp(j - m).sum(axis=0))).sum()

    def climb(self, steps):
        near = [(steps[0] + i, steps[1] + j) for i, j in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))]
        near = [s for s in near if min(s) >= P["floor"] and max(s) < len(_STRENGTHS)]
        return max(near, key=self.evidence)
