"""Check that each wheel and sdist in dist/ holds the whole package and its licences."""

import tarfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXTENSION_SUFFIXES = (".so", ".pyd")


def package_files() -> set[str]:
    source = ROOT / "python"
    return {
        path.relative_to(source).as_posix()
        for path in (source / "tokensieve").rglob("[!.]*")
        if path.is_file() and path.suffix not in (".pyc", *EXTENSION_SUFFIXES)
    }


def licences() -> set[str]:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return set(settings["project"]["license-files"])


def package_faults(shipped: set[str]) -> list[str]:
    wanted = package_files()
    missing = [f"lacks {name}" for name in wanted - shipped]
    return missing + [f"has a stray {name}" for name in shipped - wanted]


def wheel_faults(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as wheel:
        names = {name for name in wheel.namelist() if not name.endswith("/")}
    package = {name for name in names if name.startswith("tokensieve/")}
    extensions = {name for name in package if name.endswith(EXTENSION_SUFFIXES)}
    shipped_licences = {name.partition(".dist-info/licenses/")[2] for name in names}
    faults = package_faults(package - extensions)
    if len(extensions) != 1:
        faults.append(f"has {len(extensions)} extension modules")
    return faults + [f"lacks {name}" for name in licences() - shipped_licences]


def sdist_faults(path: Path) -> list[str]:
    with tarfile.open(path) as sdist:
        names = {member.name.partition("/")[2] for member in sdist if member.isfile()}
    package = {name.removeprefix("python/") for name in names if name.startswith("python/")}
    missing = (licences() | {"Cargo.lock"}) - names
    return package_faults(package) + [f"lacks {name}" for name in missing]


def main() -> None:
    checks = {".whl": wheel_faults, ".gz": sdist_faults}
    archives = sorted(path for path in (ROOT / "dist").glob("*") if path.suffix in checks)
    if not archives:
        raise SystemExit("dist/ holds no wheel or sdist")
    for path in archives:
        if faults := checks[path.suffix](path):
            raise SystemExit("\n".join(f"{path.name} {fault}" for fault in sorted(faults)))
        print(f"{path.name} is complete")


if __name__ == "__main__":
    main()
