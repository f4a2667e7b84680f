"""The default fit where its assumptions are strained, and the metrics against the truth."""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from rich.progress import track
from sklearn import metrics as true_metrics
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale

from pu_svm import PUSVC, metrics
from pu_svm.exceptions import PUWarning

from experiments.datasets import (
    ACCURACY_TASKS,
    Task,
    label_some,
    load_sightings,
    load_swissprot,
    load_task,
)
from experiments.labeling import ease_by_svm, label
from experiments.running import add_data_option, show
from experiments.suite import Split, measure, split_task


def fit_default(split: Split) -> PUSVC:
    return PUSVC(kernel=split.kernel).fit(split.X, split.s)


def none_hidden(task: Task, seed: int) -> Split:
    return split_task(task, 1.0, seed)


def rare_positives(task: Task, seed: int) -> Split:
    """All the negatives, and 1% positives. They are too few to split: the unlabeled are scored."""
    rng = np.random.default_rng(seed)
    kept = ~task.y | label_some(task.y, np.count_nonzero(~task.y) / 99 / task.y.sum(), rng)
    X, y = task.X[kept], task.y[kept]
    s = label_some(y, 0.2, rng)
    return Split(task.kernel, X, s, y, X[~s], y[~s])


def so_many_labels(task: Task, seed: int, n: int) -> Split:
    split, rng = none_hidden(task, seed), np.random.default_rng([seed, 1])
    return replace(split, s=label_some(split.y, n / split.y.sum(), rng))


def easy_labels(task: Task, seed: int, way: str) -> Split:
    split, rng = none_hidden(task, seed), np.random.default_rng([seed, 1])
    ease = ease_by_svm(split.X, split.y, split.kernel)
    return replace(split, s=label(way, split.X, split.y, ease, rng))


EDGES: dict[str, Callable[[Task, int], Split]] = {
    "none hidden": none_hidden,
    "1% positive, a fifth labeled": rare_positives,
    "20 labeled": partial(so_many_labels, n=20),
    "50 labeled": partial(so_many_labels, n=50),
    "easy ones labeled, by rank": partial(easy_labels, way="by rank"),
    "easy ones labeled, by rank^3": partial(easy_labels, way="by rank cubed"),
}


def measure_edge(name: str, task: Task, seed: int) -> dict[str, float | str]:
    split = EDGES[name](task, seed)
    result = measure(fit_default, split)
    # With none hidden, the range holds if it starts below one row.
    result["range holds"] = float(np.floor(result["low"]) <= split.n_hidden <= result["high"])
    return {"edge": name, "labeled": float(split.s.sum()), **result}


def measure_metrics(task: Task, c: float, seed: int) -> dict[str, float]:
    """How far the estimates from PU test labels and the model's own c are from the truth."""
    split = split_task(task, c, seed)
    model, y = fit_default(split), split.y_test
    s = label_some(y, c, np.random.default_rng([seed, 2]))
    said, scores = model.predict(split.X_test), model.margin(split.X_test)
    pairs = {
        "precision": (
            metrics.estimated_precision(s, said, c=model.c_),
            true_metrics.precision_score(y, said),
        ),
        "recall": (metrics.estimated_recall(s, said), true_metrics.recall_score(y, said)),
        "F1": (metrics.estimated_f1(s, said, c=model.c_), true_metrics.f1_score(y, said)),
        "AUC": (
            metrics.estimated_roc_auc(s, scores, c=model.c_),
            true_metrics.roc_auc_score(y, scores),
        ),
    }
    return {"c": c} | {name: abs(estimate - truth) for name, (estimate, truth) in pairs.items()}


def real_split(data: Path) -> None:
    X, sets = load_swissprot(data)
    s, y = sets == "P", sets != "N"
    folds = StratifiedKFold(10, shuffle=True, random_state=100).split(X, sets)
    p = cross_val_predict(PUSVC(), X, s, cv=list(folds), method="predict_proba")[:, 1]
    f1, auc = true_metrics.f1_score(y, p > 0.5), true_metrics.roc_auc_score(y, p)
    model, hidden = PUSVC().fit(X, s), int((sets == "Q").sum())
    print(f"\nSwissProt, P against Q and N, ten folds: F1 {f1:.4f}, AUC {auc:.4f}")
    print(f"Of the {hidden} hidden, {y[model.candidates(hidden)].sum()} are in the top {hidden}.\n")
    print(model.summary())


def sightings(data: Path) -> None:
    table, s = load_sightings(data)
    X = scale(pd.get_dummies(table, columns=["ecoreg"]).to_numpy(float))
    ratio, p = np.empty((2, len(s)))
    for train, test in StratifiedKFold(10, shuffle=True, random_state=100).split(X, s):
        model = PUSVC(kernel="rbf", scenario="case_control").fit(X[train], s[train])
        ratio[test] = model.predict_ratio(X[test])
        p[test] = model.set_params(prior=0.3).fit(X[train], s[train]).predict_proba(X[test])[:, 1]
    print(f"\nBradypus, ten folds: AUC {true_metrics.roc_auc_score(s, ratio):.3f}")
    for name, rows in (("sightings", s), ("background", ~s)):
        print(f"{name}: mean ratio {ratio[rows].mean():.2f}, probability {p[rows].mean():.2f}")


def report(edges: pd.DataFrame, errors: pd.DataFrame) -> None:
    medians = dict.fromkeys(["labeled", "hidden", "estimate", "width", "error of c"], "median")
    means = dict.fromkeys(["F1", "AUC", "range holds", "label warning", "any warning"], "mean")
    table = edges.groupby("edge", sort=False).agg(medians | means)
    show("Medians up to the error of c, then means", table)
    show("Mean absolute error of pu_svm.metrics", errors.groupby("c").mean().T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    args = parser.parse_args()
    warnings.simplefilter("ignore", PUWarning)  # they are counted instead
    tasks = [load_task(name, args.data) for name in ACCURACY_TASKS]
    edges = track([*product(EDGES, tasks, args.seeds)], transient=True)
    suite = product(tasks, (0.1, 0.3, 0.7), args.seeds)
    report(
        pd.DataFrame([measure_edge(*run) for run in edges]),
        pd.DataFrame([measure_metrics(*run) for run in suite]),
    )
    real_split(args.data)
    sightings(args.data)


if __name__ == "__main__":
    main()
