"""Time `discover` in Python on small and wide jobs, and its growth with the number of columns.

The script fails if a target is missed. The results are in docs/performance.md.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from pu_svm import Review, discover

from benchmarks.measuring import median_times, within
from experiments import shapes
from experiments.datasets import label_some
from experiments.running import add_data_option

MOST_TIMES_THE_FOREST = 3
MOST_TIMES_THE_FOREST_ON_GENES = 2
N_ROWS, WIDTHS, N_TELLING = 1000, (500, 5000), 20


def beside_rival(case: shapes.Case, most: float | None = None) -> bool:
    share = case.known if case.known < 1 else case.known / case.truth.sum()
    known = label_some(case.truth, share, np.random.default_rng(0))
    ours, rival = median_times(
        lambda: shapes.by_discover(case.rows, known), lambda: case.rival(case.rows, known)
    )
    print(f"{case.name}, {known.sum()} known: {ours:.2f} s; the rival {rival:.2f} s", flush=True)
    return within("time over the rival's", ours / rival, most)


def wide_table(width: int) -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    truth, values = rng.random(N_ROWS) < 0.3, rng.normal(size=(N_ROWS, width))
    values[:, :N_TELLING] += truth[:, None]
    rows, known = pd.DataFrame(values).add_prefix("x"), label_some(truth, 0.3, rng)
    return {"positive": rows[known], "unlabeled": rows[~known]}


def growth(name: str, job: Callable[..., object]) -> bool:
    narrow, wide = median_times(*(partial(job, **wide_table(width)) for width in WIDTHS))
    print(f"{name}, {WIDTHS[0]:,} and {WIDTHS[1]:,} columns: {narrow:.2f} s and {wide:.2f} s")
    return within("growth", wide / narrow, WIDTHS[1] / WIDTHS[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    data = parser.parse_args().data
    warnings.simplefilter("ignore", UserWarning)
    checks = [beside_rival(case, MOST_TIMES_THE_FOREST_ON_GENES) for case in shapes.genes(data)]
    checks += [beside_rival(case, MOST_TIMES_THE_FOREST) for case in shapes.bits(data)]
    checks += [beside_rival(case) for case in shapes.vectors(data)]
    checks.append(growth("discover", discover))
    checks.append(growth("Review.create", partial(Review.create, None)))
    sys.exit(0 if all(checks) else 1)


if __name__ == "__main__":
    main()
