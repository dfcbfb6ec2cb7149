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
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

HEADWORD_COUNT = 3000
UNSEEN_COUNT = 50  # What pyspellchecker gives a dictionary word that its corpus lacks.
CURATION = Path(__file__).parent / "english"
DATA = Path(__file__).parent.parent / "python" / "tokensieve" / "data"
SCOWL = Path("/usr/share/dict/scowl")
SCOWL_NOTICE = Path("/usr/share/doc/scowl/copyright")
SCOWL_SIZES = (10, 20, 35, 40, 50)
AMERICAN = ("english", "american")
EVERY_DIALECT = (*AMERICAN, "british", "british_z", "variant_1", "british_variant_1")
SHORT_SYLLABLE = re.compile("[^aeiou]*[aeiou][^aeiouwxy]")

Table = dict[str, set[str]]


def scowl_words(size: int, dialects: tuple[str, ...], kind: str = "words") -> set[str]:
    """Return SCOWL's words up to a size, without possessives and single letters."""
    paths = [
        SCOWL / f"{dialect}-{kind}.{level}"
        for dialect in dialects
        for level in SCOWL_SIZES
        if level <= size
    ]
    words = (word for path in paths if path.exists() for word in path.read_text("utf-8").split())
    return {word for word in words if word.isalpha() and len(word) > 1}


def package_file(package: str, name: str) -> Path:
    (file,) = (file for file in distribution(package).files or () if file.name == name)
    return Path(file.locate())


@cache
def word_counts() -> dict[str, int]:
    with gzip.open(package_file("pyspellchecker", "en.json.gz")) as file:
        return dict(json.load(file))


def curated_lines(name: str) -> list[list[str]]:
    lines = (CURATION / name).read_text("utf-8").splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())]


def curated_words(name: str) -> set[str]:
    return {word for line in curated_lines(name) for word in line}


def read_lexicon(attested: set[str]) -> tuple[Table, set[str]]:
    """Return lemminflect's lemmas with the forms that SCOWL attests, and its non-nouns."""
    table: Table = defaultdict(set)
    nouns = set()
    with gzip.open(package_file("lemminflect", "infl_lu.csv.gz"), "rt", encoding="utf-8") as file:
        for lemma, part_of_speech, *slots in csv.reader(file):
            if lemma in attested:
                forms = {form for slot in slots for form in slot.split("/")} & attested
                table[lemma.lower()] |= {form.lower() for form in forms - {lemma}}
                if part_of_speech == "noun":
                    nouns.add(lemma.lower())
    return table, set(table) - nouns


def spellings(lemma: str, suffix: str) -> set[str]:
    """Return the ways in which a regular ending might be joined to a lemma."""
    if lemma.endswith("y") and lemma[-2] not in "aeiou" and suffix != "ing":
        return {lemma[:-1] + ("ies" if suffix == "s" else "i" + suffix)}
    if suffix == "s":
        return {lemma + ("es" if lemma.endswith(("s", "x", "z", "ch", "sh")) else "s")}
    if lemma.endswith("e"):
        return {lemma[:-1] + suffix} | ({lemma + suffix} if suffix == "ing" else set())
    doubled = {lemma + lemma[-1] + suffix}
    # "taring" belongs to "tare", and only "tarring" to "tar".
    return doubled if SHORT_SYLLABLE.fullmatch(lemma) else doubled | {lemma + suffix}


def missed_forms(lemma: str, known: set[str], unclaimed: set[str], *, is_noun: bool) -> set[str]:
    """Return the regular forms that SCOWL lists and lemminflect gives to no lemma."""
    forms = set()
    # One match may be an unrelated word; a whole paradigm is no accident. SCOWL also lists forms
    # that nobody uses, such as "dinnered", so one of them must have been counted in real text.
    for paradigm in (("s", "ed", "ing"), ("er", "est")):
        found = [spellings(lemma, suffix) for suffix in paradigm]
        listed = set().union(*found) & known
        missed = (listed & unclaimed) - found[0]
        is_used = any(word_counts().get(form, 0) > UNSEEN_COUNT for form in missed)
        if is_used and found[-1] & unclaimed and all(options & known for options in found):
            forms |= listed
    if is_noun:
        forms |= (spellings(lemma, "s") | {re.sub("man$", "men", lemma)}) & unclaimed
    return forms - {lemma}


def build_inflections() -> Table:
    known = scowl_words(50, EVERY_DIALECT)
    table, not_nouns = read_lexicon(known | scowl_words(50, EVERY_DIALECT, "upper"))
    unclaimed = known - set().union(*table.values())
    for word in known:
        # A form such as "slacker" or "painting" may be a noun with a plural of its own.
        if len(word) > 2 and (word in unclaimed or word in table or word.endswith(("er", "ing"))):
            table[word] |= missed_forms(word, known, unclaimed, is_noun=word not in not_nouns)
    for lemma in curated_words("uninflected.txt"):
        table.pop(lemma, None)
    for lemma, *changes in curated_lines("forms.txt"):
        table[lemma] |= {change[1:] for change in changes if change.startswith("+")}
        table[lemma] -= {change[1:] for change in changes if change.startswith("-")}
    return {lemma: forms for lemma, forms in table.items() if forms}


def by_frequency(lemmas: Iterable[str], inflections: Table) -> list[str]:
    """Return the lemmas, those of the commonest word families first."""
    counts, core = word_counts(), scowl_words(10, AMERICAN)

    def weight(lemma: str) -> int:
        family = {lemma} | inflections.get(lemma, set())
        return sum(counts.get(word, 0) for word in family) * (3 if lemma in core else 1)

    return sorted(lemmas, key=lambda lemma: (-weight(lemma.lower()), lemma))


def function_words() -> list[str]:
    """Return the curated words of the first topic."""
    topic = (CURATION / "include.txt").read_text("utf-8").split("\n\n")[1]
    return topic.partition("\n")[2].split()


def build_headwords(inflections: Table) -> list[str]:
    """Return the curated words, filled up with the lemmas of the commonest word families."""
    familiar = scowl_words(35, AMERICAN)
    included, excluded = curated_words("include.txt"), curated_words("exclude.txt")
    if both := included & excluded:
        sys.exit(f"both included and excluded: {' '.join(sorted(both))}")
    inflected = {form for lemma in familiar for form in inflections.get(lemma, ())}
    candidates = familiar - inflected - excluded - {word.lower() for word in included}
    ranked = by_frequency(filter(str.islower, candidates), inflections)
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
    headwords = build_headwords(inflections)
    ranks = [" ".join(function_words()), *by_frequency(headwords, inflections)]
    files = {
        "headwords.txt": "".join(f"{word}\n" for word in headwords),
        "ranks.txt": "".join(f"{line}\n" for line in ranks),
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
