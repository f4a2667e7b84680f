"""Evaluation without negatives: scores estimated from the labels s, on rows held out of training.

The labeled rows are a random sample of the positives, so recall can be read off them. Anything
else also needs to know how many positives there are: give `c`, the share of positives that are
labeled, or `prior`, the share of the population that is positive.

Parameters that the functions share:

s : array of shape (n_rows,)
    Two values: `pos_label`, or else the greater, marks the labeled rows.
y_pred : array of shape (n_rows,)
    Predictions, in the same two values or as booleans.
y_score : array of shape (n_rows,)
    The higher, the more likely positive.
c, prior : float
    One of the two. Under case-control, only `prior` has a meaning.
scenario : {"single", "case_control"}, default="single"
pos_label : label, optional
sample_weight : array of shape (n_rows,), optional
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.utils.validation import column_or_1d

from pu_svm._base.checks import check_choice, check_number
from pu_svm._base.inputs import check_class_totals, check_length, check_weights
from pu_svm._base.types import Floats, Label, Labels, Mask
from pu_svm._pu.equations import pu_criterion
from pu_svm._pu.sample import check_labels
from pu_svm._pu.scenario import Scenario, check_scenario, scenario_named
from pu_svm.exceptions import InputError

__all__ = [
    "estimated_f1",
    "estimated_precision",
    "estimated_recall",
    "estimated_roc_auc",
    "make_pu_scorer",
    "pu_score",
    "threshold_for_precision",
    "threshold_for_recall",
]

# A threshold needs so many labeled rows above it. With fewer, luck can make the precision perfect.
_LEAST_LABELS_ABOVE = 10


def estimated_recall(
    s: ArrayLike,
    y_pred: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of the positives that are predicted positive. It needs no c.

    Examples
    --------
    >>> from pu_svm.metrics import estimated_recall
    >>> s = [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    >>> y_pred = [1, 0, 1, 1, 1, 0, 0, 0, 0, 0]
    >>> estimated_recall(s, y_pred)
    0.5
    """
    rows = _Rows.check(s, pos_label, sample_weight)
    return rows.recall(rows.predicted(y_pred))


