"""What a constraint is made of."""

from ..._constraints.base import Constraint, within


def holds(constraint: Constraint | None, *kinds: str) -> bool:
    """Whether it, or a part of it at any depth, is of one of these kinds."""
    return constraint is not None and any(part._kind in kinds for part in within(constraint))
