import pytest

from annotation.labelling.answers import masks
from annotation.labelling.answers.pending_text import ANSWERS
from annotation.labelling.assignments import leases
from annotation.models import Annotation, Flag
from annotation.workflows import submit
from datasets.masking import PROPER_NOUN
from datasets.masking.model import ModelUnavailable
from datasets.models import Dataset, Original
from jobs.models import Job
from tests.factories.exports import exported
from tests.factories.labelling import Tab, enrol, fresh, stored_answers
from tests.factories.privacy import chat, imported, notes, notes_batch, places_holding, text_of


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def batch(project):
    return notes_batch(imported(project, [chat("c1", "Write to ida@example.org"), chat("c2")]))


@pytest.fixture
def full_batch(batch):
    Dataset.objects.update(masking="full")
    return batch


@pytest.fixture
def no_model(monkeypatch):
    mask_texts = masks.masking.mask_texts

    def without_model(texts, *, mode, **rest):
        if mode == "full":
            raise ModelUnavailable("The model could not be downloaded.")
        return mask_texts(texts, mode=mode, **rest)

    monkeypatch.setattr(masks.masking, "mask_texts", without_model)


def test_patterns_lists_and_known_names_are_masked_before_a_label_is_stored(batch):
    Dataset.objects.update(always_mask=["Bluewater"])
    Original.objects.update(hidden={"0.0": ["Quillon"]})
    tab = next(
        tab for tab in [Tab.join(batch), Tab.join(batch)] if tab.assignment.item.conversation.name == "c1"
    )
    answers = notes("Mail me at own@example.net about Bluewater", "It calls Quillon rude")
    tab.save(tab.draft(answers))
    tab.submit(answers)
    assert stored_answers(tab.assignment)[2]["value"][0]["what"] == f"It calls {PROPER_NOUN} rude"
    assert tab.assignment.draft == stored_answers(tab.assignment)

    tab.save(tab.draft(answers))
    tab.submit(answers)
    assert Annotation.objects.count() == 1
    assert places_holding("own@example.net", "about Bluewater", "calls Quillon") == set()


def test_reasons_are_masked_and_a_skipped_draft_keeps_no_words(batch):
    tab = Tab.join(batch)
    tab.save(tab.draft(notes("draft@example.net")))
    tab.post("flag", kind="other", reason="See https://example.net/~flagger/page")
    tab.post("skip", reason="Ask skipper@example.net")
    assert Flag.objects.get().reason.startswith("See [MASKED")
    assert tab.assignment.skip_reason.startswith("Ask [MASKED")
    assert places_holding("draft@", "flagger", "skipper@") == set()


def test_settled_text_is_masked_and_a_script_may_still_repeat_it(project):
    turns = [{"role": role, "text": "Words."} for role in ("user", "assistant") * 2]
    batch = notes_batch(imported(project, [{"turns": turns}]), reveal=True)
    tab, first = Tab.join(batch), notes("early@example.net")
    tab.submit(first)
    assert tab.assignment.locked_turns == 2
    for _ in range(2):
        submit.submit(tab.assignment, first + notes("late@example.net", turn=3))
    assert (Annotation.objects.count(), places_holding("early@", "late@")) == (1, set())


def test_with_masking_off_the_words_stay(batch):
    Dataset.objects.update(masking="off")
    assignment = leases.claim(enrol(batch))
    submit.submit(assignment, notes("own@example.net"))
    assert stored_answers(assignment)[1]["value"] == "own@example.net"


def test_staff_see_nothing_until_the_model_has_looked(full_batch, name_model, lead, page_as, run_jobs):
    tab, page, words = Tab.join(full_batch), page_as(lead), "My neighbour Margaret Okafor wrote this."
    tab.post("flag", kind="other", reason=words)
    jobs = Job.objects.count()
    tab.submit(notes(words, words))
    assert Job.objects.count() == jobs
    addresses = [tab.assignment.item.conversation.get_absolute_url(), full_batch.get_absolute_url()]
    for address in addresses:
        shown = page.get(address).text
        assert ("Waiting to be masked" in shown, "neighbour Margaret" in shown) == (True, False)

    ANSWERS.queue()
    ANSWERS.queue()
    assert Job.objects.count() == jobs + 1
    run_jobs()
    assert all("My neighbour [MASKED" in page.get(address).text for address in addresses)
    submit.submit(tab.assignment, notes(words, words))
    submit.submit(tab.assignment, tab.assignment.draft)
    assert (Annotation.objects.count(), places_holding("Margaret", "Okafor")) == (1, set())


def test_an_export_masks_what_is_pending_first(full_batch, name_model):
    Tab.join(full_batch).submit(notes("My neighbour Margaret Okafor wrote this."))
    assert f"My neighbour {PROPER_NOUN} wrote this." in text_of(exported(batch=full_batch))


def test_without_the_model_submitting_works_and_an_export_fails_clearly(full_batch, no_model, run_jobs):
    assignment = leases.claim(enrol(full_batch))
    submit.submit(assignment, notes("Margaret wrote this."))
    assert fresh(assignment).state == "submitted"
    export = exported(batch=full_batch)
    assert (export.state, export.file.name) == ("failed", "")
    assert "needs the name model. The model could not be downloaded." in export.error
    for _ in range(2):
        ANSWERS.queue()
        run_jobs()
    assert Job.objects.filter(kind="mask_answers").get().state == "failed"
