"""Replications give the same numbers in this process, on joblib's workers and on a Dask cluster."""

import joblib
import pandas as pd
import pytest
from helpers.cluster import on_cluster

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
    with joblib.parallel_config(n_jobs=2):
        assert_as_in_one_process(experiments())


def test_worker_threads():
    with joblib.parallel_config(backend="threading", n_jobs=3):
        assert_as_in_one_process(experiments())


def test_dask_cluster(cluster):
    with on_cluster(cluster):
        tables = experiments()
    assert_as_in_one_process(tables)


@pytest.mark.parametrize("progress", [True, False, None])
def test_progress_bar(progress, capsys):
    assert runner.replicate(abs, [-1, 2], progress=progress) == [1, 2]
    assert ("Replications" in capsys.readouterr().err) == bool(progress)
