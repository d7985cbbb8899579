"""Chat logs in and out. A new format is a module and an entry in READERS or WRITERS."""

from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import Any

from datasets.formats import (
    character_cards,
    jsonl,
    label_studio,
    openai_messages,
    own_corpora,
    own_workbooks,
    sharegpt,
    sillytavern,
    transcripts,
)
from datasets.formats.account_exports import chatgpt, claude, gemini, open_webui
from datasets.formats.bundles import Sidecars, open_bundle
from datasets.formats.corpora import (
    charactereval,
    convokit,
    crd,
    dissatisfaction,
    hpd,
    oasst,
    pchatbot,
    personachat,
    rolebench,
    wildchat,
)
from datasets.formats.pipeline import Reader, ReadProgress, make_plan, read_bundle
from datasets.formats.preferences import reader as preferences_reader
from datasets.formats.records import Found, Note, UnreadableFile
from datasets.formats.tables import reader
from datasets.formats.traces import calls, langfuse, langsmith, opentelemetry
from datasets.formats.writer import Unwritable, WriteOptions, Writer
from datasets.formats.writers import convokit_corpus, excel, huggingface, parquet, resolved_csv, tidy_csv
from datasets.formats.writers.chat_formats import CHAT_WRITERS

__all__ = [
    "READERS",
    "WRITERS",
    "Found",
    "Note",
    "Reader",
    "UnreadableFile",
    "Unwritable",
    "WriteOptions",
    "Writer",
    "detect",
    "only_accompanies",
    "read",
]


# The first reader to recognise a file gets it, so narrow formats go before general ones.
READERS = {
    "huggingface": Reader(
        "Turnmark's Hugging Face export", own_corpora.recognises, own_corpora.read, own_corpora.is_companion
    ),
    "excel": Reader("Turnmark's Excel export", own_workbooks.recognises, own_workbooks.read),
    "jsonl": Reader("Turnmark JSONL", jsonl.recognises, jsonl.read),
    "chatgpt": Reader("ChatGPT export", chatgpt.recognises, chatgpt.read),
    "claude": Reader("Claude export", claude.recognises, claude.read),
    "gemini": Reader("Gemini in Google Takeout", gemini.recognises, gemini.read),
    "open_webui": Reader("Open WebUI export", open_webui.recognises, open_webui.read),
    "label_studio": Reader(
        "Label Studio", label_studio.recognises, label_studio.read, has_person_in_meta=True
    ),
    "opentelemetry": Reader(
        "OpenTelemetry traces", opentelemetry.recognises, opentelemetry.read, join=opentelemetry.join
    ),
    "langfuse": Reader(
        "Langfuse", langfuse.recognises, langfuse.read, langfuse.is_scores, join=langfuse.join
    ),
    "langsmith": Reader(
        "LangSmith", langsmith.recognises, langsmith.read, langsmith.is_feedback, join=langsmith.join
    ),
    "calls": Reader(
        "Log of requests and responses",
        calls.recognises,
        calls.read,
        has_person_in_meta=True,
        join=calls.join,
    ),
    "oasst": Reader("OpenAssistant", oasst.recognises, oasst.read),
    "convokit": Reader("ConvoKit", convokit.recognises, convokit.read, convokit.is_companion),
    "preferences": Reader(
        "Preference data", preferences_reader.recognises, preferences_reader.read, has_person_in_meta=True
    ),
    "wildchat": Reader("WildChat", wildchat.recognises, wildchat.read, has_person_in_meta=True),
    "sharegpt": Reader("ShareGPT", sharegpt.recognises, sharegpt.read, has_person_in_meta=True),
    "openai": Reader(
        "OpenAI messages", openai_messages.recognises, openai_messages.read, has_person_in_meta=True
    ),
    "sillytavern": Reader("SillyTavern", sillytavern.recognises, sillytavern.read, character_cards.is_card),
    "dissatisfaction": Reader(
        "Kim et al.'s dissatisfaction data", dissatisfaction.recognises, dissatisfaction.read
    ),
    "personachat": Reader("Persona-Chat", personachat.recognises, personachat.read),
    "hpd": Reader("Harry Potter Dialogue", hpd.recognises, hpd.read),
    "charactereval": Reader(
        "CharacterEval", charactereval.recognises, charactereval.read, charactereval.is_companion
    ),
    "rolebench": Reader("RoleBench", rolebench.recognises, rolebench.read, rolebench.is_descriptions),
    "pchatbot": Reader("Pchatbot", pchatbot.recognises, pchatbot.read),
    "crd": Reader("ChatGPT Role-play Dataset CSV", crd.recognises, crd.read),
    "table": Reader(
        "Table in CSV, Excel, Parquet or JSON",
        reader.recognises,
        reader.read,
        guesses=("columns", "roles"),
    ),
    "transcript": Reader("Transcript", transcripts.recognises, transcripts.read, guesses=("roles",)),
}

