"""Reading text files in the encodings that editors write."""

import codecs
import errno
import gzip
import pickle
import random
import zipfile

import pytest

from tokensieve._errors import (
    ArgumentError,
    ArgumentTypeError,
    ConstraintError,
    FileError,
    TokensieveError,
)
from tokensieve._files.text import read_text

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
TEXTS = [
    'root ::= "café" [a-z]+\r\nws ::= " "\r',
    "yes",
    "яблоко\nгруша\n",
    "一个\n苹果\n香蕉\n",
    "सेब\nकेला\n",
    "cafe\u0301\u00a0 😀\t\n\n",
]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        path = tmp_path / "file.txt"
        path.write_bytes(data)
        return path

    return save


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "marked"])
def test_unicode_is_read_unchanged(saved, text, encoding, mark):
    assert read_text(saved((mark + text).encode(encoding))) == text


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE])
def test_an_empty_file_is_an_empty_text(saved, data):
    assert read_text(str(saved(data))) == ""


@pytest.mark.parametrize(
    "text",
    [
        "café\nnaïve\ndon’t\n",
        "Größe, Übung, süß",
        "« été » à cœur, créée",
        "¿Él está aquí? ¡Sí! informação",
        "Pepsi® — €5, £3, 20 °C, “quoted”",
        "root ::= [a-zäöüß]+",
    ],
)
def test_western_text_may_be_windows_1252(saved, text):
    assert read_text(saved(text.encode("cp1252"))) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("яблоко", "cp1251"),
        ("μήλο", "cp1253"),
        ("mały", "cp1250"),
        ("kuş", "cp1254"),
        ("café", "mac_roman"),
        ("don’t", "mac_roman"),
        ("schön", "mac_roman"),
        ("苹果", "gbk"),
        ("りんご", "shift_jis"),
        ("사과", "euc_kr"),
    ],
)
def test_other_code_pages_must_be_named(saved, text, encoding):
    path = saved(f"one\r\n{text}\r\n".encode(encoding))
    with pytest.raises(ConstraintError, match=r"file\.txt, line 2: .*encoding="):
        read_text(path)
    assert read_text(path, encoding=encoding) == f"one\r\n{text}\r\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("café\n\n".encode() + b"na\xefve", "line 3: byte 0xEF is not valid UTF-8"),
        ("a\nb".encode("utf-16")[:-1], "line 2: .* not valid UTF-16"),
        (b"apple\nbanana\0\n", "line 2: byte 0x00"),
        (b"ab\0\n", "line 1: byte 0x00"),
        (b"cat\r\ndog\r\n" + b"\0" * 20, "line 3: byte 0x00"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary file"),
        (random.Random(0).randbytes(4096), "binary file"),
        (gzip.compress(b"apple"), "gzip"),
        (b"%PDF-1.7\n", "PDF"),
        (b"{\\rtf1\\ansi apple}", "rich text"),
    ],
    ids=range(10),
)
def test_damaged_and_binary_files_are_refused(saved, data, message):
    with pytest.raises(ConstraintError, match=message):
        read_text(saved(data))


def test_a_spreadsheet_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "words.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(ConstraintError, match=r"words\.xlsx: .*spreadsheet.*save it as CSV"):
        read_text(tmp_path / "words.xlsx")


def test_a_byte_order_mark_outranks_the_named_encoding(saved):
    assert read_text(saved("café".encode("utf-8-sig")), encoding="cp1252") == "café"


def test_size_is_limited(saved, monkeypatch):
    monkeypatch.setattr("tokensieve._files.text.MAX_FILE_BYTES", 2**20)
    assert len(read_text(saved(b"a" * 2**20))) == 2**20
    with pytest.raises(ConstraintError, match="limit of 1 MiB"):
        read_text(saved(b"a" * (2**20 + 1)))


def test_a_missing_file_is_both_our_error_and_the_usual_one(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.txt.*no such file") as caught:
        read_text(tmp_path / "gone.txt")
    assert isinstance(caught.value, TokensieveError)
    assert caught.value.errno == errno.ENOENT
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_other_unreadable_paths(tmp_path):
    with pytest.raises(FileError, match="folder"):
        read_text(tmp_path)
    for path in ("", "a\0b", "a" * 5000):
        with pytest.raises(FileError, match="can't read"):
            read_text(path)


def test_bad_arguments(saved):
    with pytest.raises(ArgumentTypeError, match="path"):
        read_text(0)
    with pytest.raises(ArgumentTypeError, match="encoding"):
        read_text(saved(b"a"), encoding=8)
    for encoding in ("klingon", "base64", ""):
        with pytest.raises(ArgumentError, match="encoding"):
            read_text(saved(b"a"), encoding=encoding)
