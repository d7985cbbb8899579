import pytest
from django.urls import reverse

from annotation.schemes.engine import Scheme
from annotation.schemes.services import create_scheme
from tests.factories.agreement import figures_of, work
from tests.factories.labelling import make_batch


def test_dates_agree_where_they_are_the_same_day(project, lead, api_as, page_as):
    questions = [{"key": "day", "type": "date", "title": "Day"}]
    create_scheme(project, Scheme(key="days", title="Days", questions=questions), actor=None)
    batch = make_batch(project, 3, 2, scheme="days", raters=2)
    for days in ((1, 2, 1), (1, 2, 2)):
        work(batch, lambda number, turn, days=days: {"day": f"2024-05-0{days[number]}"})
    found = figures_of(api_as(lead), batch)["questions"]["day"]
    # Observed disagreement is 2/6, and expected 18/30.
    assert (found["level"], found["alpha"]) == ("nominal", pytest.approx(4 / 9))
    page = page_as(lead).get(f"{reverse('agreement:overview', args=[batch.pk])}questions/day/")
    assert "2024-05-02" in page.text
