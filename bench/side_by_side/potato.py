"""Potato, on gunicorn as its own container runs it: one process, since its state is in memory."""

import json
import math
import re
import secrets
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from pyarrow import parquet

from bench.side_by_side.environments import PeerServer, bare_env, install, version_of
from bench.side_by_side.load import label
from bench.side_by_side.product import Export, Labeller, Product, Rating
from bench.side_by_side.tab import RequestFailed, Tab
from bench.side_by_side.work import QUESTIONS, RATERS, question_at

PACKAGE = "potato-annotation"
# pyarrow is for its Parquet export.
REQUIREMENTS = [f"{PACKAGE}==2.12.*", "gunicorn", "pyarrow"]
TRIAL_SECONDS = 5
ITEM_ON_PAGE = re.compile(rb'<input id="instance_id"[^>]* value="(chat-\d+)"')


class Setup(NamedTuple):
    threads: int
    # -1 hands out one item at a time. Left unset, every worker would be handed the whole study.
    items_each: int

    def __str__(self) -> str:
        handing = "items one at a time" if self.items_each < 0 else f"{self.items_each} items each at sign-in"
        return f"threads: {self.threads}, {handing}"


def config(setup: Setup, admin_key: str) -> dict[str, Any]:
    schemes = [
        {
            "annotation_type": "radio",
            "name": question.key,
            "description": question.key,
            "labels": question.choices,
            "turn_level": True,
            "turn_binding": {"field": "turns", "speakers": [question.role]},
        }
        for question in QUESTIONS
    ]
    return {
        "annotation_task_name": "Study",
        "task_dir": ".",
        "output_annotation_dir": "output",
        "data_files": ["chats.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "turns"},
        "instance_display": {"fields": [{"key": "turns", "type": "dialogue"}]},
        "annotation_schemes": schemes,
        "num_annotators_per_item": RATERS,
        "assignment_strategy": "fixed_order",
        "max_annotations_per_user": setup.items_each,
        "search": {"enabled": False},
        "require_password": False,
        "secret_key": secrets.token_hex(),
        "admin_api_key": admin_key,
    }


def packed(choices: list[str]) -> dict[str, str]:
    """The page keeps all of a question's answers in one string of JSON."""
    turns: dict[str, dict[str, Any]] = defaultdict(dict)
    for turn, choice in enumerate(choices):
        question = question_at(turn)
        turns[question.key][f"t{turn}"] = {
            "speaker": question.role,
            "step_type": "observation",
            "value": choice,
        }
    return {
        key: json.dumps({"v": 1, "schema_type": "radio", "turns": given}, separators=(",", ":"))
        for key, given in turns.items()
    }


def unpacked(strings: list[str]) -> tuple[str, ...]:
    given = {
        int(turn[1:]): each["value"] for text in strings for turn, each in json.loads(text)["turns"].items()
    }
    return tuple(given[turn] for turn in sorted(given))


class PotatoLabeller(Labeller):
    def __init__(self, port: int, name: str) -> None:
        self.tab = Tab(port)
        self.tab.post_form("/auth", action="login", email=name)
        self.tab.headers["X-Potato-Navigation"] = "1"
        self.item = ""
        self._load_page()

    def _load_page(self) -> None:
        found = ITEM_ON_PAGE.search(self.tab.get("/annotate").body)
        self.has_moved_on = False
        if found and found[1].decode() == self.item:
            raise RequestFailed("Next led to the same item.")
        self.item, self.has_item = found[1].decode() if found else "", bool(found)

    def autosave(self, choices: list[str]) -> None:
        body = {
            "instance_id": self.item,
            "annotations": {f"{key}:::_data": text for key, text in packed(choices).items()},
            "cleared_schemas": [],
            "span_annotations": [],
            "client_timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "response_time_seconds": 4.0 * len(choices),
        }
        reply = self.tab.post("/updateinstance", body).json()
        if reply.get("status") != "success":
            raise RequestFailed(f"A save was refused: {reply}")

    def submit(self, choices: list[str]) -> None:
        self.autosave(choices)

    def fetch_next(self) -> None:
        # If it was the page that failed, the worker only reloads it.
        if not self.has_moved_on:
            self.tab.post("/annotate", {"action": "next_instance", "instance_id": self.item})
            self.has_moved_on = True
        self._load_page()


class Potato(Product):
    title = "Potato"

    def start(self, stack: ExitStack) -> None:
        self.python = install(self.environments, PACKAGE, REQUIREMENTS)
        self.version = version_of(self.python, PACKAGE)
        self.admin_key = secrets.token_hex()
        self.running = stack.enter_context(ExitStack())
        # The fastest depends on the disk and the cores, so each gets a trial. Its own default is 8 threads.
        share = math.ceil(self.work.conversations * RATERS / self.work.workers)
        rates = {
            each: self._try(each) for each in (Setup(8, -1), Setup(1, -1), Setup(8, share), Setup(1, share))
        }
        self.chosen = max(rates, key=rates.__getitem__)
        trials = "; ".join(f"{rate} with {each}" for each, rate in rates.items())
        self.setup = (
            f"gunicorn (1 process, {self.chosen}), no search index. Cycles a second in trials: {trials}"
        )

    def _try(self, setup: Setup) -> float:
        self.chosen = setup
        self.prepare_import()()
        return label(self, min(TRIAL_SECONDS, self.work.seconds), has_autosave=False)["cycles_per_second"]

    def prepare_import(self) -> Callable[[], object]:
        """It has no import: a server is one study, and reads the file at every start."""
        self.running.close()
        self.server = server = self.running.enter_context(closing(PeerServer()))
        with (server.folder / "chats.jsonl").open("w") as file:
            for chat in self.work.chats:
                turns = [{"speaker": turn["role"], "text": turn["text"]} for turn in chat["turns"]]
                print(json.dumps({"id": chat["id"], "turns": turns}), file=file)
        (server.folder / "config.yaml").write_text(json.dumps(config(self.chosen, self.admin_key)))
        server.env = bare_env(server.folder)
        server.command = [
            *(self.python, "-m", "gunicorn", "--bind", f"127.0.0.1:{server.port}"),
            *("--workers", 1, "--threads", self.chosen.threads, "--timeout", 600, "--keep-alive", 600),
            "potato.flask_server:create_app('config.yaml')",
        ]
        return server.start

    def open_study(self) -> None:
        """Its start opened it."""

    def settle(self) -> None:
        """It has no database server to keep up."""

    def labeller(self, number: int) -> Labeller:
        return PotatoLabeller(self.server.port, f"worker-{number}")

    def stored(self) -> list[Rating]:
        return [
            (name, unpacked([text for _, text in labels]))
            for path in self.server.folder.glob("output/*/user_state.json")
            for name, labels in json.loads(path.read_bytes())["instance_id_to_label_to_value"].items()
            if labels
        ]

    def finish_study(self) -> None:
        """Writes its files of workers' state, without the timings and clicks that real work would add."""
        start = self.prepare_import()
        labels: dict[int, dict[str, Any]] = defaultdict(dict)
        for chat, given in zip(self.work.chats, self.work.ratings(), strict=True):
            for rater, choices in given.items():
                pairs = [[{"schema": key, "name": "_data"}, text] for key, text in packed(choices).items()]
                labels[rater][chat["id"]] = pairs
        for rater, own in labels.items():
            folder = self.server.folder / "output" / f"worker-{rater}"
            folder.mkdir(parents=True)
            state = {
                "user_id": folder.name,
                "instance_id_ordering": list(own),
                "instance_id_to_label_to_value": own,
            }
            (folder / "user_state.json").write_text(json.dumps(state))
        start()

    def exports(self) -> list[Export]:
        """None holds both text and answers. Parquet reads both and writes the text, so it comes closest."""

        def from_server(kind: str) -> Path:
            with closing(Tab(self.server.port, timeout=1800)) as tab:
                tab.headers["X-API-Key"] = self.admin_key
                reply = tab.post("/admin/api/export", {"format": kind, "output": kind}).json()
            if not reply["success"]:
                raise RequestFailed(f"The export failed: {reply['errors']}")
            return self.server.folder / kind

        def from_command() -> Path:
            self.server.run(
                self.python, "-m", "potato.export", "-c", "config.yaml", "-f", "parquet", "-o", "own"
            )
            return self.server.folder / "own"

        def count_rows(folder: Path) -> int:
            return parquet.read_metadata(folder / "annotations.parquet").num_rows

        def count_lines(folder: Path) -> int:
            return (folder / "annotations.jsonl").read_bytes().count(b"\n")

        return [
            Export(
                "Parquet without turns' answers, by the server", lambda: from_server("parquet"), count_rows
            ),
            Export("Parquet without turns' answers, by command", from_command, count_rows),
            Export("JSONL without the text, by the server", lambda: from_server("jsonl"), count_lines, False),
        ]
