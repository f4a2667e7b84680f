"""Scoring any number of rows in a fixed amount of memory.

`Scorer.stream` runs a job on each chunk of a pile. The job of `predict` is here, and ranking and
evaluation bring their own.
"""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, TypeAlias, TypeVar, Unpack

import numpy as np
from scipy import sparse

from pu_svm._app.dataset.inputs import Given, Names, Rows, Scheduler, options_for_reading
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles import id_name, listed_names, name_with
from pu_svm._app.dataset.sheets.column_names import LIST_COLUMNS
from pu_svm._app.dataset.sheets.row_keys import ROW_KEY, key_columns, need_keys, row_hashes, spelled
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.features.reasons import in_words
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile, open_files
from pu_svm._app.io.frames import is_frame, rows_from_memory, to_table
from pu_svm._app.io.limits import chunk_size
from pu_svm._app.io.names import output_names, resolve_all
from pu_svm._app.io.options import Reading, ReadOptions
from pu_svm._app.jobs.file_model import (
    AnyEstimator,
    FileModel,
    SavedModel,
    Scores,
    check_threshold,
    measure_of,
    names_seen,
    open_for,
    reasons_for,
    with_plain_input,
)
from pu_svm._base.arrays import best_first
from pu_svm._base.atomic import StrPath
from pu_svm._base.types import Data
from pu_svm._storage.model_file import load
from pu_svm.exceptions import InputError

Result = TypeVar("Result")
Columns: TypeAlias = dict[str, np.ndarray]
Keep: TypeAlias = Names | Callable[[list[str]], Sequence[str]]  # A function chooses the names.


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
        is_matrix = rows.matrix is not None
        first_index = 0 if self.zero_based and rows.format == "libsvm" else 1
        form = (is_matrix, first_index)
        if form not in self._models:
            if self.preparation:
                self._models[form] = FileModel(self.estimator, self.preparation)
            else:
                self._models[form] = with_plain_input(self.estimator, is_matrix, first_index)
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


def first_chunk(files: Sequence[DataFile]) -> Batch:
    for file in files:
        for rows in file.chunks():
            return rows
    raise files[0].source.no_rows()


def kept_columns(
    names: list[str], ids: Sequence[str], keep: Keep, added: Sequence[str]
) -> dict[str, str]:
    """The id and `keep`, each with a title that is none of a list's own or `added` columns."""
    wanted = keep(names) if callable(keep) else keep
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        wanted = [wanted]
    kept = [*ids, *resolve_all(map(str, wanted), names)]
    titles = output_names(dict.fromkeys([*names, *kept]), [*LIST_COLUMNS, *added])
    return {name: titles[name] for name in kept}


def _prediction_job(
    scorer: Scorer, first: Batch, keep: Keep, reasons: int | None, top: int | None = None
) -> Callable[[Scorer, Batch], tuple[Columns, Differences]]:
    """The columns to keep are chosen once, from those of the first chunk."""
    rows = scorer.align(first)
    columns = scorer.model_for(first).preparation.columns
    ids = [name for name in listed_names(columns) if rows.has(name)]
    added = ["reasons"] if reasons else []
    label = name_with(columns, "label") if scorer.positive_values else None
    names = key_columns(list(rows.columns), label)
    # The `top` rows are a ranked list, on which verdicts may come back.
    has_keys = top is not None and need_keys([rows], names, id_name(columns))
    if has_keys:
        added.append(ROW_KEY)
    kept = kept_columns(list(rows.columns), ids, keep, added)
    return partial(_predict, kept=kept, reasons=reasons, top=top, keyed=names if has_keys else None)


def _predict(
    scorer: Scorer,
    chunk: Batch,
    *,
    kept: Mapping[str, str],
    reasons: int | None,
    top: int | None,
    keyed: list[str] | None,
) -> tuple[Columns, Differences]:
    """The columns of `pu-svm predict`. Only a chunk's `top` rows need reasons and keys."""
    scores = scorer.score(chunk)
    rows = scores.rows
    columns = {
        "file": np.full(len(rows), rows.file, object),
        "row": rows.row,
        scores.model.measure: scores.values,
        "score": scores.margins,
        "predicted": scores.classes(scorer.threshold),
    }
    for name, title in kept.items():
        columns[title] = rows.texts(name) if rows.has(name) else np.full(len(rows), "", object)
    if reasons:
        listed = np.sort(best_first(scores.margins, top))
        found = reasons_for(scores.model, rows.take(listed), reasons)
        columns["reasons"] = np.full(len(rows), "", object)
        columns["reasons"][listed] = [in_words(own) for own in found]
    if keyed is not None:
        listed = best_first(scores.margins, top)
        columns[ROW_KEY] = np.full(len(rows), "", object)
        columns[ROW_KEY][listed] = spelled(row_hashes(rows.take(listed), keyed)).to_pylist()
    return columns, scores.differences


def predict_files(
    scorer: Scorer,
    files: Sequence[DataFile],
    *,
    scheduler: Scheduler,
    keep: Keep,
    reasons: int | None,
    top: int | None = None,
    total: Differences | None = None,
) -> Iterator[Columns]:
    job = _prediction_job(scorer, first_chunk(files), keep, reasons, top)
    if reasons and scheduler is None:  # Only the main thread notices Ctrl-C soon enough.
        return scorer.stream(job, Pile(files, n_threads=1), total, keep_threads=True)
    return scorer.stream(job, Pile(files, scheduler, n_threads=scorer.estimator.n_threads), total)


def _predict_batches(
    scorer: Scorer, batches: Iterable[Data], keep: Keep, reasons: int | None
) -> Iterator[tuple[Columns, Differences]]:
    job = None
    for rows in scorer.from_memory(batches):
        job = job or _prediction_job(scorer, rows, keep, reasons)
        yield job(scorer, rows)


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

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import fit_files, score_chunks
    >>> y, s = np.arange(600) < 200, np.arange(600) < 100
    >>> size = np.random.default_rng(0).normal(size=600) + 6 * y
    >>> model = fit_files({"size": size, "label": s})
    >>> for chunk in score_chunks(model, [{"size": [0.0, 6.0]}, {"size": [5.5]}]):
    ...     print(chunk["row"], chunk["predicted"])
    [1 2] [0 1]
    [3] [1]
    """
    options = options_for_reading(reading)
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(model, SavedModel):
        raise TypeError(
            f"score_chunks cannot score with a {type(model).__name__}. Call its own methods, or"
            " for a PUClassifier train with fit_files(..., estimator=...) and pass that model."
        )
    scorer = Scorer.of(model, threshold, zero_based)
    if isinstance(data, str | os.PathLike) or is_frame(data) or hasattr(data, "shape"):
        data = [data]
    if isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike):
        files = scorer.open(data, options)
        return predict_files(scorer, files, scheduler=scheduler, keep=keep, reasons=reasons)
    if scheduler is not None or options != ReadOptions():
        raise InputError("scheduler and the options for reading apply only to files")
    return Differences().tally(_predict_batches(scorer, data, keep, reasons))
