"""What a constraint is made of."""

from ..._constraints.base import Constraint


def holds(constraint: Constraint | None, *kinds: str) -> bool:
    """Whether it, or a part of it at any depth, is of one of these kinds."""
    if constraint is None:
        return False
    return constraint._kind in kinds or any(holds(part, *kinds) for part in constraint._held)
