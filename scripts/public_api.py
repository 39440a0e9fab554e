"""Fails if the public Python API in the folder NEW would break a program written for OLD.

python scripts/public_api.py OLD NEW
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import cast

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


def new_paths(before: griffe.ModulesCollection, after: griffe.ModulesCollection) -> dict[str, str]:
    """From where each public name was defined to where it is defined now."""
    return {
        member.canonical_path: after[module][name].canonical_path
        for module in modules_of(before)
        for name, member in before[module].members.items()
        if member.is_public and name in after[module].members
    }


def modules_of(release: griffe.ModulesCollection) -> Iterator[str]:
    """The public modules that the release already had."""
    for module in PUBLIC_MODULES:
        package, _, name = module.partition(".")
        if not name or name in release[package].members:
            yield module


def is_harmless(breakage: griffe.Breakage, moved: dict[str, str]) -> bool:
    if isinstance(breakage, griffe.ClassRemovedBaseBreakage):
        # griffe knows a base by the private module that defines it, which may change.
        kept = {base.canonical_path for base in cast(griffe.Class, breakage.obj).resolved_bases}
        return all(moved.get(base.canonical_path) in kept for base in breakage.old_value)
    # In 0.1.0 the blocking client's methods were made by assignment, and read as attributes.
    is_blocking = breakage.obj.canonical_path.startswith("kosyak_client._blocking.")
    change = (breakage.old_value, breakage.new_value)
    return is_blocking and change == (griffe.Kind.ATTRIBUTE, griffe.Kind.FUNCTION)


def breakages(old: Path, new: Path) -> Iterator[griffe.Breakage]:
    before, after = modules_in(old), modules_in(new)
    moved = new_paths(before, after)
    for module in modules_of(before):
        for breakage in griffe.find_breaking_changes(before[module], after[module]):
            if not is_harmless(breakage, moved):
                yield breakage


if __name__ == "__main__":
    found = breakages(*map(Path, sys.argv[1:]))
    sys.exit("\n".join(breakage.explain() for breakage in found) or None)
