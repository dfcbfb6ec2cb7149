"""Tells the source of a grammar from the path of its file."""

import re
from os import PathLike

from .._errors import ArgumentTypeError, ConstraintError
from .base import checked_text

# One line with no rule, directive or comment in it, and with a file's ending or a folder. The
# colon of a Lark rule is told from a drive's by a longer name before it, or by a blank after it.
_PATH = re.compile(r"(?!.*::=|[^/\\]{2,}:|.: |%[a-z]+ )[^\n\r#\"]*(\.\w{1,8}|[/\\][\w-]+)")


def checked_source(source: object, class_name: str) -> str:
    hint = f"to read a file, use {class_name}.from_file"
    if isinstance(source, PathLike):
        raise ArgumentTypeError(f"the grammar must be a str, not a path: {hint}")
    text = checked_text(source, "the grammar")
    if len(text) < 1024 and _PATH.fullmatch(text):
        raise ConstraintError(
            f"{text!r} looks like a path, not a grammar: {hint}", kind="invalid", hint=hint
        )
    return text
