"""Dawid-Skene with priors whose strengths are learnt from the answers.

Plain Dawid-Skene fits a whole confusion matrix to each rater, and with few answers it fits noise. Here a
rater's matrix is shrunk towards the crowd's, tilted by that rater's overall skill, which is shrunk in turn.
A unit is judged by the rater's record on other units, so no answer can vouch for itself.

Arrays have one row for each true label. docs/reference/accuracy.md says how the constants were chosen.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.integer]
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
# Arrays of labels by answers exist for one block at a time, which also keeps them in the processor's cache.
_CELLS_A_BLOCK = 64_000
# A product of this many chances or counts stays well within the range of a float.
_MOST_FACTORS = 12


def estimate_posteriors(unit: Codes, rater: Codes, label: Codes) -> Floats:
    """Units by labels: each label's probability, which is 0 without a vote. Codes run from 0 with no gap."""
    answers = _Answers(unit, rater, label)
    if answers.labels == 1:
        return np.ones((answers.units, 1))
    shares = sum(block.belief.sum(axis=1, keepdims=True) for block in answers.blocks) / answers.units
    as_voted = _UNITS_A_LABEL * answers.labels * np.asarray(shares)
    posteriors, steps = np.empty((answers.units, answers.labels)), (3, 4)
    for number in range(_MOST_ROUNDS):
        model = _Model(answers, as_voted)
        if number in _ROUNDS_THAT_TUNE:
            near = _neighbours(steps)
            evidence = [_Judge(model, block).log_evidence(near) for block in answers.blocks]
            steps = near[int(np.sum(evidence, axis=0).argmax())]
        change = 0.0
        for block in answers.blocks:
            updated = _normalised(_Judge(model, block).log_joint(steps))
            change = max(change, np.abs(updated - block.belief).max())
            block.belief[:] = updated if number == 0 else _DAMPING * block.belief + (1 - _DAMPING) * updated
            # Confidence still allows for the labels that nobody gave.
            posteriors[block.units] = (np.maximum(updated, 1e-300) * (block.votes > 0)).T
        if change < _SETTLED_WITHIN:
            break
    return posteriors


