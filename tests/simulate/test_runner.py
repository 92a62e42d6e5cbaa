"""Replications give the same numbers in this process, on joblib's workers and on a Dask cluster."""

import os

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream

from masvm.simulate import _runner as runner
from masvm.simulate import compare, optimality, probit


def experiments(**options):
    return [
        optimality(lambda n: probit(n // 4), n=[40, 80], reps=3, **options).table,
        compare(probit(30), n=50, reps=3, **options).table,
        compare(probit(5).sample(80, 0), reps=3, methods=["MA-SVM", "SVM"], **options).table,
    ]


def assert_as_in_one_process(tables):
    for table, expected in zip(tables, experiments(n_jobs=1), strict=True):
        pd.testing.assert_frame_equal(table, expected, check_exact=True)


def test_worker_processes():
    assert_as_in_one_process(experiments(n_jobs=2))


def test_worker_threads():
    with joblib.parallel_config(backend="threading", n_jobs=3):
        assert_as_in_one_process(experiments())


def test_dask_cluster():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
        get_task_stream() as stream,
    ):
        tables = experiments()
    assert any("_on_one_thread" in str(task["key"]) for task in stream.data)
    assert_as_in_one_process(tables)


def test_only_a_long_job_leaves_this_process(monkeypatch):
    def run():
        return runner.replicate(lambda task: (task, os.getpid() == here), range(4))

    here = os.getpid()
    assert run() == [(task, True) for task in range(4)]
    monkeypatch.setattr(runner, "_SECONDS_TO_START_WORKERS", -1)
    assert run() == [(task, task == 0 or joblib.cpu_count() == 1) for task in range(4)]


@pytest.mark.parametrize("progress", [True, False, None])
def test_progress_bar(progress, capsys):
    assert runner.replicate(abs, [-1, 2], progress=progress) == [1, 2]
    assert ("Replications" in capsys.readouterr().err) == bool(progress)
