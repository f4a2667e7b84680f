"""How time and peak memory grow, on made-up data. Each fit runs in a new process."""

import multiprocessing
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm import WeightedSVC

from benchmarks.measuring import best_time, peak_megabytes, timed


def sparse_rows(n: int, rng: np.random.Generator) -> Any:
    """100 values a row among 100,000 features, whose frequencies fall as words' do."""
    edges = np.geomspace(20, 100_020, 101).round().astype(np.int32) - 20
    values, indices = np.empty((n, 100)), np.empty((n, 100), dtype=np.int32)
    for start in range(0, n, 5000):  # in pieces, so that making the data sets no memory peak
        shape = values[start : start + 5000].shape
        values[start : start + 5000] = rng.random(shape) * np.sqrt(0.03)  # length about 1
        indices[start : start + 5000] = rng.integers(edges[:-1], edges[1:], shape)
    starts = 100 * np.arange(n + 1, dtype=np.int32)
    return sparse.csr_array((values.ravel(), indices.ravel(), starts), shape=(n, 100_000))


def second_pass(kernel: str, n: int, features: int, cache_size: float) -> tuple[float, ...]:
    """Seconds, and the megabytes of the input and of the whole process at its peak."""
    rng = np.random.default_rng(0)
    X: Any = sparse_rows(n, rng) if kernel == "linear" else rng.normal(size=(n, features))
    signal = X @ rng.normal(size=features)
    y = (signal - signal.mean()) / signal.std() + 0.3 * rng.normal(size=n) > 0.5
    p = np.where(y, rng.choice([1, 0.8], n), 0.05)
    seconds, _ = timed(lambda: WeightedSVC(kernel=kernel, cache_size=cache_size).fit_soft(X, p))
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if kernel == "linear" else X.nbytes
    return seconds, size / 1e6, peak_megabytes()


def growth_table() -> Iterator[str]:
    yield "| kernel | rows | features | cache, MB | seconds | input, MB | peak, MB |"
    yield "|---" * 7 + "|"
    runs = [("linear", n, 100_000, 200) for n in (100_000, 1_000_000)]
    runs += [("rbf", n, 20, 500) for n in (10_000, 100_000)]
    runs += [("rbf", 15_000, 200, cache) for cache in (1000, 500, 200, 50, 10, 1)]
    for run in runs:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, size, peak = pool.apply(second_pass, run)
        kernel, n, features, cache = run
        yield (
            f"| {kernel} | {n:,} | {features:,} | {cache if kernel == 'rbf' else '-'} "
            f"| {seconds:.2f} | {size:,.0f} | {peak:,.0f} |"
        )


def matrix_product_rate() -> float:
    """GFLOP/s of NumPy's float32 matrix product: in practice, the machine's peak."""
    matrix = np.ones((3000, 3000), dtype=np.float32)
    seconds, _ = best_time(lambda: matrix @ matrix)
    return 2 * len(matrix) ** 3 / seconds / 1e9
