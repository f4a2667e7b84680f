"""An estimator together with the preparation of its input."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from pu_svm._app.dataset.inputs import Given
from pu_svm._app.dataset.roles.column import Column
from pu_svm._app.features.checks.out_of_range import OutOfRange, OutOfRangeCounts
from pu_svm._app.features.encoders.as_given import AsGiven
from pu_svm._app.features.encoders.entries import Entries
from pu_svm._app.features.encoders.sources import MatrixIndices, NumberColumns
from pu_svm._app.features.explain import effects
from pu_svm._app.features.explain.reasons import Reason, explain, in_words
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.batch import Batch, position_names
from pu_svm._app.io.data_file import DataFile, open_files
from pu_svm._app.io.frames import like, rows_from_memory
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._base.arrays import append_column, sample_of, stack
from pu_svm._base.atomic import StrPath
from pu_svm._base.checks import check_number
from pu_svm._base.messages import quote
from pu_svm._base.types import Data, Floats, Labels, Matrix
from pu_svm._pu.biased import BiasedSVC
from pu_svm._pu.classifier import PUClassifier
from pu_svm._pu.ensemble import PUEnsemble
from pu_svm._pu.estimator import PUEstimator
from pu_svm._pu.svc import PUSVC
from pu_svm._storage.kinds import require, saved_as
from pu_svm._storage.model_file import Savable
from pu_svm._svm.svc import WeightedSVC, width_of
from pu_svm.exceptions import InputError

ROWS_FOR_IMPORTANCES = 500


@saved_as("FileModel")
@dataclass(eq=False, repr=False)
class FileModel(Savable):
    """A model trained from files, by `fit_files` or `pu-svm train`. It prepares its own input.

    Its methods take rows in the form of the training files: the path of a file, a pandas or polars
    frame, an Arrow table, a dict of columns, a list of documents, or a matrix whose first column is
    libSVM's index 1. One row can be a dict or a pandas Series, and a batch may be empty. The
    estimator's fitted attributes, such as `c_` and `n_hidden_`, can be read from the model.

    Attributes
    ----------
    estimator : PUEnsemble, PUSVC or PUClassifier
        It takes what `transform` gives.
    preparation
        The columns' roles and ranges, and their scaling.
    threshold : float or None
        `predict` gives 1 above this probability, or without a prior this ratio. None is 0.5.
    positive_values : list of str
        What marked the positives in the label column, if there was one.
    """

    estimator: PUEstimator | WeightedSVC
    preparation: Preparation
    threshold: float | None = None
    positive_values: list[str] = field(default_factory=list)

    def transform(self, X: Data | StrPath) -> Floats | sparse.csr_matrix:
        """The features that the estimator takes."""
        return stack([self.preparation.transform(rows)[0] for rows in self._batches(X)])

    def get_feature_names_out(self) -> list[str]:
        """The name of each column of `transform`."""
        return self.preparation.feature_names()

    def margin(self, X: Data | StrPath) -> Floats:
        """The estimator's raw score of each row."""
        return self._call("margin", X)

    def predict_proba(self, X: Data | StrPath) -> Floats:
        """p(y | x): negative in the first column, positive in the second."""
        return self._call("predict_proba", X)

    def predict_hidden_proba(self, X: Data | StrPath) -> Floats:
        """p(y=1 | x, s=0): the chance that a row is positive, given that it is unlabeled."""
        return self._call("predict_hidden_proba", X)

    def predict_ratio(self, X: Data | StrPath) -> Floats:
        """p(x | y=1) / p(x), which needs no prior."""
        return self._call("predict_ratio", X)

    def predict(self, X: Data | StrPath) -> Labels:
        """1 for the rows above `threshold`, and 0 for the rest."""
        if self.threshold is None:
            return self._call("predict", X)
        values = self.predict_ratio(X) if self.measure == "ratio" else self.predict_proba(X)[:, 1]
        return (values > self.threshold).astype(int)

    def drift(self, X: Data | StrPath) -> Data:
        """How far these rows are from the training rows, with a line for each column.

        Returns
        -------
        data frame
            It is of the kind of `X`, or else an Arrow table, and the worst column comes first.
            "shift" is the share of the column's histogram that has moved, from 0 to 1. "noise" is
            the shift that sampling alone could give. "drifted" is true where there are 30 rows or
            more and the shift exceeds the noise by 0.25: those are the columns that scoring warns
            of. With no rows, there are no lines.
        """
        if self.preparation.distributions is None:
            raise InputError(
                "this model keeps no histograms to measure drift by: it has format 1, or it was"
                " trained with --no-prepare or on a sparse matrix of measurements"
            )
        method = "predict_proba" if self.measure == "probability" else "margin"
        method = method if hasattr(self.estimator, method) else "predict"
        return like(self._score(method, X)[1].drift_figures(), X)

    def reasons(self, X: Data | StrPath, n: int = 3) -> list[str]:
        """For each row, the `n` columns or words that raise its ranking score most.

        Each row gets one line, such as "contract = month-to-month; tenure = 2". It is empty if
        nothing in the row raises the score.
        """
        return [*map(in_words, self.explain(X, n))]

    def explain(self, X: Data | StrPath, n: int = 3) -> list[list[Reason]]:
        """As `reasons`, each with its `column`, `value`, `effect` on the score and `is_word`."""
        score = ranking_score(self.estimator)
        return [
            own for rows in self._batches(X) for own in explain(self.preparation, rows, score, n)
        ]

    def importances(self, X: Data | StrPath) -> dict[str, float]:
        """Each column's share of the effects on the scores of these rows, the largest first.

        Of more than 500 rows, a random 500 are used.
        """
        return importances_in(self, self._batches(X))

    def summary(self) -> str:
        """What the fit found, in plain words."""
        return self.estimator.summary(self.get_feature_names_out())

    def save(self, path: StrPath) -> None:
        """Write the model, for `pu_svm.load` and `pu-svm predict`.

        The file is checksummed, holds no pickle, and replaces an old one only once it is whole.
        A model around a PUClassifier cannot be saved in this way, but it can be pickled.
        """
        if not isinstance(self.estimator, Savable):
            raise TypeError(
                f"A model file holds no code, so it cannot hold a {type(self.estimator).__name__}"
                " with a classifier of your own. Keep this model with pickle or joblib instead."
            )
        super().save(path)

    @property
    def measure(self) -> Literal["probability", "ratio"]:
        """What the scores are: "probability", or under case-control with no prior "ratio"."""
        return measure_of(self.estimator)

    def check_saved(self) -> None:
        same = self.preparation.width == getattr(self.estimator, "n_features_in_", None)
        require(same, "the preparation and the estimator differ in their number of features")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not name.endswith("_"):
            raise AttributeError(f"FileModel has no attribute {name!r}")
        return getattr(self.estimator, name)

    def __repr__(self) -> str:
        return f"FileModel({self.estimator!r}, {self.preparation.width} features)"

    def _batches(self, X: Data | StrPath) -> Iterator[Batch]:
        """The rows, aligned, in one batch or more."""
        preparation = self.preparation
        batches: Iterable[Batch]
        if isinstance(X, Batch):  # The workflow's batches are aligned already.
            yield X
            return
        if isinstance(X, str | os.PathLike):
            if preparation.takes_documents and not os.path.exists(X):
                raise InputError(f"there is no file {quote(X)}; to score a text, put it in a list")
            files = open_for(preparation, [X], ReadOptions())
            batches = (rows for file in files for rows in file.chunks())
        else:
            batches = [
                rows_from_memory(X, preparation.takes_matrix, names=_known_names(preparation))
            ]
        is_empty = True
        for rows in filter(len, batches):
            is_empty = False
            yield preparation.align(rows)
        if is_empty:
            yield Batch("X", np.empty(0, int))

    def _score(self, method: str, X: Data | StrPath) -> tuple[Floats, OutOfRangeCounts]:
        parts, counts = [], OutOfRangeCounts()
        for rows in self._batches(X):
            estimator, features, out_of_range = self.features_of(rows)
            # An estimator refuses no rows, so one row of zeros shows the form of its answer.
            features = features if len(rows) else np.zeros((1, self.preparation.width))
            parts.append(answers := getattr(estimator, method)(features)[: len(rows)])
            if method in ("predict", "predict_proba"):
                positive = answers == 1 if method == "predict" else answers[:, 1] > 0.5
                out_of_range.n_positive = int(positive.sum())
            counts.add(out_of_range)
        return stack(parts), counts

    def _call(self, method: str, X: Data | StrPath) -> Floats:
        answers, counts = self._score(method, X)
        counts.warn()
        return answers

    @cached_property
    def _wider(self) -> PUEstimator | WeightedSVC:
        return self.estimator.widened(self.preparation.width + 1)

    def features_of(self, rows: Batch) -> tuple[PUEstimator | WeightedSVC, Matrix, OutOfRange]:
        """For an aligned batch: the estimator to call, its features, and what is out of range."""
        features, out_of_range = self.preparation.transform(rows)
        # Only an RBF SVM alone counts features that training never saw, as libSVM does.
        svm = None if isinstance(self.estimator, PUEnsemble) else svm_in(self.estimator)
        unseen = out_of_range.unseen_length
        if unseen is not None and svm and svm.kernel_.name == "rbf":
            return self._wider, append_column(features, unseen), out_of_range
        return self.estimator, features, out_of_range


