"""What a collection mode supplies to a study. `studies/tasks.py` puts each in `COLLECTION_MODES`."""

from django.db.models import Q

from annotation.models.collections import Collection
from annotation.models.studies import Participation


class Work:
    # Every batch has a scheme. A collection's is the one that its participants answer, if they do.
    scheme = "crd"

    def start(self, participation: Participation) -> str | None:
        """Starts or resumes the work, and gives its address. It is called on a POST, with no lock held."""
        return None

    def is_busy(self) -> Q:
        """A filter on participations: those that keep their place although they have been silent."""
        return Q(pk__in=[])

    def has_begun(self) -> Q:
        """Those who may finish after a pause or a close. They may have been away too long to keep a place."""
        return self.is_busy()

    def seconds_spent(self, participation: Participation) -> float:
        """All their paid time at the work so far, where that is more than `count_piece` was told."""
        return 0

    def free_holds(self, participation: Participation) -> None:
        """Their work is over. Called with the worker locked, and after `take_out` if they withdrew."""

    def take_out(self, participation: Participation) -> None:
        """They withdrew: deletes what waits, and must store nothing. Called with the worker locked."""

    def cut_short(self, participation: Participation) -> None:
        """A lead erases them: as `take_out`, but counts what they have earned. Handovers are emptied next."""
        self.take_out(participation)

    def without_hidden(self, participation: Participation, texts: dict[str, str]) -> dict[str, str]:
        """Their survey's texts, less what they hid during the work."""
        return texts

    def forget_hidden(self, participation: Participation) -> None:
        """The survey is over, so nothing more needs `without_hidden`. Called with the worker locked."""

    def set_up(self, collection: Collection) -> None:
        """Makes the settings that a new collection starts with."""

    def problems(self, collection: Collection) -> list[str]:
        """What the lead must mend before anyone can take part."""
        return []

    def minutes(self, collection: Collection) -> float:
        """How long the work takes one participant."""
        return 10

    def methods(self, collection: Collection) -> list[str]:
        """Sentences for the methods paragraph, beyond who gave how many conversations."""
        return []


COLLECTION_MODES: dict[str, Work] = {}


def work_of(way: str) -> Work:
    return COLLECTION_MODES[way]
