"""The name model: fetched once, converted to ONNX, and run on ONNX Runtime."""

from datasets.masking.model.store import ModelUnavailable, ensure_model, is_ready

__all__ = ["ModelUnavailable", "ensure_model", "is_ready"]
