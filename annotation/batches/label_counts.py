from annotation.answers.counts import QuestionCounts, count_labels
from annotation.answers.models import Annotation
from annotation.batches.models import Batch
from annotation.schemes.catalogue import scheme_of


def label_counts_of(batch: Batch) -> list[QuestionCounts]:
    """Of the latest revision of each rating, without the surplus."""
    return count_labels(Annotation.objects.counted().filter(batch=batch), scheme_of(batch.scheme))
