"""Patterns for the strings that Pydantic parses. Each keeps to the usual spellings."""

import re
import string
from collections.abc import Iterable, Sequence

_HEX = "[0-9A-Fa-f]"
_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_GROUP = f"{_HEX}{{1,4}}"
# With no doubled hyphen a label is never Punycode, and a last one that opens with a letter is
# never read as a number.
_LABEL = "[A-Za-z0-9]+(-[A-Za-z0-9]+)*"
_HOST = rf"({_LABEL}\.)*[A-Za-z][A-Za-z0-9]*(-[A-Za-z0-9]+)*"
_PORT = "([0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_URL_CHARACTER = "[A-Za-z0-9._~!$&'()*+,;=:@/?%-]"

_YEAR = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_FOURTH = "(0[48]|[2468][048]|[13579][26])"
_DAY = "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_DATE = f"({_YEAR}-{_DAY}|([0-9][0-9]{_FOURTH}|{_FOURTH}00)-02-29)"

NAIVE_TIME = r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?"
NAIVE_DATETIME = f"{_DATE}T{NAIVE_TIME}"
# The digits are few enough that no sum overflows a timedelta, or Pydantic's count of seconds.
DURATION = (
    r"(?=-?P.*[0-9][A-Z]$)-?P([0-9]{1,4}Y)?([0-9]{1,5}M)?([0-9]{1,5}W)?([0-9]{1,6}D)?"
    r"(T([0-9]{1,5}H)?([0-9]{1,6}M)?([0-9]{1,8}(\.[0-9]{1,6})?S)?)?"
)

NATURAL = "(0|[1-9][0-9]*)"
UNSIGNED = rf"{NATURAL}(\.[0-9]+)?([eE][+-]?[0-9]{{1,2}})?"
FRACTION = rf"-?{NATURAL}(\.[0-9]+|/[1-9][0-9]*)?"
COMPLEX = f"-?{UNSIGNED}(j|[+-]{UNSIGNED}j)?"
BYTE_SIZE = rf"{NATURAL}(\.[0-9]+)? ?([KkMmGgTtPpEe]i?)?[Bb]"
ASCII = r"[\x00-\x7f]*"
HEX_BYTES = f"({_HEX}{{2}})*"
# Pydantic strips U+0085 too, which ECMA-262 does not count as a space.
STRIPPED = r"([^\s\x85]([\s\S]*[^\s\x85])?)?"
# Without the characters on which the \s of Rust, Python and ECMA-262 differ.
AGREED_SPACES = r"[^\x1c-\x1f\x85\uFEFF]*"
# email-validator wants a dot in the domain, and refuses the names set aside for special use.
_ORDINARY = r"(?!.*\.(arpa|invalid|local|localhost|onion|test)>?$)"
_ADDRESS = rf"[A-Za-z0-9_%+'-]+(\.[A-Za-z0-9_%+'-]+)*@({_LABEL}\.)+[a-z]{{2,}}"
EMAIL = _ORDINARY + _ADDRESS
NAME_EMAIL = f"{_ORDINARY}({_ADDRESS}|([A-Za-z'-]+ )+<{_ADDRESS}>)"


def one_of(texts: Iterable[object]) -> str:
    return "(" + "|".join(re.escape(str(text)) for text in texts) + ")"


def uuid(version: int) -> str:
    return f"{_HEX}{{8}}-{_HEX}{{4}}-{version}{_HEX}{{3}}-[89ABab]{_HEX}{{3}}-{_HEX}{{12}}"


def url(schemes: Sequence[str] | None, *, needs_host: bool) -> str:
    tail = f"{_URL_CHARACTER}*(#{_URL_CHARACTER}*)?"
    user = "([A-Za-z0-9._~-]+(:[A-Za-z0-9._~!$*+=%-]+)?@)?"
    remote = f"://{user}({_HOST}|{_IPV4})(:{_PORT})?([/?]{tail}|#{_URL_CHARACTER}*)?"
    options = []
    if schemes is None:
        options.append(f"[a-z][a-z0-9+.-]*{remote}")
        if not needs_host:
            options += [f"file:///{tail}", f"(data|mailto|tel|urn):[A-Za-z0-9+]{tail}"]
        # A file URL can have neither a user nor a port.
        return f"(?!file://[^/])({'|'.join(options)})"
    if others := [scheme for scheme in schemes if scheme != "file"]:
        options.append(one_of(others) + remote)
    if "file" in schemes:
        options.append(f"file:///{tail}")
    return "(" + "|".join(options) + ")"


def ipv4_interface() -> str:
    return f"{_IPV4}(/(3[0-2]|[12]?[0-9]))?"


def ipv4_network() -> str:
    """The bits after the prefix must be zero."""
    options = [r"0\.0\.0\.0/0"]
    for whole in range(4):
        zeros = r"\.0" * (3 - whole)
        ends = (
            f"{_OCTET if bits == 8 else one_of(range(0, 256, 256 >> bits))}"
            f"{zeros}/{8 * whole + bits}"
            for bits in range(1, 9)
        )
        options.append(rf"({_OCTET}\.){{{whole}}}({'|'.join(ends)})")
    return "(" + "|".join(options) + ")"


def ipv6_interface() -> str:
    def groups(most: int) -> str:
        return f"({_GROUP}(:{_GROUP}){{0,{most - 1}}})?" if most else ""

    options = [f"{groups(before)}::{groups(7 - before)}" for before in range(8)]
    return f"(({_GROUP}:){{7}}{_GROUP}|{'|'.join(options)})(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?"


def ipv6_network() -> str:
    """The prefix covers every group that is written, but for the well-known blocks."""
    options = ["::/0", "::1/128", "2000::/3", "fc00::/7", "f[df]00::/8", "fe80::/10"]
    for count in range(1, 8):
        lengths = one_of(range(16 * count, 129 if count == 7 else 16 * count + 16))
        options.append(f"({_GROUP}:){{1,{count}}}:/{lengths}")
    return "(" + "|".join(options) + ")"


def base64(last_two: str, *, is_text: bool) -> str:
    """Text must decode as UTF-8, so there the top bit of each byte is kept clear."""
    alphabet = string.ascii_uppercase + string.ascii_lowercase + string.digits + last_two

    def without(bits: int) -> str:
        return "[" + re.escape("".join(c for i, c in enumerate(alphabet) if not i & bits)) + "]"

    first, second, third = (32, 8, 2) if is_text else (0, 0, 0)
    whole = without(first) + without(second) + without(third) + without(0)
    padded = f"{without(second | 15)}==|{without(second)}{without(third | 3)}="
    return f"({whole})*({without(first)}({padded}))?"


def decimal(whole: int | None, places: int | None) -> str:
    """Unsigned, with at most so many digits before the point and after it."""
    if whole == 0:
        return rf"0\.[0-9]{{1,{places}}}"
    head = NATURAL if whole is None else f"(0|[1-9][0-9]{{0,{whole - 1}}})"
    return head if places == 0 else rf"{head}(\.[0-9]{{1,{places}}})?"
