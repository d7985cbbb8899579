import csv
import json
import zipfile

import pytest

from datasets import formats

SYSTEM = {"role": "system", "content": "Be brief."}
CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "brew", "arguments": '{"tea":"green"}'}}]}
RESULT = {"role": "tool", "content": "120"}
CHAT = ["Green?", "Two.", "Black?", "Four."]


def user(text):
    return {"role": "user", "content": text}


def bot(text):
    return {"role": "assistant", "content": text}


Q1, A1, Q2, A2 = user("Green?"), bot("Two."), user("Black?"), bot("Four.")


def write(path, records):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list({key: None for record in records for key in record}))
            writer.writeheader()
            for record in records:
                writer.writerow(
                    {
                        key: json.dumps(cell) if isinstance(cell, list | dict) else cell
                        for key, cell in record.items()
                    }
                )
    else:
        path.write_text(
            json.dumps(records) if path.suffix == ".json" else "\n".join(map(json.dumps, records))
        )
    return path


@pytest.fixture
def read(tmp_path):
    def read(records, name="traces.jsonl"):
        items = list(formats.read(write(tmp_path / name, records)))
        read.notes = " ".join(item.message for item in items if isinstance(item, formats.Note))
        return [item.record for item in items if isinstance(item, formats.Found)]

    return read


def texts(record):
    return [turn["text"] for turn in record["turns"]]


def labels(record):
    return [
        (item["source"], answer["turn"], answer["question"], answer["value"])
        for item in record["annotations"]
        for answer in item["answers"]
    ]


def session(*calls):
    return [{"session_id": "s", "input": sent, "output": received} for sent, received in calls]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([([SYSTEM, Q1], A1), ([SYSTEM, Q1, A1, Q2], A2)], ["Be brief.", *CHAT]),
        ([([Q1], A1), ([Q2], A2), ([Q2], A2)], [*CHAT, "Black?", "Four."]),
        ([([Q1], A1), ([Q1, A1, Q2], A2), ([A2, Q1], A1)], [*CHAT, "Green?", "Two."]),
        ([([Q1], A1), ([Q1, A1, Q1], A1), ([Q1, A1, Q1, A1, Q2], A2)], ["Green?", "Two.", *CHAT]),
        ([([Q1], A1), ([Q1, A1, Q2, A2, user("Bye")], bot("Bye"))], [*CHAT, "Bye", "Bye"]),
        ([([Q1], None), ([Q1, A1, Q2], A2)], CHAT),
        (
            [([Q1], CALL), ([Q1, CALL, RESULT], A1), ([Q1, A1, Q2], A2)],
            ["Green?", 'brew({"tea":"green"})', "120", *CHAT[1:]],
        ),
        ([([user("Notes. Green?")], A1), ([Q1, A1, Q2], A2)], ["Notes. Green?", *CHAT[1:]]),
        ([([Q1], A1), ([Q1, A1, Q2], A2), ([Q1, A1, user("Red?")], bot("Five."))], [*CHAT, "Red?", "Five."]),
    ],
    ids=["whole", "none", "window", "repeat", "gap", "no output", "tools", "wrapped", "edited"],
)
def test_the_history_that_a_call_sends_is_not_repeated(read, calls, expected):
    [record] = read(session(*calls))
    assert texts(record) == expected


def test_a_regenerated_reply_is_an_alternative_and_keeps_its_own_score(read):
    calls = session(([Q1], A1), ([Q1, A1, Q2], bot("Ten.")), ([Q1, A1, Q2], A2))
    calls[1]["scores"], calls[2]["scores"] = {"good": 0}, {"good": 1}
    [record] = read(calls)
    [other] = record["turns"][3]["alternatives"]
    assert (texts(record), labels(record)) == (CHAT, [("imported", 3, "good", 1)])
    assert (other["text"], other["meta"]["scores"]) == ("Ten.", [{"name": "good", "value": 0}])


def test_a_models_json_is_its_reply_as_a_whole(read):
    [record] = read(session(([Q1], '{"answer": "2", "why": "Habit"}')))
    assert texts(record)[1] == '{"answer": "2", "why": "Habit"}'