def estimated_precision(
    s: ArrayLike,
    y_pred: ArrayLike,
    *,
    c: float | None = None,
    prior: float | None = None,
    scenario: str = "single",
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of the predicted positives that are positive: recall x prior / p(predicted).

    Examples
    --------
    >>> from pu_svm.metrics import estimated_precision
    >>> s = [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    >>> y_pred = [1, 0, 1, 1, 1, 0, 0, 0, 0, 0]
    >>> estimated_precision(s, y_pred, c=0.5)
    0.5
    """
    rows = _Rows.check(s, pos_label, sample_weight, scenario)
    predicted = rows.predicted(y_pred)
    found, share = rows.recall(predicted) * rows.prior(c, prior), rows.share(predicted)
    return min(found / share, 1.0) if share else float(found > 0)


def estimated_f1(
    s: ArrayLike,
    y_pred: ArrayLike,
    *,
    c: float | None = None,
    prior: float | None = None,
    scenario: str = "single",
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The harmonic mean of the estimated precision and recall.

    Examples
    --------
    >>> from pu_svm.metrics import estimated_f1
    >>> s = [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    >>> y_pred = [1, 0, 1, 1, 1, 0, 0, 0, 0, 0]
    >>> estimated_f1(s, y_pred, c=0.5)
    0.5
    """
    shared: dict[str, Any] = {"pos_label": pos_label, "sample_weight": sample_weight}
    precision = estimated_precision(s, y_pred, c=c, prior=prior, scenario=scenario, **shared)
    recall = estimated_recall(s, y_pred, **shared)
    return 2 * precision * recall / (precision + recall) if recall else 0.0


def estimated_roc_auc(
    s: ArrayLike,
    y_score: ArrayLike,
    *,
    c: float | None = None,
    prior: float | None = None,
    scenario: str = "single",
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The chance that a positive outranks a negative.

    A labeled row outranks a hidden positive half of the time; that part is taken out of the AUC
    of labeled against unlabeled rows.

    Examples
    --------
    >>> from pu_svm.metrics import estimated_roc_auc
    >>> s = [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    >>> y_score = [9, 6, 8, 7, 5, 4, 3, 2, 1, 0]
    >>> round(estimated_roc_auc(s, y_score, c=0.5), 2)
    1.0
    """
    rows = _Rows.check(s, pos_label, sample_weight, scenario)
    hidden = rows.prior(c, prior)
    if not rows.scenario.case_control:
        hidden = (hidden - rows.scenario.labeled_share) / (1 - rows.scenario.labeled_share)
    if hidden >= 1:
        raise InputError(f"With c={c:g} every row would be positive, and an AUC needs negatives")
    observed = roc_auc_score(rows.labeled, rows.scores(y_score), sample_weight=rows.weights)
    return float(np.clip((observed - hidden / 2) / (1 - hidden), 0, 1))


def pu_score(
    s: ArrayLike,
    y_pred: ArrayLike,
    *,
    scenario: str = "single",
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """recall^2 / p(predicted positive), which is precision x recall / prior and needs no c.

    Guessing scores 1 at most, as does calling every row positive; a perfect model scores 1 / prior.

    Examples
    --------
    >>> from pu_svm.metrics import pu_score
    >>> s = [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    >>> y_pred = [1, 0, 1, 1, 1, 0, 0, 0, 0, 0]
    >>> pu_score(s, y_pred)
    0.625
    """
    rows = _Rows.check(s, pos_label, sample_weight, scenario)
    predicted = rows.predicted(y_pred)
    return pu_criterion(predicted, rows.weights * rows.labeled, rows.population)


def threshold_for_recall(
    s: ArrayLike,
    y_score: ArrayLike,
    recall: float,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The highest threshold at which `y_score >= threshold` has this estimated recall.

    Examples
    --------
    >>> from pu_svm.metrics import threshold_for_recall
    >>> s = [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    >>> y_score = [9, 6, 8, 7, 5, 4, 3, 2, 1, 0]
    >>> threshold_for_recall(s, y_score, 1.0)
    6.0
    """
    check_number("recall", recall, above=0, at_most=1)
    thresholds, recalls, _ = _Rows.check(s, pos_label, sample_weight).curve(y_score)
    return float(thresholds[np.argmax(recalls >= recall - 1e-12)])


def threshold_for_precision(
    s: ArrayLike,
    y_score: ArrayLike,
    precision: float,
    *,
    c: float | None = None,
    prior: float | None = None,
    scenario: str = "single",
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The lowest threshold at which `y_score >= threshold` has this estimated precision.

    Raises ValueError, with the best precision on offer, if no threshold has it.

    Examples
    --------
    >>> from pu_svm.metrics import threshold_for_precision
    >>> s = [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    >>> y_score = [9, 6, 8, 7, 5, 4, 3, 2, 1, 0]
    >>> threshold_for_precision(s, y_score, 0.8, c=0.5)
    5.0
    """
    check_number("precision", precision, above=0, at_most=1)
    rows = _Rows.check(s, pos_label, sample_weight, scenario)
    thresholds, recalls, shares = rows.curve(y_score)
    precisions = recalls * rows.prior(c, prior) / np.maximum(shares, 1e-300)
    n_labeled = np.count_nonzero(rows.weights[rows.labeled])
    precisions[recalls < min(_LEAST_LABELS_ABOVE / n_labeled, 0.5) - 1e-12] = 0
    enough = np.flatnonzero(precisions >= precision - 1e-12)
    if not enough.size:
        raise InputError(
            f"No threshold has an estimated precision of {precision:g}: "
            f"the best is {precisions.max():.3f}"
        )
    return float(thresholds[enough[-1]])


_METRICS = {
    "pu_score": pu_score,
    "f1": estimated_f1,
    "precision": estimated_precision,
    "recall": estimated_recall,
    "roc_auc": estimated_roc_auc,
}


def make_pu_scorer(
    metric: str = "pu_score",
    *,
    c: float | None = None,
    prior: float | None = None,
    scenario: str = "single",
    pos_label: Label | None = None,
) -> Callable[..., float]:
    """A value for `scoring` in `GridSearchCV`, `cross_val_score` and the like.

    Parameters
    ----------
    metric : {"pu_score", "f1", "precision", "recall", "roc_auc"}, default="pu_score"
        "pu_score" and "recall" need neither `c` nor `prior`. The others take one value for all
        the candidates, so that none gains by its own error in c.

    Examples
    --------
    >>> from pu_svm.metrics import make_pu_scorer
    >>> import numpy as np
    >>> from sklearn.model_selection import GridSearchCV
    >>> from pu_svm import PUSVC
    >>> y, s = np.arange(300) < 100, np.arange(300) < 50
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + 4 * y[:, None]
    >>> search = GridSearchCV(PUSVC(), {"C": [0.1, 1]}, scoring=make_pu_scorer(), cv=2).fit(X, s)
    >>> print(search.best_score_ > 2)
    True
    """
    check_choice("metric", metric, [*_METRICS])
    options: dict[str, object] = {"pos_label": pos_label}
    if metric != "recall":
        options["scenario"] = scenario_named(scenario)
    if metric not in ("pu_score", "recall"):
        _check_prevalence(c, prior, scenario)
        options |= {"c": c, "prior": prior}
    method = ("decision_function", "predict_proba") if metric == "roc_auc" else "predict"
    return make_scorer(_METRICS[metric], response_method=method, **options)


def _check_prevalence(c: float | None, prior: float | None, scenario: str) -> None:
    if c is None and prior is None:
        raise InputError("This estimate needs c or prior, such as a fitted model's c_ or prior_")
    if c is None:
        check_number("prior", prior, above=0, below=1)
    else:
        check_number("c", c, above=0, at_most=1)
    check_scenario(scenario, prior, known_c=c is not None)


@dataclass(frozen=True)
class _Rows:
    labels: Labels
    labeled: Mask
    weights: Floats
    scenario: Scenario

    @classmethod
    def check(
        cls,
        s: ArrayLike,
        pos_label: Label | None,
        sample_weight: ArrayLike | None,
        scenario: str = "single",
    ) -> "_Rows":
        s = np.asarray(column_or_1d(s))
        if len(set(s.tolist())) < 2:
            raise InputError("An estimate needs both labeled and unlabeled rows in s")
        labels, labeled = check_labels(s, len(s), pos_label)
        weights = check_weights(sample_weight, len(s))
        check_class_totals(weights * labeled, weights * ~labeled, labels)
        totals = float(weights[labeled].sum()), float(weights[~labeled].sum())
        return cls(labels, labeled, weights, Scenario(scenario_named(scenario), *totals))

    @property
    def population(self) -> Floats:
        return self.scenario.population(self.labeled, self.weights)

    def predicted(self, y_pred: ArrayLike) -> Mask:
        y_pred = np.asarray(y_pred)
        check_length("y_pred", y_pred, len(self.labeled))
        if y_pred.dtype == bool and self.labels.dtype != bool:
            return y_pred
        names = self.labels.tolist()
        strays = set(y_pred.tolist()) - set(names)
        if strays:
            raise InputError(f"y_pred must hold {names} or booleans, but it holds {strays.pop()!r}")
        return y_pred == names[1]

    def scores(self, y_score: ArrayLike) -> Floats:
        y_score = np.asarray(y_score, dtype=np.float64)
        check_length("y_score", y_score, len(self.labeled))
        if not np.isfinite(y_score).all():
            row = np.isfinite(y_score).argmin()
            raise InputError(f"y_score is {y_score[row]} at row {row}")
        return y_score

    def prior(self, c: float | None, prior: float | None) -> float:
        _check_prevalence(c, prior, self.scenario.name)
        if prior is None:
            return self.scenario.prior_from(c or 1.0)
        # By chance, a small test set can have more labeled rows than the prior allows.
        return prior if self.scenario.case_control else max(prior, self.scenario.labeled_share)

    def recall(self, predicted: Mask) -> float:
        return float(np.average(predicted, weights=self.weights * self.labeled))

    def share(self, predicted: Mask) -> float:
        return float(np.average(predicted, weights=self.population))

    def curve(self, y_score: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """Falling thresholds, with the recall and the share predicted positive at each."""
        used = self.weights > 0
        negated, position = np.unique(-self.scores(y_score)[used], return_inverse=True)
        recalls, shares = (
            np.cumsum(np.bincount(position, weights[used])) / weights.sum()
            for weights in (self.weights * self.labeled, self.population)
        )
        return -negated, recalls, shares
