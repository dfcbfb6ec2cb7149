import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest

import tokensieve as ts
from tokensieve.vllm._startup import VARIABLE

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
register = resolve_name(PROJECT["entry-points"]["vllm.general_plugins"]["tokensieve"])


@pytest.mark.parametrize("value", [None, "", "0", "false"])
def test_without_the_variable_nothing_is_loaded(monkeypatch, value):
    monkeypatch.delenv(VARIABLE, raising=False)
    if value is not None:
        monkeypatch.setenv(VARIABLE, value)
    before = set(sys.modules)
    register()
    assert set(sys.modules) == before


def test_a_value_that_is_neither_on_nor_off_is_refused(monkeypatch):
    monkeypatch.setenv(VARIABLE, "tokensieve")
    with pytest.raises(ts.ArgumentError, match="must be 1 or 0"):
        register()
