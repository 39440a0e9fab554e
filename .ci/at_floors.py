"""Fails unless the plain dependencies, or those of the named extras, are at their floors.

A resolver that cannot use a floor takes a later release, and says nothing.
"""

import re
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
of_extras = [line for extra in sys.argv[1:] for line in project["optional-dependencies"][extra]]
untested = []
for requirement in of_extras or project["dependencies"]:
    if not (match := re.match(r"([\w-]+)(?:\[\w+\])?>=([\w.]+)", requirement)):
        sys.exit(f"{requirement} has no floor")
    name, floor = match.groups()
    print(name, version(name))
    if not f"{version(name)}.".startswith(f"{floor}."):
        untested.append(f"{name}>={floor} gave {version(name)}")
if untested:
    sys.exit(f"correct these floors: {', '.join(untested)}")
