import pytest

from datasets.formats import WRITERS
from tests.factories.exports import content

# These two need labels of their own kind.
GENERAL = sorted(set(WRITERS) - {"preferences", "dissatisfaction"})


@pytest.mark.parametrize("format", GENERAL)
def test_the_job_gives_each_format_its_options_and_the_same_bytes_again(batch, exported, format):
    first, again = (exported(format, batch=batch, splits=(50, 0, 50)) for _ in range(2))
    assert (first.error, first.labels) == (None, WRITERS[format].labels[0])
    assert sum(first.split_counts.values()) == 2
    assert content(first) == content(again) != content(exported(format, batch=batch))
