import json

import pytest

from annotation.exports.annotations import ratings_of
from annotation.exports.options import Options
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.statistics.cache import latest_annotation
from annotation.llm import request_pool
from annotation.llm.labels.methods import model_sentences
from annotation.llm.labels.prompt import Prompt
from annotation.llm.labels.runs import tally_of
from annotation.llm.labels.suggestions import set_suggestions
from annotation.models import Annotation, Change, Label, ModelRun
from annotation.quality.consensus.resolutions import resolve_batch
from annotation.quality.ratings import counted_in
from annotation.reports.spec import Spec
from annotation.schemes.engine.builtin import builtin_schemes
from common.refusal import Refusal
from datasets.models import Conversation, Dataset, Review, Turn
from jobs.queue import cancel_job
from jobs.runner import run_job
from tests.factories.datasets import make_dataset
from tests.factories.gold import add_gold, own_scheme_batch
from tests.factories.labelling import Tab, crd_answers, enrol, fresh, label_next, make_batch
from tests.factories.llm import fitting, label, resume
from tests.stand_ins.models import Fault


def test_it_sends_the_codebook_and_only_what_workers_see(project, server):
    batch = make_batch(project, meta=lambda n: {"topic": "herons", "arm": "placebo"}, visible_meta=["topic"])
    Conversation.objects.filter(name="c2").update(review=Review.FLAGGED)
    run = label(server, batch, temperature=0.5, seed=7)
    assert (run.job.state, run.annotations().count()) == ("done", 2)
    system, user = server.requests[0]["messages"]
    assert "`motive`" in system["content"]
    assert "of chat" not in system["content"]
    assert (user["role"], json.loads(user["content"])["meta"]) == ("user", {"topic": "herons"})
    assert not any(word in json.dumps(server.requests) for word in ("placebo", "of chat 2"))
    made = run.annotations().first()
    assert made.source == "model"
    assert made.meta.items() >= {"model": "stand-in-1", "temperature": 0.5, "seed": 7}.items()
    Conversation.objects.update(review=Review.DONE)
    assert (resume(run).annotations().count(), len(server.requests)) == (3, 3)


def test_every_built_in_scheme_takes_what_its_schema_allows(project):
    dataset = make_dataset(project, 1, 4)
    Turn.objects.filter(role="assistant").update(alternatives=[{"text": "Other.", "meta": {}}])
    Conversation.objects.update(personas=[{"speaker": "assistant", "lines": ["I fish."]}])
    for key, scheme in builtin_schemes().items():
        batch = create_batch(dataset=dataset, name=key, scheme=key, options=list(scheme.options), actor=None)
        prompt = Prompt(batch, dataset.conversations.get(), (0, None))
        checked = prompt.check(json.dumps(fitting(prompt.schema)))
        assert (key, checked.problems, bool(checked.answers)) == (key, [], True)


def test_quotes_are_located_and_a_bad_answer_is_corrected_once(project, server):
    batch = own_scheme_batch(project, conversations=2)
    replies = [{"turn_1": {"evidence": [quote]}} for quote in ("a secret", "OF  chat", "a secret")]
    server.script(*map(json.dumps, replies), "No JSON.")
    run = label(server, batch)
    assert "word for word" in server.requests[1]["messages"][0]["content"]
    assert json.loads(Label.objects.get(question="evidence").value) == [{"start": 7, "end": 14}]
    assert run.annotations().get().meta["corrected"]
    assert "refused twice" in run.items.get(annotation=None).problem
    assert tally_of(resume(run, retry_problems=True)).labelled == 2


def test_windows_are_kept_and_long_items_are_reported(project, server):
    batch = make_batch(project, conversations=1, turns=6, window=2)
    Turn.objects.filter(index=0).update(text="word " * 9000)
    run = label(server, batch, server.endpoint(project, context_size=4000))
    assert "context holds 4000" in run.items.get(start=0).problem
    for made in run.annotations():
        assert sorted(made.labels.values_list("turn", flat=True)) == list(range(*made.meta["window"]))
        assert made.meta["first_turn_sent"] == 1
    assert tally_of(run).shortened == 2


def test_it_backs_off_fails_and_resumes_without_repeats(project, server):
    good = json.dumps({"turn_0": {"motive": "convo"}, "turn_1": {"naturalness": "nat"}})
    server.script(Fault(429, headers={"Retry-After": "0"}), Fault(500), good, Fault(401))
    run = label(server, make_batch(project))
    assert (run.job.state, tally_of(run).left) == ("failed", 2)
    assert "key" in run.job.error
    server.script(*[Fault(503)] * request_pool.MOST_FAILURES)
    assert resume(run).job.state == "failed"
    sent = len(server.requests)
    assert (resume(run).annotations().count(), len(server.requests)) == (3, sent + 2)


def test_it_gives_way_to_other_jobs_and_can_be_cancelled(project, server, monkeypatch):
    monkeypatch.setitem(run_job.__kwdefaults__, "gives_way", True)
    monkeypatch.setattr("jobs.runner.SHORTEST_RUN_SECONDS", 0)
    monkeypatch.setattr("jobs.runner.is_holding_up_another", lambda job: True)
    run = label(server, make_batch(project, conversations=8))
    for _ in range(5):
        run_job(run.job_id)
    assert (fresh(run).job.state, run.annotations().count()) == ("queued", 6)
    with pytest.raises(Refusal, match="is labelling"):
        resume(run)
    cancel_job(run.job)
    run_job(run.job_id)
    assert (fresh(run).job.state, len(server.requests)) == ("cancelled", 6)


