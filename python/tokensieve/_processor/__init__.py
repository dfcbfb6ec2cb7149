"""The logits processor for transformers, and the parts that the one for vLLM shares."""
