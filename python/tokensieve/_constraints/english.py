"""The embedded English headwords and inflection tables, made by scripts/build_english.py."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files


@cache
def headwords() -> tuple[str, ...]:
    """Return the 3,000 headwords, in alphabetical order."""
    return tuple(_data_lines("headwords.txt"))


def commonest(size: int) -> tuple[str, ...]:
    """Return the commonest `size` headwords and all the function words, in alphabetical order."""
    function_words, *ranked = _ranks()
    kept = {*function_words.split(), *ranked[:size]}
    return tuple(word for word in headwords() if word in kept)


def phrase_forms(phrases: Iterable[str]) -> list[str]:
    """Return each phrase followed by its forms, in which one word at a time is inflected."""
    result = []
    for phrase in phrases:
        result.append(phrase)
        words = phrase.split()
        for at, word in enumerate(words):
            forms = with_inflections([word])[1:]
            result += [" ".join([*words[:at], form, *words[at + 1 :]]) for form in forms]
    return list(dict.fromkeys(result))


def with_inflections(words: Iterable[str]) -> list[str]:
    """Return each word followed by its inflected forms, with nothing repeated.

    A word is looked up in any case, and a capitalised word gets capitalised forms. A word that the
    tables lack stays as it is.
    """
    table = _inflections()
    result = []
    for word in words:
        result.append(word)
        lemma = word.lower()
        for short in table.get(lemma, "").split():
            form = short.replace("-", lemma)
            result.append(form.capitalize() if word[0].isupper() else form)
    return list(dict.fromkeys(result))


@cache
def _ranks() -> tuple[str, ...]:
    """Return one line of all the function words, and then each headword, the commonest first."""
    return tuple(_data_lines("ranks.txt"))


@cache
def _inflections() -> dict[str, str]:
    """Map each lemma to its forms, such as `-es -ing -ne went`: a hyphen stands for the lemma."""
    return dict(line.split(" ", 1) for line in _data_lines("inflections.txt"))


def _data_lines(name: str) -> list[str]:
    return (files("tokensieve") / "data" / name).read_text("utf-8").splitlines()
