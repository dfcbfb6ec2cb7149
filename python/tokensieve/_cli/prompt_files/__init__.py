"""`tokensieve generate --input FILE --output FILE.jsonl`: a text for each row of a file.

`reading` gives the rows, `answers` is the output file, and `running` fills it.
"""

from .running import add_arguments, run

__all__ = ["add_arguments", "run"]
