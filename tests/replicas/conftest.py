import pytest

from tests.harness.postgres import Postgres, search_path
from tests.harness.tools import require


@pytest.fixture(scope="module")
def own_postgres():
    """For tests that send the whole database server back in time."""
    require("initdb", search_path())
    with Postgres() as server:
        yield server
