import numpy as np
import pytest

from accounts.models import Project
from common.columns import read_columns, stream_columns
from common.factorizer import Factorizer

pytestmark = pytest.mark.django_db

NAMES = ['"quoted"', "a,b\n\\", "żółć 🙂", "", "NULL", "[1]", "a,b\n\\", "100%"]


def test_columns_hold_what_the_rows_hold():
    ids = [Project.objects.create(pk=2**31 - 20 + n, name=name).pk for n, name in enumerate(NAMES)]
    names, rows = Factorizer(), Project.objects.values_list("pk", "name")
    parts = list(stream_columns(rows, "pk", np.array(ids[:-1]), np.int64, names, step=3))
    pks, codes = map(np.concatenate, zip(*parts, strict=True))
    assert len(parts) == 3
    assert {pk: list(names)[code] for pk, code in zip(pks, codes, strict=True)} == dict(
        rows.exclude(pk=ids[-1])
    )
    assert len(names) == 6


@pytest.mark.parametrize("nothing", [{"pk": 0}, {"pk__in": []}])
def test_no_rows_give_empty_columns(nothing):
    found = read_columns(Project.objects.filter(**nothing).values_list("pk", "name"), np.int64, Factorizer())
    assert [column.tolist() for column in found] == [[], []]
