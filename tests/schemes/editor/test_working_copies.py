import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.models import Project
from annotation.labelling.batches.creation import create_batch
from annotation.schemes.catalogue import find_scheme
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.schemes.services import create_scheme, delete_scheme, update_scheme
from tests.factories.datasets import make_dataset
from tests.factories.schemes import EVERYTHING, TONE, Tab, small


@pytest.fixture
def client(lead, page_as):
    return page_as(lead)


@pytest.fixture
def tab(client, project):
    create_scheme(project, small(), actor=None)
    return Tab.open(client, project, "schemes/mine/edit")


@pytest.mark.parametrize("key", builtin_schemes())
def test_a_built_in_survives_copy_preview_and_save(client, project, key):
    tab = Tab.open(client, project, f"schemes/{key}/copy")
    assert tab.send().json()["problems"] == []
    assert client.get(f"{tab.address}preview/").status_code == 200
    tab.save()
    assert find_scheme(project, f"{key}-copy").outline == builtin_schemes()[key].outline
    assert not project.working_copies.exists()


def test_an_invalid_copy_is_kept_but_not_saved_and_the_preview_stays(tab, client, project):
    preview = tab.state["preview"]
    tab.send(summary="A\0\ud800", questions=[{"key": "ok", "type": "choice", "title": "Half done"}])
    again = Tab.open(client, project, "schemes/mine/edit")
    assert (again.state["data"]["summary"], again.state["preview"]) == ("A\0\ud800", preview)
    assert [each["path"] for each in again.state["problems"]] == [("summary",), ("questions", 0, "choices")]
    assert "was not saved" in tab.save().text
    assert find_scheme(project, "mine") == small()
    assert "Not saved yet" in client.get(f"/projects/{project.pk}/schemes/").text


def test_broken_yaml_is_kept_as_typed_beside_the_forms_last_data(tab):
    tab.send(yaml="title: [\ud800")
    state = Tab(tab.client, tab.address).state
    assert (state["yaml"], state["onlyYaml"], state["data"]["title"]) == ("title: [\ud800", True, "Mine")
    assert "keeps its key" in tab.send(yaml=TONE).json()["problems"][0]["message"]
    assert tab.state["data"]["questions"][1]["when"]["is"] == [True]


def test_a_second_tab_cannot_overwrite_save_or_discard_unseen_work(tab, client, project):
    other = Tab(client, tab.address)
    tab.send(title="First")
    assert other.send(title="Second").status_code == 409
    assert "another tab" in other.save().text
    client.post(f"{tab.address}discard/", {"seen": other.state["revision"]})
    assert tab.copy.title == "First"
    kept = other.send(title="Second", to=f"/projects/{project.pk}/working-copies/keep/")
    assert Tab(client, kept.json()["address"]).copy.title == "Second"
    client.post(f"{tab.address}discard/", {"seen": tab.state["revision"]})
    assert tab.send().status_code == 404


def test_a_lost_reply_is_no_conflict_and_a_late_request_changes_nothing(tab):
    before = tab.state
    tab.send(title="One")
    tab.state = before
    assert tab.send(title="Two").status_code == 200
    tab.sequence = 0
    tab.send(title="One")
    assert tab.copy.title == "Two"


@pytest.mark.parametrize(
    "body", ["", "[]", "[" * 10**5, '{"data": {}, "tab": "\\u0000", "sequence": 1}'], ids=len
)
def test_an_unreadable_autosave_changes_nothing(tab, body):
    assert tab.client.post(f"{tab.address}autosave/", body, "application/json").status_code == 422
    assert tab.copy.title == "Mine"


def test_a_scheme_in_use_shows_its_difference_before_a_new_version(tab, project):
    create_batch(dataset=make_dataset(project), name="Pilot", scheme="mine", actor=None)
    tab.send(title="Better")
    page = tab.save()
    assert "saving makes version 2" in page.text
    tab.send(title="Best")
    page = tab.save(reviewed=page.context["review"].token)
    assert find_scheme(project, "mine").version == 1
    assert "Saved as version 2" in tab.save(reviewed=page.context["review"].token).text
    assert "Nothing had changed" in Tab.open(tab.client, project, "schemes/mine/edit").save().text


def test_a_save_by_other_means_is_not_silently_undone(tab, project):
    update_scheme(project, small("By script"), actor=None)
    tab = Tab(tab.client, tab.address)
    assert tab.state["data"]["title"] == "By script"
    tab.send(summary="Mine")
    update_scheme(project, small("By script again"), actor=None)
    assert "Someone saved this scheme" in tab.save().text
    assert find_scheme(project, "mine").title == "By script again"


def test_unsaved_changes_outlive_their_scheme(tab, project):
    tab.send(title="Kept")
    delete_scheme(project, "mine", actor=None)
    tab.save()
    assert find_scheme(project, "mine").title == "Kept"


def test_an_import_opens_in_the_editor_with_a_free_key(client, project):
    def upload(content):
        return {"file": SimpleUploadedFile("tone.yaml", content)}

    for key in ("tone", "tone-2"):
        Tab.open(client, project, "working-copies/import", **upload(TONE.encode("utf-16"))).save()
        assert find_scheme(project, key).title == "Tone"
    broken = Tab.open(client, project, "working-copies/import", **upload(b"key: a\ntitle: b: c\n"))
    assert 2 in [problem["line"] for problem in broken.state["problems"]]
    refused = client.post(f"/projects/{project.pk}/working-copies/import/", upload(b"\x89PNG"))
    assert (refused.status_code, "an image, not text" in refused.text) == (422, True)
    western = upload(TONE.replace("Curt", "Réponse très sèche et désagréable").encode("cp1252"))
    page = client.post(f"/projects/{project.pk}/working-copies/import/", western, follow=True)
    assert (
        "read as Windows-1252 (Western), so line 13 has “name: Réponse très sèche et désagréable”"
        in page.text
    )


def test_the_preview_shows_the_projects_own_data_and_checks_answers(tab, client, project):
    tab.send(**EVERYTHING)
    ours, theirs = make_dataset(project), make_dataset(Project.objects.create(name="Other"))
    address = f"{tab.address}preview/"
    page = client.get(address, {"dataset": ours.pk, "conversation": 2})
    assert ("of chat 1." in page.text, page["X-Frame-Options"]) == (True, "SAMEORIGIN")
    assert "frame-ancestors 'self'" in page["Content-Security-Policy"]
    assert "of chat 2." in client.get(address, {"dataset": ours.pk, "conversation": 99}).text
    assert "island ferry" in client.get(address, {"dataset": theirs.pk, "off": "\0"}).text
    assert client.post(address, {"draft": "{}"}).status_code == 422


def test_a_reviewer_cannot_write(tab, project, reviewer, page_as):
    client, schemes = page_as(reviewer), f"/projects/{project.pk}/schemes/mine/"
    addresses = [schemes + each for each in ("edit/", "copy/", "delete/")]
    addresses += [tab.address + each for each in ("autosave/", "save/", "discard/", "preview/")]
    assert {client.post(address).status_code for address in addresses} == {404}
