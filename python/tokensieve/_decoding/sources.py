"""A constraint as a server's request spells it: a schema, a pattern, a grammar or a tag."""

import json
import re
from typing import Literal, NamedTuple

from .._constraints.base import Constraint
from .._constraints.grammar import Grammar
from .._constraints.json_schema import JsonSchema
from .._constraints.lark import Lark
from .._constraints.phrases import Choice
from .._constraints.regex import Regex
from .._constraints.structural_tag import StructuralTag
from .._errors import ConstraintError
from .payload import from_payload

Kind = Literal["json", "regex", "choice", "grammar", "structural_tag", "payload"]

MAX_WHITESPACE = 64
_GBNF_RULE = re.compile(r"^[ \t]*+[\w-]++\s*+::=", re.MULTILINE)


class Source(NamedTuple):
    kind: Kind
    text: str
    """For `choice`, a JSON list. A `grammar` is GBNF or Lark."""
    max_whitespace: int = MAX_WHITESPACE
    extra_keys: bool = True

    def build(self) -> Constraint:
        match self.kind:
            case "json":
                return JsonSchema(
                    self.text, max_whitespace=self.max_whitespace, extra_keys=self.extra_keys
                )
            case "regex":
                return Regex(self.text)
            case "choice":
                return Choice(json.loads(self.text))
            case "grammar":
                return Grammar(self.text) if _GBNF_RULE.search(self.text) else Lark(self.text)
            case "structural_tag":
                return StructuralTag(self.text)
            case "payload":
                return from_payload(self.text)


def check_allows_compact_json(whitespace_pattern: Constraint, name: str) -> None:
    """We obey a pattern for JSON's whitespace by writing none, which the pattern must allow."""
    if not whitespace_pattern.matches(""):
        hint = "leave it out, or let it match the empty text"
        raise ConstraintError(
            f"{name} can't make whitespace compulsory: {hint}", kind="unsupported", hint=hint
        )
