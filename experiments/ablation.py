"""The accuracy suite, and two harder cases, without each step of the default fit."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import product
from typing import Any
from unittest.mock import patch

import pandas as pd
from rich.progress import track

from pu_svm import PUSVC

from experiments.datasets import ACCURACY_TASKS, load_task
from experiments.edges import easy_labels, rare_positives
from experiments.running import add_data_option, show
from experiments.suite import SHARES, Split, measure, split_task

# A name with a dot is a part of the package to replace; any other is an option of PUSVC.
WITHOUT: dict[str, dict[str, Any]] = {
    "nothing": {},
    "balanced classes": {"class_weight": None},
    "the search for C": {"_learners.tuned_svm.MOST_STEPS": 0},
    "smoothing over neighbours": {"_learners.neighbours.FEWEST_ROWS": float("inf")},
    "a cautious c for the soft labels": {"_pu.label_frequency.SOFT_LABEL_CAUTION": 0},
    "sharpening them": {"_pu.default_recipe.SHARPNESS": 1},
    "anchoring them": {"_pu.default_recipe.ANCHOR_SHARE": 0},
    "a larger C in the second pass": {"_learners.tuned_svm.MOST_GROWTH": 1},
    "the second pass": {"method": "adjust"},
    "the best bin": {
        "_pu.label_frequency.auto": lambda evidence: evidence.curve.c,
        "label_frequency": "ceiling",
    },
    "the ceiling": {"calibration": "platt"},
}
CASES: dict[str, Callable[..., Split]] = {f"c = {c}": partial(split_task, c=c) for c in SHARES}
CASES |= {"rare": rare_positives, "biased": partial(easy_labels, way="by rank")}


def measure_without(step: str, split: Split) -> dict[str, float]:
    with ExitStack() as stack:
        options = {}
        for name, value in WITHOUT[step].items():
            if "." in name:
                stack.enter_context(patch(f"pu_svm.{name}", value))
            else:
                options[name] = value
        return measure(lambda d: PUSVC(kernel=d.kernel, **options).fit(d.X, d.s), split)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101])
    parser.add_argument("--without", nargs="+", choices=WITHOUT, default=[*WITHOUT])
    args = parser.parse_args()
    tasks = [load_task(name, args.data) for name in ACCURACY_TASKS]
    runs = pd.DataFrame(
        {"without": step, "case": case} | measure_without(step, CASES[case](task, seed=seed))
        for task, case, seed in track([*product(tasks, CASES, args.seeds)], transient=True)
        for step in args.without
    )
    for score in ("F1", "AUC", "error of c"):
        show(f"Mean {score}", runs.pivot_table(score, "without", "case", sort=False))


if __name__ == "__main__":
    main()
