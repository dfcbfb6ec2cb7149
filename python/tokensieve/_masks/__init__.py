"""Bitmasks: `int32[rows, ceil(size / 32)]`, with token `t` at bit `t % 32` of word `t // 32`.

Each array library has a module with `allocate` and `apply`, which loads when it is first needed.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, overload

from .._arguments import instance, integer
from .._errors import ArgumentError, ArgumentTypeError, needing

if TYPE_CHECKING:
    import numpy as np
    import torch
    from numpy.typing import NDArray

# For each library: the name of its array class, and our module.
_LIBRARIES = {"numpy": ("ndarray", ".numpy_arrays"), "torch": ("Tensor", ".torch_tensors")}


@overload
def allocate_bitmask(
    rows: int, vocab_size: int, *, library: Literal["torch"] = "torch"
) -> torch.Tensor: ...
@overload
def allocate_bitmask(
    rows: int, vocab_size: int, *, library: Literal["numpy"]
) -> NDArray[np.int32]: ...
def allocate_bitmask(rows: int, vocab_size: int, *, library: str = "torch") -> Any:
    """Make a bitmask on the CPU that allows every token.

    Token `t` is allowed if bit `t % 32` of the integer at `t // 32` is set. xgrammar, llguidance
    and vLLM use the same layout.

    Args:
        rows: How many sequences it serves.
        vocab_size: How many tokens each row covers.
        library: `"torch"` gives a tensor, and `"numpy"` gives an array without loading torch.

    Returns:
        (Tensor | ndarray): 32-bit integers of the shape `[rows, ceil(vocab_size / 32)]`.

    Raises:
        ArgumentError: A size is out of range, or the library is unknown.
        MissingExtraError: A tensor is asked for, and torch is not installed.
    """
    shape = integer(rows, "rows"), (integer(vocab_size, "vocab_size", least=1) + 31) // 32
    if instance(library, str, "library") not in _LIBRARIES:
        known = " or ".join(map(repr, _LIBRARIES))
        raise ArgumentError(f"library must be {known}, not {library!r}")
    return _module_for(library).allocate(shape)


def apply_bitmask(
    logits: torch.Tensor | NDArray[np.floating[Any]], bitmask: torch.Tensor | NDArray[np.int32]
) -> None:
    """Set the logit of each forbidden token to minus infinity, in place.

    Args:
        logits (Tensor | ndarray): One row of logits or several, of any float type, layout and
            device. Those past the bitmask's end are forbidden.
        bitmask (Tensor | ndarray): A row for each row of logits, or one row that serves them all.

    Raises:
        ArgumentError: The shapes don't fit, or the logits can't be written in place.
        ArgumentTypeError: The logits are not floats, or the bitmask is not `int32`.
    """
    kind: type = type(logits)
    _apply_for(kind)(logits, bitmask)


@cache
def _module_for(library: str) -> Any:
    with needing("a bitmask that is not a numpy array"):
        return import_module(_LIBRARIES[library][1], __name__)


@cache
def _apply_for(kind: type) -> Callable[[Any, Any], None]:
    """Classes are told by name, since `isinstance` would have to load every library."""
    bases = {(base.__module__, base.__name__) for base in kind.__mro__}
    for library, (array_class, _) in _LIBRARIES.items():
        if (library, array_class) in bases:
            apply: Callable[[Any, Any], None] = _module_for(library).apply
            return apply
    raise ArgumentTypeError(f"the logits must be a tensor or an array, not {kind.__name__}")
