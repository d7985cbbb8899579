import pytest

from annotation.privacy.erasure.conversations import erase_conversation
from annotation.privacy.originals import purge_originals
from datasets.importing.file_names import masked_file_name
from datasets.models import Dataset, ImportDraft
from tests.factories.datasets import make_dataset
from tests.factories.privacy import places_holding


@pytest.mark.parametrize("erases", [True, False])
def test_a_purge_or_an_erasure_discards_open_previews_and_tells_their_senders(
    project, lead, page_as, erases, django_capture_on_commit_callbacks
):
    dataset = make_dataset(project)
    page, conversation = page_as(lead), dataset.conversations.first()
    preview = page.post(f"/datasets/{dataset.pk}/files/", {"pasted": "User: pinemarten\nAssistant: Hi"}).url
    assert "1 import preview is open" in page.get(f"/conversations/{conversation.pk}/erase/").text
    with django_capture_on_commit_callbacks(execute=True):
        if erases:
            erase_conversation(conversation, actor=lead)
        else:
            purge_originals(dataset, actor=lead)
    assert places_holding("pinemarten") == set()
    for address in (preview, dataset.get_absolute_url()):
        assert "were discarded before you imported them" in page.get(address).text
    assert "Nothing was imported: an erasure" in page.post(f"{preview}import/", follow=True).text
    page.post(f"{preview}discard/")
    assert not ImportDraft.objects.exists()


def test_a_name_joined_to_other_words_in_a_files_name_is_masked(name_model):
    def shown(name):
        return masked_file_name(name, Dataset(masking="full"), mode="full")

    assert "Okafor" not in shown("Okafor_log.csv")
    assert shown("week_1-chats.csv") == "week_1-chats.csv"
