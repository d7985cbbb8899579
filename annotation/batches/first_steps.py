"""The path from an empty project to its first export, and what to do after that."""

from dataclasses import dataclass

from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.models import Project
from annotation.answers.models import Annotation
from annotation.batches.models import Batch, BatchState
from annotation.batches.progress import Ratings
from datasets.models import Conversation
from jobs.models import JobState


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    action: str
    url: str
    is_done: bool


def first_steps(project: Project) -> list[Step]:
    """Empty once every step has been taken."""
    labelling = project.batches.filter(study__collection=None)
    batch = labelling.filter(state=BatchState.OPEN).last() or labelling.last()
    has_labels = Annotation.objects.without_runs().filter(batch__project=project).exists()
    steps = [
        Step(
            _("Import conversations"),
            _("Upload a file of conversations. Masking runs as they come in."),
            _("Import conversations"),
            reverse("datasets:new", args=[project.pk]),
            Conversation.objects.ready().filter(dataset__project=project).exists(),
        ),
        Step(
            _("Make a batch"),
            _("Choose the conversations, the questions and how many people label each."),
            _("Make a batch"),
            reverse("batches:new", args=[project.pk]),
            batch is not None,
        ),
        Step(
            _("Share the link"),
            _("Open the batch and send its join link to your workers. They need no account."),
            _("Go to the batch"),
            batch.get_absolute_url() if batch else "",
            has_labels,
        ),
        Step(
            _("Export"),
            _("Download the conversations with their labels, at any time."),
            _("Export the labels"),
            reverse("exports:list", args=[project.pk], query={"batch": batch.pk} if batch else None),
            has_labels and project.exports.filter(job__state=JobState.DONE).exists(),
        ),
    ]
    return [] if all(step.is_done for step in steps) else steps


def later_step(project: Project, batches: list[tuple[Batch, Ratings]]) -> Step:
    """For the newest of `batches` that is not closed. With none, the work is ready to release."""
    for batch, ratings in batches:
        if batch.state == BatchState.CLOSED:
            continue
        if batch.state == BatchState.DRAFT:
            title, text = _("Next: open “%(name)s”"), _("Nobody can join it while it is a draft.")
        elif batch.state == BatchState.PAUSED:
            title, text = _("Next: resume or close “%(name)s”"), _("It is paused.")
        elif ratings.wanted and ratings.is_complete:
            title, text = _("Next: export and close “%(name)s”"), _("Every rating is in.")
        else:
            title, text = _("Next: follow “%(name)s”"), _("It is open, and its page shows what has come in.")
        return Step(title % {"name": batch.name}, text, _("Go to the batch"), batch.get_absolute_url(), False)
    return Step(
        _("Next: make a release"),
        _("Freeze a version of the data that others can check and cite."),
        _("Make a release"),
        reverse("releases:new", args=[project.pk]),
        False,
    )
