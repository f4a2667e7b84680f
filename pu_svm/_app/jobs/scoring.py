"""Scoring any number of rows in a fixed amount of memory."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from pu_svm._app.dataset.inputs import Rows, Scheduler
from pu_svm._app.dataset.names import resolve_all
from pu_svm._app.dataset.pile import Pile, Result
from pu_svm._app.dataset.roles.column import names_with
from pu_svm._app.dataset.sheets.locating import LIST_COLUMNS
from pu_svm._app.features.checks.out_of_range import OutOfRange, OutOfRangeCounts
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile, open_files
from pu_svm._app.io.frames import chunk_size, is_frame, rows_from_memory, to_table
from pu_svm._app.io.output_names import output_names
from pu_svm._app.io.read_options import Reading, ReadOptions
from pu_svm._app.jobs.file_model import (
    FileModel,
    SavedModel,
    check_threshold,
    measure_of,
    open_for,
    with_plain_input,
)
from pu_svm._base.arrays import best_first
from pu_svm._base.atomic import StrPath
from pu_svm._base.calibration import probabilities_from
from pu_svm._base.types import Data, Matrix
from pu_svm._storage.model_file import load
from pu_svm.exceptions import InputError

Columns = dict[str, np.ndarray]
Keep = Sequence[str] | Callable[[list[str]], Sequence[str]]  # names, or what chooses them


@dataclass
class Scorer:
    """Scores one chunk. It can be sent to another process."""

    model: SavedModel
    threshold: float | None = None
    zero_based: bool = False
    kept: Mapping[str, str] = field(default_factory=dict)  # each copied column's name in the output
    n_reasons: int | None = None
    top: int | None = None  # Only so many rows of a chunk can be listed, and need reasons.
    _plain: dict[tuple[bool, bool], FileModel] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_threshold(self.threshold, self.estimator)

    @property
    def estimator(self) -> BaseEstimator:
        return self.model.estimator if isinstance(self.model, FileModel) else self.model

    @property
    def measure(self) -> str:
        return measure_of(self.estimator)

    @property
    def cut(self) -> float | None:
        return getattr(self.model, "threshold", None) if self.threshold is None else self.threshold

    @property
    def decides(self) -> bool:
        """Whether it calls rows positive or negative. For a ratio, that takes a threshold."""
        return self.measure == "probability" or self.cut is not None

    def open(self, paths: Iterable[Data], options: ReadOptions) -> list[DataFile]:
        """The files, read with what the model knows of their form."""
        if not isinstance(self.model, FileModel):
            names = tuple(getattr(self.model, "feature_names_in_", ()))
            return open_files(paths, replace(options, known_names=names))
        return open_for(self.model.preparation, paths, options)

    def align(self, rows: Batch) -> tuple[FileModel, Batch]:
        if isinstance(self.model, FileModel):
            return self.model, self.model.preparation.align(rows)
        takes_matrix = rows.matrix is not None
        is_text_matrix = rows.format == "libsvm"
        if is_text_matrix and not self.zero_based and (rows.matrix.indices == 0).any():
            raise InputError(
                f"{rows.file}: uses feature index 0, but index 1 stands for this model's first"
                " column; if the file counts from 0, set --zero-based"
            )
        zero_based = self.zero_based and is_text_matrix
        if (key := (takes_matrix, zero_based)) not in self._plain:
            self._plain[key] = with_plain_input(self.model, takes_matrix, zero_based)
        return self._plain[key], self._plain[key].preparation.align(rows)

    def keeping(self, keep: Keep, rows: Batch) -> "Scorer":
        """A scorer that also gives the id and `keep`, as the columns of `rows` name them."""
        model, rows = self.align(rows)
        ids = [name for name in names_with(model.preparation.columns, "id") if rows.has(name)]
        names = list(rows.columns)
        kept = [*ids, *resolve_all(keep(names) if callable(keep) else keep, names)]
        kept = list({name.casefold(): name for name in kept}.values())
        reserved = [*LIST_COLUMNS, *(["reasons"] if self.n_reasons else ())]
        listed = output_names(dict.fromkeys([*names, *kept]), reserved)
        return replace(self, kept={name: listed[name] for name in kept})

    def __call__(self, rows: Batch) -> tuple[Columns, OutOfRange]:
        model, rows = self.align(rows)
        estimator, X, out_of_range = model.features_of(rows)
        margins = estimator.margin(X)
        values, positive = _measure(estimator, X, margins)
        if self.cut is not None:
            if np.isnan(values).any():
                raise InputError("this model gives no probabilities, so it can have no threshold")
            positive = values > self.cut
        columns = {
            "file": np.full(len(rows), rows.file, object),
            "row": rows.row,
            self.measure: values,
            "score": margins,
            "predicted": np.full(len(rows), np.nan),
        }
        if positive is not None:
            out_of_range.n_positive = int(positive.sum())
            columns["predicted"] = class_names(estimator)[positive.astype(int)]
        blank = np.full(len(rows), "", object)
        kept = {own: rows.texts(n) if rows.has(n) else blank for n, own in self.kept.items()}
        if self.n_reasons:
            listed = np.sort(best_first(margins, self.top))
            kept["reasons"] = blank.copy()
            kept["reasons"][listed] = model.reasons(rows.take(listed), self.n_reasons)
        return columns | kept, out_of_range


def class_names(estimator: BaseEstimator) -> np.ndarray:
    """The negative label, then the positive."""
    is_first = estimator.classes_[0] == getattr(estimator, "pos_label_", None)
    return estimator.classes_[::-1] if is_first else estimator.classes_


def _measure(
    estimator: BaseEstimator, X: Matrix, margins: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row's probability or ratio, NaN if the model has neither, and whether it is positive."""
    if measure_of(estimator) == "ratio":
        return estimator.predict_ratio(X), None
    if not hasattr(estimator, "predict_proba"):
        return np.full(len(margins), np.nan), margins > 0
    curve = getattr(estimator, "result_", None) or estimator.calibrator_
    probabilities = probabilities_from(curve.log_odds(margins))[:, 1]
    return probabilities, probabilities > 0.5


