import pytest

from annotation.labelling.batches.credentials import shared_link
from annotation.models.batches import Batch
from annotation.workflows.submit import flag
from tests.factories.datasets import make_dataset

BATCHES = "/api/v1/batches/"


@pytest.fixture
def simple(dataset):
    return {"dataset": dataset.pk, "name": "First", "scheme": "crd", "raters": 1}


@pytest.mark.parametrize("encoding", ["json", "multipart"])
def test_a_script_makes_opens_and_labels_a_batch(api, api_as, simple, encoding):
    made = api.post(BATCHES, simple, format=encoding)
    assert made.status_code == 201
    assert (
        made.json()["join_url"] == f"http://testserver{shared_link(Batch.objects.get()).get_absolute_url()}"
    )
    url = f"{BATCHES}{made.json()['id']}/"
    assert api.post(f"{url}open/").json()["state"] == "open"
    script = api.post(f"{url}annotators/", {"name": "Baseline"}).json()
    bot = api_as(script["token"])
    answers = [
        {"turn": 0, "question": "motive", "value": "convo"},
        {"turn": 1, "question": "naturalness", "value": "nat"},
    ]
    bot.post(f"/api/v1/assignments/{bot.post(f'{url}claim/').json()['id']}/submit/", {"answers": answers})
    progress = api.get(url).json()["progress"]
    assert (progress["wanted"], progress["filled"], progress["complete"]) == (4, 1, 1)
    [worker] = api.get(f"{url}workers/").json()["results"]
    assert (worker["pseudonym"], worker["kind"], worker["submitted"]) == (script["pseudonym"], "script", 1)
    assert bot.get(url).status_code in (401, 403, 404)
    assert api.delete(url).status_code == 409
    assert api.delete(f"/api/v1/workers/{script['id']}/token/").status_code == 204
    assert bot.post(f"{url}claim/").status_code == 401
    assert [api.post(f"{url}{verb}/").json()["state"] for verb in ("pause", "close")] == ["paused", "closed"]


def test_every_setting_can_be_given(api, simple):
    settings = {"scheme": "conversation", "options": ["reason"], "cap": 2, "lease_minutes": 9, "seed": 5}
    settings |= {"visible_meta": ["model"], "instructions": "Read it all."}
    selection = {"filters": {"min_turns": 2}, "sample_size": 2, "stratify_by": "model"}
    made = api.post(BATCHES, simple | settings | selection).json()
    assert made.items() >= settings.items()
    assert made["selection"].items() >= selection.items()
    assert made["progress"]["conversations"] == 2


@pytest.mark.parametrize(
    "wrong",
    [
        {"scheme": "tarot"},
        {"options": ["sparkle"]},
        {"raters": 0},
        {"raters": 10**30},
        {"name": "a\0"},
        {"dataset": "x"},
        {"sample_size": 5},
        {"sample_sise": 2},
        {"filters": {"colour": "red"}},
        {"filters": {"q": "\0"}},
        {"filters": {"q": ["a"]}},
    ],
)
def test_a_wrong_setting_is_named(api, simple, wrong):
    response = api.post(BATCHES, simple | wrong)
    assert response.status_code == 422
    assert [error["field"] for error in response.json()["errors"]] == list(wrong)
    assert not Batch.objects.exists()


def test_a_body_that_is_not_an_object_is_refused(api, batch):
    assert api.post(BATCHES, [1]).status_code == 422
    assert api.patch(f"{BATCHES}{batch.pk}/", [1]).status_code == 422


def test_another_projects_dataset_is_like_none(api, api_as, reviewer, outsider, simple):
    foreign = make_dataset(outsider.memberships.get().project)
    replies = [api.post(BATCHES, simple | {"dataset": pk}) for pk in (foreign.pk, 10**6)]
    replies.append(api_as(reviewer).post(BATCHES, simple))
    assert {(reply.status_code, reply.content) for reply in replies} == {(404, replies[0].content)}


def test_lists_hold_own_batches_and_join_links_only_for_leads(api, api_as, reviewer, reader, outsider, batch):
    [listed] = api.get(BATCHES, {"project": batch.project_id}).json()["results"]
    assert listed["join_url"]
    assert listed["progress"] == {"conversations": 4, "items": 4, "wanted": 8, "filled": 0}
    assert api.get(BATCHES, {"dataset": 10**6}).json()["results"] == []
    assert api.get(BATCHES, {"project": "\0"}).status_code == 422
    assert api_as(reviewer).get(BATCHES).json()["results"] == [listed | {"join_url": None}]
    assert api_as(reviewer).get(f"{BATCHES}{batch.pk}/").json()["join_url"] is None
    assert api_as(reviewer).get(f"{BATCHES}{batch.pk}/join-links/").status_code == 404
    for user in (reader, outsider):
        assert api_as(user).get(BATCHES).json()["results"] == []


def test_a_patch_changes_only_what_it_names(api, batch):
    url = f"{BATCHES}{batch.pk}/"
    assert api.patch(url, {"cap": 3, "raters": 4}).json()["progress"]["wanted"] == 16
    changed = api.patch(url, {"cap": None}).json()
    assert (changed["name"], changed["raters"], changed["cap"]) == ("Pilot", 4, None)
    assert api.patch(url, {"raters": 2}).status_code == 409
    assert api.patch(url, {"scheme": "conversation"}).status_code == 422
    assert api.delete(url).status_code == 204


def test_label_counts_use_the_latest_revision(api, batch, join):
    worker = join()
    worker.submit(worker.submit(), motive="joke")
    worker.submit()
    labels = api.get(f"{BATCHES}{batch.pk}/labels/").json()["labels"]
    assert {value: count for value, count in labels["motive"].items() if count} == {"convo": 1, "joke": 1}
    assert labels["naturalness"]["nat"] == 2


def test_flags_and_skips_give_their_reasons(api, batch, join):
    worker = join()
    skipped = worker.skip("Too long")
    worker.skip("Too short")
    flag(skipped, kind="personal_data", reason="A surname in turn 1")
    [flagged] = api.get(f"{BATCHES}{batch.pk}/flags/").json()["results"]
    assert (flagged["reason"], flagged["conversation"]) == (
        "A surname in turn 1",
        skipped.item.conversation_id,
    )
    first = api.get(f"{BATCHES}{batch.pk}/skips/", {"limit": 1}).json()
    skips = first["results"] + api.get(first["next"]).json()["results"]
    assert [skip["reason"] for skip in skips] == ["Too long", "Too short"]


def test_links_are_made_replaced_and_revoked(api, batch, join):
    url = f"{BATCHES}{batch.pk}/"
    single, _other = api.post(f"{url}join-links/", {"count": 2}).json()["results"]
    assert api.delete(f"/api/v1/join-links/{single['id']}/").status_code == 204
    assert api.post(f"{url}join-links/replace/").json()["url"] == api.get(url).json()["join_url"]
    admits = [link["admits"] for link in api.get(f"{url}join-links/").json()["results"]]
    assert admits == [False, False, True, True]
    assert "/resume/" in api.post(f"/api/v1/workers/{join().enrolment.pk}/private-link/").json()["url"]
