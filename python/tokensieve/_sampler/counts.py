"""The work that one text has taken so far."""

from dataclasses import dataclass


@dataclass(slots=True)
class Counts:
    """The fields of a trace's `Totals`, while they still grow."""

    prompt_tokens: int = 0
    forward_passes: int = 0
    rule_calls: int = 0
    prefill_seconds: float = 0.0
    decode_seconds: float = 0.0
    mask_seconds: float = 0.0
    compile_seconds: float = 0.0
    rule_seconds: float = 0.0

    def add_pass(self, seconds: float, *, is_prefill: bool) -> None:
        self.forward_passes += 1
        if is_prefill:
            self.prefill_seconds += seconds
        else:
            self.decode_seconds += seconds
