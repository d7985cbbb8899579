"""Getting the model, from a stand-in hub on loopback that serves a tiny encoder."""

import hashlib
import io
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save
from sentencepiece import SentencePieceTrainer

from datasets.masking import mask_conversation
from datasets.masking.model import ModelUnavailable, ensure_model, is_ready, store
from datasets.masking.model.effort import Effort
from datasets.masking.model.graph import DENSE_LAYERS, DILATIONS, LOWER_LAYERS, NORMS
from datasets.masking.model.tagger import CLASSES, load_tagger
from tests.factories.masking import conversation


def tiny_files(folder):
    """The hub's files, and trained weights that fit them."""
    vocabulary = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(["Hello a ¶"]),
        model_writer=vocabulary,
        model_type="char",
        vocab_size=9,
        minloglevel=2,
    )
    encoder = {"embeddings.LayerNorm.weight": (12,), "embeddings.LayerNorm.bias": (12,)}
    for table, rows in (("word", 20), ("position", 514), ("token_type", 1)):
        encoder[f"embeddings.{table}_embeddings.weight"] = (rows, 12)
    tagger = {}
    for head in ("head", "early_head"):
        tagger |= {f"{head}.weight": (len(CLASSES), 12), f"{head}.bias": (len(CLASSES),)}
    for layer in range(LOWER_LAYERS + 1):
        for name, path in DENSE_LAYERS.items():
            encoder[f"encoder.layer.{layer}.{path}.weight"] = (12, 12)
            shapes = {"down": (2, 12), "up": (12, 2), "bias": (12,)}
            tagger |= {f"layers.{layer}.{name}.{part}": shape for part, shape in shapes.items()}
        tagger |= {f"layers.{layer}.{name}.{part}": (12,) for name in NORMS for part in ("weight", "bias")}
    screen = {
        "entry.weight": (4, 12),
        "entry.bias": (4,),
        "head.weight": (len(CLASSES), 4),
        "head.bias": (len(CLASSES),),
    }
    for number in range(len(DILATIONS)):
        screen |= {f"layers.{number}.weight": (4, 4, 3), f"layers.{number}.bias": (4,)}
    random = np.random.default_rng(1)

    def filled(shapes, prefix=""):
        return save({prefix + name: random.random(shape, np.float32) for name, shape in shapes.items()})

    folder.mkdir()
    for name, shapes in (("tagger", tagger), ("screen", screen)):
        (folder / name).write_bytes(filled(shapes))
    return {store.VOCABULARY: vocabulary.getvalue(), store.WEIGHTS: filled(encoder, "roberta.")}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        body = self.server.files.get(self.path.rsplit("/", 1)[-1])
        self.send_response(404 if body is None else 200)
        self.send_header("X-Repo-Commit", store.REVISION)
        self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
        self.send_header("Content-Length", len(body or b""))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.server.fetched.append(self.path.rsplit("/", 1)[-1])
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files, server.fetched = tiny_files(tmp_path / "trained"), []
    for name in store.TRAINED:
        monkeypatch.setitem(store.TRAINED, name, tmp_path / "trained" / name)
    pins = {name: (len(body), hashlib.sha256(body).hexdigest()) for name, body in server.files.items()}
    monkeypatch.setattr(store, "FILES", pins)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("TURNMARK_MODELS", str(tmp_path))
    monkeypatch.delenv("TURNMARK_NAME_MODEL", raising=False)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_two_callers_share_one_download_and_the_original_is_removed(hub, tmp_path):
    progress = []
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(ensure_model, [lambda *step: progress.append(step)] * 2)
    total = sum(map(len, hub.files.values()))
    assert (first, sorted(hub.fetched)) == (second, sorted(hub.files))
    assert (progress[0], progress[-1], progress) == ((0, total), (total, total), sorted(progress))
    assert not list(tmp_path.rglob("*.safetensors*"))
    tagger = load_tagger(first)
    tokens = tagger.tokenizer.encode("Hello a " * 300)
    [(start, chances)] = tagger.tag(tokens, Effort(CLASSES, 0, 0, 1), bool)
    assert (start, chances.shape) == (0, (len(tokens.ids), len(CLASSES)))


def test_an_interrupted_download_is_finished_later(hub):
    def cancel(done, total):
        if done > total / 2:
            raise InterruptedJob

    class InterruptedJob(Exception):
        pass

    with pytest.raises(InterruptedJob):
        ensure_model(cancel)
    assert not is_ready()
    assert (ensure_model() / "upper.onnx").is_file()


def test_a_wrong_file_is_refused_and_not_kept(hub):
    good = hub.files[store.WEIGHTS]
    hub.files[store.WEIGHTS] = good[:-1] + b"?"
    with pytest.raises(ModelUnavailable, match="wrong checksum"):
        ensure_model()
    assert not is_ready()
    hub.files[store.WEIGHTS] = good
    assert ensure_model().is_dir()


def test_full_masking_never_falls_back(hub):
    hub.files.clear()
    with pytest.raises(ModelUnavailable, match=r"could not be downloaded.*patterns only"):
        mask_conversation(conversation("I am Tom"), mode="full")


def test_a_folder_of_ones_own_is_used_and_a_broken_one_is_named(hub, tmp_path, monkeypatch):
    own = ensure_model().rename(tmp_path / "own")
    monkeypatch.setenv("TURNMARK_NAME_MODEL", str(own))
    assert ensure_model() == own
    (own / "upper.onnx").write_bytes(b"not a graph")
    with pytest.raises(ModelUnavailable, match="Correct TURNMARK_NAME_MODEL"):
        mask_conversation(conversation("I am Tom"), mode="full")


def test_a_copy_of_an_earlier_model_is_refused(hub, tmp_path, monkeypatch):
    for name in ("model.onnx", "config.json", "vocab.txt"):
        (tmp_path / name).touch()
    monkeypatch.setenv("TURNMARK_NAME_MODEL", str(tmp_path))
    with pytest.raises(
        ModelUnavailable, match=f"no name model for this version. Copy the folder {store.FOLDER}"
    ):
        ensure_model()
