"""The guide to running locally. Its snippets are fenced as `py`, so `make test` skips them."""

import re
from pathlib import Path

from tests.test_docs import FENCE, ROOT, read


def test_snippets_run_in_order(gguf_path, tmp_path, monkeypatch, capsys):
    (tmp_path / "model.gguf").symlink_to(Path(gguf_path).resolve())
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, source in FENCE.findall(read(ROOT / "docs" / "guides" / "running-locally.md")):
        if language == "py":
            exec(source, namespace)
    assert re.fullmatch(r"(?is).*boat.*\n[0-9]{4}\n[0-9]{4}\n", capsys.readouterr().out)
