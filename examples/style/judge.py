"""A programmatic judge: the better advert speaks to its reader more."""

import re


def share_of_you(text):
    words = re.findall(r"[a-z]+", text.lower())
    return sum(word in ("you", "your") for word in words) / max(len(words), 1)


def speaks_to_reader(prompt, a, b):
    if share_of_you(a) == share_of_you(b):
        return None
    return "a" if share_of_you(a) > share_of_you(b) else "b"
