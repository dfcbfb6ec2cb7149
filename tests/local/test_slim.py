"""The slim wheel, and what the package says where a library is missing."""

import base64
import csv
import hashlib
import runpy
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

from tokensieve._cli import main

SCRIPT = Path(__file__).parents[2] / "scripts" / "slim_wheel.py"
METADATA = """\
Metadata-Version: 2.4
Name: tokensieve
Version: 1.0
Requires-Dist: torch>=2.2
Requires-Dist: torchvision
Requires-Dist: transformers>=4.57,<6
Requires-Dist: transformers>=5.23 ; extra == 'style'

Name: tokensieve
"""
WITHOUT_LIBRARIES = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "llama_cpp", "mlx"]))
import tokensieve as ts, tokensieve.llama_cpp
from tokensieve._cli import main

class Tokenizer:
    convert_ids_to_tokens = None

for call in sys.argv[1:]:
    try:
        exec(call)
    except ts.MissingExtraError as error:
        print(error, file=sys.stderr)
"""


def test_the_slim_wheel_differs_only_in_its_name_and_two_requirements(tmp_path):
    full = tmp_path / "tokensieve-1.0-cp311-abi3-any.whl"
    with zipfile.ZipFile(full, "w") as wheel:
        wheel.writestr("tokensieve/__init__.py", "code")
        wheel.writestr("tokensieve-1.0.dist-info/METADATA", METADATA)
        wheel.writestr("tokensieve-1.0.dist-info/RECORD", "")
    slim = runpy.run_path(str(SCRIPT))["repack"](full)
    assert slim.name == "tokensieve_slim-1.0-cp311-abi3-any.whl"
    with zipfile.ZipFile(slim) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    assert files["tokensieve/__init__.py"] == b"code"
    metadata = message_from_bytes(files["tokensieve_slim-1.0.dist-info/METADATA"])
    assert (metadata["Name"], metadata.get_payload()) == ("tokensieve-slim", "Name: tokensieve\n")
    required = metadata.get_all("Requires-Dist")
    assert required == ["torchvision", "transformers>=5.23 ; extra == 'style'"]
    rows = list(csv.reader(files["tokensieve_slim-1.0.dist-info/RECORD"].decode().splitlines()))
    assert [row[0] for row in rows] == list(files)
    for name, digest, size in rows[:-1]:
        given = base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=")
        assert (given, int(size)) == (hashlib.sha256(files[name]).digest(), len(files[name]))


def test_a_call_that_needs_a_missing_library_says_what_to_install(tmp_path):
    (tmp_path / "model.gguf").write_bytes(b"GGUF")
    advice = {
        "ts.LogitsProcessor": "torch transformers",
        "ts.Sampler.from_pretrained('name')": "torch transformers",
        "ts.Sampler(object(), Tokenizer())": "torch transformers",
        "ts.allocate_bitmask(1, 8)": "torch transformers",
        "ts.Matcher(ts.Regex('a'), ts.Vocabulary([b'a', None], 1)).bitmask()": "torch transformers",
        "main(['generate', 'Hi'])": "torch transformers",
        "main(['generate', 'Hi', '--model', 'model.gguf'])": "llama-cpp-python",
        "ts.Sampler.from_llama_cpp(None)": "llama-cpp-python",
        "import tokensieve.mlx": "mlx-lm",
    }
    command = [sys.executable, "-c", WITHOUT_LIBRARIES, *advice]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
    said = [line.rpartition(": pip install ")[2] for line in done.stderr.splitlines()]
    assert said == list(advice.values())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "gone.gguf"], "gone.gguf: No such file"),
        (["--model", "page.gguf"], "not a GGUF file"),
        (["--model", "page.gguf", "--device", "cuda:1"], "--device cpu"),
        (["--n-ctx", "512"], "--n-ctx is for"),
    ],
)
def test_the_command_refuses_what_llama_cpp_cannot_use(
    tmp_path, monkeypatch, capsys, flags, message
):
    monkeypatch.chdir(tmp_path)
    Path("page.gguf").write_text("<html>")
    assert main(["generate", "Hi", *flags]) == 2
    assert message in capsys.readouterr().err
