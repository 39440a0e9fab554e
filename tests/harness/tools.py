"""Programs beyond Python that some tests need."""

import os
import shutil
import sys

import pytest


def require(program, path=None):
    """The program's path. Without it the test skips, except in CI, where it fails."""
    if found := shutil.which(program, path=path):
        return found
    message = f"this test needs {program}, which is not installed"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def require_pettingzoo():
    if sys.version_info >= (3, 15):
        pytest.skip("PettingZoo does not install on Python 3.15", allow_module_level=True)
