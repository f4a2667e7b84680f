"""The ranked list: every open row of the pile, likeliest positive first, and why it is there."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.dataset import Dataset, RowFilter
from pu_svm._app.dataset.roles import id_name, id_names, names_with
from pu_svm._app.dataset.sheets.pile_lookup import rows_at
from pu_svm._app.dataset.sheets.row_keys import ROW_KEY, key_columns, need_keys, row_hashes, spelled
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.encoders.protocol import as_written
from pu_svm._app.features.reasons import Reason, contributions, from_contributions, in_words
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.columns import concatenate, is_text
from pu_svm._app.io.data_file import DataFile
from pu_svm._app.io.references import OWN_FIELDS
from pu_svm._app.jobs.file_model import FileModel, explained_score, reasons_for
from pu_svm._app.jobs.scoring import Scorer
from pu_svm._app.jobs.training import Training, held_out_margins
from pu_svm._base.arrays import best_first, stack
from pu_svm._base.progress import task
from pu_svm._base.types import Integers

N_BEST = 25  # So many of the first rows are kept whole, to be shown.
_MOST_BYTES_OF_STRINGS = 2**31 - 1
_ROWS_AT_ONCE = 5000  # Reasons are found for so many at a time, so that the progress bar moves.

ArrowColumns = dict[str, pa.Array]


class BestRows:
    """The `top` rows of a stream by their column "score", or else all. Ties keep their order."""

    def __init__(self, top: int | None) -> None:
        self._top = top
        self._parts: list[ArrowColumns] = []

    def add(self, columns: ArrowColumns) -> None:
        """Take over the columns of a chunk. At most twice `top` rows are held afterwards."""
        self._parts.append(columns)
        if self._top and sum(len(part["score"]) for part in self._parts) > 2 * self._top:
            self._sort()

    def columns(self) -> ArrowColumns:
        """The rows, best first."""
        self._sort()
        return self._parts[0]

    def _sort(self) -> None:
        scores = np.concatenate([part["score"] for part in self._parts])
        order = pa.array(best_first(scores, self._top))
        best = {}
        # The parts are emptied a column at a time, so that the list is never held twice.
        for name in list(self._parts[0]):
            best[name] = _joined([part.pop(name) for part in self._parts]).take(order)
        self._parts = [best]


def _joined(parts: list[pa.Array]) -> pa.Array:
    if len({part.type for part in parts}) > 1:
        return concatenate(parts)
    if is_text(parts[0].type) and sum(part.nbytes for part in parts) > _MOST_BYTES_OF_STRINGS:
        parts = [part.cast(pa.large_string()) for part in parts]
    return pa.concat_arrays(parts)


@dataclass(frozen=True)
class RankedList:
    table: pa.Table
    places: Integers  # These are in the order of the table.
    best: list[tuple[int, Batch]]  # Each of the first rows has its place and a batch that holds it.
    n_open: int  # This counts the rows past `top` too.
    has_keys: bool

    def with_column(self, name: str, values: pa.Array | np.ndarray) -> "RankedList":
        """The keys stay the last column."""
        position = self.table.num_columns - 1 if self.has_keys else self.table.num_columns
        return replace(self, table=self.table.add_column(position, name, pa.array(values)))


def columns_for_keys(rows: Dataset) -> list[str] | None:
    """The columns that the keys of a list are made from, or None if the rows' ids will do."""
    labeler = rows.row_filter.labeler
    names = key_columns(labeler.names, labeler.column)
    return names if need_keys(rows.open_chunks, names, id_name(rows.columns)) else None


@dataclass(frozen=True)
class _OpenRows:
    """What one chunk of the pile adds to the list."""

    columns: ArrowColumns
    best: Batch  # Its `N_BEST` best rows are kept whole.
    best_margin: float
    n_open: int


def _score_open_rows(
    scorer: Scorer,
    chunk: Batch,
    *,
    row_filter: RowFilter,
    seen: Integers,
    kept: Sequence[str],
    keyed: list[str] | None,
    top: int | None,
) -> tuple[_OpenRows, Differences]:
    rows = row_filter.sort(chunk).still_open
    margins, differences = held_out_margins(scorer.model_for(rows), seen, rows)
    is_listed = np.ones(len(rows), bool)
    if top is not None:
        is_listed = np.isin(np.arange(len(rows)), best_first(margins, top))
    listed = rows.where(is_listed)
    columns = {"place": pa.array(listed.places), "score": pa.array(margins[is_listed])}
    for name in kept:
        columns[f"kept {name}"] = listed.arrow(name) if listed.has(name) else pa.nulls(len(listed))
    if keyed is not None:
        columns[ROW_KEY] = pa.array(row_hashes(listed, keyed))
    found = _OpenRows(
        columns,
        best=rows.take(np.sort(best_first(margins, N_BEST))),
        best_margin=margins.max(initial=-np.inf),
        n_open=len(rows),
    )
    return found, differences


def file_and_row(places: Integers, files: Sequence[DataFile]) -> ArrowColumns:
    file_indices, row_numbers = np.divmod(places, PLACES_PER_FILE)
    by_index = {file.index: file.source.name for file in files}
    names = pa.array([by_index.get(index, "") for index in range(max(by_index) + 1)])
    return {
        "file": pa.DictionaryArray.from_arrays(file_indices.astype(np.int32), names),
        "row": pa.array(row_numbers),
    }


