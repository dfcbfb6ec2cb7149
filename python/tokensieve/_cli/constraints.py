"""The options that name a constraint, shared by the commands."""

import argparse
import contextlib
import functools
import operator
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import tokensieve as ts

from .._errors import ArgumentError, ConstraintError
from .._files.faults import naming_file
from .._files.text import read_text
from .._files.word_files import read_entries
from . import prose, structures, word_files
from .inputs import given, names_a_file
from .output import flag, say


def add_arguments(parser: argparse.ArgumentParser, *, has_default: bool = True) -> None:
    kinds = parser.add_argument_group(
        "constraints",
        "The text must satisfy all that are given. Those with a value may be repeated."
        + (" With none, --english applies." if has_default else ""),
    )
    kinds.add_argument(
        "--english",
        action="store_true",
        help="allow only the 3,000 built-in English words and their forms",
    )
    for name, metavar, help_text in (
        ("--words", "FILE", "allow only the words in this list or table"),
        ("--grammar", "FILE", "follow this GBNF grammar"),
        ("--lark", "FILE", "follow this Lark grammar"),
        ("--schema", "FILE", "allow only JSON that is valid under this JSON Schema"),
        ("--regex", "PATTERN", "match this regular expression with the whole text"),
        ("--quote", "FILE", "allow only a verbatim stretch of this file"),
        ("--require", "PHRASE", "require this phrase, as whole words"),
        ("--ban", "FILE|PHRASE", "ban the phrases in this file, or this one phrase"),
        ("--ban-file", "FILE", "as --ban, but the value is always a file"),
        ("--ban-phrase", "PHRASE", "as --ban, but the value is always one phrase"),
        ("--ban-pattern", "PATTERN", "ban every match of this regular expression"),
    ):
        kinds.add_argument(name, action="append", default=[], metavar=metavar, help=help_text)
    kinds.add_argument(
        "--require-any",
        action="append",
        nargs="+",
        default=[],
        metavar="PHRASE",
        help="require at least one of these phrases",
    )
    kinds.add_argument(
        "--at-most",
        action="append",
        type=_at_most,
        default=[],
        metavar="PHRASE=N",
        help="allow this phrase at most N times",
    )
    prose.add_arguments(parser)
    structures.add_arguments(parser)

    details = parser.add_argument_group("constraint details")
    details.add_argument(
        "--extra",
        action="append",
        metavar="WORD",
        help="add this word to --english or --words; may be repeated",
    )
    details.add_argument(
        "--extra-file",
        action="append",
        metavar="FILE",
        help="add every word in this file to --english or --words; may be repeated",
    )
    details.add_argument(
        "--inflect",
        action=argparse.BooleanOptionalAction,
        help="allow English plurals, tenses and comparatives of the listed words (default: on for "
        "--english, off for --words)",
    )
    details.add_argument(
        "--size",
        type=int,
        metavar="N",
        help="keep only the N commonest words of --english, from 300 to 3000",
    )
    details.add_argument(
        "--no-spaces",
        action="store_true",
        default=None,
        help="let the words of --words follow each other directly, as in Chinese or Japanese",
    )
    details.add_argument(
        "--require-inflect",
        action="store_true",
        default=None,
        help="count any English form of a required phrase, such as ran for run",
    )
    details.add_argument(
        "--require-case",
        action="store_true",
        default=None,
        help="count a required phrase only in the letter case in which it was given",
    )
    details.add_argument(
        "--digits",
        action="store_true",
        default=None,
        help="let a word list allow runs of digits too",
    )
    details.add_argument(
        "--punctuation",
        metavar="CHARACTERS",
        help="the marks that may separate listed words, in place of English punctuation",
    )
    details.add_argument(
        "--column",
        type=_column,
        help="the column to read from a table of words or bans: a header, a number from 1, or * "
        "for every cell",
    )
    word_files.add_arguments(details)
    details.add_argument(
        "--encoding",
        help="the encoding of the files that are read, such as cp1251 (default: detected)",
    )
    details.add_argument(
        "--root",
        metavar="RULE",
        help="the rule of --grammar that the whole text matches (default: root)",
    )
    details.add_argument(
        "--start",
        metavar="RULE",
        help="the rule of --lark that the whole text matches (default: start)",
    )
    details.add_argument(
        "--lenient",
        action="store_true",
        default=None,
        help="drop the keywords of --schema that can't be enforced, with a warning, instead of "
        "refusing the schema",
    )
    details.add_argument(
        "--max-whitespace",
        type=int,
        metavar="N",
        help="the longest run of whitespace in JSON (default: 64; 0 is compact)",
    )
    details.add_argument(
        "--max-digits", type=int, metavar="N", help="the longest run of digits in a JSON number"
    )
    details.add_argument(
        "--order",
        choices=("schema", "any"),
        help="whether JSON keys come in the schema's order or in any (default: schema)",
    )
    details.add_argument(
        "--extra-keys",
        action=argparse.BooleanOptionalAction,
        help="allow JSON keys that the schema doesn't mention (default: on)",
    )
    details.add_argument(
        "--quote-unit",
        choices=("word", "sentence", "character"),
        help="what --quote may not cut in two (default: word)",
    )
    for name, help_text in (
        ("--ban-case", "ban a phrase only in the letter case in which it was given"),
        ("--ban-loose", "ban disguises too: other accents, look-alike letters, inner emphasis"),
    ):
        details.add_argument(name, action="store_true", default=None, help=help_text)
    details.add_argument(
        "--ban-match",
        choices=("start", "word", "anywhere"),
        help="ban a phrase at the start of a word, only as whole words, or anywhere (default: "
        "start)",
    )


