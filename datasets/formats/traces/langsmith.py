"""LangSmith's runs and feedback, from its pages, its SDK or its bulk export."""

from collections.abc import Iterable, Iterator

from datasets.formats.content_blocks import first_of
from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, Note, Part
from datasets.formats.structured import Object, as_key, as_object, filled, objects
from datasets.formats.traces.exports import first_rows, number, rows
from datasets.formats.traces.payloads import decoded
from datasets.formats.traces.sessions import read_sessions
from datasets.formats.traces.spans import PERSON_KEYS, SESSION_KEYS, Kind, Score, Span, annotator, seconds

_KINDS: dict[str, Kind] = {"llm": "model", "chat_model": "model", "tool": "tool"}


def recognises(source: Source) -> bool:
    return any(
        "inputs" in row and row.keys() & {"run_type", "dotted_order", "feedback_stats"}
        for row in first_rows(source, "inputs")
    )


def is_feedback(source: Source) -> bool:
    found = first_rows(source, "run_id")
    return bool(found) and all(map(_is_feedback, found))


def read(source: Source) -> Iterator[Candidate | Note]:
    return rows(source, is_feedback)


def join(parts: Iterable[Part]) -> Iterator[Candidate | Note]:
    return read_sessions(parts, _parse, "langsmith")


def _is_feedback(record: Object) -> bool:
    return record.keys() >= {"run_id", "key", "score"} and "inputs" not in record


def _parse(run: Object, place: str) -> Iterator[Span | Score]:
    if _is_feedback(run):
        yield from _feedback(run, as_key(run["run_id"]))
        return
    id, parent = as_key(first_of(run, "id", "run_id")) or place, as_key(run.get("parent_run_id"))
    trace = as_key(run.get("trace_id")) or parent or id
    extra = as_object(decoded(run.get("extra")))
    about = as_object(extra.get("metadata") or decoded(first_of(run, "metadata", "custom_metadata")))
    own = {
        key: value for key, value in about.items() if not key.startswith(("ls_", "langgraph_", "checkpoint"))
    }
    yield Span(
        id,
        trace,
        parent,
        # The run's own session_id is its project.
        as_key(first_of(about, *SESSION_KEYS) or run.get("thread_id")),
        kind=_KINDS.get(str(run.get("run_type")).lower(), "other"),
        name=as_key(run.get("name")) or "",
        time=seconds(run.get("start_time")),
        input=run.get("inputs"),
        output=run.get("outputs"),
        model=as_key(about.get("ls_model_name") or as_object(extra.get("invocation_params")).get("model")),
        person=as_key(first_of(about, *PERSON_KEYS)),
        meta=filled({key: decoded(run.get(key)) for key in ("name", "tags", "error")} | {"metadata": own}),
    )
    for index, child in enumerate(objects(decoded(run.get("child_runs")), "child_runs")):
        yield from _parse(child | {"trace_id": trace, "parent_run_id": id}, f"{place}.{index}")
    given = decoded(first_of(run, "feedback", "feedbacks"))
    if isinstance(given, list) and given:
        for item in objects(given, "feedback"):
            yield from _feedback(item, id)
    else:
        yield from _statistics(as_object(decoded(run.get("feedback_stats"))), id)


def _feedback(item: Object, run: str | None) -> Iterator[Score]:
    name, source = as_key(item.get("key")) or "score", as_object(decoded(item.get("feedback_source")))
    is_model = source.get("type") in ("model", "auto_eval")
    score = number(item.get("score"))
    answers = {
        name: item.get("value") if score is None else score,
        f"{name}:value": None if score is None else item.get("value"),
        f"{name}:comment": item.get("comment"),
        f"{name}:correction": item.get("correction"),
    }
    who = annotator("langsmith", None if is_model else source.get("user_id"), "eval" if is_model else "api")
    for question, value in filled(answers).items():
        yield Score(question, value, who, "model" if is_model else "imported", span=run)


def _statistics(statistics: Object, run: str) -> Iterator[Score]:
    """A run knows only the mean of its scores, and how often each category was given."""
    for name, given in statistics.items():
        summary = given if isinstance(given, dict) else {"avg": given}
        if summary.get("avg") is not None:
            question = name if summary.get("n") in (None, 1) else f"{name}:mean"
            yield Score(question, number(summary["avg"]), "langsmith-summary", span=run)
        if counts := as_object(summary.get("values")):
            is_one = list(counts.values()) == [1] and summary.get("avg") is None
            question, value = (name, next(iter(counts))) if is_one else (f"{name}:counts", counts)
            yield Score(question, value, "langsmith-summary", span=run)