class _Answers:
    def __init__(self, unit: Codes, rater: Codes, label: Codes) -> None:
        sizes = np.bincount(unit)
        self.units, self.labels = len(sizes), int(label.max()) + 1
        self.records = np.bincount(rater).astype(np.float64)
        self.trust = self.records / (self.records + _HALF_TRUSTED_RECORD)
        # One code for each pair of a rater and a label that they gave.
        is_habit = np.zeros((len(self.records), self.labels), np.bool_)
        is_habit[rater, label] = True
        habit_of = np.cumsum(is_habit, dtype=np.int32).reshape(is_habit.shape) - 1
        self.habit_rater, self.habit_label = np.nonzero(is_habit)
        # Each block is summed by habit, which must not cost more than the block itself.
        most = max(_CELLS_A_BLOCK // self.labels, len(self.habit_rater))
        order, starts = np.argsort(unit, kind="stable"), np.cumsum(sizes) - sizes
        self.blocks = []
        for size in np.unique(sizes).tolist():
            alike = np.flatnonzero(sizes == size)
            for units in np.array_split(alike, min(len(alike), len(alike) * size // most + 1)):
                rows = order[starts[units] + np.arange(size)[:, None]]
                self.blocks.append(
                    _Block(units, habit_of[rater[rows], label[rows]], label[rows], self.labels)
                )


class _Block:
    """Units with equally many answers, so that these form a grid with a column for each unit."""

    def __init__(self, units: Codes, habit: Codes, label: Codes, labels: int) -> None:
        self.units, self.habit, self.size = units, habit, len(habit)
        is_given = np.arange(labels)[:, None, None] == label
        self.votes = is_given.sum(axis=1, dtype=np.min_scalar_type(self.size))
        self.belief: Floats = self.votes / self.size

    def truth(self, trust: Floats) -> Floats:
        """What each answer is marked against."""
        shares = self.votes / self.size
        truth = (self.belief - shares)[:, None] * trust
        truth += shares[:, None]
        return truth


class _Model:
    """The crowd and each habit's rater, as they look if the blocks' beliefs are right."""

    def __init__(self, answers: _Answers, as_voted: Floats) -> None:
        rater, self.label = answers.habit_rater, answers.habit_label
        self.record, self.trust = answers.records[rater], answers.trust[rater]
        counts, self.said = np.zeros((answers.labels, answers.labels)), np.zeros((answers.labels, len(rater)))
        prior = as_voted.copy()
        for block in answers.blocks:
            prior += block.belief.sum(axis=1, keepdims=True)
            votes, habit = block.votes.astype(np.float64), block.habit.astype(np.intp)
            counts += np.einsum(
                "tu,gu->tg", (1 - _ANCHOR) * block.belief + _ANCHOR / block.size * votes, votes
            )
            truth = block.truth(self.trust[habit]).reshape(answers.labels, -1)
            self.said += _sum_by(habit.ravel(), truth, len(rater))
        self.log_prior = np.log(prior)
        self.accuracy, crowd = _crowd_confusion(counts)
        self.crowd_chance, self.crowd_right = crowd.take(self.label, axis=1), np.diag(crowd)
        self.saw = _sum_by(rater, self.said).take(rater, axis=1)
        self.right = np.bincount(rater, self.said[self.label, np.arange(len(rater))])[rater]
        self.expected_right = np.einsum("t,th->h", self.crowd_right, self.saw)


class _Judge:
    """Each answer of a block, in the light of its rater's other answers."""

    def __init__(self, model: _Model, block: _Block) -> None:
        self._model, habit = model, block.habit.astype(np.intp)
        truth = block.truth(model.trust[habit])
        # Where each answer's own label is, in a flattened array of labels by answers.
        self._given = model.label[habit] * habit.size + np.arange(habit.size).reshape(habit.shape)
        self._said, self._saw, self._crowd_chance = (
            each.take(habit, axis=1, mode="wrap") for each in (model.said, model.saw, model.crowd_chance)
        )
        # A sum is no less than its part, so neither can fall below 0.
        self._said -= truth
        self._saw -= truth
        self._right = np.maximum(model.right[habit] - truth.take(self._given), 0)
        expected = np.einsum("t,tau->au", model.crowd_right, truth)
        self._expected_right = np.maximum(model.expected_right[habit] - expected, 0)
        self._record = model.record[habit]
        self._short_record = _SHORT_RECORD_STRENGTH / self._record
        # By step, since neighbouring steps have one of the two in common.
        self._tilted: dict[int, Floats] = {}
        self._log_totals: dict[int, Floats] = {}

    def _tilt(self, step: int) -> Floats:
        skill = _STRENGTHS[step] + self._short_record
        total, usual = self._record - 1 + skill, skill * self._model.accuracy
        right, expected = self._right + usual, self._expected_right + usual
        # By how much the rater's odds of being right exceed the crowd's on the same units.
        edge = right / (total - right) * (total - expected) / expected - 1
        tilted = self._model.crowd_right[:, None, None] * edge
        tilted += 1
        np.divide(self._crowd_chance, tilted, out=tilted)
        tilted.reshape(-1)[self._given] *= 1 + edge
        return tilted

    def log_joint(self, steps: Steps) -> Floats:
        confusion = _STRENGTHS[steps[1]] + self._short_record
        if steps[0] not in self._tilted:
            self._tilted[steps[0]] = self._tilt(steps[0])
        if steps[1] not in self._log_totals:
            self._log_totals[steps[1]] = _log_product(self._saw + confusion) - self._model.log_prior
        said = confusion * self._tilted[steps[0]]
        said += self._said
        return _log_product(said) - self._log_totals[steps[1]]

    def log_evidence(self, candidates: list[Steps]) -> list[float]:
        """How well each unit's answers are foretold by the rest."""
        evidence = []
        for joint in map(self.log_joint, candidates):
            most = joint.max(axis=0)
            evidence.append(float((most + np.log(np.exp(joint - most).sum(axis=0))).sum()))
        return evidence


def _crowd_confusion(counts: Floats) -> tuple[float, Floats]:
    labels = len(counts)
    # As if ten more answers had been seen, seven of them right.
    accuracy = float((np.trace(counts) + 7) / (counts.sum() + 10))
    one_coin = np.where(np.eye(labels), accuracy, (1 - accuracy) / (labels - 1))
    counts = counts + _CROWD_STRENGTH * labels * one_coin
    return accuracy, counts / counts.sum(axis=1, keepdims=True)


def _neighbours(steps: Steps) -> list[Steps]:
    near = [(steps[0] + one, steps[1] + other) for one, other in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))]
    return [each for each in near if min(each) >= 0 and max(each) < len(_STRENGTHS)]


def _normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max(axis=0))
    return weights / weights.sum(axis=0)


def _sum_by(group: Codes, rows: Floats, groups: int = 0) -> Floats:
    return np.array([np.bincount(group, row, groups) for row in rows], np.float64)


def _log_product(factors: Floats) -> Floats:
    """Over each unit's answers."""
    if factors.shape[1] > _MOST_FACTORS:
        return np.log(factors).sum(axis=1)
    return np.log(factors.prod(axis=1))
