"""Getting the model, from a stand-in hub on loopback that serves a tiny BERT."""

import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save

from datasets.masking import mask_conversation
from datasets.masking.model import ModelUnavailable, ensure_model, is_ready, store
from datasets.masking.model.tagger import load_tagger
from tests.masking.records import conversation

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "The", "a", "Hello"]


def tiny_bert():
    layer = "bert.encoder.layer.0"
    dense = ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense")
    shapes = {"classifier.weight": (2, 8), "classifier.bias": (2,)}
    for table, rows in (("word", len(WORDS)), ("position", 512), ("token_type", 2)):
        shapes[f"bert.embeddings.{table}_embeddings.weight"] = (rows, 8)
    for name in (*dense, "intermediate.dense", "output.dense"):
        shapes |= {f"{layer}.{name}.weight": (8, 8), f"{layer}.{name}.bias": (8,)}
    for name in ("bert.embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.LayerNorm.weight": (8,), f"{name}.LayerNorm.bias": (8,)}
    random = np.random.default_rng(1)
    config = {"num_hidden_layers": 1, "num_attention_heads": 2, "layer_norm_eps": 1e-12}
    return {
        "config.json": json.dumps(config | {"id2label": {"0": "O", "1": "B-PER"}}).encode(),
        "vocab.txt": "\n".join(WORDS).encode(),
        store.WEIGHTS: save({name: random.random(shape, np.float32) for name, shape in shapes.items()}),
    }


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
    server.files, server.fetched = tiny_bert(), []
    pins = {name: (len(body), hashlib.sha256(body).hexdigest()) for name, body in server.files.items()}
    monkeypatch.setattr(store, "FILES", pins)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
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
    assert len(load_tagger(first).tag(("Hello", "a") * 300)) == 600


def test_an_interrupted_download_is_finished_later(hub):
    def cancel(done, total):
        if done > total / 2:
            raise InterruptedJob

    class InterruptedJob(Exception):
        pass

    with pytest.raises(InterruptedJob):
        ensure_model(cancel)
    assert not is_ready()
    assert (ensure_model() / "model.onnx").is_file()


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
    (own / "model.onnx").write_bytes(b"not a graph")
    with pytest.raises(ModelUnavailable, match="Correct TURNMARK_NAME_MODEL"):
        mask_conversation(conversation("I am Tom"), mode="full")
