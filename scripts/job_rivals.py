"""The whole job as a data scientist would script it, for benchmark_jobs.py to measure against.

usage: job_rivals.py {table,abstracts} KNOWN.csv PILE.csv RANKED.csv

Each rival imports only what it needs, since its start-up is a part of its time.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

N_FOLDS = 5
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
