"""What the exports page says of each writer, and what each can hold."""

from django.utils.translation import gettext_lazy as _

from datasets.formats import WRITERS

DEFAULT_FORMAT = "jsonl"
FORMAT_CHOICES = [(key, writer.title) for key, writer in WRITERS.items()]

SUMMARIES = {
    "jsonl": _("One conversation a line, with its turns, metadata and labels. Turnmark can import it again."),
    "csv": _("For R, pandas and spreadsheets. It leaves out metadata, resolutions and turns with no answer."),
    "resolved-csv": _("The consensus or adjudicated answer for each turn and question, with its votes."),
}

LABEL_NAMES = {"both": _("Both"), "raw": _("Raw answers"), "resolved": _("Resolved labels")}

# Anywhere else, a surplus, excluded or gold rating would pass for a counted one.
HOLDS_ANNOTATION_META = frozenset({"jsonl"})
