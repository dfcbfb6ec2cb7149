"""The constraints of a server's recent requests, each built within bounds and built once."""

import threading
import warnings
from collections import OrderedDict
from logging import Logger
from time import thread_time

from .._constraints.base import Constraint
from .._constraints.json_schema import JsonSchema
from .._errors import ConstraintError
from .._vocabulary.vocabulary import Vocabulary
from . import sources
from .payload import MAX_CHARACTERS
from .sources import Source
from .trial import check_cost

# The cache is full at this many constraints, or characters, or seconds spent on building them. The
# seconds stand for memory, which the engine can't report: a short source may grow large.
MAX_ENTRIES = 1024
_TOTAL_CHARACTERS = 4 * MAX_CHARACTERS
_TOTAL_SECONDS = 5.0

# For a server's vocabulary. A schema's states and masks take about half a mebibyte.
MASK_BYTES = 1 << 30
# So many stay, however much their masks take.
MIN_ENTRIES = 64


class SourceCache:
    """The same object for the same source, so that its states and masks are shared too."""

    def __init__(self, log: Logger) -> None:
        self._log = log
        self._lock = threading.Lock()
        self._entries: OrderedDict[Source, tuple[Constraint, float]] = OrderedDict()
        self._fullness = 0.0
        # They are logged instead, since Python keeps the text of each warning for ever.
        warnings.filterwarnings("ignore", category=UserWarning, module=sources.__name__)

    def constraint(self, source: Source, *, is_vetted: bool = False) -> Constraint:
        """`is_vetted` says that another process of this server has already built it."""
        if len(source.text) > MAX_CHARACTERS:
            raise ConstraintError(
                f"the constraint takes {len(source.text):,} characters, past a request's limit "
                f"of {MAX_CHARACTERS:,}",
                kind="limit",
            )
        with self._lock:
            if entry := self._entries.get(source):
                self._entries.move_to_end(source)
                return entry[0]
        if not is_vetted:
            check_cost(source)
        began = thread_time()
        constraint = _built(source)
        seconds = thread_time() - began
        if not is_vetted and isinstance(constraint, JsonSchema):
            for warning in constraint.warnings:
                self._log.warning("In a request's schema: %.500s", warning)
        share = max(1 / MAX_ENTRIES, len(source.text) / _TOTAL_CHARACTERS, seconds / _TOTAL_SECONDS)
        return self._keep(source, constraint, share)

    def make_room_in(self, vocabulary: Vocabulary) -> None:
        """Call it for each request. Masks last as long as their constraint, and once they fill
        the budget, those of running requests are dropped with the rest.
        """
        with self._lock:
            for _ in range(2):
                is_crowded = vocabulary.cache_bytes > vocabulary.cache_budget // 4
                if is_crowded and len(self._entries) > MIN_ENTRIES:
                    self._drop_oldest()

    def share_of(self, source: Source) -> float:
        """How much of the cache it fills. One that others have just pushed out counts as large."""
        with self._lock:
            return entry[1] if (entry := self._entries.get(source)) else 0.25

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._fullness = 0.0

    def _keep(self, source: Source, constraint: Constraint, share: float) -> Constraint:
        with self._lock:
            if entry := self._entries.get(source):  # Another thread was quicker.
                return entry[0]
            self._entries[source] = constraint, share
            self._fullness += share
            while self._fullness > 1 and len(self._entries) > 1:
                self._drop_oldest()
        return constraint

    def _drop_oldest(self) -> None:
        _, (_, share) = self._entries.popitem(last=False)
        self._fullness -= share


def _built(source: Source) -> Constraint:
    try:
        return source.build()
    except (Exception, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as panic:  # A panic in Rust is no `Exception`, and would stop the server.
        raise RuntimeError(f"tokensieve failed on this constraint: {panic!r}") from panic