def build(arguments: argparse.Namespace) -> "ts.Constraint":
    """All that the options ask for, as one constraint. Grammars' warnings go to standard error."""
    return functools.reduce(operator.and_, build_each(arguments))


def build_each(arguments: argparse.Namespace) -> "list[ts.Constraint]":
    """As `build`, with the constraints kept apart."""
    extra = _extra_words(arguments)
    return structures.arranged(
        _completed(list(_parts(arguments, extra)), arguments, extra), arguments
    )


def build_if_any(arguments: argparse.Namespace) -> "ts.Constraint | None":
    """As `build`, for commands where no option means no constraint."""
    extra = _extra_words(arguments)
    parts = list(_parts(arguments, extra))
    if parts or arguments.english:
        return _joined(_completed(parts, arguments, extra), arguments)
    _refuse_idle_details(arguments, uses_english=False)
    return None


def build_for_rows(arguments: argparse.Namespace) -> "Callable[[list[Any]], ts.Constraint]":
    """Gives the constraint of a row, whose own phrases act as more of `--require` would."""
    extra = _extra_words(arguments)
    parts = list(_parts(arguments, extra))
    is_default = not parts and not arguments.english
    parts = _completed(parts, arguments, extra)
    shared = _joined(parts, arguments)
    # Such an option shows that the default list is meant.
    is_default &= not given(
        arguments, "extra", "extra_file", "size", "inflect", "digits", "punctuation"
    )

    def for_row(items: list[Any]) -> "ts.Constraint":
        if not items:
            return shared
        own = _required(items, arguments)
        return _joined([own] if is_default else [*parts, own], arguments)

    return for_row


def _joined(parts: "list[ts.Constraint]", arguments: argparse.Namespace) -> "ts.Constraint":
    return functools.reduce(operator.and_, structures.arranged(parts, arguments))


def _completed(
    parts: "list[ts.Constraint]", arguments: argparse.Namespace, extra: list[str]
) -> "list[ts.Constraint]":
    uses_english = arguments.english or not parts
    if uses_english:
        options = given(arguments, "size", "inflect", "digits", "punctuation")
        parts.insert(0, ts.Words.english(extra=extra, **options))
    _refuse_idle_details(arguments, uses_english)
    if len(arguments.words) + uses_english > 1:
        say("note: only words common to all the word lists are allowed; --extra-file merges lists")
    return parts


def _extra_words(arguments: argparse.Namespace) -> list[str]:
    words = list(arguments.extra or ())
    for word in words:
        if "," in word:
            raise ArgumentError(
                f"--extra {word!r} has a comma: repeat --extra for each word, or use --extra-file"
            )
        # A plain word stays one even if a file has its name.
        if re.search(r"[./\\]", word) and names_a_file(word):
            raise ArgumentError(f"--extra {word!r} looks like a file: use --extra-file")
    for path in arguments.extra_file or ():
        words += _extra_file(path, arguments)
    return words


def _extra_file(path: str, arguments: argparse.Namespace) -> list[str]:
    options = word_files.options(arguments, path)
    read = functools.partial(read_entries, path, encoding=arguments.encoding, **options)
    try:
        return read(column=arguments.column)
    except ConstraintError:
        # --column may be meant for the table of --words, and this file be a plain list.
        if arguments.column is not None and arguments.words:
            with contextlib.suppress(ConstraintError):
                if (words := read()) == read(column="*"):
                    return words
        raise


