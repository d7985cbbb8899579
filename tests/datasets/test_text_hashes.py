"""Stored hashes must go on matching, however they come to be worked out."""

import hashlib
from itertools import product

from datasets.hashes import Hasher


def test_a_text_is_hashed_as_its_words_with_one_space_between():
    hasher, key = Hasher("secret"), hashlib.sha256(b"secret").digest() * 2
    spaced = [*product("a \n", repeat=7), *product("a \t\r\v\f\x1c\xa0", repeat=3), ""]
    for text in map("".join, spaced):
        expected = hashlib.sha256(key + b"\xffuser\xfe" + b" ".join(text.encode().split())).hexdigest()[:32]
        record = {"turns": [{"role": "user", "text": text}]}
        assert hasher.of(record, has_own_id=False).text_hash == expected
