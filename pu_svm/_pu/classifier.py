"""The method of Elkan and Noto on any scikit-learn classifier."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn import config_context
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils.validation import has_fit_parameter, validate_data

from pu_svm._base.checks import resolve_seed
from pu_svm._base.folds import Fold, pool_held_out
from pu_svm._base.inputs import check_finite
from pu_svm._base.types import Data, Floats, Integers, Mask
from pu_svm._pu.elkan_noto import ElkanNoto
from pu_svm._pu.learner import Pass
from pu_svm._pu.sample import Sample


def weight_argument(estimator: Any) -> str | None:
    """The name under which the estimator's fit takes row weights, if it does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_argument(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def margin_of(model: Any, X: Data, use_probabilities: bool) -> Floats:
    if use_probabilities or not hasattr(model, "decision_function"):
        # Trees and neighbours give exact zeros and ones, whose logits would swamp a sigmoid's fit.
        edge = 1e-12 if use_probabilities else 1e-3
        p = np.asarray(model.predict_proba(X)[:, 1], dtype=np.float64)
        return logit(edge + (1 - 2 * edge) * p)
    return np.asarray(model.decision_function(X), dtype=np.float64).ravel()


class ClassifierLearner:
    """Trains clones, with a soft row given twice."""

    resolution = 0.0

    def __init__(self, estimator: Any, X: Data, use_probabilities: bool, seed: int) -> None:
        self.estimator, self.X = estimator, X
        self.use_probabilities, self.seed = use_probabilities, seed

    def first_pass(self, sample: Sample, folds: list[Fold]) -> Pass:
        return self.second_pass(sample.labeled_weights, sample.unlabeled_weights, folds)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        def held_out(fold: Fold) -> Floats:
            model, rows = self._train(positive, negative, fold.train)
            tested = self._take(np.flatnonzero(fold.test), rows)
            return margin_of(model, tested, self.use_probabilities)

        model, rows = self._train(positive, negative, np.ones(len(positive), dtype=bool))
        if get_tags(self.estimator).input_tags.pairwise:
            model = PrecomputedModel(model, rows)
        return Pass(model, pool_held_out(folds, map(held_out, folds)))

    def features(self, model: Any) -> tuple[Data | None, Sequence[Any] | None]:
        if isinstance(model, PrecomputedModel):
            return None, None
        X, names = self.X, getattr(self.X, "columns", None)
        if isinstance(model, Pipeline) and len(model) > 1:
            X = model[:-1].transform(X)
            try:
                names = model[:-1].get_feature_names_out()
            except AttributeError:
                names = None
        X = X if sparse.issparse(X) else np.asarray(X)
        return (X, names) if X.ndim == 2 and X.dtype.kind in "biuf" else (None, None)

    def _train(self, positive: Floats, negative: Floats, kept: Mask) -> tuple[Any, Integers]:
        weights = np.column_stack([negative, positive]) * kept[:, None]
        rows, y = np.nonzero(weights)
        argument = weight_argument(self.estimator)
        weighted = np.any(weights[rows, y] != 1)
        options = {argument: weights[rows, y]} if argument and weighted else {}
        # A pipeline takes `step__sample_weight` only while metadata routing is off.
        with config_context(enable_metadata_routing=False if weighted else None):
            return clone(self.estimator).fit(self._take(rows, rows), y, **options), rows

    def _take(self, rows: Integers, training_rows: Integers) -> Data:
        taken = _safe_indexing(self.X, rows)
        return taken[:, training_rows] if get_tags(self.estimator).input_tags.pairwise else taken


class PrecomputedModel:
    """A model of a precomputed kernel whose training rows were a rearrangement of the user's."""

    def __init__(self, model: Any, columns: Integers) -> None:
        self.model, self.columns = model, columns


@contextmanager
def locating_bad_values(X: Data) -> Iterator[None]:
    """Some classifiers take NaN. If this one does not, say where it is."""
    try:
        yield
    except ValueError as error:
        if "NaN" in str(error) or "infinity" in str(error):
            values = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
            if values.ndim == 2 and values.dtype.kind == "f":
                check_finite(values)
        raise


class PUClassifier(MetaEstimatorMixin, ElkanNoto):
    """Learns p(y=1 | x) from positive and unlabeled rows, with any scikit-learn classifier.

    Parameters
    ----------
    estimator : classifier or Pipeline
        It is cloned, and gets X as it was given. It needs `decision_function` or
        `predict_proba`, and for the weighted method `sample_weight`.
    calibration : {"ceiling", "platt", "isotonic"} or None, default="ceiling"
        None trusts the classifier's own `predict_proba`.
    random_state : int, RandomState or None, default=None
        Seeds the folds. None is the same as 0.
    method, label_frequency, scenario, prior, confidence, max_unlabeled, cv, pos_label
        As in `PUSVC`, whose fitted attributes this has too.
    """

    _calibrations = (*ElkanNoto._calibrations, None)

    def __init__(
        self,
        estimator: Any,
        *,
        method: str = "weighted",
        calibration: str | None = "ceiling",
        label_frequency: str | float = "auto",
        scenario: str = "single",
        prior: float | str | None = None,
        confidence: float = 0.95,
        max_unlabeled: int | None = None,
        cv: Any = 5,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.calibration = calibration
        self.label_frequency = label_frequency
        self.scenario = scenario
        self.prior = prior
        self.confidence = confidence
        self.max_unlabeled = max_unlabeled
        self.cv = cv
        self.pos_label = pos_label
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _check_rows(self, X: Data, *, reset: bool) -> Data:
        if not (hasattr(X, "shape") or isinstance(X, list | tuple)):
            X = np.asarray(X)
        # Anything but a table, such as a list of texts, is for the classifier to judge.
        if np.ndim(X[:1] if isinstance(X, list | tuple) else X) == 2:
            validate_data(self, X, reset=reset, skip_check_array=True)
        if (X.shape[0] if hasattr(X, "shape") else len(X)) == 0:
            raise ValueError("X has no rows")
        return indexable(X)[0]

    def _learn(self, X: Data, sample: Sample) -> None:
        self._check_abilities(sample)
        self._uses_probabilities = self.calibration is None
        seed = resolve_seed(self.random_state)
        with locating_bad_values(X):
            self._run(
                ClassifierLearner(self.estimator, X, self._uses_probabilities, seed), X, sample
            )

    def _check_abilities(self, sample: Sample) -> None:
        name = type(self.estimator).__name__
        if not hasattr(self.estimator, "predict_proba"):
            if not hasattr(self.estimator, "decision_function"):
                raise ValueError(
                    f"{name} has neither predict_proba nor decision_function to give probabilities"
                )
            if self.calibration is None:
                raise ValueError(f"calibration=None needs predict_proba, which {name} lacks")
        if weight_argument(self.estimator) is None:
            if self.method == "weighted":
                raise ValueError(
                    f"method='weighted' needs sample_weight, which {name}.fit lacks: "
                    "use method='adjust'"
                )
            if not np.isin(sample.weights, (0, 1)).all():
                needed = ", which max_unlabeled needs" if sample.stands_for > 1 else ""
                raise ValueError(f"{name}.fit does not take sample_weight{needed}")

    def _margin_of(self, model: Any, X: Data) -> Floats:
        if isinstance(model, PrecomputedModel):
            model, X = model.model, np.asarray(X)[:, model.columns]
        with locating_bad_values(X):
            return margin_of(model, X, self._uses_probabilities)
