"""Whether text is in English, the one language in which the model finds names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from datasets.masking.tokens import ANY_TOKEN

# Frequent words that are not also English.
_COMMON_WORDS = {
    "English": "the and of to you that it for with this are have what how my your be can not i'm please",
    "Spanish": "el los las que y por para una es con del como pero muy hola gracias estoy qué está mi",
    "French": "le les des est et je vous pas une pour dans qui avec sur bonjour merci suis du au que ce",
    "German": "der das und ist ich nicht ein eine zu mit sie für auf wie du bitte danke mein mir dem",
    "Portuguese": "que não uma você para com os é em um meu obrigado olá estou mais muito isso eu",
    "Italian": "il che di è non sono una della gli ciao grazie questo anche mi ho molto più sei",
    "Dutch": "het een ik niet en dat je voor zijn mijn hoe ook maar wat naar bedankt",
    "Polish": "nie się jest że jak czy ale mam jestem dla tego proszę",
    "Turkish": "bir ve bu için çok değil nasıl merhaba benim ile daha",
    "Indonesian": "yang saya tidak ini itu dengan untuk anda apa bisa dari",
}
_WORDS = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}
_SCRIPTS = {"CJK": "Chinese or Japanese", "HIRAGANA": "Japanese", "KATAKANA": "Japanese", "HANGUL": "Korean"}
SAMPLE_TEXTS = 2000
SAMPLE_CHARACTERS = 600
# One foreign phrase in an English dataset is no cause for a warning.
SHARE_THAT_MATTERS = 0.1


def uncovered(texts: Iterable[str]) -> str | None:
    """A warning for the lead if a fair share of the first texts are not in English."""
    seen = Counter(_language(text[:SAMPLE_CHARACTERS]) for text in islice(texts, SAMPLE_TEXTS))
    del seen[None]
    total = seen.total()
    del seen["English"]
    if not seen or seen.total() < total * SHARE_THAT_MATTERS:
        return None
    return (
        f"About {seen.total() / total:.0%} of the text seems not to be in English (mostly "
        f"{seen.most_common(1)[0][0]}). The name model covers English only, so it will miss names there. "
        "Add them to the always-mask list, or review the dataset before it is labelled."
    )


def _language(text: str) -> str | None:
    text = re.sub(r"```.*?(?:```|$)", " ", ANY_TOKEN.sub(" ", text), flags=re.DOTALL)
    if not text.isascii():
        scripts = Counter(unicodedata.name(c, "LATIN").split()[0] for c in text if c.isalpha())
        latin = scripts.pop("LATIN", 0)
        if scripts.total() * 2 > latin:
            script = scripts.most_common(1)[0][0]
            return _SCRIPTS.get(script, f"{script.title()} script")
    words = re.findall(r"[^\W\d_]+(?:'m)?", text.lower())
    hits = {language: sum(word in common for word in words) for language, common in _WORDS.items()}
    best = max(hits, key=hits.__getitem__)
    if hits[best] >= (1 if best == "English" else 2):
        return best
    return "a language that was not recognised" if len(words) >= 25 else None
