"""Joins calls into one conversation. A call may send all of the history again, its end, or none of it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from datasets.formats.structured import Object


def wording(turn: Object) -> str:
    """Without spaces, since arguments that are sent back have often been serialised again."""
    return "".join(turn["text"].split())


@dataclass
class Exchange:
    """A prompt, with the system turns before it and all that answered it."""

    before: list[Object] = field(default_factory=list)
    prompt: Object | None = None
    after: list[Object] = field(default_factory=list)
    # What `after` was before each regeneration.
    replaced: list[list[Object]] = field(default_factory=list)

    @cached_property
    def asked(self) -> str:
        return wording(self.prompt) if self.prompt else ""

    @property
    def reply(self) -> Object | None:
        return self.after[-1] if self.after and self.after[-1]["role"] == "assistant" else None

    def has_reply_of(self, other: "Exchange") -> bool:
        return self.version_of(other) is not None

    def version_of(self, other: "Exchange") -> Object | None:
        """The reply, or the alternative to it, that `other` has."""
        versions = [self.reply, *self.reply["alternatives"]] if self.reply else []
        return next(
            (each for each in versions if other.reply and wording(each) == wording(other.reply)), None
        )

    def add_missing(self, turns: Iterable[Object]) -> None:
        known = Counter(map(wording, self.after))
        for turn in turns:
            known[wording(turn)] -= 1
            if known[wording(turn)] < 0:
                self.after.append(turn)


def exchanges(turns: Iterable[Object]) -> list[Exchange]:
    found: list[Exchange] = []
    system: list[Object] = []
    for turn in turns:
        if turn["role"] == "system":
            system.append(turn)
            continue
        if turn["role"] == "user" or not found:
            found.append(Exchange(system, turn if turn["role"] == "user" else None))
            system = []
        if turn["role"] != "user":
            found[-1].after.append(turn)
    found = found or [Exchange()]
    found[-1].before += system
    return found


class History:
    def __init__(self, *, is_resent: bool = False) -> None:
        # Where calls carry no history, a prompt that comes twice was typed twice.
        self._is_resent = is_resent
        self.exchanges: list[Exchange] = []
        self._seen: set[str] = set()

    def turns(self) -> list[Object]:
        return [turn for each in self.exchanges for turn in (*each.before, each.prompt, *each.after) if turn]

    def add(self, sent: list[Object], received: list[Object]) -> Exchange:
        """Gives the exchange that the call's output went to."""
        *past, now = given = exchanges(sent)
        for each in given:
            each.before = [turn for turn in each.before if self._is_new(turn)]
        shared, place = self._find(past)
        if shared and place == len(self.exchanges) - 1:
            self._choose(self.exchanges[place], past[shared - 1])
        for each in past[:shared]:
            now.before[:0] = each.before
            self._keep_differences(each, now)
        if shared:
            self._complete(self.exchanges[place], past[shared - 1])
        last = self.exchanges[-1] if self.exchanges else None
        if last and past[shared:] == [] and self._returns_to(last, now, place if past else None):
            last.before += now.before
            if last.reply and now.prompt and not now.after:
                self._regenerate(last, received)
            else:
                last.add_missing(now.after)
                last.after += received
        else:
            self.exchanges += [*past[shared:], now]
            now.after += received
        self._seen.update(map(wording, [*sent, *received]))
        return self.exchanges[-1]

    def _is_new(self, turn: Object) -> bool:
        return wording(turn) not in self._seen

    def _find(self, past: list[Exchange]) -> tuple[int, int]:
        """How many of the exchanges that were sent we have, and where the last of those is."""
        for count in range(len(past), 0, -1):
            sent, same_prompt = past[count - 1], None
            for place in reversed(range(len(self.exchanges))):
                known = self.exchanges[place]
                # An application may wrap the newest prompt in retrieved text, and later send it bare.
                if sent.asked in known.asked and known.has_reply_of(sent):
                    return count, place
                if same_prompt is None and sent.asked == known.asked:
                    same_prompt = place
            if same_prompt is not None:
                return count, same_prompt
        return 0, -1

    def _returns_to(self, last: Exchange, now: Exchange, place: int | None) -> bool:
        if not now.prompt:
            return bool(now.after)
        if now.asked != last.asked:
            return False
        if place is not None:
            return place < len(self.exchanges) - 1
        return not last.reply or bool(now.after) or (self._is_resent and len(self.exchanges) == 1)

    def _choose(self, known: Exchange, sent: Exchange) -> None:
        """The version of a reply that the chat goes on from is the turn."""
        reply, chosen = known.reply, known.version_of(sent)
        if not reply or not chosen or chosen is reply:
            return
        self._seen.add(wording(chosen))
        if old := next((each for each in known.replaced if each[-1]["meta"] is chosen["meta"]), None):
            reply["alternatives"].remove(chosen)
            old[-1]["alternatives"] = []
            old[-1]["meta"].pop("earlier", None)
            self._regenerate(known, old)
        else:
            reply["text"], chosen["text"] = chosen["text"], reply["text"]

    def _complete(self, known: Exchange, sent: Exchange) -> None:
        """A call whose output was not logged has it in the next call's history."""
        if not known.reply:
            known.add_missing(sent.after)

    def _keep_differences(self, sent: Exchange, now: Exchange) -> None:
        """Such as a summary that stands in for the start of a long chat."""
        changed = [turn for turn in (sent.prompt, *sent.after) if turn and self._is_new(turn)]
        if changed and now.prompt:
            kept = now.prompt["meta"].setdefault("sent_as_history", [])
            kept += [{"role": turn["role"], "text": turn["text"]} for turn in changed]

    def _regenerate(self, exchange: Exchange, received: list[Object]) -> None:
        if not received:
            return
        *steps, old = exchange.after
        meta = old["meta"]
        if steps:
            meta["earlier"] = [{"role": turn["role"], "text": turn["text"]} for turn in steps]
        received[-1]["alternatives"][:0] = [*old["alternatives"], {"text": old["text"], "meta": meta}]
        exchange.replaced.append(exchange.after)
        exchange.after = list(received)
