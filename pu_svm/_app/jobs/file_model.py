"""An estimator together with the preparation of its input, and its scores for one batch."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from pu_svm._app.dataset.inputs import Given
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.features.reasons import Reason, Score, explain, importances, in_words
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile, open_files
from pu_svm._app.io.frames import like, rows_from_memory
from pu_svm._app.io.options import ReadOptions
from pu_svm._base.arrays import append_column, sample_of, stack
from pu_svm._base.atomic import StrPath
from pu_svm._base.calibration import Sigmoid, probabilities_from
from pu_svm._base.checks import check_number
from pu_svm._base.messages import quote
from pu_svm._base.types import Data, Floats, Labels, Mask
from pu_svm._pu.biased import BiasedSVC
from pu_svm._pu.ensemble import PUEnsemble
from pu_svm._pu.estimator import PUEstimator
from pu_svm._pu.result import PUResult
from pu_svm._pu.svc import PUSVC
from pu_svm._storage.kinds import require, saved_as
from pu_svm._storage.model_file import Savable
from pu_svm._svm.svc import WeightedSVC
from pu_svm.exceptions import InputError

DEFAULT_THRESHOLD = 0.5
ROWS_FOR_IMPORTANCES = 500

AnyEstimator: TypeAlias = PUEstimator | WeightedSVC
Measure: TypeAlias = Literal["probability", "ratio"]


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

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import fit_files, load
    >>> y, s = np.arange(600) < 200, np.arange(600) < 100
    >>> size = np.random.default_rng(0).normal(size=600) + 6 * y
    >>> fit_files({"size": size, "label": s}).save("model.pusvm")
    >>> model = load("model.pusvm")
    >>> model.predict({"size": [0.0, 6.0]})
    array([0, 1])
    >>> model.reasons({"size": 6})
    ['size = 6']
    """

    estimator: AnyEstimator
    preparation: Preparation
    threshold: float | None = None
    positive_values: list[str] = field(default_factory=list)
    fit_digest: str = ""  # By this, a batch that is run again knows a fit that it need not repeat.

    def transform(self, X: Data | StrPath) -> Floats | sparse.csr_matrix:
        """The features that the estimator takes."""
        return stack([self.preparation.transform(rows)[0] for rows in self._batches(X)])

    def get_feature_names_out(self) -> list[str]:
        """The name of each column of `transform`."""
        return self.preparation.feature_names()

    def margin(self, X: Data | StrPath) -> Floats:
        """The estimator's raw score of each row."""
        return self._answers(X, lambda scores: scores.margins)

    def predict_proba(self, X: Data | StrPath) -> Floats:
        """p(y | x): negative in the first column, positive in the second."""

        def probabilities(scores: Scores) -> Floats:
            both = scores.ask("predict_proba")
            scores.differences.n_positive = int((both[:, 1] > DEFAULT_THRESHOLD).sum())
            return both

        return self._answers(X, probabilities)

    def predict_hidden_proba(self, X: Data | StrPath) -> Floats:
        """p(y=1 | x, s=0): the chance that a row is positive, given that it is unlabeled."""
        return self._answers(X, lambda scores: scores.ask("predict_hidden_proba"))

    def predict_ratio(self, X: Data | StrPath) -> Floats:
        """p(x | y=1) / p(x), which needs no prior."""
        return self._answers(X, lambda scores: scores.ask("predict_ratio"))

    def predict(self, X: Data | StrPath) -> Labels:
        """1 for the rows above `threshold`, and 0 for the rest."""
        if self.measure == "ratio" and self.threshold is None:
            self.result_.counted()  # This raises the error that asks for a prior.
        return self._answers(X, lambda scores: scores.classes(self.threshold))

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
        total = Differences()
        for rows in self._batches(X):
            scores = Scores(self, rows)
            scores.decide(threshold=None)  # Rows that all come out positive are judged differently.
            total.merge(scores.differences)
        return like(total.drift_figures(), X)

    def reasons(self, X: Data | StrPath, n: int = 3) -> list[str]:
        """For each row, the `n` columns or words that raise its ranking score most.

        Each row gets one line, such as "contract = month-to-month; tenure = 2". It is empty if
        nothing in the row raises the score.
        """
        return [in_words(reasons) for reasons in self.explain(X, n)]

    def explain(self, X: Data | StrPath, n: int = 3) -> list[list[Reason]]:
        """As `reasons`, each with its `column`, `value`, `effect` on the score and `is_word`."""
        return [reasons for rows in self._batches(X) for reasons in reasons_for(self, rows, n)]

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
    def measure(self) -> Measure:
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
        if isinstance(X, str | os.PathLike):
            if preparation.takes_documents and not os.path.exists(X):
                raise InputError(f"there is no file {quote(X)}; to score a text, put it in a list")
            files = open_for(preparation, [X], ReadOptions())
            batches = (rows for file in files for rows in file.chunks())
        else:
            names = _known_names(preparation)
            batches = [rows_from_memory(X, preparation.takes_matrix, names=names)]
        is_empty = True
        for rows in filter(len, batches):
            is_empty = False
            yield preparation.align(rows)
        if is_empty:
            yield Batch("X", np.empty(0, int))

    def _answers(self, X: Data | StrPath, answer: Callable[["Scores"], np.ndarray]) -> np.ndarray:
        """`answer` for all the rows, with a warning if they are unlike the training rows."""
        scored = (Scores(self, rows) for rows in self._batches(X))
        answers = ((answer(scores), scores.differences) for scores in scored)
        return stack(list(Differences().tally(answers)))


