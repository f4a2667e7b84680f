"""The rows of a review as they are shown: their own columns, and where each came from."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.sheets.column_names import REVIEW_COLUMNS
from pu_svm._app.dataset.tool_notes import IMPORTED_NOTES
from pu_svm._app.io import columns
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.frames import typed_batch
from pu_svm._app.io.names import NameIndex, output_names
from pu_svm._app.io.references import OWN_FIELDS
from pu_svm._base.messages import quote
from pu_svm._base.types import Integers, Mask

PLACEHOLDER = ""  # This column of nulls lets a table with no other column keep its length.
# Version 1 kept neither the rules that merged records, nor the files of known positives' copies.
NOT_RECORDED = "not recorded"
BY_HAND = "by hand"  # This is the rule of a merge that a user asked for.
RULE_CODE = np.int16  # The rules for doubtful pairs combine into hundreds of different texts.


def own_columns(rows: Batch, left_out: Collection[str]) -> pa.Table:
    """A batch's columns with vectors whole, and in types that can be joined and sliced."""
    parts = {part for name in rows.nested for part in rows.parts_of(name)}
    table = {PLACEHOLDER: pa.nulls(len(rows))}
    for name in [*rows.columns, *rows.nested]:
        if name not in parts and name not in left_out:
            column = rows.arrow(name)
            if pa.types.is_dictionary(column.type):
                column = column.dictionary_decode()
            table[name] = column.cast(pa.large_string()) if columns.is_text(column.type) else column
    return pa.table(table)


def as_batch(table: pa.Table) -> Batch:
    """The reverse of `own_columns`."""
    own = table.select([index for index, name in enumerate(table.column_names) if name])
    return replace(typed_batch("the review", own, 1), row=1 + np.arange(len(table)))


def stack_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """Columns are matched by name. One whose types cannot be reconciled becomes text."""
    parts: dict[str, dict[int, pa.ChunkedArray]] = {}
    for index, table in enumerate(tables):
        names = table.column_names
        earlier = {} if parts.keys() >= set(names) else NameIndex(parts).match(names)
        for name, column in zip(names, table.columns, strict=True):
            parts.setdefault(earlier.get(name, name), {})[index] = column
    blanks = [table[PLACEHOLDER] for table in tables]
    return pa.table(
        {
            name: columns.concatenate([own.get(index, blank) for index, blank in enumerate(blanks)])
            for name, own in parts.items()
        }
    )


@dataclass(frozen=True)
class Origins:
    """Every record that was read, in order, with the review's row that it belongs to.

    A row is one record, or several that are the same thing. Its lead is the record whose file and
    row name it; the others are duplicates. Rows are in the order of their leads.
    """

    files: list[str]
    places: Integers  # the file's place in `files` and the row in it, as in `Batch.places`
    parents: Integers  # for a duplicate, the record that it was merged into; for a lead, itself
    rules: np.ndarray  # for a duplicate, the place in `rule_names` of the rule that merged it
    rule_names: list[str]

    @cached_property
    def is_duplicate(self) -> Mask:
        return self.parents != np.arange(len(self.parents))

    @cached_property
    def leads(self) -> Integers:
        """The number of each row's lead."""
        return np.flatnonzero(~self.is_duplicate)

    @cached_property
    def positions(self) -> Integers:
        """The position of each record's row."""
        ancestors = self.parents
        for _ in range(len(ancestors).bit_length()):  # Each step goes twice as far as the last.
            if not self.is_duplicate[ancestors].any():
                break
            ancestors = ancestors[ancestors]
        return np.cumsum(~self.is_duplicate)[ancestors] - 1

    def records_at(self, places: Integers | Sequence[int]) -> Integers:
        return self.places.searchsorted(places)

    def rows_at(self, places: Integers | Sequence[int]) -> Integers:
        """The position of the row of the record at each place."""
        return self.positions[self.records_at(places)]

    def duplicates(self) -> Integers:
        return np.flatnonzero(self.is_duplicate)

    def named(self, records: Integers, prefix: str = "") -> dict[str, pa.Array]:
        """The columns "file" and "row" of some records."""
        file, row = np.divmod(self.places[records], PLACES_PER_FILE)
        files = pa.array(self.files, pa.string())
        return {f"{prefix}file": files.take(file), f"{prefix}row": pa.array(row)}

    def describe(self, record: int) -> str:
        file, row = divmod(int(self.places[record]), PLACES_PER_FILE)
        return f"row {row} of {quote(self.files[file], 200)}"

    def pair_keys(self, first: Integers, second: Integers) -> Integers:
        """A number for the two rows of each pair of records, in either order; -1 for one row."""
        low, high = np.sort([self.positions[first], self.positions[second]], axis=0)
        return np.where(low == high, -1, low * len(self.leads) + high)

    def with_rules(self, names: Iterable[str]) -> tuple["Origins", np.ndarray]:
        """The origins with these rules among their `rule_names`, and the place of each there."""
        places = {name: place for place, name in enumerate(self.rule_names)}
        codes = np.array([places.setdefault(name, len(places)) for name in names], RULE_CODE)
        return replace(self, rule_names=list(places)), codes

    def rule_texts(self, codes: Integers) -> pa.Array:
        return pa.array(self.rule_names, pa.string()).take(codes)


@dataclass(frozen=True)
class Records:
    table: pa.Table
    origins: Origins
    id_column: str | None

    @property
    def names(self) -> list[str]:
        """The columns that any reader may see."""
        return [name for name in self.table.column_names if name and name != IMPORTED_NOTES]

    @cached_property
    def shown_names(self) -> dict[str, str]:
        """What each column is called in the output. The id comes first."""
        names = sorted(self.names, key=lambda name: name != self.id_column)
        return output_names(names, REVIEW_COLUMNS)

    def show(self, positions: Integers, **more: list[str] | pa.Array) -> pa.Table:
        """File, row, the id and the other columns of some rows, followed by `more`."""
        taken = self.table.take(positions)
        own = {shown: taken[name] for name, shown in self.shown_names.items()}
        for name, cells in more.items():
            own[name] = pa.array(cells, pa.string()) if isinstance(cells, list) else cells
        return pa.table(self.origins.named(self.origins.leads[positions]) | own)

    def batch(self, positions: Integers) -> Batch:
        return as_batch(self.table.take(positions))

    def ids_in(self, table: pa.Table) -> pa.Array:
        """The ids of a table that has these columns, in the form in which ids are compared."""
        assert self.id_column is not None
        return as_batch(table.select([self.id_column])).id_array(self.id_column)

    @cached_property
    def ids(self) -> pa.Array:
        return self.ids_in(self.table)

    def containing(self, text: str, positions: Integers) -> Mask:
        """Which of the rows hold `text` in some cell that is shown, in any case."""
        rows = self.batch(positions)
        found = np.zeros(len(positions), bool)
        for name in self.names:
            if len(positions) and name not in rows.nested and name != OWN_FIELDS:
                matches = pc.match_substring(rows.text_array(name), text, ignore_case=True)
                found |= matches.to_numpy(zero_copy_only=False)
        return found
