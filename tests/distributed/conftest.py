import dask
import pytest

from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def client():
    # Without a port of its own choice, each scheduler of a parallel run would ask for the same one.
    ports = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    settings = {"host": "127.0.0.1", "silence_logs": 50, **ports}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(client):
    """Runs the test on two worker processes. Tests without it use the default scheduler."""
    with dask.config.set(scheduler=client.get), client.as_current():
        yield client
