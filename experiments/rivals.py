"""What pu_svm is measured against: a data scientist's scripts, and a screening tool's order.

The scripts also run on their own: rivals.py {table,abstracts} KNOWN.csv PILE.csv RANKED.csv

Each rival imports only what it needs, since its start-up is a part of its time.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

N_FOLDS = 5
BATCH = 25  # the rows that a reviewer reads between two fits
TREE_SETTINGS: dict[str, Any] = {
    "n_estimators": 150,
    "learning_rate": 0.03,
    "num_leaves": 8,
    "min_child_samples": 40,
    "reg_lambda": 10,
    "colsample_bytree": 0.5,
    "subsample": 0.7,
    "subsample_freq": 1,
    "cat_smooth": 50,
    "verbose": -1,
}


def out_of_fold(model: Any, score: Callable[[Any], Any], X: Any, known: np.ndarray) -> np.ndarray:
    folds = np.random.default_rng(0).integers(N_FOLDS, size=len(known))
    scores = np.empty(len(known))
    for held_out in (folds == fold for fold in range(N_FOLDS)):
        model.fit(X[~held_out], known[~held_out])
        scores[held_out] = score(X[held_out])
    return scores


def table(rows: pd.DataFrame, known: np.ndarray) -> np.ndarray:
    """Small boosted trees, known against unlabeled, with LightGBM's own handling of categories."""
    from lightgbm import LGBMClassifier

    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    model = LGBMClassifier(**TREE_SETTINGS)
    return out_of_fold(model, lambda part: model.predict(part, raw_score=True), rows, known)


def abstracts(rows: pd.DataFrame, known: np.ndarray) -> np.ndarray:
    """A linear SVM on the tf-idf of the words that are in two rows or more."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(token_pattern=r"\w+", min_df=2, sublinear_tf=True)
    X = words.fit_transform(rows["abstract"])
    model = LinearSVC(C=0.1, class_weight="balanced", random_state=0)
    return out_of_fold(model, model.decision_function, X, known)


def rival_features(texts: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, max_df=0.95).fit_transform(texts)


def rival_ranking(X: Any, seen: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One refit and ranking with the default settings of ASReview 3 (ELAS u4)."""
    from sklearn.svm import LinearSVC

    unseen = np.setdiff1d(np.arange(X.shape[0]), seen)
    weights = np.where(y, 1, y.sum() / (9.8 * (~y).sum()))
    svm = LinearSVC(C=0.11, random_state=0).fit(X[seen], y, weights / weights.mean())
    return unseen[np.argsort(-svm.decision_function(X[unseen]))]


def rival_order(X: Any, truth: np.ndarray, known: np.ndarray, seed: int) -> np.ndarray:
    """The order in which the rival offers the pile. It must be given one negative to start."""
    order = np.random.default_rng(seed).choice(np.flatnonzero(~truth), 1)
    while True:
        seen = np.append(known, order)
        ranked = rival_ranking(X, seen, truth[seen])
        if not truth[ranked[BATCH:]].any():
            return np.append(order, ranked)
        order = np.append(order, ranked[:BATCH])


def main() -> None:
    kind, known_path, pile_path, output = sys.argv[1:]
    engine: Any = "pyarrow" if kind == "table" else "c"  # the first fails on a line break in a cell
    known, pile = (pd.read_csv(path, engine=engine) for path in (known_path, pile_path))
    rows = pd.concat([known, pile], ignore_index=True).drop(columns="id")
    is_known = np.arange(len(rows)) < len(known)
    scores = {"table": table, "abstracts": abstracts}[kind](rows, is_known)[~is_known]
    ranked = pile[["id"]].assign(row=pile.index + 1, score=scores)
    ranked.sort_values("score", ascending=False).to_csv(output, index=False)


if __name__ == "__main__":
    main()
