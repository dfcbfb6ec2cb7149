"""Write LICENSE-THIRD-PARTY: the licences of the crates linked into the extension module."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADER = """\
The compiled module tokensieve._core contains the Rust crates named below. Where a crate offers a
choice of licences, it is used under the MIT licence. The module also contains parts of the Rust
standard library (MIT OR Apache-2.0, copyright The Rust Project Contributors).

Written by scripts/collect_licences.py.
"""
ALTERNATIVES_TO_MIT = ("APACHE", "ZLIB")


def cargo(*arguments: str) -> str:
    command = ["cargo", *arguments, "--locked"]
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


def linked_crates() -> list[tuple[str, Path]]:
    """Each crate's name and folder. Macros and build tools leave none of themselves behind."""
    tree = cargo(
        "tree",
        "--package=tokensieve-bindings",
        "--edges=normal,no-proc-macro",
        "--target=all",
        "--prefix=none",
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    return sorted(
        (crate["name"], Path(crate["manifest_path"]).parent)
        for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked
    )


def licence_files(folder: Path) -> list[Path]:
    """Subfolders count, because bundled C code and Unicode tables have licences of their own."""
    files = sorted(path for path in folder.rglob("LICEN[CS]E*") if path.is_file())
    if not files:
        raise SystemExit(f"{folder} has no licence file")
    return [
        path
        for path in files
        if not (path.stem.endswith(ALTERNATIVES_TO_MIT) and any(path.parent.glob("LICEN*-MIT*")))
    ]


def main() -> None:
    crates_by_text: defaultdict[str, set[str]] = defaultdict(set)
    for name, folder in linked_crates():
        for path in licence_files(folder):
            crates_by_text[path.read_text(encoding="utf-8").strip()].add(name)
    rule = "-" * 80
    sections = [
        f"{rule}\n{', '.join(sorted(names))}\n{rule}\n\n{text}\n"
        for text, names in crates_by_text.items()
    ]
    (ROOT / "LICENSE-THIRD-PARTY").write_text("\n".join([HEADER, *sections]), encoding="utf-8")


if __name__ == "__main__":
    main()
