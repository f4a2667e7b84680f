"""The job of `predict`: a saved model's scores for new rows, in their own order."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Unpack

import numpy as np

from pu_svm._app.dataset.inputs import Rows, Scheduler, options_for_reading
from pu_svm._app.dataset.opening import first_chunks
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles import id_name, listed_names, name_with
from pu_svm._app.dataset.sheets.column_names import ROW_KEY
from pu_svm._app.dataset.sheets.row_keys import key_columns, need_keys, row_hashes, spelled
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.reasons import in_words
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile
from pu_svm._app.io.frames import is_frame
from pu_svm._app.io.options import Reading, ReadOptions
from pu_svm._app.jobs.file_model import (
    SavedModel,
    reasons_for,
)
from pu_svm._app.jobs.listing import REASONS, Keep, OwnColumns
from pu_svm._app.jobs.scoring import Columns, Scorer
from pu_svm._base.arrays import best_first
from pu_svm._base.atomic import StrPath
from pu_svm._base.types import Data
from pu_svm._storage.model_file import load
from pu_svm.exceptions import InputError


def _prediction_job(
    scorer: Scorer, first: Batch, keep: Keep, reasons: int | None, top: int | None = None
) -> Callable[[Scorer, Batch], tuple[Columns, Differences]]:
    """The columns to keep are chosen once, from those of the first chunk."""
    rows = scorer.align(first)
    columns = scorer.model_for(first).preparation.columns
    ids = [name for name in listed_names(columns) if rows.has(name)]
    label = name_with(columns, "label") if scorer.positive_values else None
    keyed = key_columns(list(rows.columns), label)
    # The `top` rows are a ranked list, on which verdicts may come back.
    has_keys = top is not None and need_keys([rows], keyed, id_name(columns))
    added = [REASONS] if reasons else []
    own = OwnColumns.choose(list(rows.columns), ids, keep, added, keyed if has_keys else None)
    return partial(_predict, own, reasons, top)


def _predict(
    own: OwnColumns, reasons: int | None, top: int | None, scorer: Scorer, chunk: Batch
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
    for name, title in own.titles.items():
        columns[title] = rows.texts(name) if rows.has(name) else np.full(len(rows), "", object)
    if reasons:
        listed = np.sort(best_first(scores.margins, top))
        found = reasons_for(scores.model, rows.take(listed), reasons)
        columns[REASONS] = np.full(len(rows), "", object)
        columns[REASONS][listed] = list(map(in_words, found))
    if own.keyed is not None:
        listed = best_first(scores.margins, top)
        columns[ROW_KEY] = np.full(len(rows), "", object)
        columns[ROW_KEY][listed] = spelled(row_hashes(rows.take(listed), own.keyed)).to_pylist()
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
    job = _prediction_job(scorer, next(first_chunks(files)), keep, reasons, top)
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
