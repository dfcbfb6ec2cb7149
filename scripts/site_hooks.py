"""Gives the MkDocs site the pages that are not in docs/: two from the root, and the reference."""

import argparse
import html
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import tokensieve as ts
from tokensieve._cli import _parser

ROOT = Path(__file__).parent.parent
FROM_THE_ROOT = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md"}
LINK = re.compile(r"(!?)\[([^\[\]]*)\]\(([^)#:\s]+)(#[^)\s]*)?\)")

MODULES = [f"tokensieve.{name}" for name in ("llama_cpp", "mlx", "vllm", "style")]
# The public names that are neither a constraint nor an error.
GENERATING = ["Sampler", "Result", "Stream", "AsyncStream", "LogitsProcessor"]
CHECKING = ["Mismatch", "Found"]
MASKS = ["Vocabulary", "Matcher", "allocate_bitmask", "fill_bitmasks", "apply_bitmask"]
# The package doesn't export these, but a trace holds them.
PARTS_OF_A_TRACE = ["Step", "Candidate", "Backtrack", "Draft", "Totals"]
# Users get these from us and never build them, so no constructor is shown. Nor is an error's.
HANDED_OUT = {"Constraint", "Result", "Stream", "AsyncStream", "Trace", *CHECKING}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {uri: (ROOT / name).read_text("utf-8") for name, uri in FROM_THE_ROOT.items()}
    pages["reference/python.md"] = "\n\n".join(_python_reference())
    pages["reference/commands.md"] = "\n\n".join(_command_reference())
    for uri, content in pages.items():
        files.append(File.generated(config, uri, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Links are written for the repository. One to a file that the site lacks becomes text."""
    uri = page.file.src_uri
    folder = "" if uri in FROM_THE_ROOT.values() else posixpath.dirname(f"docs/{uri}")

    def for_the_site(link: re.Match[str]) -> str:
        bang, text, path, anchor = link.groups("")
        path = posixpath.normpath(posixpath.join(folder, path))
        if path.startswith("docs/") or path in FROM_THE_ROOT:
            target = FROM_THE_ROOT.get(path, path.removeprefix("docs/"))
            return f"{bang}[{text}]({posixpath.relpath(target, posixpath.dirname(uri))}{anchor})"
        if not (ROOT / path).exists():
            raise PluginError(f"{uri} links to {path}, which does not exist")
        return text

    parts = re.split(r"(^```.*?^```$)", markdown, flags=re.MULTILINE | re.DOTALL)
    parts[::2] = [LINK.sub(for_the_site, prose) for prose in parts[::2]]
    return "".join(parts)


class ReadableSignatures(griffe.Extension):
    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        """Shows the value of a default that is a constant, since its name tells users nothing."""
        for parameter in func.parameters:
            name = str(parameter.default)
            if re.fullmatch(r"(\w+\.)?[A-Z_]+", name) and not func.is_private:
                parameter.default = repr(attrgetter(name)(import_module(func.module.path)))

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        """A compiled class has only `__new__`, and a class's signature comes from `__init__`."""
        if "__new__" in cls.members and "__init__" not in cls.members:
            parameters = cls.members["__new__"].parameters
            cls.set_member("__init__", griffe.Function("__init__", parameters=parameters))


def _python_reference() -> Iterator[str]:
    yield "# Python reference"
    yield _from_docstrings("tokensieve", members=False, show_root_toc_entry=False)
    errors = _family(ts.TokensieveError)
    sections = {
        "Constraints": [*_family(ts.Constraint), *CHECKING],
        "Generating": GENERATING,
        "Traces": ["Trace", *PARTS_OF_A_TRACE],
        "Masks": MASKS,
        "Errors": errors,
    }
    if missing := set(ts.__all__).difference(*sections.values()):
        raise PluginError(f"site_hooks.py has no section for {', '.join(sorted(missing))}")
    for title, names in sections.items():
        yield f"## {title}"
        for name in names:
            yield _from_docstrings(
                f"tokensieve._trace.{name}" if name in PARTS_OF_A_TRACE else f"tokensieve.{name}",
                show_root_heading=True,
                show_root_full_path=False,
                merge_init_into_class=name not in {*HANDED_OUT, *PARTS_OF_A_TRACE, *errors},
            )
    for module in MODULES:
        yield f"## {module}"
        yield _from_docstrings(module, show_root_toc_entry=False)


def _family(base: type) -> list[str]:
    """The names of `base` and of its public subclasses. Reading `vars` loads no torch."""
    classes = {name: each for name, each in vars(ts).items() if isinstance(each, type)}
    names = (name for name, each in classes.items() if issubclass(each, base))
    return sorted(names, key=lambda name: (name != base.__name__, name))


def _from_docstrings(path: str, **options: object) -> str:
    options |= {
        "extensions": [f"{__file__}:ReadableSignatures"],
        "heading_level": 3,
        "show_overloads": False,
        "show_symbol_type_heading": True,
        "filters": ["!^_", "^__(and|or|add|call)__$"],
        "docstring_options": {"returns_multiple_items": False},
    }
    return f"::: {path}\n    options: {json.dumps(options)}"


def _command_reference() -> Iterator[str]:
    """What `--help` says. A group of flags that many commands share is shown once, at the end."""
    commands = list(_commands(_parser()))
    descriptions = defaultdict(list)
    for group in (group for command in commands for group in command._action_groups):
        descriptions[group.title, _flags(group)].append(group.description or "")
    # A command may add a remark of its own to the end of the description.
    shared = {key: min(texts, key=len) for key, texts in descriptions.items() if len(texts) > 4}
    shared = {(title, flags): text for (title, flags), text in shared.items() if flags}

    yield "# Command reference"
    yield (
        "This page has what each command's `--help` prints. "
        "[The command line](command-line.md) has the formats of input and output."
    )
    for command in commands:
        yield f"## {command.prog}"
        yield _as_markdown(command.description or "")
        yield f"```text\n{_usage(command)}\n```"
        links, tables = [], []
        for group in command._action_groups:
            title, flags, text = group.title or "", _flags(group), group.description or ""
            if (title, flags) in shared:
                remark = _as_markdown(text.removeprefix(shared[title, flags]))
                links.append(f"- [{title.capitalize()}](#{title.replace(' ', '-')}).{remark}")
            elif flags:
                tables += [f"**{title.capitalize()}**", _as_markdown(text), flags]
        if links:
            yield "Besides those below, it takes these shared flags:\n\n" + "\n".join(links)
        yield from tables
    yield "## Shared flags"
    for (title, flags), text in shared.items():
        yield from (f"### {title.capitalize()}", _as_markdown(text), flags)


def _commands(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _commands(command)


def _usage(parser: argparse.ArgumentParser) -> str:
    """argparse's own would name a hundred flags."""
    formatter = argparse.HelpFormatter(f"{parser.prog} [FLAGS]", width=200)
    needed = [action for action in parser._actions if action.required or not action.option_strings]
    formatter.add_usage(None, needed, [], prefix="")
    return re.sub(r"\x1b\[[\d;]*m", "", formatter.format_help()).strip()


def _flags(group: argparse._ArgumentGroup) -> str:
    """A table of the group's flags, or nothing if it has none."""
    rows = []
    for action in group._group_actions:
        if isinstance(action, argparse._SubParsersAction):
            rows += [(_code(each.dest), each.help) for each in action._get_subactions()]
        elif not isinstance(action, argparse._HelpAction):
            rows.append((_spellings(action), (action.help or "") % vars(action)))
    lines = [f"| {name} | {_as_markdown(text or '')} |" for name, text in rows]
    return "\n".join(["| Name | Meaning |", "|---|---|", *lines]) if rows else ""


def _spellings(action: argparse.Action) -> str:
    formatter = argparse.HelpFormatter("")
    value = "" if action.nargs == 0 else formatter._format_args(action, action.dest.upper())
    return "<br>".join(_code(f"{flag} {value}".strip()) for flag in action.option_strings or [""])


def _code(text: str) -> str:
    """On one line, and safe in a table."""
    escaped = html.escape(text, quote=False).replace("|", "&#124;")
    return f'<code style="white-space: nowrap">{escaped}</code>'


def _as_markdown(text: str) -> str:
    escaped = re.sub(r"[*_|]", r"\\\g<0>", text)
    return re.sub(r"(?<![\w-])--?[a-z][a-z-]*", lambda flag: _code(flag[0]), escaped)
