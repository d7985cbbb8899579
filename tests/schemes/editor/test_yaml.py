import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.schemes.engine.parser import read_scheme
from annotation.schemes.engine.yaml_format import read_yaml, write_yaml
from tests.factories.schemes import EVERYTHING, TONE, question, small

quickly = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def faults(file):
    reading = read_yaml(file)
    assert reading.scheme is None
    return [(fault.line, fault.message) for fault in reading.faults]


@pytest.mark.parametrize(
    "scheme", [*builtin_schemes().values(), Scheme.model_validate(EVERYTHING)], ids=lambda scheme: scheme.key
)
def test_export_then_import_gives_an_equal_scheme(scheme):
    assert read_yaml(write_yaml(scheme).encode()).scheme == scheme


@quickly
@given(st.text("ab :#-'\"\\\n\r\t[{*&!|>%@`~,\x7f\x85\xa0\u2028\ufeff😀", min_size=1).filter(str.strip))
def test_any_wording_survives_the_file(words):
    scheme = small(words, summary=words)
    assert read_yaml(write_yaml(scheme)).scheme == scheme


@quickly
@given(
    st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 9), st.text(" :-\n\t[]{}\"'&*!|1", max_size=3)))
)
def test_a_damaged_file_gives_a_scheme_or_faults_on_its_lines(edits):
    text = write_yaml(EVERYTHING)
    for at, length, new in edits[:4]:
        text = text[:at] + new + text[at + length :]
    reading = read_yaml(text)
    assert reading.scheme or reading.faults
    assert all(1 <= fault.line <= text.count("\n") + 1 for fault in reading.faults)


@quickly
@given(
    st.integers(0, len(EVERYTHING["questions"]) - 1),
    st.sampled_from(["key", "type", "when", "choices", "min", "points", "questions", "mapping", "source"]),
    st.recursive(
        st.sampled_from([None, True, 1, 1.5, 10**30, "", "a", "pick", "\0", "\ud800"]),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(st.sampled_from(["key", "question", "is", "1", "\ud800"]), inner, max_size=2)
        ),
        max_leaves=4,
    ),
)
def test_any_json_gives_a_scheme_or_faults(index, name, value):
    questions = list(EVERYTHING["questions"])
    questions[index] = questions[index] | {name: value}
    reading = read_scheme(EVERYTHING | {"questions": questions})
    assert reading.scheme or reading.faults
    assert write_yaml(reading.data)


@pytest.mark.parametrize("word", ["no", "yes", "on", "010", "null", "true", "1e3", "2024-01-31", "1_000"])
def test_a_choices_key_and_name_stay_text(word):
    text = TONE.replace("curt", word).replace("Curt", word).replace("Mocking", "1.0")
    text += f"  - {{key: note, type: text, title: Note, when: {{question: how, is: [{word}]}}}}\n"
    _, how, note = read_yaml(text).scheme.questions
    assert [(choice.key, choice.name) for choice in how.choices] == [(word, word), ("mocking", "1.0")]
    assert note.when.is_ == [word]


@pytest.mark.parametrize(
    ("written", "meant"), [("[true]", True), ("[Yes]", True), ("[no]", False), ("no", False)]
)
def test_a_condition_on_a_yes_or_no_question_takes_either_spelling(written, meant):
    assert read_yaml(TONE.replace("[yes]", written)).scheme.questions[1].when.is_[0] is meant


def test_faults_of_meaning_come_together_each_on_its_line():
    text = (
        TONE.replace("key: tone", "key: my tone")
        .replace("[yes]", "[maybe]")
        .replace("key: mocking", "key: curt")
    )
    found = faults(text.replace("name: Curt", "nmae: Curt") + "    required: perhaps\n")
    assert [line for line, _ in found] == [1, 10, 13, 14, 16]
    for (_, message), words in zip(
        found, ["A key has", "no answer “maybe”", "mean “name”", "used twice", "true or false"], strict=True
    ):
        assert words in message


def test_the_first_fault_of_syntax_stops_the_reading():
    text = TONE.replace("title: Rude", "title: Rude: or not").replace("name: Curt", 'name: "Curt" or short')
    assert [line for line, _ in faults(text.replace("key: mocking", "key: curt"))] == [6]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("    title: How", "    title: How\n    title: Again", 10, "twice here, first on line 9"),
        ("    title: How", "\ttitle: How", 9, "a tab"),
        ("    title: How", "\xa0\xa0  title: How", 9, "no-break"),
        ("    title: How", "   title: How", 9, "line up"),
        ("    title: How", "      title: How", 9, "line up"),
        ("    title: How", "    title How", 9, "name: value"),
        ("    title: How", "    title:How", 9, "name: value"),
        ("    title: How", '    title: "How', 9, "quotes"),
        ("    title: How", "    title: *How*", 9, "quotes"),
        ("    title: How", "    title: [How]", 9, "quotes"),
        ("    title: How", "    title: H\0w", 9, "U+0000"),
        ("    title: How", '    title: "H\\0w"', 9, "U+0000"),
        ("    title: How", "    title: !!python/name:len How", 9, "tag"),
        ("    title: How\n", "", 7, "needs a title"),
        ("is: [yes]}", "is: [yes}", 10, "bracket"),
        ("type: choice", "type: radio", 8, "“radio” is not known"),
        ("question: rude", "question: nice", 10, "no earlier question"),
        ("name: Mocking\n", "name: Mocking\n---\nkey: other\n", 17, "one scheme"),
        (TONE, f"```yaml\n{TONE}```\n", 1, "backticks"),
        (TONE, "# Nothing\n", 1, "empty"),
    ],
)
def test_a_fault_names_the_line_to_mend(old, new, line, words):
    [(found, message)] = faults(TONE.replace(old, new))
    assert (found, words in message) == (line, True), message


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"---\n{text}---\n".encode(),
        *(
            lambda text, name=name: text.encode(name)
            for name in ("utf-16", "utf-16-be", "utf-16-le", "utf-32")
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(save):
    text = TONE.replace("Curt", "Sèche")
    assert read_yaml(save(text)).scheme == read_yaml(text).scheme is not None


def test_windows_1252_is_read_and_damaged_utf8_is_placed():
    text = TONE.replace("Curt", "Réponse très sèche et désagréable")
    assert read_yaml(text.encode("cp1252")).scheme == read_yaml(text).scheme
    [(line, message)] = faults(text.encode().replace(b"Mocking", b"Moqu\xe9"))
    assert (line, "bytes that are not" in message) == (15, True)


def test_aliases_work_within_limits():
    text = TONE.replace("  - key: how", "  - &how\n    key: how") + "  - {<<: *how, key: again}\n"
    assert read_yaml(text).scheme.questions[2].choices[1].name == "Mocking"
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
    assert "too large" in faults(laughs)[0][1]
    assert "alias" in faults("a: &a [*a]")[0][1]
    assert "levels deep" in faults("[" * 5000 + "]" * 5000)[0][1]
    assert "at most 2 MB" in faults("#" * 3 * 2**20)[0][1]


def test_a_condition_on_a_vast_scale_is_refused_without_listing_it():
    questions = [question("a", "scale", max=10**9), question("b", "text", when={"question": "a", "is": [1]})]
    assert [fault.field for fault in read_scheme(EVERYTHING | {"questions": questions}).faults] == [
        "questions[0].max"
    ]
