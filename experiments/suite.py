"""The accuracy suite: how a task is split and labeled, and how a result is scored."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import train_test_split

from pu_svm import exceptions

from experiments.datasets import Mask, Task, label_some

MOST_ROWS = 7500
SHARES = (0.1, 0.3, 0.7)
LABEL_WARNINGS = (exceptions.BiasedLabelsWarning, exceptions.LabelsStandApartWarning)


@dataclass(frozen=True)
class Split:
    kernel: str
    X: Any
    s: Mask
    y: Mask  # only for scoring, and for the fit that is given all the labels
    X_test: Any
    y_test: Mask

    @property
    def n_hidden(self) -> int:
        return int(np.count_nonzero(self.y & ~self.s))


def split_task(task: Task, c: float, seed: int) -> Split:
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(task.y))[:MOST_ROWS]
    train, test = train_test_split(rows, test_size=0.3, stratify=task.y[rows], random_state=seed)
    y = task.y[train]
    return Split(task.kernel, task.X[train], label_some(y, c, rng), y, task.X[test], task.y[test])


def calibration_error(y: Mask, p: NDArray[np.float64]) -> float:
    """The mean gap between probability and frequency, in ten bins of equal width."""
    return float(np.abs(np.bincount(np.minimum(10 * p, 9).astype(int), p - y)).sum() / len(y))


def measure(fit: Callable[[Split], Any], split: Split) -> dict[str, float]:
    """Fit, and score against the truth whatever the model offers."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        start = time.perf_counter()
        model = fit(split)
        result = {"seconds": time.perf_counter() - start}
    if hasattr(model, "predict_proba"):
        p = np.clip(model.predict_proba(split.X_test)[:, 1], 0, 1)
        result |= {"F1": f1_score(split.y_test, p > 0.5)}
        result |= {"calibration error": calibration_error(split.y_test, p)}
    else:
        result |= {"F1": f1_score(split.y_test, model.predict(split.X_test))}
    result["AUC"] = roc_auc_score(split.y_test, model.decision_function(split.X_test))
    if hasattr(model, "c_"):
        result["error of c"] = abs(model.c_ * split.y.sum() / split.s.sum() - 1)
    if hasattr(model, "n_hidden_interval_"):
        low, high = model.n_hidden_interval_
        result |= {
            "hidden": split.n_hidden,
            "estimate": model.n_hidden_,
            "low": low,
            "high": high,
            "range holds": low <= split.n_hidden <= high,
            "width": (high - low) / split.n_hidden if split.n_hidden else np.nan,
            "label warning": any(w.category in LABEL_WARNINGS for w in caught),
            "any warning": any(issubclass(w.category, exceptions.PUWarning) for w in caught),
        }
    return {name: float(value) for name, value in result.items()}
