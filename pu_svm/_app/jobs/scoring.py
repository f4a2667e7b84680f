"""Scoring any number of rows in a fixed amount of memory.

`Scorer.stream` runs a job on each chunk of a pile: ranking, prediction or evaluation.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from pu_svm._app.dataset.inputs import Given
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles import Column
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.encoders.numeric import AsGiven, Entries, MatrixIndices, NumberColumns
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile, open_files
from pu_svm._app.io.frames import is_frame, rows_from_memory, to_table
from pu_svm._app.io.limits import chunk_size
from pu_svm._app.io.names import position_names
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.jobs.file_model import (
    AnyEstimator,
    FileModel,
    SavedModel,
    Scores,
    check_threshold,
    measure_of,
    open_for,
    svm_kernel,
)
from pu_svm._base.types import Data
from pu_svm._svm.svc import width_of
from pu_svm.exceptions import InputError

Result = TypeVar("Result")
Columns: TypeAlias = dict[str, np.ndarray]


@dataclass(frozen=True)
class Scorer:
    """Any saved model, as it is applied to new rows. It can be sent to another process."""

    estimator: AnyEstimator
    preparation: Preparation | None = None  # An estimator that was fitted in Python has none.
    threshold: float | None = None
    positive_values: Sequence[str] = ()
    zero_based: bool = False
    _models: dict[object, FileModel] = field(init=False, default_factory=dict)

    @classmethod
    def of(
        cls, model: SavedModel, threshold: float | None = None, zero_based: bool = False
    ) -> Self:
        """`threshold` takes the place of the model's."""
        if not isinstance(model, FileModel):
            check_threshold(threshold, measure_of(model))
            return cls(model, threshold=threshold, zero_based=zero_based)
        check_threshold(threshold, model.measure)
        return cls(
            model.estimator,
            model.preparation,
            threshold=model.threshold if threshold is None else threshold,
            positive_values=model.positive_values,
        )

    @property
    def decides(self) -> bool:
        """Whether it calls rows positive or negative. For a ratio, that takes a threshold."""
        return measure_of(self.estimator) == "probability" or self.threshold is not None

    def with_threads(self, n_threads: int | None) -> Self:
        estimator = copy.copy(self.estimator)
        estimator.n_threads = n_threads
        return replace(self, estimator=estimator)

    def open(self, paths: Iterable[Given], options: ReadOptions) -> list[DataFile]:
        """The files, read with what the model knows of their form."""
        if self.preparation:
            return open_for(self.preparation, paths, options)
        return open_files(paths, replace(options, known_names=tuple(names_seen(self.estimator))))

    def from_memory(self, batches: Iterable[Data]) -> Iterator[Batch]:
        """Rows in memory, numbered throughout, in chunks that are small enough to prepare."""
        first_row = 1
        for X in batches:
            if self.preparation:
                names = [column.name for column in self.preparation.columns]
                as_matrix = self.preparation.takes_matrix
            else:
                names = names_seen(self.estimator)
                as_matrix = not is_frame(X)
            for piece in _pieces(X):
                rows = rows_from_memory(piece, as_matrix, first_row, names)
                if len(rows):
                    first_row += len(rows)
                    yield rows

    def model_for(self, rows: Batch) -> FileModel:
        """The model for rows of this form. An estimator alone takes both tables and matrices."""
        if self.preparation:
            return FileModel(self.estimator, self.preparation)
        is_matrix = rows.matrix is not None
        first_index = 0 if self.zero_based and rows.format == "libsvm" else 1
        form = (is_matrix, first_index)
        if form not in self._models:
            self._models[form] = _with_plain_input(self.estimator, is_matrix, first_index)
        return self._models[form]

    def align(self, rows: Batch) -> Batch:
        """The rows under the names that the model knows."""
        counts_from_one = not self.preparation and not self.zero_based
        if counts_from_one and rows.format == "libsvm" and (rows.matrix.indices == 0).any():
            raise InputError(
                f"{rows.file}: uses feature index 0, but index 1 stands for this model's first"
                " column; if the file counts from 0, set --zero-based"
            )
        return self.model_for(rows).preparation.align(rows)

    def score(self, rows: Batch) -> Scores:
        return Scores(self.model_for(rows), self.align(rows))

    def stream(
        self,
        job: Callable[["Scorer", Batch], tuple[Result, Differences]],
        pile: Pile,
        total: Differences | None = None,
        keep_threads: bool = False,
    ) -> Iterator[Result]:
        """The result of `job` for each chunk, and then the warnings about all the rows.

        `total` gathers what those are made from. The threads go either to the chunks or to the
        model, and `keep_threads` is for a pile that was given only one.
        """
        scorer = self.with_threads(1) if pile.shares_chunks and not keep_threads else self
        return (total or Differences()).tally(pile.map(partial(job, scorer), "scoring"))


def _pieces(X: Data) -> Iterator[Data]:
    if is_frame(X):
        X = to_table(X)
    elif sparse.issparse(X):
        X = X.tocsr()
    if len(getattr(X, "shape", ())) != 2:  # It is one row, or a list.
        yield X
        return
    n_rows, width = X.shape
    if n_rows:
        size = chunk_size(n_rows, X.nnz if sparse.issparse(X) else n_rows * width)
        for start in range(0, n_rows, size):
            yield X[start : start + size]


def names_seen(estimator: AnyEstimator) -> list[str]:
    """The columns of the frame that an estimator was fitted to, or none after a matrix."""
    return list(getattr(estimator, "feature_names_in_", ()))


def _with_plain_input(estimator: AnyEstimator, takes_matrix: bool, first_index: int) -> FileModel:
    """An estimator that was fitted in Python, with a preparation that changes nothing.

    `first_index` is the libSVM index that stands for its first column in a matrix.
    """
    width = width_of(estimator)
    if takes_matrix:
        entries = Entries(MatrixIndices(first_index + np.arange(width)), None, None)
        preparation = Preparation(
            columns=[],
            named=True,
            encoders=[entries],
            dense=svm_kernel(estimator) == "precomputed",
            matrix_width=getattr(estimator, "n_features_in_", None),  # libSVM's files record none.
        )
    else:
        names = names_seen(estimator)
        titles = names or position_names(width)
        numbers = AsGiven(NumberColumns(titles, [""] * width), None, None)
        columns = [Column(title, "feature") for title in titles]
        preparation = Preparation(columns, named=bool(names), encoders=[numbers], dense=True)
    return FileModel(estimator.widened(width), preparation)
