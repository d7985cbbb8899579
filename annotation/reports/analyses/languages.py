"""py3langid's identifier, with the same scores in less time."""

from collections import Counter
from typing import Any

import numpy as np
from py3langid.langid import MODEL_DIR, MODEL_FILE, LanguageIdentifier
from py3langid.modelio import load_model


class Languages(LanguageIdentifier):
    def __init__(self) -> None:
        weights, priors, names, moves, rows, features = load_model(MODEL_DIR / MODEL_FILE)
        self._moves, self._features = np.asarray(moves), np.array(features, np.int32)
        self._starts = np.array(rows, np.intp) * 256
        # The weights are stored at half precision, and would be widened again for each text.
        wide = weights.astype(np.float32)
        super().__init__(wide, priors, names, moves, features, norm_probs=True, tk_row=rows)

    def _raw_score(self, text: bytes) -> Any:
        """Moves from every byte at once. A state follows from a few bytes, so all settle soon."""
        letters = np.frombuffer(text, np.uint8).astype(np.intp)
        states, before = np.zeros(len(text) + 1, self._moves.dtype), b""
        while before != (before := states.tobytes()):
            states[1:] = self._moves.take(self._starts.take(states[:-1]) + letters)
        features = self._features.take(states[1:])
        visits = Counter(features[features >= 0].tolist())
        return self._sparse_score(visits, self.nb_ptc) if visits else super()._raw_score(text)
