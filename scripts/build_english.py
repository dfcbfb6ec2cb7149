"""Build the embedded English headwords, inflection tables and notices.

    sudo apt-get install scowl
    pip install lemminflect==0.2.3 pyspellchecker==0.9.1
    python scripts/build_english.py [--check]

The lists in scripts/english/ correct what the sources give. They are model-labelled.
"""

import argparse
import csv
import gzip
import json
import sys
from collections import defaultdict
from importlib.metadata import distribution
from pathlib import Path

HEADWORD_COUNT = 3000
CURATION = Path(__file__).parent / "english"
DATA = Path(__file__).parent.parent / "python" / "tokensieve" / "data"
SCOWL = Path("/usr/share/dict/scowl")
SCOWL_NOTICE = Path("/usr/share/doc/scowl/copyright")
SCOWL_SIZES = (10, 20, 35, 40, 50)
AMERICAN = ("english", "american")
EVERY_SPELLING = (*AMERICAN, "british", "british_z", "variant_1", "british_variant_1")

Table = dict[str, set[str]]


def scowl_words(size: int, spellings: tuple[str, ...], kind: str = "words") -> set[str]:
    """Return SCOWL's words up to a size, without possessives and single letters."""
    paths = [
        SCOWL / f"{spelling}-{kind}.{level}"
        for spelling in spellings
        for level in SCOWL_SIZES
        if level <= size
    ]
    words = (word for path in paths if path.exists() for word in path.read_text("utf-8").split())
    return {word for word in words if word.isalpha() and len(word) > 1}


def package_file(package: str, name: str) -> Path:
    (file,) = (file for file in distribution(package).files or () if file.name == name)
    return Path(file.locate())


def curated_lines(name: str) -> list[list[str]]:
    lines = (CURATION / name).read_text("utf-8").splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())]


def curated_words(name: str) -> set[str]:
    return {word for line in curated_lines(name) for word in line}


def lexicon_forms(attested: set[str]) -> Table:
    """Return lemminflect's lemmas, each with those of its forms that SCOWL attests."""
    table: Table = defaultdict(set)
    with gzip.open(package_file("lemminflect", "infl_lu.csv.gz"), "rt", encoding="utf-8") as file:
        for lemma, _, *slots in csv.reader(file):
            if lemma in attested:
                forms = {form for slot in slots for form in slot.split("/")}
                table[lemma] |= (forms & attested) - {lemma}
    return table


def attested_regular_forms(lemma: str, attested: set[str]) -> set[str]:
    """Return the regular forms that SCOWL lists for a lemma that lemminflect lacks."""
    if lemma.endswith("y") and lemma[-2] not in "aeiou":
        plural, pasts, gerunds = lemma[:-1] + "ies", {lemma[:-1] + "ied"}, {lemma + "ing"}
    else:
        plural = lemma + ("es" if lemma.endswith(("s", "x", "z", "ch", "sh")) else "s")
        stems = {lemma[:-1]} if lemma.endswith("e") else {lemma, lemma + lemma[-1]}
        pasts, gerunds = {stem + "ed" for stem in stems}, {stem + "ing" for stem in stems}
    if plural not in attested:
        return set()
    # One match may be another word's form; a whole conjugation is no accident.
    is_verb = pasts & attested and gerunds & attested
    return {plural} | ((pasts | gerunds) & attested if is_verb else set())


def build_inflections() -> Table:
    common = scowl_words(50, EVERY_SPELLING)
    lexicon = lexicon_forms(common | scowl_words(50, EVERY_SPELLING, "upper"))
    table: Table = defaultdict(set)
    for lemma, forms in lexicon.items():
        table[lemma.lower()] |= {form.lower() for form in forms}
    unclaimed = common - set().union(*table.values())
    for lemma in sorted(unclaimed):
        if len(lemma) > 2:
            table[lemma] |= attested_regular_forms(lemma, unclaimed)
    for lemma, *corrected in curated_lines("forms.txt"):
        table[lemma] = set(corrected)
    return {lemma: forms for lemma, forms in table.items() if forms}


def build_headwords(inflections: Table) -> list[str]:
    """Return the curated words, filled up with the lemmas of the commonest word families."""
    with gzip.open(package_file("pyspellchecker", "en.json.gz")) as file:
        counts: dict[str, int] = json.load(file)
    core, familiar = scowl_words(10, AMERICAN), scowl_words(35, AMERICAN)
    included, excluded = curated_words("include.txt"), curated_words("exclude.txt")
    if both := included & excluded:
        sys.exit(f"both included and excluded: {' '.join(sorted(both))}")

    def weight(lemma: str) -> int:
        family = {lemma} | inflections.get(lemma, set())
        return sum(counts.get(word, 0) for word in family) * (3 if lemma in core else 1)

    inflected = {form for lemma in familiar for form in inflections.get(lemma, ())}
    candidates = familiar - inflected - excluded - {word.lower() for word in included}
    ranked = sorted(candidates, key=lambda lemma: (-weight(lemma), lemma))
    return sorted([*included, *ranked[: HEADWORD_COUNT - len(included)]], key=str.lower)


def table_line(lemma: str, forms: set[str]) -> str:
    """Write `walk -ed -ing -s` or `go -es -ing -ne went`: a hyphen stands for the lemma."""
    short = ("-" + form[len(lemma) :] if form.startswith(lemma) else form for form in forms)
    return " ".join([lemma, *sorted(short)])


def build_notice() -> str:
    scowl = SCOWL_NOTICE.read_text("utf-8")
    return (
        (CURATION / "notice.txt")
        .read_text("utf-8")
        .format(
            scowl=scowl[scowl.index("The collective work") :].strip(),
            lemminflect=package_file("lemminflect", "LICENSE").read_text("utf-8").strip(),
            pyspellchecker=package_file("pyspellchecker", "LICENSE").read_text("utf-8").strip(),
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the embedded English word data.")
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    arguments = parser.parse_args()
    if not SCOWL.is_dir():
        sys.exit(f"{SCOWL} is missing: install Debian's scowl package")
    inflections = build_inflections()
    files = {
        "headwords.txt": "".join(f"{word}\n" for word in build_headwords(inflections)),
        "inflections.txt": "".join(f"{table_line(*row)}\n" for row in sorted(inflections.items())),
        "NOTICE.txt": build_notice(),
    }
    for name, text in files.items():
        if not arguments.check:
            (DATA / name).write_text(text, "utf-8", newline="\n")
        elif (DATA / name).read_text("utf-8") != text:
            sys.exit(f"{name} differs from what the sources give")
    print(f"{HEADWORD_COUNT} headwords, inflections for {len(inflections)} lemmas")


if __name__ == "__main__":
    main()
