"""Reviews beside their rivals: the reading saved in searches, and the finds in tables."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pu_svm import discover
from pu_svm._app.review.simulation import replay

from experiments.datasets import TABLES, Mask, label_some, load_searches, load_table
from experiments.reviewer import N_KNOWN, answer, start
from experiments.rivals import BATCH, rival_features, rival_order
from experiments.running import Line, cached, run_parts, seeds

RECALL, CONFIDENCE, N_TABLE_READS = 0.95, 0.95, 300


def most_typical(X: Any, truth: Mask) -> np.ndarray:
    """The positives that are most like the mean positive."""
    positives = np.flatnonzero(truth)
    likeness = X[positives] @ np.ravel(X[positives].mean(axis=0))
    return positives[np.argsort(-likeness)[:N_KNOWN]]


def screen(papers: pd.DataFrame, truth: Mask, known: np.ndarray, seed: int, rival: Mask) -> dict:
    review = start(papers, np.isin(np.arange(len(truth)), known), seed)
    result = replay(review, truth, BATCH, RECALL, CONFIDENCE)
    rival_recall = (N_KNOWN + np.append(0, rival.cumsum())) / truth.sum()
    return {
        "read": result.reads_to(RECALL) / result.n_pile,
        "rival read": rival_recall.searchsorted(RECALL - 1e-12) / len(rival),
    }


def review_suite(args: Namespace) -> Iterator[Line]:
    runs = []
    for name, papers, truth in load_searches(args.data):
        X = rival_features(papers["title"] + " " + papers["abstract"])
        draws = {
            ("random", seed): np.random.default_rng(seed).choice(
                np.flatnonzero(truth), N_KNOWN, replace=False
            )
            for seed in seeds(args, 5)
        }
        draws["typical", args.first_seed] = most_typical(X, truth)
        for (kind, seed), known in draws.items():
            order = partial(rival_order, X, truth, known, seed)
            rival = truth[cached(args.cache, f"order-{name}-{kind}-{seed}", order)]
            runs.append({"known": kind, "search": name} | screen(papers, truth, known, seed, rival))
    table = pd.DataFrame(runs)
    print(table.groupby(["known", "search"]).mean().to_string(float_format="{:.2f}".format))
    for kind, part in table.groupby("known"):
        mean = part.mean(numeric_only=True)
        title = f"review suite, {kind} known positives"
        yield f"{title}: reading to 95% recall, over the rival's", mean["read"] / mean["rival read"]


def read_table(table: pd.DataFrame, truth: Mask, known: Mask, seed: int) -> dict[str, float]:
    first = discover(table.assign(label=known), seed=seed, top=N_TABLE_READS).ranked
    review = start(table, known, seed)
    n_found = 0
    for _ in range(N_TABLE_READS // BATCH):
        n_found += answer(review, review.next(BATCH), truth)
    n_first = truth[first["row"] - 1].sum()
    return {
        "hidden": truth.sum() - known.sum(),
        "first list": n_first,
        "review": n_found,
        "ratio": n_found / n_first,
        "best possible": min(N_TABLE_READS, truth.sum() - known.sum()) / n_first,
    }


def table_suite(args: Namespace) -> Iterator[Line]:
    runs = {}
    for name in TABLES:
        for seed in seeds(args, 2):
            rng = np.random.default_rng(seed)
            table, truth = load_table(args.data, name, rng)
            for share in (0.1, 0.3):
                known = label_some(truth, share, rng)
                runs[name, share, seed] = read_table(table, truth, known, seed)
    results = pd.DataFrame(runs).T
    print(results.groupby(level=[0, 1]).mean().to_string(float_format="{:.2f}".format))
    yield (
        "table suite: finds in the first 300 reads, over the first list's",
        results["ratio"].mean(),
    )
    yield "table suite: the same for a perfect ranking", results["best possible"].mean()


if __name__ == "__main__":
    run_parts(__doc__, {"reviews": review_suite, "tables": table_suite})
