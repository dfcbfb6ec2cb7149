"""Gives the MkDocs site the pages that are not in docs/: two from the root, and the reference."""

import argparse
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from tokensieve._cli import _parser

ROOT = Path(__file__).parent.parent
FROM_THE_ROOT = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md"}
MODULES = ["tokensieve", *(f"tokensieve.{name}" for name in ("llama_cpp", "mlx", "style", "vllm"))]
LINK = re.compile(r"(!?)\[([^\[\]]*)\]\(([^)#:\s]+)(#[^)\s]*)?\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {uri: (ROOT / name).read_text("utf-8") for name, uri in FROM_THE_ROOT.items()}
    pages["reference/python.md"] = "\n\n".join(["# Python reference", *map(_module, MODULES)])
    os.environ["COLUMNS"], os.environ["NO_COLOR"] = "90", "1"
    pages["reference/commands.md"] = "\n\n".join(["# Command reference", *_helps(_parser())])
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


def _module(name: str) -> str:
    return f"## {name}\n\n::: {name}\n    options:\n      heading_level: 3"


def _helps(parser: argparse.ArgumentParser) -> Iterator[str]:
    yield f"## {parser.prog}\n\n```text\n{parser.format_help()}```"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _helps(command)
