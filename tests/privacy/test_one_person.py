"""One person under several ids: an account export's owner, and ids that differ in case."""

import pytest

from annotation.privacy.contributor_field import name_people
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.privacy.originals import purge_originals
from annotation.workflows.contributor_erasure import erase_contributor
from common.refusal import Refusal
from datasets.importing import create_dataset
from datasets.models import Conversation
from tests.factories.datasets import chat, finish, import_bytes, jsonl, queue, records
from tests.factories.privacy import places_holding
from tests.samples.released_chats import CHAT_ID, chatgpt, one_line

LOU = "lou@example.org"


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture(params=["patterns", "off"])
def pair(project, request):
    return [create_dataset(project=project, name=name, masking=request.param, actor=None) for name in "AB"]


def gpt(n):
    return chatgpt(f"heron {n}", "Yes.", id=f"{CHAT_ID[:-1]}{n}") | {"create_time": 1_700_000_000 + n}


def claude(n):
    messages = [{"sender": "human", "text": f"heron {n}"}]
    return {"uuid": f"{CHAT_ID[:-1]}{n}", "account": {"uuid": f"a{n // 9}"}, "chat_messages": messages}


def add(dataset, make, numbers, person=None):
    upload = queue(dataset, one_line(*map(make, numbers)), "conversations.json")
    upload.options = {"person": person} if person else {}
    upload.save()
    return finish(upload)


@pytest.mark.parametrize(
    ("make", "unnamed", "named"), [(claude, [1], [2]), (gpt, [1, 2, 3, 4], [2, 3, 4]), (gpt, [1, 2], [1])]
)
@pytest.mark.parametrize("second", [0, 1])
@pytest.mark.parametrize("order", [1, -1])
def test_a_name_finds_all_the_accounts_exports(project, pair, make, unnamed, named, second, order):
    for arguments in [(pair[0], make, unnamed), (pair[second], make, named, LOU)][::order]:
        add(*arguments)
    add(pair[0], make, [9])
    erase_contributor(project, LOU, actor=None)
    assert [each["turns"][0]["text"] for dataset in pair for each in records(dataset)] == ["heron 9"]


def test_the_accounts_id_finds_the_named_owner(project, pair):
    add(pair[0], claude, [1])
    add(pair[1], claude, [2], LOU)
    import_bytes(pair[1], jsonl(chat("Hi", contributor={"id": LOU})))
    assert erase_contributor(project, records(pair[0])[0]["contributor"]["id"], actor=None) == 3


@pytest.mark.parametrize("make", [claude, gpt])
@pytest.mark.parametrize(("first", "later"), [(LOU, None), (None, "kim@example.org")])
def test_an_erased_owners_other_chats_stay_out(project, pair, make, first, later):
    add(pair[0], make, [3], first)
    erase_contributor(project, records(pair[0])[0]["contributor"]["id"], actor=None)
    upload = add(pair[1], make, [1, 2, 3, 4], later)
    assert (upload.conversation_count, upload.kept_out_count) == (0, 4)
    assert add(pair[1], make, [2, 5]).conversation_count == 0
    assert places_holding("heron") == set()
    assert add(pair[1], make, [9]).conversation_count == 1


def test_erasing_one_chat_does_not_erase_its_owner(pair):
    erase_conversation(add(pair[0], gpt, [1], LOU).conversations.get(), actor=None)
    assert add(pair[1], gpt, [1, 2]).conversation_count == 1


def test_a_corrected_name_replaces_the_wrong_one(project, pair):
    upload = add(pair[0], claude, [1], "kim@example.org")
    add(pair[1], claude, [2])
    name_people(pair[0], actor=None, upload=upload, person=LOU, replace=True)
    with pytest.raises(Refusal):
        erase_contributor(project, "kim@example.org", actor=None)
    assert erase_contributor(project, LOU, actor=None) == 2


@pytest.fixture
def two_cases(pair):
    for dataset, name in zip(pair, ("P017", "p017"), strict=True):
        import_bytes(dataset, jsonl(chat(f"In {dataset.name}", contributor={"id": name})))
        purge_originals(dataset, actor=None)


def test_rest_tells_of_ids_that_differ_in_case(project, two_cases, lead, api_as):
    address, body = f"/api/v1/projects/{project.pk}/erase/", {"contributor": "P017", "confirm": True}
    done = api_as(lead).post(address, body, format="json").json()
    assert (done["conversations"], done["similar_ids"], "“p017”" in done["warning"]) == (1, ["p017"], True)
    again = api_as(lead).post(address, body, format="json")
    assert (again.status_code, "Did you mean “p017”?" in str(again.json())) == (409, True)


@pytest.mark.parametrize("ticked", [[], ["p017"]])
def test_the_page_offers_ids_that_differ_in_case(project, two_cases, lead, page_as, ticked):
    page, address, who = page_as(lead), f"/projects/{project.pk}/erase/", {"contributor": "P017"}
    assert 'value="p017"' in page.post(address, who).text
    done = page.post(address, who | {"erase": "", "confirm": "on", "similar": ticked}, follow=True).text
    assert Conversation.objects.ready().count() == ("erase that id too" in done) == (not ticked)
