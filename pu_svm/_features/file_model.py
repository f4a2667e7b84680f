"""An estimator together with the preparation of its input."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pu_svm._dataset.roles import Column
from pu_svm._features.checks.out_of_range import OutOfRange, OutOfRangeCounts
from pu_svm._features.encoders.block import Block
from pu_svm._features.encoders.sources import MatrixIndices, NumberColumns
from pu_svm._features.explain import effects
from pu_svm._features.explain.reasons import Reason, explain, in_words
from pu_svm._features.preparation import Preparation
from pu_svm._features.profile import sample_of
from pu_svm._io.batch import Batch, position_names
from pu_svm._io.frames import rows_from_memory
from pu_svm._pu.ensemble import PUEnsemble
from pu_svm._storage.kinds import require, saved_as
from pu_svm._storage.saving import Savable
from pu_svm._svm.widths import append_column, widened, width_of

_MOST_ROWS_FOR_IMPORTANCE = 500


@saved_as("FileModel")
@dataclass(eq=False, repr=False)
class FileModel(Savable):
    """A model trained from files, by `fit_files` or `pu-svm train`. It prepares its own input.

    Its methods take rows in the form of the training files: a pandas or polars frame, an Arrow
    table, a dict of columns, a list of documents, or a matrix whose first column is libSVM's index
    1. The estimator's fitted attributes, such as `c_` and `n_hidden_`, can be read from it.

    Attributes
    ----------
    estimator : PUSVC or PUEnsemble
        It takes what `transform` gives.
    preparation
        The columns' roles and ranges, and their scaling.
    threshold : float or None
        `predict` gives 1 above this probability, or without a prior this ratio. None is 0.5.
    positive_values : list of str
        What marked the positives in the label column, if there was one.
    """

    estimator: Any
    preparation: Preparation
    threshold: float | None = None
    positive_values: list[str] = field(default_factory=list)

    def transform(self, X: Any) -> Any:
        """The features that the estimator takes."""
        return self.preparation.transform(self._to_batch(X))[0]

    def get_feature_names_out(self) -> list[str]:
        """The name of each column of `transform`."""
        return self.preparation.feature_names()

    def margin(self, X: Any) -> np.ndarray:
        """The estimator's raw score of each row."""
        return self._call("margin", X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """p(y | x): negative in the first column, positive in the second."""
        return self._call("predict_proba", X)

    def predict_hidden_proba(self, X: Any) -> np.ndarray:
        """p(y=1 | x, s=0): the chance that a row is positive, given that it is unlabeled."""
        return self._call("predict_hidden_proba", X)

    def predict_ratio(self, X: Any) -> np.ndarray:
        """p(x | y=1) / p(x), which needs no prior."""
        return self._call("predict_ratio", X)

    def predict(self, X: Any) -> np.ndarray:
        """1 for the rows above `threshold`, and 0 for the rest."""
        if self.threshold is None:
            return self._call("predict", X)
        values = self.predict_ratio(X) if self.measure == "ratio" else self.predict_proba(X)[:, 1]
        return (values > self.threshold).astype(int)

    def reasons(self, X: Any, n: int = 3) -> list[str]:
        """For each row, the `n` columns or words that raise its ranking score most.

        Each row gets one line, such as "contract = month-to-month; tenure = 2". It is empty if
        nothing in the row raises the score.
        """
        return [*map(in_words, self.explain(X, n))]

    def explain(self, X: Any, n: int = 3) -> list[list[Reason]]:
        """As `reasons`, each with its `column`, `value`, `effect` on the score and `is_word`."""
        return explain(self.preparation, self._to_batch(X), self._ranking_score, n)

    def importances(self, X: Any) -> dict[str, float]:
        """Each column's share of the effects on the scores of these rows, the largest first.

        Of more than 500 rows, a random 500 are used.
        """
        rows = self._to_batch(X)
        rows = rows.take(sample_of(np.arange(len(rows)), _MOST_ROWS_FOR_IMPORTANCE))
        features = self.preparation.transform(rows)[0]
        return effects.importances(self.preparation, features, self._ranking_score)

    def summary(self) -> str:
        """What the fit found, in plain words."""
        return self.estimator.summary(self.get_feature_names_out())

    @property
    def measure(self) -> str:
        """What the scores are: "probability", or under case-control with no prior "ratio"."""
        return measure_of(self.estimator)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not name.endswith("_"):
            raise AttributeError(f"FileModel has no attribute {name!r}")
        return getattr(self.estimator, name)

    def __repr__(self) -> str:
        return f"FileModel({self.estimator!r}, {self.preparation.width} features)"

    def _to_batch(self, X: Any) -> Batch:
        if isinstance(X, Batch):  # the workflow's, which are aligned already
            return X
        return self.preparation.align(rows_from_memory(X, self.preparation.takes_matrix))

    @property
    def _ranking_score(self) -> effects.Score:
        if not hasattr(self.estimator, "result_"):
            return self.estimator.margin
        weights = self.estimator.result_.ranking_weights
        return self.estimator.ranking_margin if weights is None else weights

    def _call(self, method: str, X: Any) -> np.ndarray:
        estimator, features, out_of_range = self.features_of(self._to_batch(X))
        answers = getattr(estimator, method)(features)
        if method in ("predict", "predict_proba"):
            positive = answers == 1 if method == "predict" else answers[:, 1] > 0.5
            out_of_range.n_positive = int(positive.sum())
        OutOfRangeCounts(out_of_range).warn()
        return answers

    @cached_property
    def _wider(self) -> Any:
        return widened(self.estimator, self.preparation.width + 1)

    def features_of(self, rows: Batch) -> tuple[Any, Any, OutOfRange]:
        """For an aligned batch: the estimator to call, its features, and what is out of range."""
        features, out_of_range = self.preparation.transform(rows)
        # Only an RBF SVM alone counts features that training never saw, as libSVM does.
        if out_of_range.unseen_length is None or isinstance(self.estimator, PUEnsemble):
            return self.estimator, features, out_of_range
        if svm_of(self.estimator).kernel_.name != "rbf":
            return self.estimator, features, out_of_range
        return self._wider, append_column(features, out_of_range.unseen_length), out_of_range

    def check_saved(self) -> None:
        same = self.preparation.width == getattr(self.estimator, "n_features_in_", None)
        require(same, "the preparation and the estimator differ in their number of features")


def svm_of(estimator: Any) -> Any:
    return getattr(estimator, "estimator_", estimator)


def measure_of(estimator: Any) -> str:
    is_case_control = getattr(estimator, "scenario", None) == "case_control"
    return "ratio" if is_case_control and not hasattr(estimator, "prior_") else "probability"


def with_plain_input(estimator: Any, takes_matrix: bool, zero_based: bool) -> FileModel:
    """An estimator that was fitted in Python, with a preparation that changes nothing."""
    width = width_of(estimator)
    names = getattr(estimator, "feature_names_in_", None)
    if takes_matrix:
        block = Block(MatrixIndices(np.arange(width) + (0 if zero_based else 1)))
        is_precomputed = getattr(estimator, "kernel", None) == "precomputed"
        preparation = Preparation([], True, [block], is_precomputed)
    else:
        titles = position_names(width) if names is None else list(names)
        columns = [Column(title, "feature") for title in titles]
        block = Block(NumberColumns(titles, [""] * width))
        preparation = Preparation(columns, names is not None, [block], True)
    return FileModel(widened(estimator, width), preparation)