def test_text_that_is_masked_meanwhile_is_asked_again(project, server, monkeypatch):
    def remember(endpoint):
        Turn.objects.update(text="[NAME] Turn")

    monkeypatch.setattr(request_pool, "remember", remember)
    label(server, own_scheme_batch(project, conversations=1))
    assert json.loads(Label.objects.get(question="evidence").value) == [{"start": 7, "end": 11}]


def test_its_labels_are_no_ratings_but_are_exported(project, lead, server, api_as):
    batch = make_batch(project, raters=2, sample_size=2)
    label_next(enrol(batch))
    client = api_as(lead)

    def figures():
        resolve_batch(batch)
        pages = [client.get(f"/api/v1/batches/{batch.pk}/{part}") for part in ("", "agreement/")]
        assert {page.status_code for page in pages} == {200}
        return (
            # The run's rows make the figures be worked out again.
            [page.json() | {"computed_at": None} for page in pages],
            latest_annotation(batch),
            [list(rows.values()) for rows in (batch.slots, batch.enrolments, counted_in(batch))],
            list(batch.resolutions.values_list("conversation", "turn", "value", "confidence")),
            [Spec(batch, source).annotations().count() for source in ("consensus", "workers", "imported")],
            Change.objects.filter(type__regex="^(annotation|batch.done)").count(),
        )

    before = figures()
    run = label(server, batch, covers_dataset=True)
    assert (run.annotations().count(), Spec(batch, "model").annotations().count()) == (3, 2)
    assert figures() == before
    exported = ratings_of(list(Conversation.objects.values_list("pk", flat=True)), None, Options())
    assert sorted(rating.record["source"] for rating in exported) == ["model"] * 3 + ["worker"]


def test_suggestions_are_off_then_recorded_and_hide_gold(project, server):
    batch = make_batch(project)
    run = label(server, batch)
    tab = Tab.join(batch)

    def is_suggested():
        return "A model suggests" in tab.client.get(tab.address).text

    assert not is_suggested()
    set_suggestions(batch, run, actor=None)
    assert is_suggested()
    assert tab.assignment.draft == []
    add_gold(batch)
    assert not is_suggested()
    resume(run)
    assert is_suggested()
    set_suggestions(batch, None, actor=None)
    tab.submit(crd_answers())
    assert Annotation.objects.get(source="worker").meta == {"suggestions": run.pk}
    assert project.audit_events.filter(action__startswith="batch.suggestions").count() == 2
    by_model, _settings, by_workers = model_sentences(batch, Conversation.objects.all())
    assert "labelled 4 conversations" in by_model
    assert by_workers.startswith("1 annotation was made")


def test_the_page_estimates_first_and_asks_about_unmasked_text(project, lead, server, page_as, run_jobs):
    batch, browser = make_batch(project), page_as(lead)
    Dataset.objects.update(masking="off")
    address = f"/batches/{batch.pk}/model/new/?endpoint={server.endpoint(project).pk}&temperature=0&seed=0"
    assert browser.get(address).context["estimate"].input_tokens > 300
    assert browser.post(address, {"spending_cap": 1}).status_code == 422
    assert not server.requests
    assert not ModelRun.objects.exists()
    started = browser.post(address, {"spending_cap": 1, "may_send_unmasked": "on"}, follow=True)
    assert "<progress" in started.text
    run_jobs()
    assert browser.get(f"/batches/{batch.pk}/model/").context["rows"][0]["tally"].labelled == 3
    browser.post(f"/model-runs/{ModelRun.objects.get().pk}/delete/")
    assert not Annotation.objects.exists()


def test_a_large_run_is_hidden_at_once_and_removed_by_a_job(
    project, lead, server, api_as, page_as, run_jobs, monkeypatch
):
    batch, client = make_batch(project), api_as(lead)
    plan = {"endpoint": server.endpoint(project).pk, "spending_cap": 1}
    run = client.post(f"/api/v1/batches/{batch.pk}/model-runs/", plan, format="json")["Location"]
    run_jobs()
    monkeypatch.setattr("datasets.removal.MOST_ROWS_IN_A_REQUEST", 1)
    assert (client.delete(run).status_code, client.get(run).status_code) == (204, 404)
    assert Annotation.objects.count() == 3
    assert client.get("/api/v1/annotations/").json()["results"] == []
    assert "<progress" in page_as(lead).get(f"/batches/{batch.pk}/model/").text
    assert client.delete(f"/api/v1/batches/{batch.pk}/").status_code == 204
    run_jobs()
    assert not Annotation.objects.exists()
    assert not ModelRun.all_objects.exists()


def test_over_rest(project, lead, server, api_as, run_jobs):
    batch, client = make_batch(project), api_as(lead)
    runs, plan = f"/api/v1/batches/{batch.pk}/model-runs/", {"endpoint": server.endpoint(project).pk}
    assert client.post(runs + "estimate/", plan, format="json").json()["items"] == 3
    assert client.post(runs, plan, format="json").status_code == 422
    Dataset.objects.update(masking="off")
    assert client.post(runs, plan | {"spending_cap": 0}, format="json").status_code == 409
    run = client.post(runs, plan | {"spending_cap": 0, "may_send_unmasked": True}, format="json")["Location"]
    assert client.patch(run, {"shows_suggestions": True}, format="json").status_code == 409
    run_jobs()
    shown = client.patch(run, {"shows_suggestions": True}, format="json").json()
    assert (shown["state"], shown["tally"]["labelled"], shown["shows_suggestions"]) == ("done", 3, True)
    assert client.get(run + "problems/").json()["results"] == []
    assert client.delete(run).status_code == 204
    assert fresh(batch).suggesting_run is None