def test_responses_are_joined_by_the_id_of_the_one_before(read):
    def call(id, sent, item, before=None):
        response = {"object": "response", "id": id, "output": [item]}
        return {"request": {"input": sent, "previous_response_id": before}, "response": response}

    [record] = read(
        [
            call("r1", [Q1], {"type": "function_call", "name": "brew", "arguments": "{}"}),
            call("r2", [{"type": "function_call_output", "output": "120"}], A1, "r1"),
            call("r3", "Black?", A2, "r2"),
        ]
    )
    assert texts(record) == ["Green?", "brew({})", "120", *CHAT[1:]]


def trace(id, minute, sent, received, **more):
    about = {"id": id, "timestamp": f"2025-01-01T10:0{minute}:00Z", "sessionId": "s", "userId": "p7"}
    return about | {"bookmarked": False, "tags": ["beta"], "input": sent, "output": received} | more


@pytest.mark.parametrize("name", ["traces.json", "traces.jsonl", "traces.csv"])
def test_langfuse_traces_are_put_in_order_with_their_scores(read, name):
    rows = [
        trace("t2", 2, {"question": "Black?"}, "Four.", helpful=[0]),
        trace("t3", 1, "Red?", "Five.", sessionId="other"),
        trace("t1", 1, {"question": "Green?"}, {"answer": "Two."}, helpful=[1]),
    ]
    record, other = read(rows, name)
    assert (record["id"], texts(record), record["contributor"]["id"]) == ("s", CHAT, "p7")
    assert labels(record) == [("imported", 3, "helpful", 0), ("imported", 1, "helpful", 1)]
    assert texts(other) == ["Red?", "Five."]


def test_inner_steps_give_tools_but_no_turns_of_their_own(read):
    steps = [
        {"id": "a", "type": "GENERATION", "input": [user("Classify: Green?")], "output": "tea"},
        {"id": "b", "type": "TOOL", "name": "brew", "input": {}, "output": "120"},
    ]
    [record] = read([trace("t1", 1, "Green?", "Two.", observations=steps)])
    assert texts(record) == ["Green?", "brew({})", "120", "Two."]
    assert "wholly or in part: id, input, output." in read.notes


@pytest.mark.parametrize("is_call_logged", [True, False])
def test_a_trace_with_no_reply_keeps_its_tools_results(read, is_call_logged):
    calls = [{"toolCallId": "k", "toolName": "brew", "input": "{}"}] if is_call_logged else None
    steps = [
        {"id": "a", "type": "GENERATION", "input": [Q1], "output": calls},
        {"id": "b", "type": "TOOL", "name": "brew", "input": {}, "output": "120"},
    ]
    [record] = read([trace("t1", 1, {"prompt": "Green?"}, calls, observations=steps)])
    assert texts(record) == ["Green?", "brew({})", "120"]


def test_a_file_of_scores_labels_the_traces_beside_it(tmp_path):
    write(tmp_path / "traces.jsonl", [trace("t1", 1, "Green?", "Two.")])
    score = {"name": "rude", "observationId": "", "dataType": "BOOLEAN", "value": 0, "source": "EVAL"}
    write(tmp_path / "scores.csv", [score | {"traceId": "t1"}, score | {"traceId": "gone"}])
    items = list(formats.read(tmp_path))
    [record] = [item.record for item in items if isinstance(item, formats.Found)]
    assert labels(record) == [("model", 1, "rude", False)]
    assert "a trace that the file lacks" in items[-2].message


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.csv"])
def test_langsmith_runs_join_by_thread_and_not_by_project(read, name):
    def run(id, thread, sent, text, **more):
        given = {"inputs": {"messages": [sent]}, "outputs": {"generations": [[{"message": bot(text)}]]}}
        extra = {"metadata": {"thread_id": thread}}
        return {"id": id, "run_type": "llm", "session_id": "project", "extra": extra} | given | more

    rated = {"thumb": {"n": 1, "avg": 1.0}, "stars": {"n": 2, "avg": 3.5}}
    runs = [
        run("a", "x", [Q1], "Two."),
        run("b", "y", [Q2], "No."),
        run("c", "x", [Q1, A1, Q2], "Four.", feedback_stats=rated),
    ]
    record, _ = read(runs, name)
    assert texts(record) == CHAT
    assert labels(record) == [("imported", 3, "thumb", 1), ("imported", 3, "stars:mean", 3.5)]