def with_threads(model: SavedModel, n_threads: int | None) -> SavedModel:
    """The number of threads that a model was trained with says nothing of this machine."""
    if isinstance(model, FileModel):
        return replace(model, estimator=with_threads(model.estimator, n_threads))
    model = copy.copy(model)
    model.n_threads = n_threads
    return model


def tallied(
    results: Iterable[tuple[Result, OutOfRange]], tally: OutOfRangeCounts | None = None
) -> Iterator[Result]:
    """The results, and at the end a warning for each kind of row that was out of range."""
    tally = tally or OutOfRangeCounts()
    for columns, out_of_range in results:
        tally.add(out_of_range)
        yield columns
    tally.warn()


def first_chunk(files: Sequence[DataFile]) -> Batch:
    first = next((rows for file in files for rows in file.chunks()), None)
    if first is None:
        raise files[0].source.no_rows()
    return first


def pile_for(
    scorer: Scorer, files: Sequence[DataFile], scheduler: Scheduler, hold_bytes: int = 0
) -> tuple[Scorer, Pile]:
    """The threads go either to the chunks or to the model, not to both."""
    if scorer.n_reasons and scheduler is None:  # Only the main thread notices Ctrl-C soon enough.
        return scorer, Pile(files, n_threads=1)
    pile = Pile(files, scheduler, hold_bytes * (scheduler is None), scorer.estimator.n_threads)
    if pile.shares_chunks:
        scorer = replace(scorer, model=with_threads(scorer.model, 1))
    return scorer, pile


def score_files(
    scorer: Scorer, files: Sequence[DataFile], scheduler: Scheduler, keep: Keep
) -> Iterator[tuple[Columns, OutOfRange]]:
    scorer, pile = pile_for(scorer, files, scheduler)
    return pile.map(scorer.keeping(keep, first_chunk(files)), "scoring")


