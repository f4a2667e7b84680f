"""Any scikit-learn classifier as a learner."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter

from pu_svm._base.checks import resolve_class_weight
from pu_svm._base.folds import Fold
from pu_svm._base.inputs import as_matrix, check_finite
from pu_svm._base.types import Data, Floats, Integers, Labels, Matrix
from pu_svm._learners.neighbours import Graph, plain_graph
from pu_svm._learners.protocol import Judge, Learner, Model, Pass, TrainingSet
from pu_svm._storage.kinds import saved_as
from pu_svm.exceptions import InputError

# Trees and neighbours give exact zeros and ones, whose logits would swamp a sigmoid's fit.
LEAST_PROBABILITY = 1e-3


def weight_argument(estimator: Any) -> str | None:
    """The name under which the estimator's fit takes row weights, if it does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_argument(last)
        return f"{name}__{inner}" if inner else None
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if not any(
        p.kind is Parameter.VAR_KEYWORD for p in signature(estimator.fit).parameters.values()
    ):
        return None
    # A meta-estimator hands what it is given to the estimators inside it.
    if hasattr(estimator, "estimator"):
        return weight_argument(estimator.estimator)
    members = [member for _, member in getattr(estimator, "estimators", ()) if member != "drop"]
    arguments = {weight_argument(member) for member in members}
    return "sample_weight" if arguments == {"sample_weight"} else None


@contextmanager
def locating_bad_values(X: Data) -> Iterator[None]:
    """Some classifiers take NaN. If this one fails and X has any, a note says where."""
    try:
        yield
    except ValueError as error:
        values = as_matrix(X)
        if values is not None:
            try:
                check_finite(values)
            except ValueError as place:
                error.add_note(str(place))
        raise


def takes_any_labels(estimator: Any) -> bool:
    """scikit-learn's classifiers do, and so does one whose class weights name them.

    Others are given 0 and 1, since some, such as XGBoost's, take nothing else.
    """
    options = estimator.get_params()
    if any(isinstance(options[name], dict) for name in options if name.endswith("class_weight")):
        return True
    classifiers = [part for part in (estimator, *options.values()) if hasattr(part, "predict")]
    return all(type(part).__module__.startswith("sklearn.") for part in classifiers)


@saved_as("classifier")
@dataclass(frozen=True)
class ClassifierModel:
    estimator: Any
    positive_is_first: bool  # This says where it stands among the estimator's classes.
    trusted: bool  # Whether its own probabilities stand, with no calibration.
    columns: Integers | None  # For a precomputed kernel, these are the rows it was trained on.

    def margins(self, X: Data, n_threads: int | None = None) -> Floats:
        X = X if self.columns is None else np.asarray(X)[:, self.columns]
        name = type(self.estimator).__name__
        sign = -1 if self.positive_is_first else 1
        with locating_bad_values(X):
            if hasattr(self.estimator, "decision_function") and not self.trusted:
                return sign * np.asarray(self.estimator.decision_function(X), np.float64).ravel()
            if not hasattr(self.estimator, "predict_proba"):
                raise InputError(
                    f"calibration=None needs predict_proba, which {name} lacks"
                    if self.trusted
                    else f"{name} has neither predict_proba nor decision_function to rank rows by"
                )
            edge = 1e-12 if self.trusted else LEAST_PROBABILITY
            p = np.asarray(self.estimator.predict_proba(X)[:, 1], dtype=np.float64)
            return sign * logit(edge + (1 - 2 * edge) * p)

    def check_width(self, width: int) -> None:
        raise ValueError("only a pickle can hold a user's classifier")


class ClassifierLearner(Learner):
    """Trains clones, one at a time. A row with a soft label is given twice, once in each class."""

    def __init__(
        self, estimator: Any, X: Data, labels: Labels, seed: int, *, balance: bool, trusted: bool
    ) -> None:
        super().__init__(TrainingSet(X, seed=seed))
        options = estimator.get_params()
        unseeded = [
            name for name in options if name.endswith("random_state") and options[name] is None
        ]
        self.estimator = clone(estimator).set_params(**dict.fromkeys(unseeded, seed % 2**31))
        self.labels = labels if takes_any_labels(estimator) else np.array([0, 1])
        self.trusted = trusted
        self.pairwise = get_tags(estimator).input_tags.pairwise
        weighs_classes = any(options[name] for name in options if name.endswith("class_weight"))
        self.balance = balance and not weighs_classes and weight_argument(estimator) is not None

    def first_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        if self.balance:
            factors = resolve_class_weight("balanced", self.labels, positive, negative)
            positive, negative = factors[1] * positive, factors[0] * negative
        return self.second_pass(positive, negative, folds)

    def take(self, rows: Integers) -> Data:
        return _safe_indexing(self.rows.X, rows)

    def neighbours(self, weights: Floats) -> Graph | None:
        X = None if self.pairwise else as_matrix(self.rows.X)
        usable = X is not None and np.isfinite(X.sum())
        return plain_graph(X, weights, self.rows.seed, None) if usable else None

    def features(self, model: Model) -> tuple[Matrix | None, Sequence[str] | None]:
        X, names = self.rows.X, getattr(self.rows.X, "columns", None)
        if isinstance(model.estimator, Pipeline) and len(model.estimator) > 1:
            X, names = model.estimator[:-1].transform(X), None
            with suppress(AttributeError):
                names = model.estimator[:-1].get_feature_names_out()
        return None if self.pairwise else as_matrix(X), names

    def train(self, positive: Floats, negative: Floats) -> ClassifierModel:
        weights = np.column_stack([negative, positive])
        rows = np.flatnonzero(weights.any(axis=1))
        X, columns = self.take(rows), None
        if self.pairwise:
            columns = np.nonzero(weights)[0]
            X = np.asarray(X)[:, columns]
        with locating_bad_values(self.rows.X):
            fitted = _fit_soft(clone(self.estimator), X, weights[rows], self.labels)
        return ClassifierModel(fitted, bool(self.labels[1] < self.labels[0]), self.trusted, columns)


def _fit_soft(estimator: Any, X: Data, weights: Floats, labels: Labels) -> Any:
    rows, sides = np.nonzero(weights)
    if type(estimator) is Pipeline and len(rows) > len(weights):
        # Its transformers see each row once, under the class that it mostly has.
        head, (name, last) = estimator[:-1], estimator.steps[-1]
        X = head.fit_transform(X, labels[weights.argmax(axis=1)]) if len(head) else X
        return estimator.set_params(
            steps=[*head.steps, (name, _fit_soft(last, X, weights, labels))]
        )
    argument = weight_argument(estimator)
    weighted = np.any(weights[rows, sides] != 1)
    options = {argument: weights[rows, sides]} if argument and weighted else {}
    # A pipeline takes `step__sample_weight` only while metadata routing is off.
    with config_context(enable_metadata_routing=False if weighted else None):
        return estimator.fit(_safe_indexing(X, rows), labels[sides], **options)
