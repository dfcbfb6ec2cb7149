"""Repack each full wheel in a folder as tokensieve-slim, which requires no torch or transformers.

usage: slim_wheel.py [FOLDER]    (by default dist/)
"""

import base64
import csv
import hashlib
import io
import re
import sys
import zipfile
from pathlib import Path

DIST = Path(__file__).resolve().parent.parent / "dist"
# The requirements of an extra stay.
HEAVY = re.compile(r"^Requires-Dist: (torch|transformers)(?![\w.-])(?!.*\bextra\b).*\n", re.M)


def slim_name(name: str) -> str:
    """Of a wheel, or of a file in its `.dist-info` folder."""
    return re.sub("^tokensieve-", "tokensieve_slim-", name)


def slim_metadata(text: str) -> str:
    headers, _, description = text.replace("\r\n", "\n").partition("\n\n")
    headers, dropped = HEAVY.subn("", headers + "\n")
    headers, renamed = re.subn(r"(?m)^Name: tokensieve$", "Name: tokensieve-slim", headers)
    if (dropped, renamed) != (2, 1):
        raise SystemExit("the wheel is not tokensieve, with requirements on torch and transformers")
    return f"{headers}\n{description}"


def record_row(name: str, data: bytes) -> tuple[str, str, int]:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
    return name, f"sha256={digest.decode()}", len(data)


def repack(path: Path) -> Path:
    files: dict[zipfile.ZipInfo, bytes] = {}
    with zipfile.ZipFile(path) as full:
        for entry in full.infolist():
            data, entry.filename = full.read(entry), slim_name(entry.filename)
            if entry.filename.endswith(".dist-info/METADATA"):
                data = slim_metadata(data.decode()).encode()
            if not entry.is_dir():
                files[entry] = data
    [record] = (entry for entry in files if entry.filename.endswith(".dist-info/RECORD"))
    del files[record]
    rows = [record_row(entry.filename, data) for entry, data in files.items()]
    listing = io.StringIO()
    csv.writer(listing, lineterminator="\n").writerows([*rows, (record.filename, "", "")])
    files[record] = listing.getvalue().encode()

    target = path.with_name(slim_name(path.name))
    with zipfile.ZipFile(target, "w") as slim:
        for entry, data in files.items():
            slim.writestr(entry, data)
    return target


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else DIST
    wheels = sorted(folder.glob("tokensieve-*.whl"))
    if not wheels:
        raise SystemExit(f"{folder} holds no wheel of tokensieve")
    for wheel in wheels:
        print(f"Wrote {repack(wheel)}")


if __name__ == "__main__":
    main()
