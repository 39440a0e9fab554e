"""Gives public names their public address."""

import sys


def claim_exports(package: str) -> None:
    """Makes `help()`, tracebacks and pickles name the package, and not its private modules."""
    module = sys.modules[package]
    for name in module.__all__:
        value = getattr(module, name)
        if callable(value) and value.__module__.startswith(f"{package}._"):
            value.__module__ = package
