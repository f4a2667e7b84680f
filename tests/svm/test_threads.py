import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

from pu_svm import WeightedSVC
from pu_svm._base.parallel import resolve_threads

from samples import blobs, documents

JOBS = {
    "narrow rbf": ("rbf", blobs(3000, 5)),
    "wide rbf": ("rbf", blobs(1500, 100)),
    "sparse rbf": ("rbf", documents(1500)),
    "tall linear": ("linear", blobs(8000, 20)),
    "sparse linear": ("linear", documents(1500)),
}


def run(job, n_threads=2):
    kernel, (X, y) = JOBS[job]
    return (
        WeightedSVC(kernel=kernel, probability=True, n_threads=n_threads).fit(X, y).predict_proba(X)
    )


@pytest.mark.parametrize("job", JOBS)
def test_same_bits_on_every_run_and_with_any_number_of_threads(job):
    first = run(job)
    for n_threads in (2, 1, 5):
        assert_array_equal(run(job, n_threads), first)


def test_fits_at_once_equal_fits_alone():
    with ThreadPoolExecutor(len(JOBS)) as pool:
        for job, together in zip(JOBS, list(pool.map(run, JOBS)), strict=True):
            assert_array_equal(together, run(job))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_rows_margin_does_not_depend_on_its_batch(kernel):
    X, y = documents(900)
    model = WeightedSVC(kernel=kernel).fit(X, y)
    assert_array_equal(model.margin(X[123:130]), model.margin(X)[123:130])


def test_default_threads_obey_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (resolve_threads(None), resolve_threads(3)) == (1, 3)


def test_a_fit_is_silent_unless_verbose(capfd):
    WeightedSVC().fit(*blobs())
    assert capfd.readouterr() == ("", "")
    WeightedSVC(verbose=True).fit(*blobs())
    assert "converged" in capfd.readouterr().err


# A background job inherits SIGINT as ignored, and Python then installs no handler of its own.
ENDLESS = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
import numpy as np
from pu_svm import *
rng = np.random.default_rng(0)
X, y = rng.normal(size=(60_000, 150)), rng.random(60_000) < 0.5
model = {}
print("ready", flush=True)
try:
    while True:
        model.fit(X, y)
except KeyboardInterrupt:
    print("stopped", flush=True)
"""


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
@pytest.mark.parametrize(
    "model",
    [
        "WeightedSVC(1e4, kernel='rbf', gamma=1e-4)",
        "WeightedSVC(kernel='rbf', probability=True, n_threads=2)",
        "WeightedSVC(1e4, solver='cd')",
        "WeightedSVC(1e4, solver='cd', probability=True, n_threads=2)",
    ],
)
def test_ctrl_c_stops_a_fit_that_would_take_hours(model):
    command = [sys.executable, "-c", ENDLESS.format(model)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            time.sleep(0.7)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0] == "stopped\n"
        finally:
            child.kill()
