"""The manual's Python snippets run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").rglob("*.md"))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def snippets(page):
    """Each Python block, padded so that a traceback gives the page's own line numbers."""
    text = read(page)
    blocks = (block for block in FENCE.finditer(text) if block[1] == "python")
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", read(page)))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def each_of(pages):
    return pytest.mark.parametrize(
        "page", pages, ids=[str(page.relative_to(ROOT)) for page in pages]
    )


@each_of([page for page in [README, *DOCS] if snippets(page)])
def test_snippets_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for snippet in snippets(page):
        exec(compile(snippet, str(page), "exec"), namespace)


@each_of([README, ROOT / "CONTRIBUTING.md", *DOCS])
def test_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_readme_has_snippets_and_lists_every_page():
    assert snippets(README)
    assert {page.relative_to(ROOT).as_posix() for page in DOCS} <= set(links(README))


@each_of(sorted((ROOT / "docs" / "guides").glob("*.md")))
def test_a_guide_is_short_and_starts_with_a_program_and_its_output(page):
    languages = [block[1] for block in FENCE.finditer(read(page)) if block[1] != "sh"]
    assert languages[:2] in (["python", "text"], ["py", "text"])
    assert len(read(page).split()) <= 900
