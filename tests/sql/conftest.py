from contextlib import ExitStack
from functools import cache

import pytest

from sql import databases

STARTERS = {
    "sqlite": databases.sqlite,
    "duckdb": databases.duck,
    "postgres": databases.postgres,
    "mysql": databases.mariadb,
}


@pytest.fixture(scope="session")
def started():
    """Gives the database of a dialect, which it starts when first asked."""
    with ExitStack() as running:
        yield cache(lambda dialect: running.enter_context(STARTERS[dialect]()))


@pytest.fixture(params=STARTERS)
def database(request, started):
    return started(request.param)
