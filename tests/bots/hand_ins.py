import json
from pathlib import Path
from textwrap import dedent

from tests.cli.running import kosyak

FAULTY = Path(__file__).with_name("faulty.py")


def write(name, source):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(dedent(source))
    return f"{name}:play"


def results_of(*args, **options):
    run = kosyak(*args, "--json", **options)
    assert run.exit_code == 0, run.output
    return json.loads(run.stdout)


def records(folder):
    return {file.name: file.read_text() for file in Path(folder, "games").iterdir()}
