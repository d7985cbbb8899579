"""Run a token-classification model over words."""

import json
import os
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from datasets.masking.model.store import ModelUnavailable, graph_in

# In words. Each word is judged in the window where it has most context.
WINDOW = 80
MARGIN = 12
# Six pieces of each word fit any window into BERT's 512.
PIECES_A_WORD = 6
_LABELS = (
    ("PER", "PERSON", "NAME", "GIVENNAME", "SURNAME", "FIRSTNAME", "LASTNAME"),
    ("LOC", "LOCATION", "GPE", "FAC", "CITY"),
    ("ORG", "ORGANIZATION", "ORGANISATION", "COMPANY"),
)


class Odds(NamedTuple):
    person: float
    place: float
    organisation: float


class Tagger:
    """Reads one sequence a call: in a batch, int8 scaling would let one text change another's result."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime

        labels = json.loads((folder / "config.json").read_text())["id2label"]
        names = [labels[str(number)].upper().split("-")[-1] for number in range(len(labels))]
        self._grouping = np.array([[name in group for group in _LABELS] for name in names], np.float32)
        if not self._grouping[:, 0].any():
            raise ValueError("config.json has no label for people, such as B-PER")
        self._tokenizer = _tokenizer(folder)
        self.pieces = lru_cache(maxsize=100_000)(self._pieces)
        framed, bare = list(self._tokenizer.encode(" a").ids), list(self.pieces("a"))
        opening = framed.index(bare[0])
        self._opening, self._closing = framed[:opening], framed[opening + len(bare) :]
        if not (folder / "tokenizer.json").is_file():
            vocabulary = _vocabulary(folder)
            self._opening, self._closing = [vocabulary["[CLS]"]], [vocabulary["[SEP]"]]
        self._unknown = self.pieces("\U00013000")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("TURNMARK_MODEL_THREADS") or 1)
        options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(graph_in(folder)),
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self._inputs = [item.name for item in self._session.get_inputs()]
        self.tag = lru_cache(maxsize=4096)(self._tag)
        self.tag(("Hello",))

    def knows(self, word: str) -> bool:
        """Whether the word is frequent enough, in this case, to be a piece of its own."""
        pieces = self.pieces(word)
        return len(pieces) == 1 and pieces != self._unknown

    def _pieces(self, word: str) -> tuple[int, ...]:
        word = word[:60].encode(errors="replace").decode()
        return tuple(self._tokenizer.encode(f" {word}", add_special_tokens=False).ids)[:PIECES_A_WORD]

    def _tag(self, words: tuple[str, ...]) -> list[Odds]:
        odds: list[Odds] = []
        while len(odds) < len(words):
            start = max(0, len(odds) - MARGIN)
            window = self._run(words[start : start + WINDOW])
            odds += window[len(odds) - start : None if start + WINDOW >= len(words) else -MARGIN]
        return odds

    def _run(self, words: Sequence[str]) -> list[Odds]:
        ids, firsts = list(self._opening), []
        for word in words:
            firsts.append(len(ids))
            ids += self.pieces(word) or self._unknown or self.pieces("-")
        row = np.array([ids + self._closing], np.int64)
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        logits = self._session.run(None, {name: given[name] for name in self._inputs})[0][0][firsts]
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares = weights / weights.sum(axis=1, keepdims=True) @ self._grouping
        return [Odds(*share) for share in shares.tolist()]


def _vocabulary(folder: Path) -> dict[str, int]:
    lines = (folder / "vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    return {piece: number for number, piece in enumerate(lines)}


def _tokenizer(folder: Path) -> Any:
    import tokenizers

    library: Any = tokenizers
    if (folder / "tokenizer.json").is_file():
        settings = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
        tokenizer = library.Tokenizer.from_str(json.dumps(settings | {"padding": None, "truncation": None}))
    else:
        vocabulary = _vocabulary(folder)
        tokenizer = library.Tokenizer(library.models.WordPiece(vocabulary, unk_token="[UNK]"))
        tokenizer.normalizer = library.normalizers.BertNormalizer(lowercase="The" not in vocabulary)
        tokenizer.pre_tokenizer = library.pre_tokenizers.BertPreTokenizer()
    # From version 1.0, a tokenizer must be compiled before it encodes.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


@cache
def load_tagger(folder: Path) -> Tagger:
    try:
        return Tagger(folder)
    except Exception as error:  # ONNX Runtime and tokenizers raise plain exceptions.
        remedy = (
            "Correct TURNMARK_NAME_MODEL" if os.environ.get("TURNMARK_NAME_MODEL") else "Delete that folder"
        )
        raise ModelUnavailable(
            f"The name model in {folder} could not be loaded ({type(error).__name__}: {str(error)[:200]}). "
            f"{remedy} and try again, or mask with patterns only."
        ) from error
