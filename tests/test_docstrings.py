"""The docstrings and help texts, from which the reference is generated, cover the public surface.

Definitions are read from the source, as the site reads them. So this needs neither vLLM nor MLX,
and it finds the compiled classes in `_core.pyi`.
"""

import argparse
import ast
import re
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import pytest

import tokensieve as ts
from tokensieve._cli import _parser
from tokensieve._sampler.options import BeamOptions, SamplingOptions

SOURCE = Path(ts.__file__).parent
PACKAGES = [
    "tokensieve",
    *(f"tokensieve.{path.parent.name}" for path in sorted(SOURCE.glob("[!_]*/__init__.py"))),
]
OPERATORS = {"__and__", "__or__", "__add__", "__call__"}
# Users get these from us and never build them, so their docstrings have Attributes and no Args.
HANDED_OUT = {"AsyncStream", "Found", "Mismatch", "Result", "Stream", "Summary", "Trace"}
PARTS_OF_A_TRACE = ["Step", "Candidate", "Backtrack", "Draft", "Totals"]


@cache
def source_of(module):
    """The syntax tree of a module, and the package that its imports are relative to."""
    stem = SOURCE.parent.joinpath(*module.split("."))
    if stem.is_dir():
        return ast.parse((stem / "__init__.py").read_bytes()), module
    [path] = stem.parent.glob(f"{stem.name}.py*")
    return ast.parse(path.read_bytes()), module.rpartition(".")[0]


def definition(module, name):
    tree, package = source_of(module)
    if own := [node for node in tree.body if getattr(node, "name", None) == name]:
        return own[-1]  # Any before it are overloads.
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return definition(resolve_name("." * node.level + node.module, package), name)
    raise LookupError(f"{module} has no {name}")


def exported(package):
    for node in source_of(package)[0].body:
        if ast.unparse(node).startswith("__all__"):
            return ast.literal_eval(node.value)
    raise LookupError(f"{package} has no __all__")


PUBLIC = {
    **{f"{pkg}.{name}": definition(pkg, name) for pkg in PACKAGES for name in exported(pkg)},
    **{name: definition("tokensieve._trace", name) for name in PARTS_OF_A_TRACE},
}


def section(node, title):
    """The names that a section of a Google-style docstring describes."""
    found = re.search(rf"^{title}:\n((?: .*\n?)+)", ast.get_docstring(node) or "", re.MULTILINE)
    return re.findall(r"^ {4}([*\w.]+)(?: \(.*?\))?: \S", found[1], re.MULTILINE) if found else []


def parameters(function):
    given = function.args
    names = [each.arg for each in (*given.posonlyargs, *given.args)]
    names += [f"*{given.vararg.arg}"] if given.vararg else []
    names += [each.arg for each in given.kwonlyargs]
    names += [f"**{given.kwarg.arg}"] if given.kwarg else []
    return [name for name in names if name not in ("self", "cls")]


def decorators(node):
    return " ".join(map(ast.unparse, node.decorator_list))


def methods(cls):
    return [
        node
        for node in cls.body
        if isinstance(node, ast.FunctionDef) and ".setter" not in decorators(node)
    ]


def fields(cls):
    names = [node.target.id for node in cls.body if isinstance(node, ast.AnnAssign)]
    return names if "dataclass" in decorators(cls) else []


def function_faults(function):
    text = ast.get_docstring(function)
    if not text:
        yield "has no docstring"
        return
    if section(function, "Args") != parameters(function):
        yield f"needs Args for exactly {parameters(function)}"
    returns = "property" not in decorators(function) and ast.unparse(function.returns) != "None"
    if returns != ("\nReturns:\n" in text):
        yield "needs Returns if it returns something, and only then"


def class_faults(cls):
    if not ast.get_docstring(cls):
        yield "has no docstring"
    made_by = next((each for each in methods(cls) if each.name in ("__init__", "__new__")), None)
    is_error = issubclass(vars(ts).get(cls.name, object), Exception)  # `getattr` loads torch.
    if is_error or cls.name in {*HANDED_OUT, *PARTS_OF_A_TRACE}:
        arguments = []
    else:
        arguments = parameters(made_by) if made_by else fields(cls)
    if section(cls, "Args") != arguments:
        yield f"needs Args for exactly {arguments}"

    assigned = re.findall(r"\bself\.(\w+)(?::.*?)? = ", ast.unparse(made_by)) if made_by else []
    attributes = [*assigned, *(name for name in fields(cls) if name not in arguments)]
    attributes = [name for name in attributes if not name.startswith("_")]
    if section(cls, "Attributes") != attributes:
        yield f"needs Attributes for exactly {attributes}"


def members(node):
    listed = methods(node) if isinstance(node, ast.ClassDef) else []
    return [each for each in listed if each.name in OPERATORS or not each.name.startswith("_")]


def faults_of(node):
    yield from (class_faults if isinstance(node, ast.ClassDef) else function_faults)(node)
    for error in section(node, "Raises"):
        if error not in (*ts.__all__, "OSError", "pydantic.ValidationError"):
            yield f"names an unknown error, {error}"


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_and_its_members_are_documented(name):
    nodes = [PUBLIC[name], *members(PUBLIC[name])]
    assert [f"{node.name} {fault}" for node in nodes for fault in faults_of(node)] == []


def test_each_option_of_the_sampler_is_documented_once():
    sampler = {method.name: method for method in members(PUBLIC["tokensieve.Sampler"])}
    usual, of_beams = SamplingOptions.__annotations__.keys(), BeamOptions.__annotations__.keys()
    assert sorted(section(sampler["generate"], "Keyword Args")) == sorted(usual)
    assert sorted(section(sampler["beam_search"], "Keyword Args")) == sorted(of_beams - usual)
    text = ast.get_docstring(sampler["beam_search"])
    assert [name for name in usual - of_beams if f"`{name}`" not in text] == []


def without_help(parser):
    if not parser.description:
        yield parser.prog
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from without_help(command)
        elif not action.help:
            yield f"{parser.prog} {action.dest}"


def test_each_command_and_flag_has_help():
    assert list(without_help(_parser())) == []
