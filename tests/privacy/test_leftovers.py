import pytest

from annotation.erasure.conversations import erase_conversation
from annotation.privacy.originals import purge_originals
from datasets.importing.file_names import masked_file_name
from datasets.models import Dataset, Draft
from tests.factories import make_dataset


@pytest.mark.parametrize("erases", [True, False])
def test_a_purge_or_an_erasure_discards_previews_that_were_left_open(project, lead, page_as, erases):
    dataset = make_dataset(project)
    page_as(lead).post(f"/datasets/{dataset.pk}/files/", {"pasted": "User: Hello\nAssistant: Hi"})
    assert Draft.objects.exists()
    if erases:
        erase_conversation(dataset.conversations.first(), actor=lead)
    else:
        purge_originals(dataset, actor=lead)
    assert not Draft.objects.exists()


def test_a_name_joined_to_other_words_in_a_files_name_is_masked(name_model):
    def shown(name):
        return masked_file_name(name, Dataset(masking="full"), mode="full")

    assert "Okafor" not in shown("Okafor_log.csv")
    assert shown("week_1-chats.csv") == "week_1-chats.csv"