def attributes(fields):
    return [{"key": key, "value": {"stringValue": value}} for key, value in fields.items()]


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def current(sent, reply):
    def parts(messages):
        return json.dumps(
            [{"role": m["role"], "parts": [{"type": "text", "content": m["content"]}]} for m in messages]
        )

    return {
        "attributes": attributes(
            {"gen_ai.input.messages": parts(sent), "gen_ai.output.messages": parts([reply])}
        )
    }


def numbered(sent, reply):
    fields = {f"gen_ai.prompt.{n}.{key}": m[key] for n, m in enumerate(sent) for key in m}
    return {"attributes": attributes(fields | {"gen_ai.completion.0.content": reply["content"]})}


def events(sent, reply):
    found = [(f"gen_ai.{m['role']}.message", {"content": m["content"]}) for m in sent]
    found.append(("gen_ai.choice", {"message": reply["content"]}))
    return {"events": [{"name": name, "attributes": attributes(fields)} for name, fields in found]}


@pytest.mark.parametrize("spelling", [current, numbered, events])
def test_otlp_spans_join_by_the_session_that_their_parent_names(read, spelling):
    def batches(trace, sent, reply):
        child = {"traceId": trace, "spanId": f"c{trace}", "parentSpanId": f"p{trace}"}
        parent = {"traceId": trace, "spanId": f"p{trace}", "attributes": attributes({"session.id": "s"})}
        time = {"startTimeUnixNano": f"170000000{trace}000000000"}
        return [otlp(child | time | spelling(sent, reply)), otlp(parent | time)]

    [record] = read([*batches("2", [Q1, A1, Q2], A2), *batches("1", [Q1], A1)])
    assert (record["id"], texts(record), record["meta"]["time"]) == ("s", CHAT, "2023-11-14T22:13:21Z")


def test_spans_without_content_are_reported_as_such(read):
    assert read([otlp({"traceId": "1", "spanId": "1", "name": "chat"})]) == []
    assert "content is not recorded" in read.notes


def test_a_table_of_inputs_and_outputs_is_still_a_table(tmp_path):
    rows = [{"id": 1, "session_id": "s", "input": "Green?", "output": "Two."}]
    assert formats.detect(write(tmp_path / "chats.csv", rows)) == "table"


def test_times_that_cannot_be_read_are_reported(read):
    read([trace(id, 1, "Green?", "Two.", timestamp="1/2/25 10:00") for id in "ab"])
    assert "keep the file's order" in read.notes


def system(text):
    return {"role": "system", "content": text}


def generations(*calls, id="t1", minute=1):
    steps = [
        {"id": f"{id}{n}", "type": "GENERATION", "input": sent, "output": received, "name": "".join(name)}
        | {"startTime": f"2025-01-01T10:0{minute}:0{n}Z"}
        for n, (sent, received, *name) in enumerate(calls)
    ]
    return trace(id, minute, None, None, observations=steps)


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    "side",
    [
        ([user("Generate a short title for this chat: Green? Two. Be quick.")], "Brewing tea"),
        ([Q1, A1, user("Write a title for the chat above.")], "Brewing tea"),
        ([system("Check whether this message is safe."), Q1], "It is harmless"),
        ([user("Rewrite as a search query: Green?")], "green tea brewing time"),
        ([user("Titel bitte: Green? Two.")], "Grüner Tee"),
        ([system("Ist das erlaubt?"), Q1], "ja"),
        ([user("Worum geht es?")], "Grüner Tee", "generateTitle"),
    ],
)
def test_a_side_call_with_no_outer_span_is_no_turn(read, side, is_first):
    calls = [([SYSTEM, Q1], "Two."), side]
    [record] = read([generations(*(calls[::-1] if is_first else calls)) | {"helpful": [1]}])
    assert texts(record) == ["Be brief.", "Green?", "Two."]
    assert record["turns"][-1]["meta"]["side_calls"][0]["messages"][-1]["text"] == side[1]
    assert labels(record) == [("imported", 2, "helpful", 1)]
    assert "meta.side_calls" in read.notes


