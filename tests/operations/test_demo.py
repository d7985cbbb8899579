import pytest

from accounts.models import Project, User
from annotation.labelling.batches.credentials import revoke_link
from annotation.labelling.batches.scheme_fit import fit_warnings
from annotation.models.batches import Batch, JoinLink
from annotation.schemes.catalogue import scheme_of
from datasets.models import Conversation, Turn
from turnmark import demo

pytestmark = pytest.mark.django_db


def test_the_demo_is_an_open_batch_of_masked_chats_and_a_lead_with_no_password():
    demo.load_demo()
    batch, lead = Batch.objects.get(name="First batch"), User.objects.get()
    assert (batch.project.name, batch.state, batch.raters) == ("Demo", "open", 3)
    assert batch.items.count() == len(demo.CHATS.read_bytes().splitlines())
    assert Turn.objects.filter(text__contains="[MASKED").exists()
    assert (lead.email, lead.is_lead, lead.has_usable_password()) == ("lead@example.org", True, False)


def test_each_demo_batch_has_chats_that_suit_its_scheme():
    demo.load_demo()
    assert Batch.objects.filter(state="open").count() == 5
    for batch in Batch.objects.all():
        chats = Conversation.objects.filter(items__batch=batch)
        assert fit_warnings(scheme_of(batch.scheme), chats, is_self_report=False) == []


def test_a_later_start_leaves_the_project_alone_and_has_a_new_sign_in_link():
    demo.load_demo()
    before = [path for _, path in demo.demo_links()]
    Project.objects.update(name="Renamed")
    demo.load_demo()
    sign_in, join = (path for _, path in demo.demo_links())
    assert Project.objects.get().name == "Renamed"
    assert sign_in != before[0]
    assert join == before[1]


def test_a_start_that_was_cut_short_heals():
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(demo, "open_batch", interrupt)
        with pytest.raises(KeyboardInterrupt):
            demo.load_demo()
    demo.load_demo()
    assert (Project.objects.count(), Batch.objects.get(name="First batch").state) == (1, "open")


def test_a_revoked_join_link_is_not_brought_back():
    demo.load_demo()
    revoke_link(JoinLink.objects.get(batch__name="First batch"), actor=None)
    assert len(demo.demo_links()) == 1
