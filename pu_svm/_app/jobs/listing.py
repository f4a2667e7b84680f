"""What all lists of rows have in common: those of `discover`, of `predict` and of an audit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.dataset.inputs import Names, as_texts
from pu_svm._app.dataset.roles import id_name, listed_names
from pu_svm._app.dataset.sheets.column_names import LIST_COLUMNS, RANGE_COLUMNS, ROW_KEY
from pu_svm._app.dataset.sheets.row_keys import key_columns, need_keys, row_hashes
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.columns import concatenate, is_text
from pu_svm._app.io.data_file import DataFile
from pu_svm._app.io.names import output_names, resolve_all
from pu_svm._base.arrays import best_first
from pu_svm._base.types import Integers

REASONS = "reasons"
VERDICT = "verdict"
RESERVED_COLUMNS = (*LIST_COLUMNS, *RANGE_COLUMNS, REASONS, VERDICT, ROW_KEY)
_MOST_BYTES_OF_STRINGS = 2**31 - 1

ArrowColumns: TypeAlias = dict[str, pa.Array]
Keep: TypeAlias = Names | Callable[[list[str]], Sequence[str]]  # A function chooses the names.


@dataclass(frozen=True)
class OwnColumns:
    """What a list shows of the rows themselves. It can be sent to another process."""

    titles: dict[str, str]  # Each column that is copied has this name in the list.
    keyed: list[str] | None  # The rows' keys are made from these columns, unless their ids will do.

    @classmethod
    def choose(
        cls,
        names: list[str],
        ids: Sequence[str],
        keep: Keep,
        added: Sequence[str],
        keyed: list[str] | None,
    ) -> Self:
        """Of `names`, the `ids` and `keep`. They give way to a list's usual and `added` columns."""
        wanted = as_texts(keep(names) if callable(keep) else keep)
        kept = [*ids, *resolve_all(wanted, names)]
        reserved = [*LIST_COLUMNS, *added]
        if keyed is not None:
            reserved.append(ROW_KEY)
        titles = output_names(dict.fromkeys([*names, *kept]), reserved)
        return cls({name: titles[name] for name in kept}, keyed)

    @classmethod
    def of(cls, rows: Dataset, keep: Keep, added: Sequence[str]) -> Self:
        labeler = rows.row_filter.labeler
        keyed = key_columns(labeler.names, labeler.column)
        has_keys = need_keys(rows.open_chunks, keyed, id_name(rows.columns))
        names = [column.name for column in rows.columns]
        ids = listed_names(rows.columns)
        return cls.choose(names, ids, keep, added, keyed if has_keys else None)

    def cells(self, rows: Batch) -> ArrowColumns:
        """The keys are still hashes, which take less memory than they do once `spelled`."""
        cells = {
            title: rows.arrow(name) if rows.has(name) else pa.nulls(len(rows))
            for name, title in self.titles.items()
        }
        if self.keyed is not None:
            cells[ROW_KEY] = pa.array(row_hashes(rows, self.keyed))
        return cells


def file_and_row(places: Integers, files: Sequence[DataFile]) -> ArrowColumns:
    file_indices, row_numbers = np.divmod(places, PLACES_PER_FILE)
    by_index = {file.index: file.source.name for file in files}
    names = pa.array([by_index.get(index, "") for index in range(max(by_index) + 1)])
    return {
        "file": pa.DictionaryArray.from_arrays(file_indices.astype(np.int32), names),
        "row": pa.array(row_numbers),
    }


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
            best[name] = joined([part.pop(name) for part in self._parts]).take(order)
        self._parts = [best]


def joined(parts: list[pa.Array]) -> pa.Array:
    if len({part.type for part in parts}) > 1:
        return concatenate(parts)
    if is_text(parts[0].type) and sum(part.nbytes for part in parts) > _MOST_BYTES_OF_STRINGS:
        parts = [part.cast(pa.large_string()) for part in parts]
    return pa.concat_arrays(parts)
