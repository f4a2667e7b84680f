"""Labels that favour the easier positives, or miss a kind of them, as real labels do."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import scale

from pu_svm import WeightedSVC

from experiments.datasets import Mask

LABELED_SHARE = 0.3
NEGATIVES_PER_POSITIVE = 19  # A thinned pile has this many.
WAYS = ("random", "by rank", "by rank cubed", "one cluster never")


def label(way: str, X: Any, y: Mask, ease: np.ndarray, rng: np.random.Generator) -> Mask:
    """`ease` is each row's score under the true labels."""
    if way == "one cluster never":
        clusters = KMeans(3, n_init=1, random_state=0).fit_predict(X[y])
        chances = np.where(clusters == np.bincount(clusters).argsort()[1], 0.0, 1.0)
    else:
        chances = rankdata(ease[y]) ** {"random": 0, "by rank": 1, "by rank cubed": 3}[way]
    n_labeled = round(LABELED_SHARE * y.sum())
    chosen = rng.choice(np.flatnonzero(y), n_labeled, replace=False, p=chances / chances.sum())
    return np.isin(np.arange(len(y)), chosen)


def ease_by_svm(X: Any, y: Mask, kernel: str) -> np.ndarray:
    return WeightedSVC(kernel=kernel).fit(X, y).margin(X)


def features_and_ease(table: pd.DataFrame, y: Mask) -> tuple[np.ndarray, np.ndarray]:
    X = scale(pd.get_dummies(table.drop(columns="id")).astype(float).fillna(0).to_numpy())
    return X, HistGradientBoostingClassifier(max_iter=30).fit(X, y).decision_function(X)


def thinned(y: Mask) -> Mask:
    """All the negatives, and so few of the positives that they are rare."""
    return ~y | (y.cumsum() <= (~y).sum() / NEGATIVES_PER_POSITIVE)
