"""The ranked list: every open row of the pile, likeliest positive first."""

import heapq
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.dataset import Dataset, RowFilter
from pu_svm._app.dataset.sheets.column_names import RANGE_COLUMNS, ROW_KEY
from pu_svm._app.dataset.sheets.pile_lookup import rows_at
from pu_svm._app.dataset.sheets.row_keys import spelled
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.reasons import in_words
from pu_svm._app.io.batch import Batch
from pu_svm._app.jobs.file_model import FileModel, reasons_for
from pu_svm._app.jobs.listing import (
    REASONS,
    ArrowColumns,
    BestRows,
    Keep,
    OwnColumns,
    file_and_row,
)
from pu_svm._app.jobs.scoring import Scorer
from pu_svm._app.jobs.training import Training, held_out_margins
from pu_svm._base.arrays import best_first
from pu_svm._base.checks import check_number
from pu_svm._base.progress import task
from pu_svm._base.types import Integers
from pu_svm._pu.result import PUResult

N_BEST = 25  # So many of the first rows are kept whole, to be shown.
_ROWS_AT_ONCE = 5000  # Reasons are found for so many at a time, so that the progress bar moves.


@dataclass(frozen=True)
class ListOptions:
    """The arguments of `discover` that shape its list."""

    keep: Keep = ()
    top: int | None = None
    reasons: int | None = None
    probability_range: bool = False

    def __post_init__(self) -> None:
        if self.top is not None:
            check_number("top", self.top, at_least=1, integer=True)
        if self.reasons:
            check_number("reasons", self.reasons, at_least=1, integer=True)

    def own_columns(self, rows: Dataset) -> OwnColumns:
        added = list(RANGE_COLUMNS) if self.probability_range else []
        if self.reasons:
            added.append(REASONS)
        return OwnColumns.of(rows, self.keep, added)


@dataclass(frozen=True)
class RankedList:
    table: pa.Table
    places: Integers  # These are in the order of the table.
    best: list[tuple[int, Batch]]  # Each of the first rows has its place and a batch that holds it.
    n_open: int  # This counts the rows past `top` too.

    def after_checks(self, checked: Integers, result: PUResult) -> "RankedList":
        """Without the `checked` places, and with the probabilities that follow the checks."""
        is_left = ~np.isin(self.places, checked)
        table = self.table.filter(is_left)
        names = ["probability" if name == "ratio" else name for name in table.column_names]
        columns = dict(zip(names, table.columns, strict=True))
        margins = table["score"].to_numpy()
        columns |= {"rank": np.arange(1, len(table) + 1), "probability": result.w(margins)}
        if set(RANGE_COLUMNS) <= columns.keys():
            columns |= zip(RANGE_COLUMNS, result.w_range(margins), strict=True)
        best = [(place, rows) for place, rows in self.best if place not in checked]
        return RankedList(pa.table(columns), self.places[is_left], best, self.n_open - len(checked))


@dataclass(frozen=True)
class _OpenRows:
    """What one chunk of the pile adds to the list."""

    columns: ArrowColumns  # Its column "row" holds places.
    best: Batch  # Its `N_BEST` best rows are kept whole.
    best_margin: float
    n_open: int


def _score_open_rows(
    row_filter: RowFilter,
    seen: Integers,
    own: OwnColumns,
    top: int | None,
    scorer: Scorer,
    chunk: Batch,
) -> tuple[_OpenRows, Differences]:
    rows = row_filter.sort(chunk).still_open
    margins, differences = held_out_margins(scorer.model_for(rows), seen, rows)
    is_listed = np.ones(len(rows), bool)
    if top is not None:
        is_listed = np.isin(np.arange(len(rows)), best_first(margins, top))
    listed = rows.where(is_listed)
    columns = {"row": pa.array(listed.places), "score": pa.array(margins[is_listed])}
    found = _OpenRows(
        columns | own.cells(listed),
        best=rows.take(np.sort(best_first(margins, N_BEST))),
        best_margin=margins.max(initial=-np.inf),
        n_open=len(rows),
    )
    return found, differences


def rank(training: Training, options: ListOptions, own: OwnColumns) -> RankedList:
    # Score the whole pile, and keep the rows that make the list.
    model, rows = training.model, training.rows
    job = partial(_score_open_rows, rows.row_filter, training.seen.places, own, options.top)
    listed = BestRows(options.top)
    leaders: list[tuple[float, Batch]] = []
    n_open = 0
    for chunk in Scorer.of(model).stream(job, rows.pile):
        n_open += chunk.n_open
        if chunk.n_open:
            listed.add(chunk.columns)
            # The first rows of the list lie in the chunks whose own best rows lead.
            leaders.append((chunk.best_margin, chunk.best))
            leaders = heapq.nlargest(N_BEST, leaders, key=lambda leader: leader[0])

    # Work out the list's columns for those rows alone.
    found, result = listed.columns(), model.result_
    places, margins = found["row"].to_numpy(), found["score"].to_numpy()
    columns = {
        "rank": np.arange(1, len(places) + 1),
        **file_and_row(places, rows.pile.files),
        model.measure: result.w(margins) if result.has_prior else result.ratio(margins),
        "score": margins,
        **{title: found[title] for title in own.titles.values()},
    }
    if options.probability_range:
        columns |= zip(RANGE_COLUMNS, result.w_range(margins), strict=True)
    if options.reasons:
        columns[REASONS] = _reasons_at(places, rows, model, options.reasons)
    if own.keyed is not None:
        columns[ROW_KEY] = spelled(found[ROW_KEY].to_numpy())
    holders = {place: best for _, best in leaders for place in best.places}
    first = [(place, holders[place]) for place in places[:N_BEST].tolist()]
    return RankedList(pa.table(columns), places, first, n_open)


def _reasons_at(places: Integers, rows: Dataset, model: FileModel, n: int) -> pa.Array:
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
