"""Gathers the spans of each session, picks those that the person took part in, and labels the replies."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import takewhile
from math import inf

from datasets.formats.content_blocks import tool_call, tool_result
from datasets.formats.message_groups import Links, gather
from datasets.formats.people import person_id
from datasets.formats.records import BadRecord, Candidate, Note, Part
from datasets.formats.structured import Converted, Object, convert_each, filled, iso_time
from datasets.formats.traces import side_calls
from datasets.formats.traces.history import History, exchanges, wording
from datasets.formats.traces.payloads import decoded, input_turns, output_turns, tool_output
from datasets.formats.traces.spans import Call, Score, Span

_SIDE_CALLS = (
    "A call beside the chat, such as for a title, a guardrail or a search query, was kept in its reply's "
    "meta.side_calls and not as turns, here and wherever else one occurs."
)
_SHARED = "A session that names several people became a conversation for each, here and wherever else."
_COUNTER = re.compile(r"[a-zA-Z_ -]{0,12}\d{1,4}")
# Takes a record, and an id to use if it has none.
Parser = Callable[[Object, str], Iterable[Span | Score]]
_NO_SESSION = "A trace that names no session is a conversation of its own, here and wherever else one occurs."


def read_sessions(parts: Iterable[Part], parse: Parser, scheme: str) -> Iterator[Candidate | Note]:
    return convert_each(gather(_entries(parts, parse), _links), partial(_conversations, scheme=scheme))


def _entries(parts: Iterable[Part], parse: Parser) -> Iterator[Candidate | Note]:
    items = ((file, folder, item) for file, (folder, own) in enumerate(parts) for item in own)
    for number, (file, folder, item) in enumerate(items):
        if isinstance(item, Note):
            yield item
            continue
        try:
            found = list(parse(item.data, f"#{number}")) if isinstance(item.data, dict) else []
        except BadRecord as error:
            yield Note(item.line, "skipped", f"{error}, so the record was skipped.")
            continue
        if not found:
            yield Note(item.line, "skipped", "The record holds no span and no score.")
        for index, each in enumerate(found):
            # An application's log may count its rows from 1 again in each file.
            if file and isinstance(each, Span) and each.is_row and _COUNTER.fullmatch(each.trace):
                each.trace += f" in file {file + 1}"
            for entry in _linked(each, f"{number}.{index}", folder):
                yield Candidate(item.line, item.position, entry | {"file": file})


def _linked(item: Span | Score, place: str, folder: str) -> Iterator[Object]:
    """Scores hang from spans, spans from traces and traces from sessions, which one span may name for all."""
    # Each folder may have a session 1 of its own.
    session = f"session {item.session}" + (f" in {folder}" if _COUNTER.fullmatch(item.session or "") else "")
    if isinstance(item, Score):
        above = f"trace {item.trace}" if item.trace else f"span {item.span}" if item.span else session
        yield {"id": f"score {place}", "above": above, "score": vars(item)}
        return
    yield {"id": f"span {item.id}", "above": f"trace {item.trace}", "span": vars(item)}
    if item.session or item.follows:
        yield {"id": f"trace {item.trace}", "above": session if item.session else f"trace {item.follows}"}


def _links(entry: Object) -> Links:
    return entry["id"], entry["above"], None


def _conversations(data: Object, scheme: str) -> Iterator[Converted | str]:
    """People may share a session's id, such as 1 or "default"."""
    spans = [entry for entry in data["messages"] if "span" in entry]
    people: dict[int, set[str]] = defaultdict(set)
    owner: dict[str, str] = {}
    for entry in spans:
        if person := entry["span"]["person"]:
            first = owner.setdefault(entry["span"]["trace"], person)
            people[entry["file"]].add(person if entry["span"]["is_row"] else first)
    if len(set().union(*people.values())) < 2:
        yield from _conversation(data["messages"], scheme)
        return
    yield _SHARED
    trace_of = {entry["span"]["id"]: entry["span"]["trace"] for entry in spans}
    own = defaultdict(list)
    for entry in data["messages"]:
        if item := entry.get("span") or entry.get("score"):
            trace = item["trace"] or trace_of.get(item["span"])
            only = min(people[entry["file"]]) if len(people[entry["file"]]) == 1 else None
            own[(item.get("is_row") and item["person"]) or owner.get(trace or "") or only].append(entry)
    for entries in own.values():
        if any("span" in entry for entry in entries):
            yield from _conversation(entries, scheme)
        else:
            yield "A score of a session that several people share was left out, here and wherever else."