SavedModel: TypeAlias = FileModel | PUEnsemble | PUSVC | BiasedSVC | WeightedSVC


def importances_in(model: FileModel, batches: Iterable[Batch]) -> dict[str, float]:
    """`FileModel.importances`, for batches that are aligned."""
    features = stack([model.preparation.transform(rows)[0] for rows in batches])
    if not features.shape[0]:
        raise InputError("there are no rows to measure the columns' importance on")
    sample = features[sample_of(np.arange(features.shape[0]), ROWS_FOR_IMPORTANCES)]
    return effects.importances(model.preparation, sample, ranking_score(model.estimator))


def _known_names(preparation: Preparation) -> tuple[str, ...]:
    return tuple(column.name for column in preparation.columns if preparation.named)


def open_for(
    preparation: Preparation, paths: Iterable[Given], options: ReadOptions
) -> list[DataFile]:
    """Files to be scored, read with what the preparation knows of their form."""
    files = open_files(paths, replace(options, known_names=_known_names(preparation)))
    if not preparation.takes_documents or options.format or options.delimiter:
        return files
    # A few lines of prose can look like a table, so only a table's extension makes them one.
    return [
        replace(file, format="text")
        if file.format == "csv" and file.source.suffix in ("", ".txt")
        else file
        for file in files
    ]


