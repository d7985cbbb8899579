"""Two workers in persona, from the waiting room to the dataset."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import F
from django.urls import reverse

from annotation.models.answers import Annotation
from annotation.models.pairs import Pair, PairLine, PairSetup, Seat
from annotation.models.studies import Outcome, Participation
from annotation.studies.collections.pairs import personas
from annotation.studies.collections.pairs.departures import check_pairs
from annotation.studies.collections.pairs.design import change_setup
from annotation.studies.collections.pairs.waiting_room import find_partner
from annotation.studies.flow import transitions
from annotation.studies.pay.earnings import Basis, basis_of
from datasets.models import Conversation
from tests.factories.collections import RATING, Talker, make_collection


def let_pass(seconds, *polling):
    gap = timedelta(seconds=seconds)
    Seat.objects.update(seen_at=F("seen_at") - gap)
    Pair.objects.update(moved_at=F("moved_at") - gap)
    return [talker.poll() for talker in polling]


@pytest.fixture
def study(project, lead):
    collection = make_collection(project, lead, "pairs", reward=2)
    change_setup(
        collection.pair_setup, actor=lead, least_turns=2, most_turns=3, max_length=80, wait_minutes=2
    )
    return collection.study


@pytest.fixture
def pair(study):
    """The one who writes first, and the other."""
    second, first = Talker(study), Talker(study)
    assert [second.poll()["phase"], first.poll()["phase"]] == ["waiting", "chat"]
    return first, second


def chat(pair, turns):
    for number in range(turns):
        assert "problem" not in pair[number % 2].send(f"Message {number}")


def test_a_whole_chat_is_stored_once_with_personas_speakers_and_ratings(pair, run_jobs):
    first, second = pair
    chat(pair, 3)
    assert first.act("finish").status_code == 422
    assert second.send("Message 3")["may_finish"]
    first.act("finish")
    assert first.act("rate", fluency=9).status_code == 422
    for _repeat in range(2):
        first.act("rate", **RATING)
        second.act("rate", **dict.fromkeys(RATING, 1))
    run_jobs()

    stored = Conversation.objects.get()
    assert stored.name == f"pair-{first.seat.pair_id}"
    assert stored.meta == {"ending": "finished", "is_complete": True, "is_reported": False}
    assert {each["speaker"]: each["lines"] for each in stored.personas} == {
        "Partner": first.seat.persona,
        "Responder": second.seat.persona,
    }
    assert list(stored.turns.order_by("index").values_list("speaker", "text")) == [
        (speaker, f"Message {number}") for number, speaker in enumerate(["Partner", "Responder"] * 2)
    ]
    ratings = [
        {label.question: int(label.value) for label in each.labels.all()}
        for each in Annotation.objects.order_by("pk")
    ]
    assert ratings == [RATING, dict.fromkeys(RATING, 1)]
    assert stored.contributions.count() == 2
    assert not PairLine.objects.exists()
    assert first.codes() == second.codes() == [Outcome.COMPLETED]


def test_no_response_holds_the_partners_persona(pair, run_jobs):
    first, second = pair
    seen = [first.client.get(first.room).text, first.send("Hello"), second.send("Hi") and first.poll()]
    second.act("leave")
    seen += [first.poll(), first.client.get(first.room).text, first.act("rate", **RATING).text]
    run_jobs()
    seen += [first.poll(), first.page().text]
    assert all(line.replace("'", "&#x27;") in seen[0] for line in first.seat.persona)
    assert not any(line in str(seen) for line in second.seat.persona)


def test_turns_alternate_a_repeat_counts_once_and_a_reload_resumes(pair):
    first, second = pair
    assert "partner's turn" in second.send("Me first")["problem"]
    assert "80 characters" in first.send("x" * 81)["problem"]
    assert "Write a message" in first.send(" \0 ")["problem"]
    first.send("Hello", key="a")
    second.send("Hi", key="a")
    state = first.send("Hello", key="a")
    assert state["lines"] == [{"mine": True, "text": "Hello"}, {"mine": False, "text": "Hi"}]
    assert state["is_my_turn"]
    assert state["is_partner_here"]
    assert first.post().url == first.room
    assert first.poll(known=1)["lines"] == state["lines"][1:]


def test_the_most_turns_end_the_chat(pair):
    chat(pair, 6)
    assert [each.poll()["phase"] for each in pair] == ["rating", "rating"]
    assert "over" in pair[0].send("One more")["problem"]


def test_contact_details_reach_neither_the_partner_nor_the_database(pair, run_jobs):
    first, second = pair
    first.send("Write to ola.berg@gmail.com or ring +44 7911 123456")
    text = second.send("No thanks")["lines"][0]["text"]
    assert "berg" not in text
    assert "7911" not in text
    assert "berg" not in str(list(PairLine.objects.values()))
    first.act("leave")
    second.act("leave")
    run_jobs()
    turn = Conversation.objects.get().turns.get(index=0)
    assert (turn.text, len(turn.masks)) == (text, 2)


def test_an_idle_poll_only_reads(pair, django_assert_max_num_queries):
    Seat.objects.update(seen_at=F("seen_at") + timedelta(minutes=1))
    with django_assert_max_num_queries(3) as queries:
        pair[0].poll(known=0)
    assert all(query["sql"].startswith("SELECT") for query in queries)


def test_nobody_is_paired_with_a_silent_page_a_closed_one_or_their_own_browser(study):
    silent, closed, late = Talker(study), Talker(study), Talker(study)
    silent.poll()
    let_pass(11)
    assert closed.poll()["phase"] == "waiting"
    closed.client.post(f"{closed.room}poll/", {"away": 1})
    assert [late.poll()["phase"], late.poll()["phase"]] == ["waiting", "waiting"]
    Seat.objects.filter(participation=closed.pk).update(is_away=False)
    assert not find_partner(late.participation, same_browser=Participation.objects.filter(pk=closed.pk))
    assert late.poll()["phase"] == "chat"
    assert silent.seat.pair is None


def test_a_wait_for_nobody_is_paid_once_and_ends_with_the_code_for_no_work(study):
    alone = Talker(study)
    assert "journey-clock" not in alone.client.get(alone.room).text
    alone.poll()
    # Two tabs, in the background, and then closed for a while.
    let_pass(61, alone, alone)
    assert let_pass(600, alone)[0]["phase"] == "waiting"
    assert let_pass(61, alone, alone)[0]["phase"] == "over"
    assert int(alone.participation.active_seconds // 61) == 2
    assert alone.codes() == [Outcome.NO_WORK]
    assert basis_of(alone.participation) == Basis.TIME


@pytest.mark.parametrize("how", ["left", "silent", "slow", "returned"])
def test_a_partner_who_goes_costs_the_other_nothing(pair, run_jobs, how):
    goer, stayer = pair
    chat(pair, 2)
    if how == "left":
        goer.act("leave")
    elif how == "returned":
        transitions.abandon(goer.participation)
    elif how == "silent":
        assert not let_pass(50, stayer)[0]["is_partner_here"]
        let_pass(50, stayer)
    else:
        for _minute in range(3):
            let_pass(61, goer, stayer)
    assert stayer.poll()["status"] == "Your partner has left the chat."
    stayer.act("rate", **RATING)
    check_pairs()
    run_jobs()
    assert stayer.codes() == [Outcome.COMPLETED]
    assert goer.codes() == ([] if how == "returned" else [Outcome.NO_WORK])
    assert Conversation.objects.get().meta["is_complete"] is False


def test_a_chat_that_both_abandon_unrated_is_stored_and_paid(pair, run_jobs):
    chat(pair, 6)
    let_pass(16 * 60)
    check_pairs()
    run_jobs()
    assert Conversation.objects.get().turn_count == 6
    assert [each.participation.outcome for each in pair] == [Outcome.COMPLETED] * 2


def test_a_report_ends_the_chat_and_reaches_the_lead_alone(pair, study, lead, page_as, api_as, run_jobs):
    first, second = pair
    first.send("Something vile")
    assert second.act("report", reason="").status_code == 422
    second.act("report", reason="insults")
    run_jobs()
    assert first.poll()["status"] == "Your partner has left the chat."
    assert second.codes() == [Outcome.COMPLETED]
    assert Conversation.objects.get().meta["is_reported"]
    for route in ("pairs:settings", "checks:inbox"):
        assert "Insults, hate" in page_as(lead).get(reverse(route, args=[study.pk])).text
    listed = api_as(lead).get(f"/api/v1/batches/{study.pk}/study/pairs/chats/").json()["results"]
    assert [seat["report"] for seat in listed[0]["seats"]] == ["", "insults"]


def test_a_withdrawal_deletes_the_chat_and_the_partner_keeps_their_code(pair, run_jobs):
    first, second = pair
    chat(pair, 3)
    first.withdraw()
    assert second.poll()["phase"] == "over"
    run_jobs()
    assert not PairLine.objects.exists()
    assert not Conversation.objects.exists()
    assert (first.codes(), second.codes()) == ([Outcome.WITHDREW], [Outcome.COMPLETED])


@pytest.mark.django_db(transaction=True)
def test_workers_who_come_at_once_each_get_one_partner_and_a_persona_of_their_own(study):
    talkers = [Talker(study) for _each in range(7)]
    start = Barrier(len(talkers))

    def wait(talker):
        start.wait()
        try:
            talker.poll()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(talkers)) as pool:
        list(pool.map(wait, talkers))
    assert [each.seats.count() for each in Pair.objects.all()] == [2, 2, 2]
    assert len({str(seat.persona) for seat in Seat.objects.exclude(pair=None)}) == 6


@pytest.mark.parametrize(
    "content",
    [
        "I ski.\r\nI hum.\r\n \r\nI row.\n\nI hum.\nI ski.",
        '[["I ski.", "I hum."], {"personality": ["I row."]}]',
        "1 your persona: I ski.\n2 your persona: I hum.\n3 partner's persona: I row.\n4 hi\thello",
        "1 your persona: I ski.\n2\xa0your\xa0persona:\xa0I hum.\n3 partner's persona: I row.",
    ],
)
def test_personas_are_read_from_each_kind_of_file(content):
    assert personas.checked_pool(personas.from_file(content.encode())) == [["I ski.", "I hum."], ["I row."]]


def test_the_lead_edits_and_imports_and_a_mistake_loses_nothing(study, lead, page_as, api_as):
    page, address = page_as(lead), reverse("pairs:settings", args=[study.pk])
    refused = page.post(address, {"action": "pool", "personas": "I ski.\n\n" + "long " * 70})
    assert "Persona 2 has a line" in refused.text
    assert "I ski." in refused.text
    page.post(address, {"action": "pool", "personas": "I ski.\n\nI row."})
    page.post(address, {"action": "upload", "file": SimpleUploadedFile("more.json", b'[["I hum."]]')})
    assert PairSetup.objects.get().personas == [["I hum."], ["I ski."], ["I row."]]

    api, address = api_as(lead), f"/api/v1/batches/{study.pk}/study/pairs/"
    for wrong in ({"least_turns": 4}, {"wait_minutes": 0}, {"personas": [["Alone."]]}, {"turns": 1}):
        assert api.patch(address, wrong, format="json").status_code in (409, 422)
    changed = api.patch(address, {"most_turns": 9}, format="json").json()
    assert (changed["least_turns"], changed["most_turns"], len(changed["personas"])) == (2, 9, 3)
