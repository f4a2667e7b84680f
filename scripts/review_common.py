"""What the review benchmarks share: their options, a cache, and the rival's screening order."""

import argparse
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from tasks import Mask, add_data_option

BATCH = 25
TABLES = ("adult", "bank", "htru2", "mammography", "shoppers", "sick", "telco")
MOST_TABLE_ROWS = 12_000
Line = tuple[str, float]  # a measure and its value


def parse(description: str | None, parts: dict[str, Any]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    add_data_option(parser)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--first-seed", type=int, default=0, help="the defaults were set on 100 up")
    parser.add_argument("--seeds", type=int, help="how many (default: each suite's own number)")
    parser.add_argument("--cache", type=Path, help="keep the rival's orders and fitted scores here")
    return parser.parse_args()


def seeds(args: argparse.Namespace, default: int) -> range:
    return range(args.first_seed, args.first_seed + (args.seeds or default))


def cached(folder: Path | None, name: str, compute: Callable[[], Any]) -> Any:
    if folder is None:
        return compute()
    if not (path := folder / f"{name}.pickle").exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def load_table(data: Path, name: str, rng: np.random.Generator) -> tuple[pd.DataFrame, Mask]:
    """A random part of a table, with an id so that rows which happen to be equal stay apart."""
    table = pd.read_csv(data / "tables" / f"{name}.csv.gz")
    table = table.iloc[rng.permutation(len(table))[:MOST_TABLE_ROWS]].reset_index(drop=True)
    return table.drop(columns="truth").assign(id=table.index), table["truth"].to_numpy(bool)


def rival_features(texts: Any) -> Any:
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, max_df=0.95).fit_transform(texts)


def rival_ranking(X: Any, seen: np.ndarray, y: Mask) -> np.ndarray:
    """One refit and ranking with the default settings of ASReview 3 (ELAS u4)."""
    unseen = np.setdiff1d(np.arange(X.shape[0]), seen)
    weights = np.where(y, 1, y.sum() / (9.8 * (~y).sum()))
    svm = LinearSVC(C=0.11, random_state=0).fit(X[seen], y, weights / weights.mean())
    return unseen[np.argsort(-svm.decision_function(X[unseen]))]


def rival_order(X: Any, truth: Mask, known: np.ndarray, seed: int) -> np.ndarray:
    """The order in which the rival offers the pile. It must be given one negative to start."""
    order = np.random.default_rng(seed).choice(np.flatnonzero(~truth), 1)
    while True:
        seen = np.append(known, order)
        ranked = rival_ranking(X, seen, truth[seen])
        if not truth[ranked[BATCH:]].any():
            return np.append(order, ranked)
        order = np.append(order, ranked[:BATCH])
