"""Where the model is kept, and how it gets there."""

import fcntl
import hashlib
import io
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

REPOSITORY = "dslim/bert-base-NER"
REVISION = "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"
WEIGHTS = "model.safetensors"
# Size and SHA-256.
FILES = {
    "config.json": (829, "a5dc77a0d60dadf5645103017f3c7b8ece4ef1b450bc1ea68e17da1d3ae7e515"),
    "vocab.txt": (213_450, "eeaa9875b23b04b4c54ef759d03db9d1ba1554838f8fb26c5d96fa551df93d02"),
    WEIGHTS: (433_292_294, "b04492186cfb45a64908487a17a9f8d6ddec3a403ef39db5bca688f0fa702a34"),
}
# Raise the number when the graph changes, so that old conversions are not used.
FOLDER = "bert-base-NER-int8-2"
ADVICE = "Try again, set TURNMARK_NAME_MODEL to a folder with a copy, or mask with patterns only."

OnProgress = Callable[[int, int], None]


class ModelUnavailable(Exception):
    """The name model cannot be had. The message is for the lead."""


def model_folder() -> Path:
    if own := os.environ.get("TURNMARK_NAME_MODEL"):
        return Path(own).expanduser()
    return Path(os.environ.get("TURNMARK_MODELS") or "~/.cache/turnmark/models").expanduser() / FOLDER


def graph_in(folder: Path) -> Path | None:
    return next(
        (path for path in (folder / "model.onnx", folder / "onnx/model.onnx") if path.is_file()), None
    )


def is_ready() -> bool:
    """Whether `full` masking can start without a download."""
    folder = model_folder()
    has_words = (folder / "vocab.txt").is_file() or (folder / "tokenizer.json").is_file()
    return has_words and (folder / "config.json").is_file() and graph_in(folder) is not None


def ensure_model(on_progress: OnProgress | None = None) -> Path:
    """The model's folder. The first call downloads it, reporting bytes done and bytes in all."""
    folder = model_folder()
    try:
        if is_ready():
            return folder
        if os.environ.get("TURNMARK_NAME_MODEL"):
            raise ModelUnavailable(
                f"TURNMARK_NAME_MODEL is {folder}, which holds no name model. It needs model.onnx, "
                "config.json, and tokenizer.json or vocab.txt. Correct it, or mask with patterns only."
            )
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_name(f"{FOLDER}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Another process may have finished while this one waited.
            if not is_ready():
                _install(folder, on_progress or (lambda done, total: None))
    except OSError as error:
        raise ModelUnavailable(
            f"The name model could not be saved in {folder.parent}: {error.strerror}. "
            "Set TURNMARK_MODELS to a folder with 600 MB free, or mask with patterns only."
        ) from error
    return folder


def _install(folder: Path, on_progress: OnProgress) -> None:
    """Works in a folder beside the real one, which appears whole or not at all."""
    from datasets.masking.model.graph import convert

    download, building = (folder.with_name(f"{FOLDER}.{stage}") for stage in ("download", "building"))
    total, done = sum(size for size, _digest in FILES.values()), 0
    on_progress(0, total)
    for name, (size, digest) in FILES.items():
        _fetch(name, download, lambda count, base=done: on_progress(min(base + count, total), total))  # type: ignore[misc]
        with (download / name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                shutil.rmtree(download)
                raise ModelUnavailable(f"The name model's {name} arrived with the wrong checksum. {ADVICE}")
        done += size
        on_progress(done, total)
    for stale in (building, folder):
        shutil.rmtree(stale, ignore_errors=True)
    building.mkdir()
    convert(download / WEIGHTS, download / "config.json", building / "model.onnx")
    for name in FILES.keys() - {WEIGHTS}:
        shutil.copyfile(download / name, building / name)
    for path in building.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
    building.rename(folder)
    shutil.rmtree(download)


def _fetch(name: str, folder: Path, on_bytes: Callable[[int], None]) -> None:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    interruptions: list[Exception] = []

    class Progress(tqdm):
        def __init__(self, *_arguments: Any, **options: Any) -> None:
            super().__init__(file=io.StringIO(), disable=True)
            self.count = options.get("initial") or 0

        def update(self, n: float | None = 1) -> None:
            self.count += int(n or 0)
            try:
                on_bytes(self.count)
            except Exception as error:  # A cancelled job stops the download this way.
                interruptions.append(error)
                raise

    try:
        hf_hub_download(
            REPOSITORY,
            name,
            revision=REVISION,
            local_dir=folder,
            token=False,
            endpoint=os.environ.get("HF_ENDPOINT") or None,
            tqdm_class=Progress,
        )
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        if interruptions:
            raise interruptions[0] from None
        if isinstance(error, OSError) and error.errno and error.filename:
            raise
        raise ModelUnavailable(
            f"The name model ({REPOSITORY}, 433 MB) could not be downloaded from Hugging Face "
            f"({type(error).__name__}). {ADVICE}"
        ) from error
