from collections import Counter

import pytest

from accounts.models import Annotator
from annotation.models.studies import Outcome, Participation
from tests.factories.labelling import crd_answers
from tests.factories.studies import Worker, make_study
from tests.support.threads import at_once

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("limit", [{"conversations": 3}, {"conversations": 12, "places": 3}])
@pytest.mark.scenario("S4")
def test_s4_ten_arrive_at_once_for_three_places(project, limit):
    study = make_study(project, **limit)
    tabs = at_once(lambda worker: worker.arrive().take(), [Worker(study) for _ in range(10)])
    assert len({tab.assignment.item_id for tab in tabs if tab}) == 3
    assert Counter(Participation.objects.values_list("outcome", flat=True)) == {"": 3, Outcome.NO_WORK: 7}


@pytest.mark.scenario("S2")
def test_one_link_and_one_submit_sent_many_times_at_once_count_once(project):
    study = make_study(project, platform="prolific", quota_turns=4)
    workers = at_once(Worker.arrive, [Worker(study, PROLIFIC_PID="p", SESSION_ID="s") for _ in range(4)])
    tabs = [worker.take() for worker in workers]
    at_once(lambda tab: tab.submit(crd_answers()), tabs)
    assert Annotator.objects.count() == 1
    assert Participation.objects.values_list("items_done", "turns_done", "outcome").get() == (1, 2, "")
