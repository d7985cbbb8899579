"""Nonsense words to plant, each of which tells where it was planted, and addresses made of them."""

import re
from itertools import product

# No word begins or ends another, and no hash or token spells one.
_WORD = re.compile(r"zq[a-m]{4}qz")
_unused = ("zq" + "".join(letters) + "qz" for letters in product("abcdefghijklm", repeat=4))


def words_in(text):
    return set(_WORD.findall(str(text).lower()))


class Markers:
    """Masking catches an address, and cannot catch a word."""

    def __init__(self):
        self.places, self.addresses = {}, set()

    def word(self, place):
        self.places[word := next(_unused)] = place
        return word

    def address(self, place):
        self.addresses.add(word := self.word(place))
        return f"{word}@example.org"

    def both(self, place):
        return f"about {self.word(place)} and {self.address(place)} too"

    def words(self, pattern=""):
        """Those planted in the places that match, without the addresses."""
        return self.at(pattern) - self.addresses

    def at(self, pattern):
        return {word for word, place in self.places.items() if re.search(pattern, place)}

    def named(self, words):
        return sorted(
            {
                self.places[word] + " (address)" * (word in self.addresses)
                for word in words & self.places.keys()
            }
        )

    def strays(self, seen, allowed=frozenset()):
        """From pairs of an outlet and its text: where the markers were planted that it should not hold."""
        found = {}
        for outlet, text in seen:
            found.setdefault(outlet, set()).update(words_in(text) - allowed)
        return {outlet: places for outlet, words in found.items() if (places := self.named(words))}

    def missing(self, seen, wanted):
        """Against a test that passes because nothing arrived."""
        return self.named(wanted.difference(*(words_in(text) for _outlet, text in seen)))
