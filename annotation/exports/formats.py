"""How the exports page presents the writers."""

from dataclasses import dataclass

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from datasets.formats import WRITERS, Writer

DEFAULT_FORMAT = "jsonl"
FORMAT_CHOICES = [(key, writer.title) for key, writer in WRITERS.items()]
LABEL_NAMES = {"both": _("Both"), "raw": _("Raw answers"), "resolved": _("Resolved labels")}
# Anywhere else, a surplus, excluded or gold rating would pass for a counted one.
HOLDS_ANNOTATION_META = frozenset({"jsonl"})

# By what the lead means to do. A writer that is not here is listed last.
_PURPOSES = [
    (
        _("To keep everything"),
        {
            "jsonl": _(
                "One conversation a line, with its metadata and labels. Turnmark can import it again."
            ),
        },
    ),
    (
        _("To analyse"),
        {
            "csv": _("Each worker's answers, for R, pandas and spreadsheets."),
            "resolved-csv": _(
                "The consensus or adjudicated answer for each turn and question, with its votes."
            ),
            "parquet": _("A typed, compressed table for pandas, R and DuckDB. The best for a large study."),
            "excel": _("A workbook to open and read, in which text never runs as a formula."),
            "convokit": _("A corpus for ConvoKit's tools, with the labels on its utterances."),
        },
    ),
    (
        _("To train or evaluate a model"),
        {
            "huggingface": _("A folder with a dataset card, ready for load_dataset or the Hub."),
            "openai": _("One list of messages a line, as chat fine-tuning takes it."),
            "preferences": _(
                "A prompt with a chosen and a rejected reply, from questions that compare replies."
            ),
        },
    ),
    (
        _("For another tool or paper"),
        {
            "label_studio": _("Tasks and annotations to open in Label Studio."),
            "crd": _("The columns of the ChatGPT Role-play Dataset, one row a turn."),
            "dissatisfaction": _("Nested by contributor, as Kim et al. published their data."),
        },
    ),
]


@dataclass(frozen=True)
class Offer:
    key: str
    writer: Writer
    summary: str | Promise = ""


def offers_by_purpose() -> list[tuple[str | Promise, list[Offer]]]:
    groups: list[tuple[str | Promise, list[Offer]]] = [
        (purpose, [Offer(key, WRITERS[key], words) for key, words in summaries.items() if key in WRITERS])
        for purpose, summaries in _PURPOSES
    ]
    listed = {offer.key for _purpose, offers in groups for offer in offers}
    groups.append((_("Others"), [Offer(key, writer) for key, writer in WRITERS.items() if key not in listed]))
    return [group for group in groups if group[1]]