def _conversation(entries: list[Object], scheme: str) -> Iterator[Converted | str]:
    given = [Span(**entry["span"]) for entry in entries if "span" in entry]
    scores = [Score(**entry["score"]) for entry in entries if "score" in entry]
    if not given:
        raise BadRecord("A score is for a trace that the file lacks")
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in sorted(given, key=lambda span: span.time or 0):
        _merge(traces[span.trace].setdefault(span.id, span), span)
    notes: list[str] = []
    calls = {trace: _calls(spans, notes) for trace, spans in traces.items()}
    every = sorted((call for each in calls.values() for call in each), key=lambda call: call.span.time or 0)
    if not every:
        raise BadRecord("The trace holds no prompt or reply, as happens when content is not recorded")
    if not all(calls.values()):
        notes.append("A trace with no prompt or reply was left out of its session, here and wherever else.")
    if len(traces) > 1 and not all(call.span.time for call in every):
        notes.append("Calls with no time in ISO 8601 or Unix form keep the file's order, here and elsewhere.")
    every, beside = side_calls.split(every)
    history = History(is_resent=any(len(exchanges(call.sent)) > 1 for call in every))
    replies: dict[str | None, Object] = {}
    answers: dict[int, Object] = {}
    for call in every:
        _describe(call)
        exchange = history.add(call.sent, call.received)
        if turn := exchange.after[-1] if exchange.after else exchange.prompt:
            replies[call.span.trace] = answers[id(call)] = turn
    for call, served in beside:
        kept = _side_call(call)
        # Scores of a trace that holds only this call are not about the chat.
        replies.setdefault(call.span.trace, {"meta": kept})
        if turn := answers.get(id(served)):
            turn["meta"].setdefault("side_calls", []).append(kept)
            notes.append(_SIDE_CALLS)
    turns = history.turns()
    session = next((span.session for span in given if span.session), None)
    if not session and len(traces) == 1:
        notes.append(_NO_SESSION)
    trace_of = {span.id: span.trace for span in given}
    targets = [replies.get(score.trace or trace_of.get(score.span or "")) for score in scores]
    first = every[0].span
    name = session or first.trace
    model = next((span.model for span in (*(call.span for call in every), *given) if span.model), None)
    yield from notes
    yield Converted(
        {
            "id": None if name.startswith("#") else name,
            "meta": filled({**first.meta, "time": iso_time(first.time), "model": model}),
            "turns": turns,
            "annotations": _annotations(scores, targets, turns, scheme),
        },
        next(filter(None, (person_id(span.person) for span in given)), None),
    )


def _merge(span: Span, part: Span) -> None:
    """OpenTelemetry may log each message of a span on its own. Exports that overlap repeat a span."""
    if part is span:
        return
    for key, value in vars(part).items():
        known = getattr(span, key)
        if not known or (key, known) == ("kind", "other"):
            setattr(span, key, value)
        elif part.name is None and isinstance(known, list) and isinstance(value, list) and known != value:
            known += value


def _calls(spans: dict[str, Span], notes: list[str]) -> list[Call]:
    """The outermost spans that hold a prompt and its reply. Routers and graders run inside those."""
    inside: dict[str | None, list[Span]] = defaultdict(list)
    for span in spans.values():
        inside[span.parent if span.parent in spans and span.parent != span.id else None].append(span)

    def below(span: Span) -> list[Span]:
        found = [each for child in inside[span.id] for each in (child, *below(child))]
        return sorted(found, key=lambda each: each.time or 0)

    def search(span: Span, is_root: bool) -> list[Call]:
        if span.kind == "tool":
            return []
        call = _call(span, notes) if is_root or span.kind != "other" else None
        if call and call.sent and call.received and call.received[-1]["role"] == "assistant":
            return [_with_steps(call, below(span), notes)]
        inner = [each for child in inside[span.id] for each in search(child, False)]
        if call and not inner and not call.received:
            call.received = output_turns(span.output, notes, is_model=True)
        return inner or ([call] if call else [])

    calls = [call for span in inside[None] for call in search(span, True)]
    if calls:
        last = max(reversed(calls), key=lambda call: call.span.time or 0)
        own = {span.id for span in below(last.span)}
        later = [
            each for each in spans.values() if each.id in own or (each.time or inf) >= (last.span.time or 0)
        ]
        _add_last_tools(last, [span for span in later if span.kind == "tool"])
    return calls


