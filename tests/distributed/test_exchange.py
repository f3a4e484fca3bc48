import dask
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bosket.distributed import _exchange, _graph


def scattered(n_tables, count):
    """Lazy tables, of which the first is empty, and what each place should get."""
    random = np.random.default_rng(0)
    rows = np.c_[random.integers(count, size=300), random.permutation(300), random.random(300)]
    tables = [rows[:0], *np.array_split(rows, n_tables)]
    rows = rows[np.argsort(rows[:, 1])]
    return [*map(_graph.constant, tables)], [rows[rows[:, 0] == at, 1:] for at in range(count)]


@pytest.mark.parametrize("in_stages", [False, True])
@pytest.mark.parametrize(("n_tables", "count"), [(1, 1), (2, 3), (1, 30), (26, 2), (10, 28)])
def test_each_row_reaches_its_place_in_order(n_tables, count, in_stages, monkeypatch):
    monkeypatch.setattr(_exchange, "_MOST_BRANCHES", 3)
    monkeypatch.setattr(_graph, "on_cluster", lambda: in_stages)
    tables, expected = scattered(n_tables, count)
    for found, own in zip(_graph.compute(_exchange.exchange(tables, count)), expected, strict=True):
        assert_array_equal(found, own)


def test_no_file_is_left_behind(tmp_path):
    tables, _ = scattered(3, 2)
    with dask.config.set(temporary_directory=str(tmp_path)):
        _graph.compute(_exchange.exchange(tables, 2))
        assert not [*tmp_path.iterdir()]
        spill = _exchange._Spill(1, np.zeros((2, 3)))
    assert [*tmp_path.iterdir()] == [spill.path]
    del spill
    assert not [*tmp_path.iterdir()]


def test_a_shuffle_made_without_a_cluster_runs_on_one(client):
    tables, expected = scattered(5, 4)
    found = dask.compute(*_exchange.exchange(tables, 4), scheduler=client.get)
    assert_array_equal(np.vstack(found), np.vstack(expected))
