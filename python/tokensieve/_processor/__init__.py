"""The logits processor for transformers."""
