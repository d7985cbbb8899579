"""The last scan: whatever masking would still change is a finding. A finding gives a place, never text."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from datasets.importing.mask import take_out_secrets
from datasets.masking import mask_conversation
from datasets.masking.finder import Check, Finder
from datasets.masking.scan import scan
from datasets.models import Dataset, PassedTexts
from datasets.passed_texts import replace_passed
from datasets.policy import policy_of

MOST_LISTED = 200
Path = tuple[str | int, ...]
_PLACES = {"annotations": "answer", "resolutions": "resolved", "personas": "persona", "meta": "metadata"}


def scan_mode(dataset: Dataset) -> str:
    """Patterns run even where masking was off. Names are sought where the dataset masks them."""
    return "full" if dataset.masking == "full" else "patterns"


class LastScan:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._policy = policy_of(dataset)
        self._rules = Finder("patterns", self._policy).rules
        self.findings: list[dict[str, Any]] = []
        self.count = 0

    def read_record(self, record: Any, check: Check, conversation: int) -> None:
        rows = self._dataset.conversations.filter(pk=conversation).values_list("pk", flat=True)
        for path, text in self._changes(record, rows, check):
            self.count += 1
            if len(self.findings) < MOST_LISTED:
                kinds = sorted(self._kinds(text)) or ["other"]
                self._add(kinds, conversation=rows.first(), **_place(record, path))

    def _changes(self, record: Any, rows: QuerySet[Any, int], check: Check) -> list[tuple[Path, str]]:
        mode = scan_mode(self._dataset)
        stored = PassedTexts.objects.filter(pk__in=rows).values_list("digests", flat=True)
        before = set((stored.first() or "").split()) if mode == "full" else set()
        # A skipped text cannot show that a doubtful name in another is a public one, so a find is checked.
        for passed in (before, set()) if before else (before,):
            masked = mask_conversation(
                record, mode=mode, policy=self._policy, keep_hidden=True, passed=passed, check=check
            )
            now = take_out_secrets(masked).passed
            if not (changes := list(_differences(record, masked, ()))):
                break
        if now - before and (pk := rows.first()):
            replace_passed(pk, now)
        return changes

    def read_document(self, path: str, text: str, *, spared: Iterable[str]) -> None:
        """Documents cite papers and name their authors, so links and names are not findings there."""
        for public in filter(None, spared):
            text = text.replace(public, "")
        for number, line in enumerate(text.splitlines(), 1):
            if kinds := self._kinds(line) - {"url"}:
                self.count += 1
                if len(self.findings) < MOST_LISTED:
                    self._add(sorted(kinds), place="document", file=path, line=number)

    def _add(self, kinds: list[str], **place: Any) -> None:
        self.findings.append(dict.fromkeys(("conversation", "turn", "file", "line"), None) | place)
        self.findings[-1]["kinds"] = kinds

    def _kinds(self, text: str) -> set[str]:
        return {span.kind for span in scan(text, self._rules) if span.origin != "imported"}


def _differences(before: Any, after: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(before, dict):
        for key in sorted(before):
            is_own = path[:1] == ("turns",) and "meta" not in path
            if key not in after:
                yield path, key
            # Masks are offsets, which a second masking numbers afresh.
            elif not (key == "masks" and is_own):
                yield from _differences(before[key], after[key], (*path, key))
    elif isinstance(before, list):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _differences(old, new, (*path, index))
    elif before != after and path[-1] not in ("start", "end"):
        yield path, str(before)


def _place(record: Any, path: Any) -> dict[str, Any]:
    match path:
        case ("turns", turn, *rest):
            return {"place": "metadata" if "meta" in rest else "turn", "turn": turn}
        case ("annotations", item, "answers", index, *_):
            return {"place": "answer", "turn": record["annotations"][item]["answers"][index]["turn"]}
        case ("resolutions", index, *_):
            return {"place": "resolved", "turn": record["resolutions"][index]["turn"]}
        case ("contributor", *_):
            return {"place": "contributor"}
    return {"place": _PLACES.get(path[0] if path else "", "metadata")}
