"""Word lists and ban lists. A file becomes rows, a column is chosen, and its cells are read."""

from .reading import read_entries
from .table import Where

__all__ = ["Where", "read_entries"]