def test_a_side_call_in_a_record_of_its_own_is_no_turn(read):
    title = [user("Generate a title for: Green?")]
    [record] = read(session(([Q1], "Two."), (title, "Tea"), ([Q1, A1, Q2], "Four.")))
    assert texts(record) == CHAT


@pytest.mark.parametrize("past", [[], [Q1, A1]])
@pytest.mark.parametrize("prompt", ["Write a title for my essay.", "Is it safe to drink?", "Green? Really?"])
@pytest.mark.parametrize("is_one_trace", [True, False])
def test_a_person_may_ask_what_a_side_call_asks(read, past, prompt, is_one_trace):
    one, two = ([SYSTEM, Q1], "Two."), ([SYSTEM, *past, user(prompt)], "Yes.")
    [record] = read([generations(one, two)] if is_one_trace else session(one, two))
    assert texts(record) == ["Be brief.", "Green?", "Two.", prompt, "Yes."]


def read_zip(tmp_path, files):
    with zipfile.ZipFile(path := tmp_path / "logs.zip", "w") as archive:
        for name, records in files.items():
            archive.writestr(name, "\n".join(r if isinstance(r, str) else json.dumps(r) for r in records))
    items = list(formats.read(path))
    notes = [(item.line, item.message) for item in items if isinstance(item, formats.Note)]
    return [item.record for item in items if isinstance(item, formats.Found)], notes


def test_a_session_joins_across_rotated_logs(tmp_path):
    score = {"name": "good", "traceId": "t1", "dataType": "NUMERIC", "value": 1}
    files = {
        "app.log": [trace("t2", 2, "Black?", "Four.")],
        "old/app.log.1": [trace("t1", 1, "Green?", "Two."), "{broken"],
        "scores.jsonl": [score],
    }
    [record], notes = read_zip(tmp_path, files)
    assert (texts(record), labels(record)) == (CHAT, [("imported", 1, "good", 1)])
    assert [(line, text[:14]) for line, text in notes if "JSON" in text] == [(2, "old/app.log.1:")]


@pytest.mark.parametrize(
    ("second", "one", "two", "count"),
    [
        ("b.jsonl", {"session_id": 1}, {"session_id": 1}, 1),
        ("b.jsonl", {}, {}, 2),
        ("b.jsonl", {"session_id": "x"}, {"session_id": "y"}, 2),
        ("p2/b.jsonl", {"session_id": 1}, {"session_id": 1}, 2),
        ("b.jsonl", {"session_id": 1, "user_id": "p1"}, {"session_id": 1, "user_id": "p2"}, 2),
    ],
)
def test_ids_that_start_again_in_each_file_join_no_strangers(tmp_path, second, one, two, count):
    files = {
        "a.jsonl": [{"id": 1, "input": [Q1], "output": "Two."} | one],
        second: [{"id": 1, "input": [Q2], "output": "Four."} | two],
    }
    records, _ = read_zip(tmp_path, files)
    assert (len(records), [text for record in records for text in texts(record)]) == (count, CHAT)


@pytest.mark.parametrize("name", ["1", "default"])
@pytest.mark.parametrize("product", [{}, {"projectId": "p", "observations": []}])
def test_people_who_share_a_session_have_a_conversation_each(read, name, product):
    found = read(
        [
            {"id": f"t{n}", "sessionId": name, "userId": who, "input": [asked], "output": said} | product
            for n, (who, asked, said) in enumerate([("p1", Q1, A1), ("p2", Q2, A2), ("p1", Q2, A2)])
        ]
    )
    assert [texts(each) for each in found] == [CHAT, CHAT[2:]]
    assert found[0]["contributor"] != found[1]["contributor"]
    assert "several people" in read.notes


@pytest.mark.parametrize(
    "first",
    [
        [([Q1], {"choices": [{"message": bot("One.")}, {"index": 1, "message": A1}]})],
        [([Q1], A1), ([Q1], bot("One."))],
    ],
)
def test_the_reply_that_the_history_goes_on_from_is_the_turn(read, first):
    [found] = read(session(*first, ([Q1, A1, Q2], A2)))
    assert texts(found) == CHAT
    assert [each["text"] for each in found["turns"][1]["alternatives"]] == ["One."]
    assert "sent_as_history" not in found["turns"][2]["meta"]
    assert "choices" not in read.notes
