import doctest
import re
from pathlib import Path

import pytest

from kosyak.records import Record

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["rules.md", "records.md"])
def test_the_python_examples_run(page):
    outcome = doctest.testfile(str(DOCS / page), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed


def test_the_example_record_verifies():
    example = re.search("```json(.*?)```", (DOCS / "records.md").read_text("utf-8"), re.DOTALL)
    assert Record.from_json(example[1]).verify().result.winners == (0,)
