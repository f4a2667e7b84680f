"""The rows of a review as they are shown: their own columns, and where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._io import cells, columns
from pu_svm._io.batch import PLACES_PER_FILE, Batch, NameIndex
from pu_svm._io.frames import typed_batch

# The columns that a review adds to its output. A user's column of such a name gets a prefix.
OWN_NAMES = (
    "file", "row", "verdict", "verdict_note", "verdict_reviewer", "verdict_time", "verdict_action",
    "verdict_source", "verdict_opinions", "probability", "reasons", "duplicate_file",
    "duplicate_row",
)  # fmt: skip

PLACEHOLDER = ""  # a column of nulls, so that a table with no other column keeps its length


def output_name(name: str) -> str:
    return f"input_{name}" if cells.fold(name) in OWN_NAMES else name


def own_columns(rows: Batch, left_out: Sequence[str]) -> pa.Table:
    """A batch's columns with vectors whole, and in types that can be joined and sliced."""
    parts = {part for name in rows.nested for part in rows.parts_of(name)}
    table = {PLACEHOLDER: pa.nulls(len(rows))}
    for name in [*rows.columns, *rows.nested]:
        if name not in parts and name not in left_out:
            column = rows.arrow(name)
            column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
            table[name] = column.cast(pa.large_string()) if columns.is_text(column.type) else column
    return pa.table(table)


def stack_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """Columns are matched by name. One whose types cannot be reconciled becomes text."""
    names: list[str] = []
    renamed = []
    for table in tables:
        earlier = NameIndex(names)
        own = [earlier.find(name) or name for name in table.column_names]
        names += [name for name in own if name not in names]
        renamed.append(table.rename_columns(own))
    stacked = {}
    for name in names:
        parts = [
            table.select([name])
            if name in table.column_names
            else pa.table({name: table[PLACEHOLDER]})
            for table in renamed
        ]
        try:
            stacked[name] = pa.concat_tables(parts, promote_options="permissive")[name]
        except pa.ArrowException:
            texts = [columns.to_text(part[name].combine_chunks()) for part in parts]
            stacked[name] = pa.chunked_array([text.cast(pa.large_string()) for text in texts])
    return pa.table(stacked).combine_chunks()


@dataclass(frozen=True)
class Origins:
    """Every row that was read, in order, with the review's row that stands for it."""

    files: list[str]
    places: np.ndarray  # the file's place in `files` and the row in it, as in `Batch.places`
    positions: np.ndarray  # a duplicate has the position of the row that it repeats
    own_places: np.ndarray  # of the review's rows

    def of(self, positions: np.ndarray) -> dict[str, pa.Array]:
        return self._named(self.own_places[positions])

    def duplicates(self) -> tuple[np.ndarray, dict[str, pa.Array]]:
        """For each row that was merged: the row that stands for it, and where it came from."""
        merged = self.places != self.own_places[self.positions]
        return self.positions[merged], self._named(self.places[merged])

    def _named(self, places: np.ndarray) -> dict[str, pa.Array]:
        file, row = np.divmod(places, PLACES_PER_FILE)
        return {"file": pa.array(self.files, pa.string()).take(file), "row": pa.array(row)}

    def has_duplicates(self, position: int) -> bool:
        return int((self.positions == position).sum()) > 1

    def find(self, file: int, row: int) -> int | None:
        if not 0 < row < PLACES_PER_FILE:
            return None
        at = min(
            int(self.places.searchsorted(place := file * PLACES_PER_FILE + row)),
            len(self.places) - 1,
        )
        return int(self.positions[at]) if self.places[at] == place else None


@dataclass(frozen=True)
class Records:
    table: pa.Table
    origins: Origins
    id_column: str | None

    @property
    def names(self) -> list[str]:
        return [name for name in self.table.column_names if name]

    def show(self, positions: np.ndarray, **more: Sequence | np.ndarray | pa.Array) -> pa.Table:
        """File, row, the id and the other columns of some rows, followed by `more`."""
        taken = self.table.take(positions)
        names = sorted(self.names, key=lambda name: name != self.id_column)
        own = {output_name(name): taken[name] for name in names}
        return pa.table(self.origins.of(positions) | own | more)

    def batch(self, positions: np.ndarray | None = None) -> Batch:
        table = self.table if positions is None else self.table.take(positions)
        return typed_batch("the review", table.select(self.names), 1)

    @cached_property
    def ids(self) -> pa.Array:
        assert self.id_column is not None
        return self.batch().id_array(self.id_column)

    def containing(self, text: str, positions: np.ndarray) -> np.ndarray:
        """Which of the rows hold `text` in some cell, in any case."""
        found, rows = np.zeros(len(positions), bool), self.batch(positions)
        for name in self.names:
            if len(positions) and name not in rows.nested:
                matches = pc.match_substring(rows.text_array(name), text, ignore_case=True)
                found |= matches.to_numpy(zero_copy_only=False)
        return found
