"""How well `discover` ranks and counts with no options, beside boosted trees on the same rows."""

import argparse
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from pu_svm import PUSVC, PUEnsemble, discover, fit_files

from experiments import rivals
from experiments.datasets import (
    NATURAL,
    TABLES,
    Mask,
    label_some,
    load_natural,
    load_sightings,
    load_swissprot,
    load_table,
)
from experiments.running import add_data_option, show

SHARES = (0.1, 0.3)


def compare(
    table: pd.DataFrame, known: Mask, truth: Any, metric: Any, **options: Any
) -> dict[str, float]:
    """`truth` is the pile's, with NaN where it is still open."""
    found: Any = discover(positive=table[known], unlabeled=table[~known], **options)
    places = pd.Series(-np.arange(len(found.ranked)), found.ranked["id"])
    ours, (low, high) = places[table["id"][~known]].to_numpy(), found.n_hidden_interval
    by_ceiling = min(known.sum() * (1 / found.model.c_estimates_["ceiling"] - 1), len(truth))
    rival = rivals.table(table.drop(columns="id"), known)[~known]
    settled, hidden = ~np.isnan(truth), np.nansum(truth)
    return {
        "discover": metric(truth[settled], ours[settled]),
        "rival": metric(truth[settled], rival[settled]),
        "hidden": hidden,
        "counted": found.n_hidden,
        "error": abs(found.n_hidden / hidden - 1),
        "no best bin": abs(by_ceiling / hidden - 1),
        "low": low,
        "high": high,
        "range holds": low <= hidden <= high,
    }


def table_suite(data: Path, seeds: list[int], learner: str) -> Iterator[dict[str, Any]]:
    for name, share, seed in product(TABLES, SHARES, seeds):
        rng = np.random.default_rng(seed)
        table, y = load_table(data, name, rng)
        known = label_some(y, share, rng)
        result = compare(table, known, 1.0 * y[~known], average_precision_score, learner=learner)
        yield {"table": name} | result


def natural_suite(data: Path, seeds: list[int], learner: str) -> Iterator[dict[str, Any]]:
    for name, seed in product(NATURAL, seeds):
        table, known, truth = load_natural(data, name)
        result = compare(table, known, truth[~known], roc_auc_score, learner=learner, seed=seed)
        yield {"table": name} | result


def report(title: str, runs: Iterator[dict[str, Any]]) -> None:
    means = pd.DataFrame(runs).groupby("table", sort=False).mean()
    means.loc["mean"] = means.mean()
    means.insert(2, "gain", means["discover"] - means["rival"])
    show(title, means)


def real_split(data: Path) -> None:
    X, sets = load_swissprot(data)
    hidden = int((sets == "Q").sum())
    for kind in (PUSVC, PUEnsemble):
        found = (sets[kind().fit(X, sets == "P").candidates(hidden)] == "Q").sum()
        print(f"SwissProt, {kind.__name__}: {found} of Q in the top {hidden}")


def sightings(data: Path, seeds: list[int]) -> None:
    """Ten folds: how often a held-out sighting outranks a background site."""
    table, seen = load_sightings(data)
    table, ratios = table.astype({"ecoreg": "category"}), np.empty((len(seeds), len(table)))
    for seed, own in zip(seeds, ratios, strict=True):
        for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(table, seen):
            rows, model = table.iloc[train], PUEnsemble(scenario="case_control")
            fitted = fit_files(
                positive=rows[seen[train]], unlabeled=rows[~seen[train]], estimator=model
            )
            own[test] = fitted.predict_ratio(table.iloc[test])
    print(f"Bradypus, PUEnsemble: AUC {np.mean([roc_auc_score(seen, r) for r in ratios]):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    parser.add_argument("--learner", default="auto")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    report("Table suite: average precision", table_suite(args.data, args.seeds, args.learner))
    report("Natural suite: AUC", natural_suite(args.data, args.seeds, args.learner))
    real_split(args.data)
    sightings(args.data, args.seeds)


if __name__ == "__main__":
    main()
