"""Write BERT's weights as an int8 ONNX graph that reads one unpadded sequence. This needs no torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

FUSED = "com.microsoft"
# Processors without VNNI add pairs of products in 16 bits, which larger weights would overflow.
LARGEST_WEIGHT = 64


def _quantise(rows: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-8) / largest
    return np.rint(rows / scales[:, None]).astype(np.int8), scales.astype(np.float32)


class _Graph:
    def __init__(self, weights: Any, epsilon: float) -> None:
        self.weight = weights.get_tensor
        self.epsilon = epsilon
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"w{len(self.constants)}"))
        return self.constants[-1].name

    def pair(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias")

    def dense(self, value: str, layer: str) -> str:
        weight, bias = self.pair(layer)
        rows, scales = _quantise(weight, LARGEST_WEIGHT)
        return self.add("DynamicQuantizeMatMul", value, rows.T, scales, "", bias, domain=FUSED)

    def add_and_norm(self, value: str, other: str, layer: str) -> str:
        # Measured faster than the fused SkipLayerNormalization, which the tagger therefore turns off.
        inputs = (self.add("Add", value, other), *self.pair(f"{layer}.LayerNorm"))
        return self.add("LayerNormalization", *inputs, epsilon=self.epsilon)

    def embed(self, ids: str) -> str:
        rows, scales = _quantise(self.weight("bert.embeddings.word_embeddings.weight"), 127)
        words = self.add("Cast", self.add("Gather", rows, ids), to=TensorProto.FLOAT)
        words = self.add("Mul", words, self.add("Gather", scales[:, None], ids))
        places = self.weight("bert.embeddings.position_embeddings.weight")
        places = places + self.weight("bert.embeddings.token_type_embeddings.weight")[0]
        length = self.add("Shape", ids, start=1)
        used = self.add("Slice", places[None], np.array([0], np.int64), length, np.array([1], np.int64))
        return self.add_and_norm(words, used, "bert.embeddings")

    def encode(self, value: str, layer: str, heads: int) -> str:
        parts = [self.dense(value, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = self.add("MultiHeadAttention", *parts, num_heads=heads, domain=FUSED)
        attended = self.dense(attended, f"{layer}.attention.output.dense")
        value = self.add_and_norm(attended, value, f"{layer}.attention.output")
        wide = self.add("Gelu", self.dense(value, f"{layer}.intermediate.dense"), domain=FUSED)
        return self.add_and_norm(self.dense(wide, f"{layer}.output.dense"), value, f"{layer}.output")


def convert(weights: Path, config: Path, target: Path) -> None:
    settings = json.loads(config.read_text())
    with safe_open(weights, framework="numpy") as tensors:
        graph = _Graph(tensors, settings["layer_norm_eps"])
        value = graph.embed("input_ids")
        for number in range(settings["num_hidden_layers"]):
            value = graph.encode(value, f"bert.encoder.layer.{number}", settings["num_attention_heads"])
        weight, bias = graph.pair("classifier")
        logits = graph.add("Add", graph.add("MatMul", value, weight.T), bias)
    body = helper.make_graph(
        [*graph.nodes, helper.make_node("Identity", [logits], ["logits"])],
        "names",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "length"])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, "length", len(bias)])],
        graph.constants,
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
    onnx.save(helper.make_model(body, opset_imports=versions, ir_version=8), target)
