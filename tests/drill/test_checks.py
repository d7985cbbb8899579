"""Each of the drill's checks can fail, and only for its own kind of damage."""

import pytest

from bench.drill.chats import CHAT_WORD, PRIVATE_DOMAIN
from bench.drill.checks import CHECKS, judge
from bench.drill.evidence import Download, Evidence, Failure, Ledger, Stored

GIVEN, OTHER = [(0, "motive", "joke")], [(0, "motive", "coach")]
SENT = ("chat-0", [f"Ask wren@{PRIVATE_DOMAIN} now."])
MASKED = ("chat-0", ["Ask [MASKED: USER CONTENT] now."])


def sound_evidence():
    ledger = Ledger(
        submitted={"a": GIVEN},
        drafts={"b": GIVEN},
        skipped={"c"},
        failures=[Failure(0), Failure(503, "5")],
        submits_without_redis=1,
        starved_jobs={2},
        starved_uploads=[(507, "Free some space.")],
        imports={1: [SENT]},
        twins={1: 2},
    )
    return Evidence(
        ledger=ledger,
        raters=1,
        annotations=[Stored("a", 1, GIVEN)],
        drafts={"b": GIVEN},
        skipped={"c"},
        jobs=[
            {"id": 1, "kind": "import", "state": "done", "error": ""},
            {"id": 2, "kind": "export", "state": "failed", "error": "Free some space."},
        ],
        datasets={1: [MASKED]},
        conversation_rows={1: 1},
        exports={1: Download(True, "ab", "ab"), 2: Download(True, "ab", "ab"), 3: Download(False, "", "")},
        releases={1: Download(True, "cd", "cd")},
        files_on_disk={"exports/1-2"},
        files_in_use={"exports/1-2"},
        logs={"Turnmark": "Job 1 waits."},
    )


def add_a_rater(seen):
    seen.ledger.submitted["d"] = GIVEN
    seen.annotations.append(Stored("d", 1, GIVEN))


DAMAGE = {
    "answers_are_stored_once": [
        lambda seen: seen.annotations.clear(),
        lambda seen: seen.annotations.append(Stored("a", 2, GIVEN)),
        lambda seen: seen.annotations.append(Stored("d", 2, GIVEN)),
        lambda seen: seen.ledger.submitted.update(a=OTHER),
        lambda seen: (seen.annotations.clear(), seen.ledger.submitted.clear()),
    ],
    "drafts_and_skips_are_kept": [
        lambda seen: seen.drafts.update(b=OTHER),
        lambda seen: seen.skipped.clear(),
    ],
    "no_item_has_too_many_raters": [add_a_rater],
    "jobs_end_with_a_reason": [
        lambda seen: seen.jobs[0].update(state="running"),
        lambda seen: seen.jobs[0].update(state="failed", error="Free some space."),
        lambda seen: seen.jobs[1].update(error="The job met a fault."),
        lambda seen: seen.jobs[1].update(state="done", error=""),
    ],
    "failed_requests_say_what_to_do": [
        lambda seen: seen.ledger.failures.append(Failure(500)),
        lambda seen: seen.ledger.failures.append(Failure(503)),
        lambda seen: seen.ledger.starved_uploads.append((500, "Try again.")),
    ],
    "imports_are_whole_and_masked": [
        lambda seen: seen.datasets[1].append(MASKED),
        lambda seen: seen.datasets.update({1: [SENT]}),
        lambda seen: seen.datasets.update({1: [("chat-0", [])]}),
        lambda seen: seen.conversation_rows.update({1: 2}),
        lambda seen: seen.ledger.unmasked_replies.append("submit/"),
    ],
    "exports_equal_undisturbed_ones": [
        lambda seen: seen.exports.update({1: Download(True, "ef", "ef")}),
        lambda seen: seen.exports.update({1: Download(False, "", ""), 2: Download(False, "", "")}),
    ],
    "no_file_is_half_written": [
        lambda seen: seen.exports.update({3: Download(False, "", "ef")}),
        lambda seen: seen.releases.update({1: Download(True, "cd", "ef")}),
        lambda seen: seen.files_on_disk.add("exports/1-1"),
        lambda seen: seen.ledger.served_early.append("exports/1/file/"),
    ],
    "labelling_needs_no_redis": [lambda seen: setattr(seen.ledger, "submits_without_redis", 0)],
    "logs_hold_no_chat_text": [lambda seen: seen.logs.update(Postgres=f"STATEMENT: the {CHAT_WORD}")],
}


def failed_checks(seen):
    return [check for check, problems in judge(seen).items() if problems]


def test_sound_evidence_passes():
    assert failed_checks(sound_evidence()) == []


@pytest.mark.parametrize("check", [check.__name__ for check in CHECKS])
def test_damage_is_found(check):
    for damage in DAMAGE[check]:
        seen = sound_evidence()
        damage(seen)
        assert failed_checks(seen) == [check]
