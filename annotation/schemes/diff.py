"""What changed between two versions of a scheme, in plain words. Parts are matched by key."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from django.utils.translation import gettext as _

from annotation.schemes import descriptions
from annotation.schemes.engine import Question, Scheme

NAMED: dict[str, Mapping[str, Any]] = {
    "type": descriptions.TYPES,
    "about": descriptions.ABOUT,
    "needs": descriptions.NEEDS,
    "points_to": descriptions.POINTS_TO,
}
QUESTION_FIELDS = (
    *("title", "type", "prompt", "help", "example", "near_miss", "about", "required", "option", "needs"),
    *("points_to", "later_only", "source", "otherwise"),
)
CHOICE_FIELDS = ("name", "definition", "example", "near_miss", "shortcut")


@dataclass(frozen=True)
class Change:
    kind: Literal["added", "removed", "changed"]
    what: str
    before: str = ""
    after: str = ""


def differences(old: Scheme, new: Scheme) -> list[Change]:
    changes = list(_fields(_("The scheme"), old, new, ("title", "summary", "citation", "compares_replies")))
    for key in old.options | new.options:
        before, after = old.options.get(key), new.options.get(key)
        place = _("Option “%s”") % (new.options.get(key) or old.options[key]).title
        if before and after:
            changes += _fields(place, before, after, ("title", "help"))
        else:
            changes.append(Change("added" if after else "removed", f"{place} ({key})"))
    return changes + list(_questions("", old.questions, new.questions))


def _value(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return str(NAMED.get(name, {}).get(value, value or ""))


def _compare(what: str, before: str, after: str) -> Iterator[Change]:
    if before != after:
        yield Change("changed" if before and after else "added" if after else "removed", what, before, after)


def _fields(place: str, old: Any, new: Any, names: Sequence[str]) -> Iterator[Change]:
    for name in names:
        what = f"{place}: {descriptions.FIELDS[name]}"
        yield from _compare(what, _value(name, getattr(old, name)), _value(name, getattr(new, name)))


def _order(what: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    before, after = [key for key in old if key in new], [key for key in new if key in old]
    if before != after:
        yield Change(
            "changed", what, ", ".join(map(old.__getitem__, before)), ", ".join(new[k] for k in after)
        )


def _questions(above: str, old: Sequence[Question], new: Sequence[Question]) -> Iterator[Change]:
    olds, news = {each.key: each for each in old}, {each.key: each for each in new}
    for key, question in (olds | news).items():
        place = above + (_(", part “%s”") if above else _("Question “%s”")) % question.title
        if key not in olds or key not in news:
            yield Change("added" if key in news else "removed", f"{place} ({key})")
            continue
        before = olds[key]
        yield from _fields(place, before, question, QUESTION_FIELDS)
        if _condition(before) != _condition(question):
            yield from _condition_change(place, (before, old), (question, new))
        yield from _compare(_("%s: Range") % place, *map(descriptions.range_in_words, (before, question)))
        for point in sorted(before.points | question.points):
            what = _("%(place)s: Meaning of %(point)d") % {"place": place, "point": point}
            yield from _compare(what, before.points.get(point, ""), question.points.get(point, ""))
        for answer in before.mapping | question.mapping:
            what = _("%(place)s: Value for “%(answer)s”") % {"place": place, "answer": answer}
            yield from _compare(what, before.mapping.get(answer, ""), question.mapping.get(answer, ""))
        yield from _choices(place, before, question)
        yield from _questions(place, before.questions, question.questions)
    what = _("%s: Order of the parts") % above if above else _("Order of the questions")
    yield from _order(what, {q.key: q.title for q in old}, {q.key: q.title for q in new})


def _condition(question: Question) -> Any:
    when = question.when
    return when and (when.question, set(map(repr, when.is_)), set(map(repr, when.is_not)))


def _condition_change(place: str, *sides: tuple[Question, Sequence[Question]]) -> Iterator[Change]:
    words = [descriptions.condition_in_words(question, siblings) for question, siblings in sides]
    if words[0] == words[1]:
        # The titles are alike, so only the keys can show what changed.
        whens = [question.when for question, _siblings in sides if question.when]
        words = [f"{words[0]} ({w.question}: {', '.join(map(str, w.is_ or w.is_not))})" for w in whens]
    yield from _compare(f"{place}: {descriptions.FIELDS['when']}", *words)


def _choices(above: str, old: Question, new: Question) -> Iterator[Change]:
    olds, news = {each.key: each for each in old.choices}, {each.key: each for each in new.choices}
    for key, choice in (olds | news).items():
        place = above + _(", choice “%s”") % choice.name
        if key in olds and key in news:
            yield from _fields(place, olds[key], choice, CHOICE_FIELDS)
        else:
            yield Change("added" if key in news else "removed", f"{place} ({key})")
    names = [{choice.key: choice.name for choice in question.choices} for question in (old, new)]
    yield from _order(_("%s: Order of the choices") % above, *names)