def ranking_score(estimator: PUEstimator | WeightedSVC) -> effects.Score:
    """What reasons explain: the score by which the estimator ranks rows."""
    if estimator.result_ is None:
        return estimator.margin
    weights = estimator.result_.ranking_weights
    return estimator.ranking_margin if weights is None else weights


def svm_in(estimator: PUEstimator | WeightedSVC) -> WeightedSVC | None:
    """The fitted WeightedSVC. An ensemble of trees has none, nor has a user's own classifier."""
    if isinstance(estimator, WeightedSVC):
        return estimator
    if isinstance(estimator, PUClassifier):
        return None
    return estimator.svm_ if isinstance(estimator, PUEnsemble) else estimator.estimator_


def measure_of(estimator: PUEstimator | WeightedSVC) -> Literal["probability", "ratio"]:
    is_case_control = getattr(estimator, "scenario", None) == "case_control"
    return "ratio" if is_case_control and not hasattr(estimator, "prior_") else "probability"


def check_threshold(threshold: float | None, estimator: PUEstimator | WeightedSVC) -> None:
    """The estimator need not be fitted yet."""
    if threshold is None:
        return
    check_number("threshold", threshold, at_least=0)
    is_ratio = measure_of(estimator) == "ratio" and getattr(estimator, "prior", None) is None
    if threshold > 1 and not is_ratio:
        raise InputError("the threshold is a probability, so it cannot be above 1")


def with_plain_input(
    estimator: PUEstimator | WeightedSVC, takes_matrix: bool, zero_based: bool
) -> FileModel:
    """An estimator that was fitted in Python, with a preparation that changes nothing."""
    width = width_of(estimator)
    names = getattr(estimator, "feature_names_in_", None)
    if takes_matrix:
        entries = Entries(MatrixIndices(np.arange(width) + (0 if zero_based else 1)), None, None)
        is_precomputed = getattr(estimator, "kernel", None) == "precomputed"
        preparation = Preparation([], True, [entries], is_precomputed)
        preparation.matrix_width = getattr(estimator, "n_features_in_", None)
    else:
        titles = position_names(width) if names is None else list(names)
        columns = [Column(title, "feature") for title in titles]
        numbers = AsGiven(NumberColumns(titles, [""] * width), None, None)
        preparation = Preparation(columns, names is not None, [numbers], True)
    return FileModel(estimator.widened(width), preparation)
