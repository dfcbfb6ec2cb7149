"""The words and figures that the terminal and the page share."""

from __future__ import annotations

import itertools
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import Backtrack, Draft, Step, Trace

FORCED_MASS = 0.05
"""A step with less allowed mass than this counts as forced."""

KINDS = {
    "own": "the model's own choice",
    "replacement": "a replacement",
    "violation": "a violation",
    "fixed": "fixed by the constraint",
}

# Control codes, lone surrogates, and the marks that reorder the text around them.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """`text` with anything that could drive a terminal spelt out. Newlines and tabs stay."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def quoted(text: str) -> str:
    """`text` on one line, in quotes, so that its spaces show."""
    return "“" + visible(text).replace("\n", "\\n").replace("\t", "\\t") + "”"


def space_and_word(text: str) -> tuple[str, str]:
    """Marks look best around a token's word, without the space that leads it."""
    word = text.lstrip(" ") or text
    return text.removesuffix(word), word


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def allowed(step: Step) -> str:
    why = ", as the text had to end in time" if step.by_budget or step.was_hurried else ""
    return f"{percent(step.allowed_mass)} allowed{why}"


def chosen_label(step: Step) -> str:
    """An end token or part of a character adds no text, but has a name."""
    labels = (c.text for c in step.candidates if c.token_id == step.token_id)
    return step.text or next(labels, "")


def reason(backtrack: Backtrack) -> str:
    if backtrack.reason == "low_mass":
        return f"{percent(backtrack.allowed_mass)} allowed next"
    return "refused by a rule" if backtrack.reason == "rule" else "a dead end"


def sentences(trace: Trace) -> list[list[Draft]]:
    """The drafts of each sentence."""
    by_position = itertools.groupby(trace.drafts, key=lambda draft: draft.position)
    return [list(drafts) for _, drafts in by_position]


def verdict(draft: Draft) -> str:
    brings = [f"brings in {', '.join(draft.required)}"] if draft.required else []
    return visible("; ".join([f"surprise {draft.surprise:.2f}", *brings, *draft.faults]))


def outcome(trace: Trace) -> str:
    ending = {
        "stop": "ended by the model",
        "length": "reached the token limit",
        "refused": "refused",
    }[trace.finish_reason]
    if trace.finish_reason == "stop" and trace.steps and trace.steps[-1].text:
        ending = "ended by a stop string"
    elif trace.finish_reason == "stop" and trace.drafts:
        ending = "ended"
    hurried = ", hurried" if any(step.was_hurried for step in trace.steps) else ""
    return f"{ending}, {'complete' if trace.is_complete else 'not complete'}{hurried}"


def totals(trace: Trace) -> list[str]:
    """Two lines: the counts, then the times."""
    work = trace.totals
    counts = [
        counted(len(trace.steps), "token"),
        counted(len(trace.backtracks), "step back", "steps back"),
        counted(trace.forced_steps, "forced step"),
        counted(work.forward_passes, "forward pass", "forward passes"),
    ]
    times = [
        f"prefill {_duration(work.prefill_seconds)}",
        f"decode {_duration(work.decode_seconds)}",
        f"masks {_duration(work.mask_seconds)}",
        f"compiling {_duration(work.compile_seconds)}",
    ]
    if trace.drafts:
        counts.insert(1, counted(len(trace.drafts), "draft"))
    if work.rule_calls:
        counts.append(counted(work.rule_calls, "rule call"))
        times.append(f"rules {_duration(work.rule_seconds)}")
    return [f"{', '.join(counts)}; {outcome(trace)}", f"Time: {', '.join(times)}"]


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