def _parts(arguments: argparse.Namespace, extra: list[str]) -> "Iterator[ts.Constraint]":
    for path in arguments.words:
        options = given(arguments, "column", "encoding", "inflect", "digits", "punctuation")
        options |= word_files.options(arguments, path)
        yield ts.Words.from_file(path, extra=extra, spaces=not arguments.no_spaces, **options)
    for path in arguments.grammar:
        grammar = ts.Grammar.from_file(path, **given(arguments, "root", "encoding"))
        for warning in grammar.warnings:
            say(f"warning: {path}: {warning}")
        yield grammar
    for path in arguments.lark:
        yield ts.Lark.from_file(path, **given(arguments, "start", "encoding"))
    for path in arguments.schema:
        options = given(
            arguments, "encoding", "lenient", "max_whitespace", "max_digits", "order", "extra_keys"
        )
        with warnings.catch_warnings(action="ignore"):
            schema = ts.JsonSchema.from_file(path, **options)
        for warning in schema.warnings:
            say(f"warning: {path}: {warning}")
        yield schema
    yield from structures.parts(arguments)
    for pattern in arguments.regex:
        yield ts.Regex(pattern)
    for path in arguments.quote:
        source = read_text(path, encoding=arguments.encoding)
        with naming_file(path):
            quote = ts.Quote(source, unit=arguments.quote_unit or "word")
        yield quote
    for phrase in arguments.require:
        if re.search(r"[./\\]", phrase) and names_a_file(phrase):
            say(f"note: --require {phrase!r} requires that very phrase, and reads no file")
    if items := [*arguments.require, *arguments.require_any]:
        yield _required(items, arguments)
    for phrase, times in arguments.at_most:
        yield ts.AtMost(phrase, times)
    if sentences := prose.build_if_any(arguments):
        yield sentences
    if (phrases := _banned_phrases(arguments)) or arguments.ban_pattern:
        yield ts.Ban(
            phrases,
            match=arguments.ban_match or "start",
            case_sensitive=bool(arguments.ban_case),
            loose=bool(arguments.ban_loose),
            patterns=arguments.ban_pattern,
        )


def _required(items: list[Any], arguments: argparse.Namespace) -> "ts.Require":
    inflect, case_sensitive = bool(arguments.require_inflect), bool(arguments.require_case)
    return ts.Require(items, inflect=inflect, case_sensitive=case_sensitive)


def _banned_phrases(arguments: argparse.Namespace) -> list[str]:
    phrases, paths = list(arguments.ban_phrase), list(arguments.ban_file)
    for value in arguments.ban:
        if names_a_file(value):
            paths.append(value)
        elif "," in value:
            raise ArgumentError(
                f"--ban {value!r} has a comma: repeat --ban for each phrase, "
                "or use --ban-phrase if it is one"
            )
        else:
            phrases.append(value)
    for path in paths:
        options = given(arguments, "column", "encoding") | word_files.options(arguments, path)
        phrases += read_entries(path, phrases=True, **options)
    return phrases


def _refuse_idle_details(arguments: argparse.Namespace, uses_english: bool) -> None:
    has_words = uses_english or arguments.words
    has_bans = arguments.ban or arguments.ban_file or arguments.ban_phrase
    has_required = arguments.require or arguments.require_any or getattr(arguments, "input", None)
    needs = {
        "size": (uses_english, "--english"),
        "no_spaces": (arguments.words, "--words"),
        "require_inflect": (has_required, "--require"),
        "require_case": (has_required, "--require"),
        "extra": (has_words, "--words or --english"),
        "extra_file": (has_words, "--words or --english"),
        "inflect": (has_words, "--words or --english"),
        "digits": (has_words, "--words or --english"),
        "punctuation": (has_words, "--words or --english"),
        "column": (arguments.words or arguments.extra_file or has_bans, "--words or --ban"),
        "where": (word_files.filtered(arguments), "--words or a file of --ban"),
        "sheet": (word_files.workbooks(arguments), "an .xlsx file of words or bans"),
        "root": (arguments.grammar, "--grammar"),
        "start": (arguments.lark, "--lark"),
        "lenient": (arguments.schema, "--schema"),
        "max_whitespace": (arguments.schema, "--schema"),
        "max_digits": (arguments.schema, "--schema"),
        "order": (arguments.schema, "--schema"),
        "extra_keys": (arguments.schema, "--schema"),
        "in_strings": (arguments.schema, "--schema"),
        "tool_choice": (arguments.tools, "--tools"),
        "parallel": (arguments.tools, "--tools"),
        "format": (arguments.tools, "--tools"),
        "tokenizer": (arguments.tools, "--tools"),
        "template_option": (arguments.tools or hasattr(arguments, "prompt"), "--tools"),
        "max_characters": (arguments.after, "--after"),
        "quote_unit": (arguments.quote, "--quote"),
        "ban_case": (has_bans, "--ban"),
        "ban_loose": (has_bans, "--ban"),
        "ban_match": (has_bans, "--ban"),
    }
    for name in given(arguments, *needs):
        is_met, flags = needs[name]
        if not is_met:
            raise ArgumentError(f"{flag(name)} does nothing without {flags}")


def _at_most(value: str) -> tuple[str, int]:
    phrase, _, times = value.rpartition("=")
    if not phrase or not times.isdecimal():
        raise argparse.ArgumentTypeError(f"expected PHRASE=N, not {value!r}")
    return phrase, int(times)


def _column(value: str) -> str | int:
    return int(value) if value.isdecimal() else value
