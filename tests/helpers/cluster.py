"""One real Dask cluster on this machine, for every test that needs one."""

from contextlib import contextmanager

import joblib
import pytest


@pytest.fixture(scope="session")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as started:
        yield started


@contextmanager
def on_cluster(cluster):
    """Make the cluster joblib's backend, and check that it was given repeats to run."""
    from distributed import Client, get_task_stream

    with Client(cluster), joblib.parallel_config(backend="dask"), get_task_stream() as stream:
        yield
    assert any("_on_one_thread" in str(task["key"]) for task in stream.data)
