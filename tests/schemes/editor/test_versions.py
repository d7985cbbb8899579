import threading

import pytest
from django.db import connection

from annotation.labelling.batches import creation
from annotation.models.answers import Annotation
from annotation.schemes.catalogue import available_schemes, find_scheme, freeze_scheme, scheme_of
from annotation.schemes.diff import differences
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.schemes.services import create_scheme, delete_scheme, update_scheme
from common.refusal import Refusal
from tests.factories.datasets import make_dataset
from tests.factories.schemes import EVERYTHING, TONE, choices, question, small


def use(project, key="mine"):
    return creation.create_batch(dataset=make_dataset(project), name="Pilot", scheme=key, actor=None)


def test_a_save_replaces_an_unused_version_and_never_a_used_one(project, lead):
    create_scheme(project, small(), actor=lead)
    assert update_scheme(project, small("Second"), actor=lead).outcome == "replaced"
    batch = use(project)
    assert update_scheme(project, small("Second"), actor=lead).outcome == "unchanged"
    assert update_scheme(project, small("Third"), actor=lead).outcome == "new_version"
    assert update_scheme(project, small("Fourth"), actor=lead).outcome == "replaced"
    batch.refresh_from_db()
    assert scheme_of(batch.scheme).title == find_scheme(project, "mine", 1).title == "Second"
    assert [(s.title, s.version) for s in available_schemes(project) if s.key == "mine"] == [("Fourth", 2)]
    assert use(project).scheme.version == 2
    actions = project.audit_events.filter(action__startswith="scheme").order_by("pk")
    assert [event.action[7:] for event in actions] == ["created", "changed", "version_made", "changed"]


@pytest.mark.parametrize("version", [1, None])
def test_imported_labels_are_a_use(project, version):
    create_scheme(project, small(), actor=None)
    conversation = make_dataset(project).conversations.first()
    Annotation.objects.create(conversation=conversation, scheme="mine", scheme_version=version)
    assert update_scheme(project, small("Other"), actor=None).outcome == "new_version"
    with pytest.raises(Refusal, match="cannot be deleted"):
        delete_scheme(project, "mine", actor=None)


@pytest.mark.parametrize("key", ["crd", "CRD", "mine"])
def test_a_taken_key_is_refused(project, key):
    create_scheme(project, small(), actor=None)
    with pytest.raises(Refusal, match="Choose another"):
        create_scheme(project, small(key=key), actor=None)


def test_a_later_built_in_does_not_shadow_a_leads_scheme(project, monkeypatch):
    create_scheme(project, small(), actor=None)
    monkeypatch.setitem(builtin_schemes(), "mine", small("Shipped later"))
    assert [scheme.title for scheme in available_schemes(project) if scheme.key == "mine"] == ["Mine"]
    assert scheme_of(use(project).scheme).title == "Mine"
    update_scheme(project, small("Still mine"), actor=None)
    assert [find_scheme(project, "mine", version).title for version in (1, None)] == ["Mine", "Still mine"]


def test_a_built_ins_frozen_copy_is_not_the_leads(project):
    freeze_scheme(project, "crd")
    assert len(available_schemes(project)) == len(builtin_schemes())
    with pytest.raises(Refusal, match="built-in"):
        update_scheme(project, small(key="crd"), actor=None)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite runs its transactions in turn.")
def test_a_save_waits_for_a_batch_that_is_being_made(transactional_db, project, monkeypatch):
    create_scheme(project, small(), actor=None)

    def save():
        update_scheme(project, small("Later"), actor=None)
        connection.close()

    rival, fill_slots = threading.Thread(target=save), creation.fill_slots

    def fill_slots_while_the_rival_saves(*arguments):
        rival.start()
        rival.join(0.5)
        fill_slots(*arguments)

    monkeypatch.setattr(creation, "fill_slots", fill_slots_while_the_rival_saves)
    batch = use(project)
    rival.join()
    batch.refresh_from_db()
    assert (scheme_of(batch.scheme).title, find_scheme(project, "mine").version) == ("Mine", 2)


def test_the_difference_is_in_plain_words():
    old = [question("a", "choice", choices=choices("x", "y")), question("b", "scale"), question("c", "text")]
    new = [
        question("a", "choice", choices=choices("x", "z"), prompt="Which?"),
        question("b", "scale", max=7, when={"question": "a", "is": ["z"]}),
    ]
    found = differences(small(questions=old), small(questions=new))
    assert [(change.kind, change.what, change.before, change.after) for change in found] == [
        ("added", "Question “A”: Wording", "", "Which?"),
        ("removed", "Question “A”, choice “Y” (y)", "", ""),
        ("added", "Question “A”, choice “Z” (z)", "", ""),
        ("added", "Question “B”: Condition", "", "Only if the answer to “A” is “Z”"),
        ("changed", "Question “B”: Range", "From 1 to 5", "From 1 to 7"),
        ("removed", "Question “C” (c)", "", ""),
    ]


