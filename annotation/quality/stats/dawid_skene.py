"""Dawid-Skene with priors whose strengths are learnt from the answers.

Plain Dawid-Skene fits a whole confusion matrix to each rater, and with few answers it fits noise. Here a
rater's matrix is shrunk towards the crowd's, tilted by that rater's overall skill, which is shrunk in turn.
A unit is judged by the rater's record on other units, so no answer can vouch for itself.

Arrays have one row for each true label. docs/consensus.md says how the constants were chosen.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]
# Places in _STRENGTHS: for the prior on a rater's skill, and for that on their confusion matrix.
Steps = tuple[int, int]

# Counted in answers, as are the three below.
_STRENGTHS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 256.0, 4096.0)
# For each label, how firmly the crowd's matrix is held to one in which all mistakes are equally likely.
_CROWD_STRENGTH = 100.0
# Divided by the length of a rater's record and added to both strengths.
_SHORT_RECORD_STRENGTH = 50.0
# A record this long is marked half against the plain votes. Raters with short records would otherwise
# prove each other right in a circle.
_HALF_TRUSTED_RECORD = 8.0
# The weight of the plain votes in the crowd's matrix, which stops a label from drifting in meaning.
_ANCHOR = 0.2
# The prior on how common each label is. In a small set, one label could otherwise swallow the rest.
# It follows the votes: an even prior would share out a dominant label's units among the rare labels.
_UNITS_A_LABEL = 40.0
_MOST_ROUNDS = 40
_ROUNDS_THAT_TUNE = range(0, 16, 3)
_DAMPING = 0.3
_SETTLED_WITHIN = 1e-3


def estimate_posteriors(unit: Codes, rater: Codes, label: Codes) -> Floats:
    """Units by labels: each label's probability, which is 0 without a vote. Codes run from 0 with no gap."""
    answers = _Answers(unit, rater, label)
    belief = updated = answers.shares
    if answers.labels == 1:
        return belief.T
    steps = (3, 4)
    for number in range(_MOST_ROUNDS):
        model = _Model(answers, belief)
        if number in _ROUNDS_THAT_TUNE:
            steps = max(_neighbours(steps), key=model.log_evidence)
        updated = _normalised(model.log_joint(steps))
        if np.abs(updated - belief).max() < _SETTLED_WITHIN:
            break
        belief = updated if number == 0 else _DAMPING * belief + (1 - _DAMPING) * updated
    # Confidence still allows for the labels that nobody gave.
    return np.where(answers.shares > 0, np.maximum(updated, 1e-300), 0).T


class _Answers:
    def __init__(self, unit: Codes, rater: Codes, label: Codes) -> None:
        self.unit, self.rater, self.label = unit, rater, label
        self.labels = int(label.max()) + 1
        # One code for each pair of a rater and a label that they gave.
        self.habit = np.unique(rater * self.labels + label, return_inverse=True)[1]
        self.is_given = (np.arange(self.labels)[:, None] == label).astype(np.float64)
        self.record = np.bincount(rater)[rater]
        votes = _sum_by(unit, self.is_given)
        self.shares = votes / votes.sum(axis=0)


class _Model:
    """The crowd and each answer's rater, as they look if `belief` about the units is right."""

    def __init__(self, answers: _Answers, belief: Floats) -> None:
        self._answers = answers
        anchored = (1 - _ANCHOR) * belief + _ANCHOR * answers.shares
        as_voted = _UNITS_A_LABEL * answers.labels * answers.shares.mean(axis=1, keepdims=True)
        self._log_prior = np.log(belief.sum(axis=1, keepdims=True) + as_voted)
        self._accuracy, crowd = _crowd_confusion(answers, anchored)
        self._crowd_chance, self._crowd_right = crowd.take(answers.label, axis=1), np.diag(crowd)[:, None]

        trust = answers.record / (answers.record + _HALF_TRUSTED_RECORD)
        truth = trust * belief.take(answers.unit, axis=1)
        truth += (1 - trust) * answers.shares.take(answers.unit, axis=1)
        self._said, self._saw = _sum_of_others(answers.habit, truth), _sum_of_others(answers.rater, truth)
        marks = np.stack([(truth * answers.is_given).sum(axis=0), (truth * self._crowd_right).sum(axis=0)])
        self._right, self._expected_right = _sum_of_others(answers.rater, marks)

    def log_joint(self, steps: Steps) -> Floats:
        answers = self._answers
        skill, confusion = (_STRENGTHS[step] + _SHORT_RECORD_STRENGTH / answers.record for step in steps)
        total = answers.record - 1 + skill
        right, expected = (each + skill * self._accuracy for each in (self._right, self._expected_right))
        # By how much the rater's odds of being right exceed the crowd's on the same units.
        edge = right / (total - right) * (total - expected) / expected - 1
        tilted = self._crowd_chance * (1 + answers.is_given * edge) / (1 + self._crowd_right * edge)
        chance = (self._said + confusion * tilted) / (self._saw + confusion)
        return self._log_prior + _sum_by(answers.unit, np.log(chance))

    def log_evidence(self, steps: Steps) -> float:
        """How well each unit's answers are foretold by the rest."""
        joint = self.log_joint(steps)
        most = joint.max(axis=0)
        return float((most + np.log(np.exp(joint - most).sum(axis=0))).sum())


def _crowd_confusion(answers: _Answers, belief: Floats) -> tuple[float, Floats]:
    counts = _sum_by(answers.label, belief.take(answers.unit, axis=1))
    # As if ten more answers had been seen, seven of them right.
    accuracy = float((np.trace(counts) + 7) / (counts.sum() + 10))
    one_coin = np.where(np.eye(answers.labels), accuracy, (1 - accuracy) / (answers.labels - 1))
    counts += _CROWD_STRENGTH * answers.labels * one_coin
    return accuracy, counts / counts.sum(axis=1, keepdims=True)


def _neighbours(steps: Steps) -> list[Steps]:
    near = [(steps[0] + one, steps[1] + other) for one, other in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))]
    return [each for each in near if min(each) >= 0 and max(each) < len(_STRENGTHS)]


def _normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max(axis=0))
    return weights / weights.sum(axis=0)


def _sum_by(group: Codes, rows: Floats) -> Floats:
    return np.array([np.bincount(group, row) for row in rows], np.float64)


def _sum_of_others(group: Codes, rows: Floats) -> Floats:
    return np.maximum(_sum_by(group, rows).take(group, axis=1) - rows, 0)
