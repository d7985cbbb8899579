import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from datasets.formats import WRITERS
from datasets.formats.records import UnreadableFile

TURN = {"role": "user", "text": "Hi"}
MASK = {
    "start": 0,
    "end": 2,
    "token": "[MASKED: PROPER NOUN]",
    "entity": 1,
    "kind": "name",
    "origin": "model",
}
FULL = {
    "id": "c1",
    "meta": {"b": [{"z": 1, "a": None}], "a": 1.5},
    "contributor": {"id": "p-4", "answers": [{"question": "knowledge_level", "value": 3}]},
    "personas": [
        {"speaker": "Bo", "kind": "character", "explicit": True, "lines": ["I row."], "attributes": {}}
    ],
    "turns": [
        {"role": "user", "text": "Bo? 😀", "speaker": None, "alternatives": [], "meta": {}, "masks": [MASK]},
        {
            "role": "assistant",
            "text": "Yes.",
            "speaker": "Bo",
            "alternatives": [{"text": "Bo here.", "meta": {"rank": 1}, "masks": [MASK]}],
            "meta": {"model": "m"},
        },
    ],
    "annotations": [
        {
            "scheme": "any",
            "scheme_version": 2,
            "annotator": "a-17",
            "source": "worker",
            "meta": {"seconds": 4},
            "answers": [
                {"turn": None, "question": "fine", "value": False},
                {"turn": 1, "question": "tactics", "value": [{"tactic_turn": 0, "tactic_code": "T4"}]},
            ],
        }
    ],
    "resolutions": [
        {"scheme": "any", "turn": 1, "question": "q", "value": 1, "method": "vote", "confidence": 1.0}
    ],
}


def line(**fields):
    return json.dumps({"turns": [TURN], **fields}) + "\n"


def written(*records):
    file = io.BytesIO()
    WRITERS["jsonl"].export(iter(records), file)
    return file.getvalue()


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


def test_only_role_and_text_are_required(load):
    result = load('{"turns": [{"role": " Assistant", "text": ""}]}')
    turn = {"role": "assistant", "text": "", "speaker": None, "alternatives": [], "meta": {}}
    assert result.records == [
        {"id": "conversation-1", "meta": {}, "personas": [], "turns": [turn], "annotations": []}
    ]
    assert (result.found[0].has_own_id, result.notes) == (False, [])


def test_every_shape_survives_writing_and_reading(load):
    result = load(written(FULL))
    assert (result.records, result.notes) == ([FULL], [])


def test_written_bytes_do_not_depend_on_key_order():
    assert written(reversed_keys(FULL)) == written(FULL)
    assert list(json.loads(written(reversed_keys(FULL)))) == list(FULL)


def test_a_number_too_large_for_orjson_is_still_written():
    assert json.loads(written({**FULL, "meta": {"n": 10**30}}))["meta"] == {"n": 10**30}


def test_text_is_kept_exactly_and_only_a_newline_ends_a_line(load):
    text = " while i <n </div> <script>x()</script> &amp; \r\n\u2028\u2029\x85\x0c e\u0301 \\u0000 \ufeff"
    result = load(json.dumps({"turns": [{"role": "user", "text": text}]}, ensure_ascii=False))
    assert (result.texts, result.notes) == ([text], [])
    assert len(written(*result.records).decode().splitlines()) == 1


TEXT = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=20)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e300, 1e300) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
quick = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)


@quick
@given(meta=st.dictionaries(TEXT, VALUES, max_size=3))
def test_any_meta_survives(load, meta):
    assert load(written({**FULL, "meta": meta})).records[0]["meta"] == meta


@quick
@given(value=VALUES, data=st.data())
def test_any_value_in_any_field_is_read_or_reported(load, value, data):
    record = json.loads(json.dumps(FULL))
    holder, key = record, data.draw(st.sampled_from(list(record)))
    while holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 4)):
        holder = holder[key]
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
    holder[key] = value
    result = load(json.dumps(record), format="jsonl")
    if result.records:
        assert load(written(*result.records)).records == result.records
    else:
        assert result.places[-1] == (1, "skipped")


def answer(**fields):
    return [{"answers": [{"question": "q", "value": 1, **fields}]}]


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ('{"turns": [{"role": "user", "text": "Zelda\n', "not valid JSON"),
        ("Zelda\n", "not valid JSON"),
        ('["Zelda"]\n', "must be an object"),
        ("{}\n", "turns is missing"),
        (line(turns=[]), "turns is empty"),
        (line(turns="Zelda"), "turns must be a list"),
        (line(turns=[TURN, {"role": "Zelda", "text": ""}]), "turns[1].role must be user, assistant"),
        (line(turns=[{"role": "user"}]), "turns[0].text is missing"),
        (line(turns=[{"role": "user", "text": 7}]), "turns[0].text must be text"),
        (line(turns=[{**TURN, "masks": [{**MASK, "end": 3}]}]), "turns[0].masks[0].start and end"),
        (line(id="Zelda" * 41), "id is longer than 200"),
        (line(id=True), "id must be text or a number"),
        (line(meta=[]), "meta must be an object"),
        (line(personas=[{"lines": [1]}]), "personas[0].lines"),
        (line(annotations=[{"source": "Zelda"}]), "annotations[0].source"),
        (line(annotations=answer(turn=1)), "annotations[0].answers[0].turn"),
        (line(annotations=answer(turn=-1)), "annotations[0].answers[0].turn"),
        (line(annotations=answer(turn=False)), "annotations[0].answers[0].turn"),
        (line(resolutions=[{"turn": 5}]), "resolutions[0].turn"),
        pytest.param(line(meta="X").replace('"X"', "[" * 300 + "]" * 300), "nested too deeply", id="deep"),
        pytest.param('{"a":' + "[" * 100_000 + "\n", "nested too deeply", id="deeper"),
    ],
)
@pytest.mark.parametrize("place", [0, 1])
def test_a_bad_line_is_reported_and_reading_goes_on(load, bad, fault, place):
    lines = [line(id="a"), line(id="b")]
    lines.insert(place, bad)
    result = load("".join(lines))
    assert [record["id"] for record in result.records] == ["a", "b"]
    assert result.places == [(place + 1, "skipped")]
    assert fault in result.notes[0].message
    assert "Zelda" not in result.notes[0].message


