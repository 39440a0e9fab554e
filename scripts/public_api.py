"""Fails if the public Python API in the folder NEW would break a program written for OLD.

python scripts/public_api.py OLD NEW

A default may change if the changelog's newest upgrade steps name the argument in backticks.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import griffe

PUBLIC_MODULES = [
    "kosyak_client",
    "kosyak.engine",
    "kosyak.bots",
    "kosyak.arena",
    "kosyak.records",
    "kosyak.rl",
    "kosyak_service.testing",
]


def modules_in(folder: Path) -> griffe.ModulesCollection:
    loader = griffe.GriffeLoader(search_paths=[folder], allow_inspection=False)
    for package in {module.partition(".")[0] for module in PUBLIC_MODULES}:
        # Or it would read the working directory, and compare that with itself.
        loader.load(package, try_relative_path=False)
    loader.resolve_aliases(external=False)
    return loader.modules_collection


def names_in_the_upgrade_steps(folder: Path) -> set[str]:
    newest = (folder / "CHANGELOG.md").read_text(encoding="utf-8").split("\n## ")[1]
    return set(re.findall(r"`(\w+)", newest.partition("### When you upgrade")[2]))


def is_accepted(breakage: griffe.Breakage, announced: set[str]) -> bool:
    if isinstance(breakage, griffe.ClassRemovedBaseBreakage):
        # griffe knows a base by the private module that defines it, which may change.
        kept = {base.canonical_name for base in cast(Any, breakage.obj).bases}
        return all(base.canonical_name in kept for base in breakage.old_value)
    is_a_default = isinstance(breakage, griffe.ParameterChangedDefaultBreakage)
    return is_a_default and breakage.old_value.name in announced


def breakages(old: Path, new: Path) -> Iterator[griffe.Breakage]:
    before, after = modules_in(old), modules_in(new)
    announced = names_in_the_upgrade_steps(new)
    for module in PUBLIC_MODULES:
        for breakage in griffe.find_breaking_changes(before[module], after[module]):
            if not is_accepted(breakage, announced):
                yield breakage


if __name__ == "__main__":
    found = breakages(*map(Path, sys.argv[1:]))
    sys.exit("\n".join(breakage.explain() for breakage in found) or None)