SavedModel: TypeAlias = FileModel | PUEnsemble | PUSVC | BiasedSVC | WeightedSVC


class Scores:
    """What a model says of one aligned batch. Every job scores its rows through this."""

    def __init__(self, model: FileModel, rows: Batch) -> None:
        self.model = model
        self.rows = rows
        self._estimator = model.estimator
        self._features, self.differences = model.preparation.transform(rows)
        unseen = self.differences.unseen_length
        if not len(rows):
            # An estimator refuses no rows, so one row of zeros shows the form of its answer.
            self._features = np.zeros((1, model.preparation.width))
        elif unseen is not None and svm_kernel(model.estimator) == "rbf":
            # Features that training never saw add to the distances, as they do in libSVM. One
            # more feature stands for them all.
            self._estimator = model.estimator.widened(model.preparation.width + 1)
            self._features = append_column(self._features, unseen)

    def ask(self, method: str) -> np.ndarray:
        """The answer of one of the estimator's methods."""
        return getattr(self._estimator, method)(self._features)[: len(self.rows)]

    @cached_property
    def margins(self) -> Floats:
        return self.ask("margin")

    @property
    def ranking_margins(self) -> Floats:
        """What `held_out_margin_` holds for the training rows."""
        result = self._estimator.result_
        assert result is not None
        return result.ranking_margin(self._features, self._estimator.n_threads)[: len(self.rows)]

    @cached_property
    def values(self) -> Floats:
        """Each row's probability or ratio, or NaN if the model gives neither."""
        if self.model.measure == "ratio":
            return self.ask("predict_ratio")
        curve = probability_curve(self._estimator)
        if curve is None:
            return np.full(len(self.rows), np.nan)
        return probabilities_from(curve.log_odds(self.margins))[:, 1]

    def decide(self, threshold: float | None) -> Mask | None:
        """Which rows are positive. A ratio cannot say without a threshold, and gives None."""
        has_values = probability_curve(self._estimator) is not None
        if threshold is not None:
            if not has_values:
                raise InputError("this model gives no probabilities, so it can have no threshold")
            is_positive = self.values > threshold
        elif self.model.measure == "ratio":
            return None
        else:
            is_positive = self.values > DEFAULT_THRESHOLD if has_values else self.margins > 0
        self.differences.n_positive = int(is_positive.sum())  # The check for drift needs it.
        return is_positive

    def classes(self, threshold: float | None) -> Labels:
        """As `decide`, in the estimator's own labels, and with NaN where it cannot say."""
        is_positive = self.decide(threshold)
        if is_positive is None:
            return np.full(len(self.rows), np.nan)
        classes = self._estimator.classes_
        is_second = is_positive if classes[1] == self._estimator.pos_label_ else ~is_positive
        return classes[is_second.astype(int)]


def reasons_for(model: FileModel, rows: Batch, n: int) -> list[list[Reason]]:
    """`FileModel.explain`, for a batch that is aligned."""
    return explain(model.preparation, rows, explained_score(model.estimator), n)


def importances_in(model: FileModel, batches: Iterable[Batch]) -> dict[str, float]:
    """`FileModel.importances`, for batches that are aligned."""
    features = stack([model.preparation.transform(rows)[0] for rows in batches])
    if not features.shape[0]:
        raise InputError("there are no rows to measure the columns' importance on")
    sample = features[sample_of(np.arange(features.shape[0]), ROWS_FOR_IMPORTANCES)]
    return importances(model.preparation, sample, explained_score(model.estimator))


def _known_names(preparation: Preparation) -> tuple[str, ...]:
    """The names of the columns, if the training rows had a header."""
    return tuple(column.name for column in preparation.columns) if preparation.named else ()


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


def explained_score(estimator: AnyEstimator) -> Score:
    """The score by which the estimator ranks rows, as its weights if it is linear."""
    if estimator.result_:
        weights, score = estimator.result_.ranking_weights, estimator.ranking_margin
    else:
        weights, score = estimator.feature_weights_, estimator.margin
    return score if weights is None else weights


def svm_kernel(estimator: AnyEstimator) -> str | None:
    """The name of the kernel, if the estimator is one SVM."""
    svm = estimator.svm_
    return svm.kernel_.name if estimator.is_svm and svm else None


def probability_curve(estimator: AnyEstimator) -> PUResult | Sigmoid | None:
    """What turns margins into log-odds. An SVM that was not calibrated has nothing that does."""
    return estimator.result_ or estimator.svm_.calibrator_


def measure_of(estimator: AnyEstimator) -> Measure:
    result = estimator.result_
    return "ratio" if result and not result.has_prior else "probability"


def check_threshold(threshold: float | None, measure: Measure) -> None:
    if threshold is None:
        return
    check_number("threshold", threshold, at_least=0)
    if threshold > 1 and measure == "probability":
        raise InputError("the threshold is a probability, so it cannot be above 1")