def test_ids_are_text_and_made_up_ones_outlast_blank_and_broken_lines(load):
    result = load(line(id=0) + line(id=2.0) + line(id=10**25 + 1) + "\n{broken\n" + line(id=""))
    assert [record["id"] for record in result.records] == ["0", "2", str(10**25 + 1), "conversation-5"]


@pytest.mark.parametrize("turn", ["0", 0.0])
def test_a_turn_number_may_be_spelt_another_way(load, turn):
    assert b'"turn":0,' in written(*load(line(annotations=answer(turn=turn))).records)


def test_annotations_get_defaults(load):
    first, second = load(line(annotations=answer() * 2)).records[0]["annotations"]
    answers = [{"turn": None, "question": "q", "value": 1}]
    assert first == {"scheme": "unknown", "annotator": "unknown-1", "source": "imported", "answers": answers}
    assert second["annotator"] == "unknown-2"


def test_unknown_keys_move_to_meta_and_are_reported_once(load):
    fields = {"topic": "a", "meta": {"topic": "b"}, "zelda@example.org": 1}
    result = load(line(**fields, turns=[{**TURN, "time": 1}] * 2, annotations=answer(sure=True)) * 3)
    record = result.records[2]
    assert record["meta"] == {"topic": "b", "topic_": "a", "zelda@example.org": 1}
    assert record["turns"][1]["meta"] == {"time": 1}
    assert record["annotations"][0]["meta"] == {"answers[0].sure": True}
    assert result.places == [(1, "kept")] * 4
    assert "zelda" not in str(result.notes)


def test_what_a_database_would_refuse_is_replaced_and_reported(load):
    meta = {"k\0": float("nan"), "k\ud800": [float("-inf"), "X"]}
    dirty = line(meta=meta, turns=[{"role": "user", "text": "a\0b\ud83dc😀"}]).replace('"X"', "1e999")
    result = load(line() + dirty + line())
    assert result.texts == ["Hi", "a\ufffdb\ufffdc😀", "Hi"]
    assert result.records[1]["meta"] == {"k\ufffd": None, "k\ufffd\ufffd": [None, None]}
    assert result.places == [(2, "altered")] * 3
    assert result.notes[0].message.startswith("turns[0].text held a zero byte")


def test_nan_alone_is_caught(load):
    result = load(line(annotations=answer(value=float("nan"))))
    assert result.records[0]["annotations"][0]["answers"][0]["value"] is None
    assert result.notes[0].message.startswith("annotations[0].answers[0].value held NaN")


LAYOUTS = {
    "array": json.dumps([FULL] * 2),
    "indented array": json.dumps([FULL] * 2, indent=2),
    "array of lines": f"[{json.dumps(FULL)},\n{json.dumps(FULL)}]",
    "indented objects": json.dumps(FULL, indent="\t") * 2,
    "unindented objects": json.dumps(FULL, indent=0) * 2,
    "wrapped by hand": (json.dumps(FULL).replace(' "turns"', '\n "turns"') + "\n") * 2,
    "crlf": (json.dumps(FULL) + "\r\n\r\n") * 2,
    "cr": (json.dumps(FULL) + "\r") * 2,
    "joined with marks": ("\ufeff" + json.dumps(FULL) + "\n") * 2,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("step", [7, 100_000])
def test_other_layouts_give_the_same_records(load, monkeypatch, layout, step):
    monkeypatch.setattr("datasets.formats.files.source.STEP_LENGTH", step)
    result = load(LAYOUTS[layout])
    assert (result.records, result.notes) == ([FULL, FULL], [])


def test_a_bad_record_in_an_array_is_reported_by_its_line(load):
    result = load(f"[\n{line()},{line(turns=1)},{line()}]")
    assert ([found.line for found in result.found], result.places) == ([2, 4], [(3, "skipped")])


@pytest.mark.parametrize("ending", ["", ',{"turns": [', ',{"turns" 1}]', "{}]"])
def test_a_broken_array_is_refused_with_its_line(load, ending):
    with pytest.raises(UnreadableFile, match=r"chats\.txt: line 3: The file is not valid JSON"):
        load(f"[\n{line()}{ending}")
