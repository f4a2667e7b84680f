"""Fits in a long-lived or crowded process: forks, workers, scarce memory and leaks."""

import multiprocessing
import subprocess
import sys

import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_array_equal

from pu_svm import WeightedSVC

from samples import blobs

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and forks")

PRELUDE = """
import gc, os, resource
import numpy as np
from scipy import sparse
from pu_svm import WeightedSVC
def status(name):
    return int(open("/proc/self/status").read().partition(name + ":")[2].split()[0])
rng = np.random.default_rng(0)
"""


def run(program):
    done = subprocess.run([sys.executable, "-c", PRELUDE + program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@linux_only
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_child_can_fit_with_threads():
    X, y = blobs(3000)
    model = WeightedSVC(kernel="rbf", n_threads=2)
    expected = model.fit(X, y).dual_coef_
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(model.fit, (X, y)).get(60).dual_coef_, expected)


def test_joblib_workers_fit_on_shared_read_only_rows():
    X, y = blobs(3000)
    models = [WeightedSVC(kernel=kernel) for kernel in ("linear", "rbf")]
    fitted = Parallel(n_jobs=2, max_nbytes=1000)(delayed(model.fit)(X, y) for model in models)
    for model, theirs in zip(models, fitted, strict=True):
        assert_array_equal(theirs.margin(X), model.fit(X, y).margin(X))


@linux_only
def test_running_out_of_memory_raises_and_the_process_goes_on():
    assert run("""
X, y = rng.normal(size=(20_000, 100)), np.arange(20_000) % 2
wide = sparse.csr_array(([1.0, 2.0], [0, 1], [0, 1, 2]), shape=(2, 2_000_000_000))
limit = 1024 * (status("VmSize") + 400_000)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for kernel, rows in (("rbf", X), ("linear", wide)):
    try:
        WeightedSVC(kernel=kernel, cache_size=5000).fit(rows, y[: rows.shape[0]])
    except MemoryError as error:
        print("cache_size" in str(error))
print(WeightedSVC(kernel="rbf").fit(X[:500], y[:500]).fit_status_)
""") == ["True", "True", "0"]


@linux_only
def test_a_thousand_fits_leak_no_memory_objects_or_threads():
    kilobytes, blocks, threads = map(
        int,
        run("""
import sys
X = rng.normal(size=(400, 60))
y, models = X[:, 0] > 0, [WeightedSVC(0.01, solver=name) for name in ("cd", "newton")]
models += [WeightedSVC(kernel="rbf", n_threads=2), WeightedSVC(kernel="poly", gamma=1e30)]
def fit(times):
    for k in range(times):
        try:
            models[k % 4].fit(X + k / 1e3, y).margin(X)
        except ValueError:
            assert k % 4 == 3
    gc.collect()
    return np.array([status("VmRSS"), sys.getallocatedblocks(), status("Threads")])
before = fit(200)
print(*(fit(1000) - before))
"""),
    )
    # One leaked array of a double a row would come to 3,200 kB, and one leaked object to 1,000.
    assert kilobytes < 2000
    assert blocks < 500
    assert threads == 0