def lessened(value):
    """The value with one field or entry left out, or one list reversed, in every way."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield {key: each for key, each in value.items() if key != name}
            yield from (value | {name: less} for less in lessened(inner))
    elif isinstance(value, list):
        for at, inner in enumerate(value):
            yield value[:at] + value[at + 1 :]
            yield from ([*value[:at], less, *value[at + 1 :]] for less in lessened(inner))
        if len(value) > 1 and isinstance(value[0], dict):
            yield value[::-1]


def test_no_change_goes_unnoticed():
    """A change with no difference would be dropped as an unchanged save."""
    whole, tried = Scheme.model_validate(EVERYTHING), 0
    for data in lessened(EVERYTHING):
        try:
            less = Scheme.model_validate(data)
        except ValueError:
            continue
        tried += 1
        assert differences(whole, less), data
    assert tried > 40


def test_the_codebook_covers_every_type_and_old_versions(project, reviewer, page_as):
    create_scheme(project, Scheme.model_validate(EVERYTHING), actor=None)
    use(project, "everything")
    update_scheme(project, small(key="everything"), actor=None)
    client, address = page_as(reviewer), f"/projects/{project.pk}/schemes/everything/"
    page = client.get(address, {"version": 1}).text
    for words in [
        "earlier version",
        "Once about the person",
        "From 18 to 120",
        "Glacial",
        "against",
        "a tie",
    ]:
        assert words in page
    assert "Copy and edit" not in page
    assert [client.get(address, {"version": v}).status_code for v in ("2", "3", "x\0")] == [200, 404, 404]
    history = client.get(f"{address}history/").text
    assert all(words in history for words in ["Pilot", "Since version 1", "Question “Age” (age)"])


def test_rest_creates_updates_lists_and_deletes(project, lead, reviewer, api_as):
    api, schemes = api_as(lead), f"/api/v1/projects/{project.pk}/schemes/"
    western = TONE.replace("Curt", "Sèche").encode("cp1252")
    assert "not UTF-8" in api.post(schemes, western, content_type="application/yaml").text
    created = api.post(schemes, TONE.encode("utf-16"), content_type="application/yaml")
    address = created["Location"]
    assert (created.status_code, api.post(schemes, created.json()).status_code) == (201, 409)
    assert api.put(address, api.get(address).json()).json()["outcome"] == "unchanged"
    batch = use(project, "tone")
    changed = created.json() | {"title": "Manners"}
    assert api.put(f"{address}?dry_run=true", changed).json()["changes"][0]["after"] == "Manners"
    assert api.get(address).json()["version"] == 1
    assert api_as(reviewer).put(address, changed).status_code == 404
    assert api.put(address, changed | {"key": "other"}).status_code == 422
    assert api.put(address, changed).json()["version"] == 2
    versions = api.get(f"{address}versions/").json()["results"]
    assert [(each["version"], each["batches"]) for each in versions] == [(2, []), (1, [batch.pk])]
    assert "title: Tone" in api.get(f"{address}yaml/?version=1", HTTP_ACCEPT="application/yaml").text
    assert [api.delete(each).status_code for each in (address, f"{schemes}crd/")] == [409, 409]
    batch.delete()
    assert [api.delete(address).status_code for _ in range(2)] == [204, 404]


def test_rest_names_each_fault(project, lead, api_as):
    api, schemes = api_as(lead), f"/api/v1/projects/{project.pk}/schemes/"
    [error] = api.post(schemes, TONE.replace("[yes]", "[3]"), content_type="text/yaml").json()["errors"]
    assert (error["field"], error["line"]) == ("questions[1].when.is[0]", 10)
    for body in ([], {}, EVERYTHING | {"title": "A\0"}):
        assert api.post(schemes, body).status_code == 422
    assert api.post(schemes, "[" * 10**5, content_type="application/json").status_code == 400
    assert not project.schemes.exists()


def test_every_built_in_as_rest_gives_it_can_be_sent_back(project, lead, api_as):
    api, schemes = api_as(lead), f"/api/v1/projects/{project.pk}/schemes/"
    for each in api.get(schemes).json()["results"]:
        sent = api.post(schemes, each | {"key": f"my-{each['key']}"})
        assert sent.json()["questions"] == each["questions"]
