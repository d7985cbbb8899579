"""A ConvoKit corpus: its five files, with labels in the metadata of utterances and conversations."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO

from datasets.formats.files.folders import Folder
from datasets.formats.records import ConversationRecord
from datasets.formats.writer import DEFAULTS, WriteOptions

# ASCII, because ConvoKit opens its files in the encoding of the reader's locale.
_dump = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False).encode

Object = dict[str, Any]


def write(records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS) -> None:
    with (
        Folder(file) as folder,
        TemporaryFile(dir=options.scratch) as speakers,
        TemporaryFile(dir=options.scratch) as conversations,
    ):
        corpus = _Corpus(speakers, conversations, options)
        with folder.open("utterances.jsonl") as utterances:
            for number, record in enumerate(records, 1):
                utterances.write(corpus.add(f"c{number}", record))
        for name, draft in (("speakers.json", speakers), ("conversations.json", conversations)):
            draft.write(b"\n}\n" if draft.tell() else b"{}\n")
            folder.copy(name, draft)
        folder.add("corpus.json", _dump(options.about))
        folder.add(
            "index.json", _dump({**corpus.index, "overall-index": _types(options.about), "version": 1})
        )


class _Corpus:
    def __init__(self, speakers: IO[bytes], conversations: IO[bytes], options: WriteOptions) -> None:
        self._drafts = {"speakers": speakers, "conversations": conversations}
        self._options = options
        self._contributors: set[str] = set()
        self.index: Object = {f"{part}-index": {} for part in ("utterances", "speakers", "conversations")}

    def add(self, key: str, record: ConversationRecord) -> bytes:
        """Gives its utterances' lines. `key` stands in for its id, which need not be unique in a file."""
        labels = self._labels(record)
        speakers = self._speakers(key, record)
        lines = []
        for index, turn in enumerate(record["turns"]):
            meta = {
                "role": turn["role"],
                "alternatives": turn.get("alternatives") or [],
                "masks": turn.get("masks") or [],
                "meta": turn.get("meta") or {},
                **{kind: by_turn[index] for kind, by_turn in labels.items()},
            }
            self._describe("utterances", meta)
            utterance = {
                "id": f"{key}.{index}",
                "conversation_id": f"{key}.0",
                "reply-to": f"{key}.{index - 1}" if index else None,
                "speaker": speakers[turn["role"], turn.get("speaker")],
                "timestamp": index,
                "text": turn["text"],
                "meta": meta,
            }
            lines.append(_dump(utterance) + "\n")
        meta = {
            "id": record["id"],
            "meta": record.get("meta") or {},
            "personas": record.get("personas") or [],
            "contributor": record.get("contributor") or {},
            **{kind: by_turn[None] for kind, by_turn in labels.items()},
        }
        if self._options.splits:
            meta["split"] = record.get("split", "")
        self._enter("conversations", f"{key}.0", meta)
        return "".join(lines).encode()

    def _labels(self, record: ConversationRecord) -> dict[str, dict[int | None, list[Object]]]:
        labels: dict[str, dict[int | None, list[Object]]] = {}
        if self._options.raw:
            answers = labels["answers"] = defaultdict(list)
            for annotation in record["annotations"]:
                author = {key: value for key, value in annotation.items() if key != "answers"}
                for answer in annotation["answers"]:
                    answers[answer["turn"]].append(
                        {**author, "question": answer["question"], "value": answer["value"]}
                    )
        if self._options.resolved:
            resolved = labels["resolved"] = defaultdict(list)
            for resolution in record.get("resolutions", ()):
                resolved[resolution["turn"]].append({k: v for k, v in resolution.items() if k != "turn"})
        return labels

    def _speakers(self, key: str, record: ConversationRecord) -> dict[tuple[str, str | None], str]:
        """Ids hold across a corpus, so only a known contributor is the same speaker in two conversations."""
        voices = list(dict.fromkeys((turn["role"], turn.get("speaker")) for turn in record["turns"]))
        contributor = (record.get("contributor") or {}).get("id")
        is_alone = sum(role == "user" for role, _name in voices) == 1
        ids = {}
        for role, name in voices:
            if role == "user" and is_alone and contributor:
                id = ids[role, name] = f"contributor.{contributor}"
                if id in self._contributors:
                    continue
                self._contributors.add(id)
            else:
                id = ids[role, name] = f"{key}.{role}" if name is None else f"{key}.{role}.{name}"
            self._enter("speakers", id, {"role": role, "name": name or ""})
        return ids

    def _enter(self, part: str, id: str, meta: Object) -> None:
        self._describe(part, meta)
        draft = self._drafts[part]
        draft.write(b",\n" if draft.tell() else b"{\n")
        draft.write(f"{_dump(id)}:{_dump({'meta': meta, 'vectors': []})}".encode())

    def _describe(self, part: str, meta: Object) -> None:
        # All of a part's entries have the same keys and types.
        if not self.index[f"{part}-index"]:
            self.index[f"{part}-index"] = _types(meta)


def _types(meta: Mapping[str, Any]) -> dict[str, list[str]]:
    return {key: [str(type(value))] for key, value in meta.items()}
