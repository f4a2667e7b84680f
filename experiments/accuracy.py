"""The accuracy suite: the default fit beside the published recipe, baselines and full labels."""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from rich.progress import track
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pu_svm import PUSVC, BiasedSVC, PUEnsemble, WeightedSVC

from experiments.datasets import ACCURACY_TASKS, load_task
from experiments.running import add_data_option, show
from experiments.suite import SHARES, Split, measure, split_task


class Pulearn:
    """pulearn's ElkanotoPuClassifier. It is given this package's SVM, which only saves time."""

    def __init__(self, split: Split, C: float, class_weight: str | None) -> None:
        from pulearn import ElkanotoPuClassifier

        svm = WeightedSVC(C, kernel=split.kernel, class_weight=class_weight, probability=True)
        # pulearn takes no sparse matrix, so it gets row numbers, which the pipeline looks up.
        self._X = split.X
        steps = make_pipeline(FunctionTransformer(lambda rows: self._X[rows[:, 0]]), svm)
        self._model = ElkanotoPuClassifier(steps, hold_out_ratio=0.2, random_state=0)
        self.c_ = self._model.fit(np.arange(len(split.s))[:, None], split.s.astype(int)).c

    def predict_proba(self, X: Any) -> Any:
        self._X = X
        return self._model.predict_proba(np.arange(X.shape[0])[:, None])

    def decision_function(self, X: Any) -> Any:
        return self.predict_proba(X)[:, 1]


METHODS: dict[str, Callable[[Split], Any]] = {
    "PUSVC()": lambda d: PUSVC(kernel=d.kernel).fit(d.X, d.s),
    "PUEnsemble()": lambda d: PUEnsemble().fit(d.X, d.s),
    "PUSVC.paper()": lambda d: PUSVC.paper(kernel=d.kernel).fit(d.X, d.s),
    "BiasedSVC": lambda d: BiasedSVC(
        [0.01, 0.03, 0.1, 0.3], [2, 5, 10, 20, 50], kernel=d.kernel, verbose=False
    ).fit(d.X, d.s),
    "all labels": lambda d: WeightedSVC(kernel=d.kernel, probability=True).fit(d.X, d.y),
    "pulearn C=1": partial(Pulearn, C=1, class_weight=None),
    **{
        f"pulearn C={C}, balanced": partial(Pulearn, C=C, class_weight="balanced")
        for C in (0.1, 0.3, 1)
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    parser.add_argument(
        "--tasks", nargs="+", default=ACCURACY_TASKS, choices=[*ACCURACY_TASKS, "a9a", "w8a"]
    )
    parser.add_argument("--only-default", action="store_true", help="PUSVC() and PUEnsemble()")
    args = parser.parse_args()
    methods = dict([*METHODS.items()][:2]) if args.only_default else METHODS
    tasks = [load_task(name, args.data) for name in args.tasks]
    runs = []
    for task, c, seed in track([*product(tasks, SHARES, args.seeds)], transient=True):
        split = split_task(task, c, seed)
        for name, fit in methods.items():
            runs.append({"method": name, "task": task.name, "c": c} | measure(fit, split))
    report(pd.DataFrame(runs))


def report(runs: pd.DataFrame) -> None:
    for score in ("F1", "AUC", "error of c", "calibration error"):
        show(f"Mean {score}", runs.pivot_table(score, "method", "c", sort=False))
    ours = runs[runs["method"] == "PUSVC()"]
    show("PUSVC(): F1 by task", ours.pivot_table("F1", "task", "c", sort=False))
    ways = {"range holds": "mean", "width": "median", "label warning": "mean"}
    show("PUSVC(): the range, its median width over the true count", ours.groupby("c").agg(ways).T)
    seconds = runs.pivot_table("seconds", ["task", "c"], "method")
    if "PUSVC.paper()" in seconds:
        ratios = (seconds["PUSVC()"] / seconds["PUSVC.paper()"]).unstack()
        show("Time of PUSVC() over that of PUSVC.paper()", ratios)


if __name__ == "__main__":
    main()