WRITERS = {
    "jsonl": Writer("Turnmark JSONL", "jsonl", "application/x-ndjson", jsonl.write),
    "csv": Writer(
        "CSV, one row an answer",
        "csv",
        "text/csv; charset=utf-8",
        tidy_csv.write,
        cannot_hold="Metadata, personas, contributors, alternatives, masks and turns with no answer.",
        labels=("raw",),
    ),
    "resolved-csv": Writer(
        "CSV, one row a resolution",
        "csv",
        "text/csv; charset=utf-8",
        resolved_csv.write,
        cannot_hold="Raw answers, metadata, personas, alternatives, masks and turns with no resolved label.",
        labels=("resolved",),
    ),
    "parquet": Writer(
        "Parquet",
        "parquet",
        "application/vnd.apache.parquet",
        parquet.write,
        cannot_hold="Metadata, personas, contributors, alternatives, masks and turns with no label.",
        labels=("raw", "resolved", "both"),
    ),
    "excel": Writer(
        "Excel workbook",
        "xlsx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        excel.write,
        cannot_hold="The positions of masks. Rows and text past Excel's limits go on in further sheets.",
    ),
    "huggingface": Writer(
        "Hugging Face dataset",
        "zip",
        "application/zip",
        huggingface.write,
        cannot_hold="Ratings with no answer, and empty splits. Metadata and lists are JSON text.",
        is_folder=True,
    ),
    "convokit": Writer(
        "ConvoKit corpus",
        "zip",
        "application/zip",
        convokit_corpus.write,
        cannot_hold="Ratings with no answer. Conversations are numbered, and their own ids go to metadata.",
        is_folder=True,
    ),
    **CHAT_WRITERS,
}


def detect(
    path: Path,
    *,
    name: str | None = None,
    options: Mapping[str, Any] | None = None,
    sidecars: Sidecars = (),
) -> str:
    """The key of the file's reader, judged by content. Of several files, the first chat log's."""
    with open_bundle(path, name, options, sidecars) as bundle:
        plan = make_plan(bundle, READERS, None)
        return (plan.chats or plan.sidecars)[0][1]


def only_accompanies(path: Path, *, name: str | None = None, sidecars: Sidecars = ()) -> bool:
    """Whether the file holds no chat but goes with one, as a character card does."""
    try:
        with open_bundle(path, name, None, sidecars) as bundle:
            return not make_plan(bundle, READERS, None).chats
    except UnreadableFile:
        return False


def read(
    path: Path,
    *,
    name: str | None = None,
    format: str | None = None,
    options: Mapping[str, Any] | None = None,
    sidecars: Sidecars = (),
    on_progress: Callable[[int, int], None] | None = None,
) -> Generator[Found | Note, None, None]:
    """Stream the conversations of a file, folder or archive, and notes on what was skipped or changed.

    `name` is what the user calls the file. Without it the path is the user's own, and its siblings serve as
    `sidecar files`. `on_progress` gets the bytes done and the bytes in all.
    UnreadableFile, whose message starts with the name, can come after some conversations have.
    Close the generator if you stop early, so that unpacked files go at once.
    """
    progress = ReadProgress(on_progress)
    with open_bundle(path, name, options, sidecars, progress.repeat) as bundle:
        yield from read_bundle(bundle, make_plan(bundle, READERS, format), READERS, progress)
