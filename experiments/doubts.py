"""How often a fit doubts its count when the range misses the truth, and when it holds."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import scale

from pu_svm import PUSVC, discover

from experiments.audits import WAYS, label
from experiments.datasets import (
    ACCURACY_TASKS,
    NATURAL,
    TABLES,
    Mask,
    load_natural,
    load_swissprot,
    load_table,
    load_task,
)
from experiments.running import add_data_option, show

MOST_ROWS = 4000
FAR_OFF = 2  # the factor by which a count must miss the truth
Outcome = dict[str, object]


def outcome(name: str, way: str, model: PUSVC, n_hidden: float) -> Outcome:
    (low, high), doubt = model.n_hidden_interval_, model.count_doubt_
    error = "too low" if model.n_hidden_ < n_hidden else "too high"
    has_direction = doubt is not None and doubt.direction != "either way"
    return {
        "data": name,
        "labels": way,
        "hidden": n_hidden,
        "counted": model.n_hidden_,
        "c": model.c_,
        "e1": model.c_estimates_["e1"],
        "range holds": low <= n_hidden <= high,
        "far off": not 1 / FAR_OFF < model.n_hidden_ / n_hidden < FAR_OFF,
        "doubted": doubt is not None,
        "direction": doubt.direction if doubt else "",
        "direction is right": float(doubt.direction == error)
        if doubt and has_direction
        else np.nan,
    }


def discovered(table: pd.DataFrame, known: Mask) -> PUSVC:
    return discover(positive=table[known], unlabeled=table[~known], top=1).model.estimator


def outcomes(data: Path, seed: int) -> Iterator[Outcome]:
    rng = np.random.default_rng(seed)
    for name in TABLES:
        table, y = load_table(data, name, rng)
        table, y = table[:MOST_ROWS], y[:MOST_ROWS]
        X = scale(pd.get_dummies(table.drop(columns="id")).astype(float).fillna(0).to_numpy())
        ease = HistGradientBoostingClassifier(max_iter=30).fit(X, y).decision_function(X)
        for way in WAYS:
            s = label(way, X, y, ease, rng)
            yield outcome(name, way, discovered(table, s), y[~s].sum())
    for task in (load_task(name, data) for name in ACCURACY_TASKS):
        rows = rng.permutation(len(task.y))[:MOST_ROWS]
        X, y = task.X[rows], task.y[rows]
        ease = PUSVC(kernel=task.kernel, C=1.0, method="adjust").fit(X, y).held_out_margin_
        for way in WAYS:
            s = label(way, X, y, ease, rng)
            yield outcome(task.name, way, PUSVC(kernel=task.kernel).fit(X, s), y[~s].sum())
    for name in NATURAL:
        table, known, truth = load_natural(data, name)
        yield outcome(name, "real", discovered(table, known), np.nansum(truth[~known]))
    X, sets = load_swissprot(data)
    yield outcome("swissprot", "real", PUSVC().fit(X, sets == "P"), (sets == "Q").sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    runs = pd.DataFrame(run for seed in args.seeds for run in outcomes(args.data, seed))
    show("Each fit", runs, digits=2)
    for by in "range holds", "far off", "labels":
        shares = runs.groupby(by)[["doubted", "direction is right"]].mean()
        show(f"By {by}", shares.assign(fits=runs.groupby(by).size()))


if __name__ == "__main__":
    main()