def _add_last_tools(call: Call, tools: list[Span]) -> None:
    """Where a trace ends with no reply, no later call sends what the tools gave."""
    if call.received and call.received[-1]["role"] == "assistant":
        return
    steps = [turn for turn in (*exchanges(call.sent)[-1].after, *call.received) if turn["role"] == "tool"]
    results = Counter(wording(turn) for turn in steps if turn["meta"].get("kind") == "result")
    # Results follow their calls, so the calls at the end are those that still wait.
    waiting = list(takewhile(lambda turn: turn["meta"].get("kind") == "call", reversed(steps)))
    if results and not waiting and call.received:
        return
    for span in tools:
        result = tool_result(span.name, tool_output(span.output), {})
        if waiting:
            waiting.pop()
        elif results[wording(result)] > 0:
            results[wording(result)] -= 1
            continue
        elif span.input or span.output:
            call.received.append(tool_call(span.name, decoded(span.input), {}))
        if result["text"]:
            call.received.append(result)


def _call(span: Span, notes: list[str]) -> Call | None:
    sent = input_turns(span.input, span.system, notes)
    received = output_turns(span.output, notes, is_model=span.kind == "model")
    # A graph gives back its whole state, with the prompt in it.
    if prompts := [index for index, turn in enumerate(received) if turn["role"] == "user"]:
        state = received[: prompts[-1] + 1]
        asked = [turn["text"] for turn in sent if turn["role"] == "user"][-1:]
        if asked in ([], [state[-1]["text"]]):
            system = [turn for turn in sent if turn["role"] == "system" and state[0]["role"] != "system"]
            sent, received = system + state, received[len(state) :]
    return Call(span, sent, received) if sent or (received and span.kind == "model") else None


def _with_steps(call: Call, spans: list[Span], notes: list[str]) -> Call:
    """Adds the system prompt, the model and the tools, which an outer span seldom has."""
    now = exchanges(call.sent)[-1]
    steps = History()
    for span in spans:
        inner = _call(span, notes) if span.kind == "model" else None
        if inner and (asked := exchanges(inner.sent)[-1].asked) and now.asked in asked:
            call.span.model = call.span.model or span.model
            if inner.sent[0]["role"] == "system" and call.sent[0]["role"] != "system":
                call.sent.insert(0, inner.sent[0])
            steps.add(inner.sent, inner.received)
    if not any(turn["role"] == "tool" for turn in (*now.after, *call.received)):
        tools = (
            [turn for turn in steps.exchanges[-1].after if turn["role"] == "tool"] if steps.exchanges else []
        )
        ran = [
            turn
            for span in spans
            if span.kind == "tool" and (span.input or span.output)
            for turn in (
                tool_call(span.name, decoded(span.input), {}),
                tool_result(span.name, tool_output(span.output), {}),
            )
        ]
        has_results = any(turn["meta"].get("kind") == "result" for turn in tools)
        call.received[:0] = tools if has_results else ran or tools
    return call


def _side_call(call: Call) -> Object:
    turns = [{"role": turn["role"], "text": turn["text"]} for turn in (*call.sent, *call.received)]
    return filled({"name": call.span.name, "model": call.span.model, "messages": turns})


def _describe(call: Call) -> None:
    span = call.span
    for turn in call.received[-1:] or call.sent[-1:]:
        trace = None if span.trace.startswith("#") else span.trace
        turn["meta"] |= filled(
            {**span.meta, "time": iso_time(span.time), "model": span.model, "trace": trace}
        )


def _annotations(
    scores: list[Score], targets: list[Object | None], turns: list[Object], scheme: str
) -> list[Object]:
    places = {id(turn): index for index, turn in enumerate(turns)}
    annotations: dict[str, Object] = {}
    repeats: Counter[tuple[str, int | None, str]] = Counter()
    for score, turn in zip(scores, targets, strict=True):
        if turn and id(turn) not in places:
            # The reply was regenerated, and its meta is now an alternative's.
            turn["meta"].setdefault("scores", []).append({"name": score.question, "value": score.value})
            continue
        place = places[id(turn)] if turn else None
        repeats[score.annotator, place, score.question] += 1
        number = repeats[score.annotator, place, score.question]
        name = score.annotator if number == 1 else f"{score.annotator}-{number}"
        annotation = {"scheme": scheme, "annotator": name, "source": score.source, "answers": []}
        answer = {"turn": place, "question": score.question, "value": score.value}
        annotations.setdefault(name, annotation)["answers"].append(answer)
    return list(annotations.values())