def rank(training: Training, kept: Mapping[str, str], top: int | None) -> RankedList:
    """Score the whole pile. `kept` gives, for each column to be copied, its name in the list."""
    model, rows = training.model, training.rows
    keyed = columns_for_keys(rows)
    job = partial(
        _score_open_rows,
        row_filter=rows.row_filter,
        seen=training.seen.places,
        kept=list(kept),
        keyed=keyed,
        top=top,
    )
    listed = BestRows(top)
    leaders: list[tuple[float, Batch]] = []
    n_open = 0
    for chunk in Scorer.of(model).stream(job, rows.pile):
        n_open += chunk.n_open
        if chunk.n_open:
            listed.add(chunk.columns)
            # The first rows of the list lie in the chunks whose own best rows lead.
            leaders.append((chunk.best_margin, chunk.best))
            leaders = heapq.nlargest(N_BEST, leaders, key=lambda leader: leader[0])

    found, result = listed.columns(), model.result_
    places, margins = found["place"].to_numpy(), found["score"].to_numpy()
    columns = {
        "rank": np.arange(1, len(places) + 1),
        **file_and_row(places, rows.pile.files),
        model.measure: result.w(margins) if result.has_prior else result.ratio(margins),
        "score": margins,
        **{title: found[f"kept {name}"] for name, title in kept.items()},
    }
    if keyed is not None:
        columns[ROW_KEY] = spelled(found[ROW_KEY].to_numpy())
    holders = {place: best for _, best in leaders for place in best.places}
    first = [(place, holders[place]) for place in places[:N_BEST].tolist()]
    return RankedList(pa.table(columns), places, first, n_open=n_open, has_keys=keyed is not None)


@dataclass(frozen=True)
class Candidate:
    """A row near the top of the list, as it is shown to a person.

    Attributes
    ----------
    rank, file, row, id
        As in the ranked list. `id` is empty if the rows have none.
    value : float
        Its probability, or its ratio.
    texts : dict
        Its free text, by column.
    cells : dict
        Its other columns, as they were written, but for the parts of vectors.
    reasons : list of Reason
        What raises its score most, the strongest first.

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import discover
    >>> y, s = np.arange(600) < 200, np.arange(600) < 100
    >>> size = np.random.default_rng(0).normal(size=600) + 6 * y
    >>> best = discover({"size": size, "label": s}, learner="svm").top_rows(1)[0]
    >>> best.rank, list(best.cells), best.why
    (1, ['size'], 'size = ...')
    """

    rank: int
    file: str
    row: int
    id: str
    value: float
    texts: dict[str, str]
    cells: dict[str, str]
    reasons: list[Reason]

    @property
    def why(self) -> str:
        """The reasons on one line."""
        return in_words(self.reasons)


def list_reasons(rows: Dataset, model: FileModel, places: np.ndarray, n: int) -> pa.Array:
    """A line of reasons for the row at each of `places`. It takes one more pass over the pile."""
    in_file_order = np.sort(places)
    lines = []
    with task("finding reasons", total=len(places), unit="rows") as advance:
        for chunk in rows_at(rows.pile, rows.row_filter.labeler, in_file_order, "reading"):
            for start in range(0, len(chunk), _ROWS_AT_ONCE):
                part = chunk.take(slice(start, start + _ROWS_AT_ONCE))
                found = [in_words(reasons) for reasons in reasons_for(model, part, n)]
                lines.append(pa.array(found, pa.large_string()))
                advance(len(part))
    return pa.concat_arrays(lines).take(np.searchsorted(in_file_order, places))


def _reasons_of_each(model: FileModel, best: Sequence[Batch], n: int) -> list[list[Reason]]:
    """The rows may come from files with different columns, so only their features are joined."""
    preparation = model.preparation
    X = stack([preparation.transform(row)[0] for row in best])
    found = contributions(preparation, X, explained_score(model.estimator))
    return [
        from_contributions(preparation, row, X[[k]], found[[k]], n)[0] for k, row in enumerate(best)
    ]


def _cells(row: Batch, names: Sequence[str]) -> dict[str, str]:
    hidden = {OWN_FIELDS, *(part for name in row.nested for part in row.parts_of(name))}
    shown = [name for name in names if name not in hidden and row.has(name)]
    return {name: as_written(row, name, np.array([0]))[0] for name in shown}


def describe(
    model: FileModel, best: Sequence[Batch], values: Sequence[float], n_reasons: int
) -> list[Candidate]:
    """`best` are the first rows of the list, one in each batch."""
    columns = model.preparation.columns
    others = names_with(
        columns, "feature", "category", "sequence", "characters", "group", "ignored"
    )
    reasons = _reasons_of_each(model, best, n_reasons) if n_reasons and best else [[] for _ in best]
    return [
        Candidate(
            rank=k + 1,
            file=row.file,
            row=int(row.row[0]),
            id="".join(row.texts(name)[0] for name in id_names(columns)[:1]),
            value=values[k],
            texts={name: row.texts(name)[0] for name in names_with(columns, "text")},
            cells=_cells(row, others),
            reasons=reasons[k],
        )
        for k, row in enumerate(best)
    ]
