import random

import pytest

from kosyak_service.testing import running_server


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


@pytest.fixture(scope="package")
def server():
    with running_server() as server:
        yield server
