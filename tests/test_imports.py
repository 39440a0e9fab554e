"""No package imports another's private module, and no test does but through the harness.

`.importlinter` holds the layers and the circles.
"""

import ast
import gc
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = "kosyak kosyak_client kosyak_service kosyak_cli training benchmarks examples"


@pytest.fixture(autouse=True)
def no_collection():
    """On Python 3.11.7, `ast.parse` fails if a finalizer formats a traceback meanwhile."""
    gc.disable()
    yield
    gc.enable()


def imported(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            module = [*base, *filter(None, [node.module])]
            yield from (".".join([*module, alias.name]) for alias in node.names)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"[\w.]+", str(node.value)):
            yield str(node.value)  # perhaps for `import_module`


def trespasses(source, package):
    """The imports that pass through a private name of a package that the source is not in."""
    for name in imported(source, package):
        parts = tuple(name.split("."))
        for depth, part in enumerate(parts):
            owner = parts[:depth]
            if not ROOT.joinpath(*owner).is_dir():  # a name within a module
                owner = owner[:-1]
            is_private = part.startswith("_") and not part.endswith("__")
            if is_private and parts[0] in FOLDERS.split() and package[: len(owner)] != owner:
                yield name


@pytest.mark.parametrize("folder", [*FOLDERS.split(), "tests"])
def test_no_package_imports_a_private_module_of_another(folder):
    files = [file for file in (ROOT / folder).rglob("*.py") if "node_modules" not in file.parts]
    assert files
    assert not [
        f"{file.relative_to(ROOT)} imports {name}"
        for file in files
        if not file.is_relative_to(ROOT / "tests/harness")
        for name in trespasses(file.read_text("utf-8"), file.parent.relative_to(ROOT).parts)
    ]


@pytest.mark.parametrize(
    "source",
    [
        "import kosyak.engine._cards",
        "from kosyak.engine import _cards",
        "from ..engine._cards import MOVES",
        "import_module('kosyak.engine._cards')",
    ],
)
def test_each_way_to_import_is_seen(source):
    assert list(trespasses(source, ("kosyak", "bots")))
    assert not list(trespasses(source, ("kosyak", "engine")))
