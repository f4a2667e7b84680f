"""The ranked list: every open row of the pile, likeliest positive first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.dataset import RowFilter
from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.columns import concatenate, is_text
from pu_svm._app.jobs.scoring import tallied
from pu_svm._app.jobs.training import RowMargins, Training
from pu_svm._base.arrays import best_first

N_BEST = 25  # rows that are kept whole, to be shown
_LARGEST_STRING_ARRAY = 2**31 - 1  # bytes


@dataclass(frozen=True)
class RankedList:
    table: pa.Table
    places: np.ndarray  # of its rows, in its order
    holders: dict[int, Batch]  # for the place of each of its first rows, a batch that holds the row
    n_open: int  # before any cut
    n_merged: int

    def with_column(self, name: str, values: pa.Array | np.ndarray) -> "RankedList":
        return replace(self, table=self.table.append_column(name, pa.array(values)))


@dataclass
class _Scored:
    """Some open rows in the order of the files, or else best first."""

    columns: dict[str, pa.Array]
    best: list[tuple[np.ndarray, Batch]]  # margins and whole rows, among which are the best
    n_open: int
    n_merged: int = 0


@dataclass(frozen=True)
class _ChunkScorer:
    row_filter: RowFilter
    margins: RowMargins
    kept: Sequence[str]

    def __call__(self, rows: Batch) -> tuple[_Scored, OutOfRange]:
        rows, _, n_merged = self.row_filter.sort(rows)
        margins, out_of_range = self.margins(rows)
        columns = {"place": pa.array(rows.places), "score": pa.array(margins)}
        for name in self.kept:
            columns[f"kept {name}"] = rows.arrow(name) if rows.has(name) else pa.nulls(len(rows))
        best = np.sort(best_first(margins, N_BEST))
        return _Scored(
            columns, [(margins[best], rows.take(best))], len(rows), n_merged
        ), out_of_range


def _joined(parts: list[pa.Array]) -> pa.Array:
    if len({part.type for part in parts}) > 1:
        return concatenate(parts)
    if is_text(parts[0].type) and sum(part.nbytes for part in parts) > _LARGEST_STRING_ARRAY:
        parts = [part.cast(pa.large_string()) for part in parts]
    return pa.concat_arrays(parts)


def _merged(parts: list[_Scored], top: int | None) -> _Scored:
    """Best first. The parts are emptied a column at a time, so that no list is held twice."""
    order = pa.array(best_first(np.concatenate([p.columns["score"] for p in parts]), top))
    names = list(parts[0].columns)
    columns = {name: _joined([p.columns.pop(name) for p in parts]).take(order) for name in names}
    least = columns["score"][:N_BEST][-1].as_py()
    best = [(own, rows) for part in parts for own, rows in part.best if own.max() >= least]
    return _Scored(columns, best, sum(part.n_open for part in parts))


def rank(training: Training, kept: Mapping[str, str], top: int | None) -> RankedList:
    """`kept` gives, for each column that is to be copied, its name in the list."""
    rows, result = training.rows, training.model.result_
    scorer = _ChunkScorer(rows.row_filter, training.row_margins, [*kept])
    parts: list[_Scored] = []
    n_merged = 0
    for part in tallied(rows.pile.map(scorer, "scoring")):
        n_merged += part.n_merged
        parts += [part] if part.n_open else []
        if top and sum(len(part.columns["score"]) for part in parts) > 2 * top:
            parts = [_merged(parts, top)]
    whole = _merged(parts, top)

    places, margins = (whole.columns[name].to_numpy() for name in ("place", "score"))
    file_indices, row_numbers = np.divmod(places, PLACES_PER_FILE)
    names = {file.index: file.source.name for file in rows.pile.files}
    file_names = pa.array([names.get(index, "") for index in range(max(names) + 1)])
    columns = {
        "rank": np.arange(1, len(places) + 1),
        "file": pa.DictionaryArray.from_arrays(file_indices.astype(np.int32), file_names),
        "row": row_numbers,
        training.model.measure: result.w(margins) if result.has_prior else result.ratio(margins),
        "score": margins,
    }
    columns |= {listed: whole.columns[f"kept {name}"] for name, listed in kept.items()}
    holders = {place: chunk for _, chunk in whole.best for place in chunk.places}
    return RankedList(pa.table(columns), places, holders, whole.n_open, n_merged)
