"""Reading the text files that users give us, however their editor saved them."""

import codecs
import errno
import os
import re
from pathlib import Path

from .._errors import (
    ArgumentError,
    ArgumentTypeError,
    FileError,
    Keyword,
    Message,
    MissingFileError,
)
from .faults import file_fault

MAX_FILE_BYTES = 64 * 2**20

LINE_END = re.compile(r"\r\n|\r|\n")

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
    codecs.BOM_UTF8: "UTF-8",
}
_SAVE_AS_TEXT = "save it as CSV or plain text"
_OTHER_FORMATS = {
    b"PK\x03\x04": ("a spreadsheet, document or zip archive (.xlsx, .ods, .docx)", _SAVE_AS_TEXT),
    b"\xd0\xcf\x11\xe0": ("a spreadsheet or document (.xls, .doc)", _SAVE_AS_TEXT),
    b"%PDF-": ("a PDF document", _SAVE_AS_TEXT),
    b"{\\rtf1": ("a rich text document (.rtf)", _SAVE_AS_TEXT),
    b"\x1f\x8b": ("a gzip archive", "unpack it first"),
}
_NAME_THE_ENCODING = Message(
    "save the file as UTF-8, or name its encoding with ", Keyword("encoding")
)

# Tabs, line ends, form feeds, the end-of-file mark of DOS and escapes all occur in real text.
_BINARY = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_PLAIN_BYTES = bytes(range(0x20, 0x7F)) + b"\r\n"
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}")

# Almost any bytes decode as Windows-1252. These are the traces that other code pages leave.
_NOT_WESTERN = re.compile(
    r"""
      [\ufffdƒˆ˜ŠšŽžŸÐðÝýÞþ¤¦¨¯¸]                 # undefined, or a common letter elsewhere
    | [a-z][À-ÖØ-ÞŒ]                              # a capital inside a word: Mac Roman
    | [A-Za-z][¹³¼¾¿¥] | [‚†‡‰£±³µ¶¹][a-z]{2}     # a sign for a letter: Central European
    | (?<![A-Za-zÀ-ÿ])[À-ÿ]{2,}+(?![A-Za-z])      # a word with no plain letter: Cyrillic, Greek
    | [À-ÿ][¡-ª¬°-³µ-º¼-¿][¡-ÿ] | [¢-ª¬°-³µ-º¼-¾][À-ÿ]   # pairs of bytes: Chinese, Korean
    """,
    re.VERBOSE,
)


def read_text(path: str | os.PathLike[str], *, encoding: str | None = None) -> str:
    """Return a file's text, unchanged but for a leading byte-order mark.

    Without `encoding`, the file may be UTF-8, UTF-16, UTF-32 or, where nothing suggests another
    code page, Windows-1252.
    """
    return decode_text(read_bytes(path), path, encoding=encoding)


def decode_text(data: bytes, path: str | os.PathLike[str], *, encoding: str | None = None) -> str:
    """Decode as `read_text` does. `path` names the source in errors."""
    if encoding is not None:
        _check_encoding(encoding)
    for signature, (description, hint) in _OTHER_FORMATS.items():
        if data.startswith(signature):
            problem = f"this is not a text file but {description}"
            raise file_fault(path, None, problem, hint, kind="unsupported")
    for mark, marked_encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return _decode(path, data.removeprefix(mark), marked_encoding)
    if encoding is not None:
        return _decode(path, data, encoding)
    return _decode_wide(data) or _decode_narrow(path, data)


def _check_encoding(encoding: str) -> None:
    if not isinstance(encoding, str):
        raise ArgumentTypeError(f"encoding must be a string, not {type(encoding).__name__}")
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ArgumentError(f"{encoding!r} is not a known text encoding") from None


def read_bytes(path: str | os.PathLike[str], *, is_limited: bool = True) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"path must be a string or a Path, not {type(path).__name__}")
    name = os.fsdecode(path)
    try:
        if not name:
            raise FileNotFoundError
        if Path(name).is_dir():
            raise IsADirectoryError(errno.EISDIR, "it is a folder, not a file")
        # A pipe has no size to ask for, so the limit is found by reading.
        with Path(name).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1 if is_limited else -1)
    except FileNotFoundError:
        raise MissingFileError(errno.ENOENT, "there is no such file", name) from None
    except OSError as error:
        raise FileError(error.errno, error.strerror, name) from None
    except ValueError:
        raise FileError(errno.EINVAL, "no file can have this name", name) from None
    if is_limited and len(data) > MAX_FILE_BYTES:
        problem = f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB"
        raise file_fault(path, None, problem, kind="limit")
    return data


def _decode(path: str | os.PathLike[str], data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, "replace")
        problem = f"byte 0x{data[error.start]:02X} is not valid {encoding}"
        raise file_fault(
            path, _last_line(before), problem, _NAME_THE_ENCODING, kind="syntax"
        ) from None


def _decode_wide(data: bytes) -> str | None:
    """Read UTF-16 or UTF-32 that has no byte-order mark, if that is what the data is."""
    # Plain text with a stray NUL would also decode, as Chinese.
    if b"\0" not in data or len(data.translate(None, _PLAIN_BYTES)) <= len(data) / 4:
        return None
    readings = []
    for encoding in ("UTF-32-LE", "UTF-32-BE", "UTF-16-LE", "UTF-16-BE"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        has_its_lines = text.count("\n") + text.count("\r") > data.count(b"\n") / 2
        if not _BINARY.search(text) and (has_its_lines or _ascii_share(text) > 0.5):
            readings.append(text)
    return max(readings, key=_ascii_share, default=None)


def _decode_narrow(path: str | os.PathLike[str], data: bytes) -> str:
    try:
        text, is_utf8 = data.decode(), True
    except UnicodeDecodeError:
        text, is_utf8 = data.decode("cp1252", "replace"), False
    if control := _BINARY.search(text):
        raise file_fault(
            path,
            _last_line(text[: control.start()]),
            f"byte 0x{ord(control[0]):02X} suggests a binary file",
            Message(
                "if this is text, remove the byte or name the encoding with ", Keyword("encoding")
            ),
            kind="syntax",
        )
    if not is_utf8 and (_UTF8_SEQUENCE.search(data) or _NOT_WESTERN.search(text)):
        return _decode(path, data, "UTF-8")  # Raises, naming the first bad byte.
    return text


def _ascii_share(text: str) -> float:
    return len(text.encode("ascii", "ignore")) / len(text)


def _last_line(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n") + 1