def best_rows(chunks: Iterable[Columns], top: int) -> Columns:
    """The `top` rows with the highest scores, best first. One chunk at a time is held."""
    best: Columns = {}
    for chunk in chunks:
        joined = {name: np.append(best.get(name, own[:0]), own) for name, own in chunk.items()}
        order = best_first(joined["score"], top)
        best = {name: values[order] for name, values in joined.items()}
    return {"rank": np.arange(1, len(best["score"]) + 1)} | best


def _score_memory(
    scorer: Scorer, batches: Iterable[Data], keep: Sequence[str]
) -> Iterator[tuple[Columns, OutOfRange]]:
    model, first_row = scorer.model, 1
    for batch in batches:
        if isinstance(model, FileModel):
            names = [column.name for column in model.preparation.columns]
            as_matrix = model.preparation.takes_matrix
        else:
            names, as_matrix = list(getattr(model, "feature_names_in_", ())), not is_frame(batch)
        for piece in _pieces(batch):
            rows = rows_from_memory(piece, as_matrix, first_row, names)
            if len(rows):
                scorer = scorer.keeping(keep, rows) if first_row == 1 else scorer
                first_row += len(rows)
                yield scorer(rows)


def _pieces(X: Data) -> Iterator[Data]:
    """Parts of a batch that are small enough to prepare at once."""
    X = to_table(X, with_index=False) if is_frame(X) else X.tocsr() if sparse.issparse(X) else X
    if len(getattr(X, "shape", ())) != 2:
        yield X
        return
    n_rows, width = X.shape
    size = chunk_size(n_rows, X.nnz if sparse.issparse(X) else n_rows * width) if n_rows else 1
    yield from (X[start : start + size] for start in range(0, n_rows, size))


def score_chunks(
    model: SavedModel | StrPath,
    data: Rows | Iterable[Data],
    *,
    keep: str | Sequence[str] = (),
    threshold: float | None = None,
    scheduler: Scheduler = None,
    zero_based: bool = False,
    reasons: int | None = None,
    **reading: Unpack[Reading],
) -> Iterator[Columns]:
    """Score rows a chunk at a time, so that memory does not grow with their number.

    Parameters
    ----------
    model : FileModel, PUEnsemble, PUSVC, WeightedSVC, BiasedSVC or path
    data : path, list of paths, matrix, data frame, one row, or an iterable of batches of rows
        A string is a path. Documents go in a batch: ``[["first text", "second text"]]``.
    keep : str or list of str, optional
        Columns to pass through, besides the id.
    threshold : float, optional
        In place of the model's.
    scheduler : str or distributed.Client, optional
        Read and score Parquet files on this Dask cluster. Its workers must see the same paths.
    zero_based : bool, default=False
        Whether libSVM index 0, rather than 1, is the first column of an estimator.
    reasons : int, optional
        Add "reasons": for each row, this many columns or words that raise it most.
    format, sheet, encoding, delimiter, decimal, header, missing, date_order : optional
        How to read the files, as on the command line.

    Yields
    ------
    dict of ndarray
        The columns of `pu-svm predict`, in input order: "file", "row", "probability" (or "ratio"),
        "score", "predicted", and those kept.
    """
    options = ReadOptions(**reading)
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(model, SavedModel):
        raise TypeError(
            f"score_chunks cannot score with a {type(model).__name__}. Call its own methods, or"
            " for a PUClassifier train with fit_files(..., estimator=...) and pass that model."
        )
    scorer = Scorer(model, threshold, zero_based, n_reasons=reasons)
    keep = [keep] if isinstance(keep, str) else keep
    if isinstance(data, str | os.PathLike) or is_frame(data) or hasattr(data, "shape"):
        data = [data]
    if isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike):
        return tallied(score_files(scorer, scorer.open(data, options), scheduler, keep))
    if scheduler is not None or options != ReadOptions():
        raise InputError("scheduler and the options for reading apply only to files")
    return tallied(_score_memory(scorer, data, keep))
