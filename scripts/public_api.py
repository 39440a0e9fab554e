"""Fails if the public Python API in the folder NEW would break a program written for OLD.

python scripts/public_api.py OLD NEW
"""

import sys
from collections.abc import Iterator
from pathlib import Path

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


def breakages(old: Path, new: Path) -> Iterator[griffe.Breakage]:
    before, after = modules_in(old), modules_in(new)
    # In 0.1.0 the blocking client's methods were made by assignment, and read as attributes.
    harmless = (griffe.Kind.ATTRIBUTE, griffe.Kind.FUNCTION)
    for module in PUBLIC_MODULES:
        package, _, name = module.partition(".")
        if name and name not in before[package].members:
            continue  # It is newer than that release.
        for breakage in griffe.find_breaking_changes(before[module], after[module]):
            is_blocking = breakage.obj.canonical_path.startswith("kosyak_client._blocking.")
            if not (is_blocking and (breakage.old_value, breakage.new_value) == harmless):
                yield breakage


if __name__ == "__main__":
    found = breakages(*map(Path, sys.argv[1:]))
    sys.exit("\n".join(breakage.explain() for breakage in found) or None)
