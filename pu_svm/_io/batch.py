"""What every reader yields: a run of rows from one file."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pu_svm._io import cells
from pu_svm._io.messages import quote, quote_some
from pu_svm.exceptions import InputError


def position_names(width: int) -> list[str]:
    return [f"column{position}" for position in range(1, width + 1)]


def text_array(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(texts, object)


class NameIndex:
    """Finds a name as it is, or else the only one that differs from it in case or spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    @cached_property
    def _by_folded(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for name in self._names:
            folded = cells.fold(name)
            found[folded] = None if folded in found else name
        return found

    def find(self, name: str) -> str | None:
        return name if name in self._names else self._by_folded.get(cells.fold(name))


@dataclass(frozen=True)
class Batch:
    """A run of rows from one file."""

    file: str
    row: np.ndarray  # data rows, from 1
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # each numeric, or of str objects
    matrix: Any = None  # CSR features of libSVM and .npz files; column j is libSVM's index j
    line: np.ndarray | None = None
    layout: str = ""  # how the file was read, in words
    named: bool = True  # false if the columns are only numbered
    decimal: str | None = "."
    file_index: int = 0  # the file's place among the inputs

    def __len__(self) -> int:
        return len(self.row)

    @property
    def places(self) -> np.ndarray:
        """A number for each row that rises through all the inputs."""
        return self.row + (self.file_index << 40)

    def take(self, which: Any) -> "Batch":
        return replace(
            self,
            row=self.row[which],
            columns={name: column[which] for name, column in self.columns.items()},
            matrix=None if self.matrix is None else self.matrix[which],
            line=None if self.line is None else self.line[which],
        )

    def error(self, index: int, cause: str) -> InputError:
        place = f"row {self.row[index]}" if self.line is None else f"line {self.line[index]}"
        return InputError(f"{self.file}, {place}: {cause}")

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.columns)

    def has(self, name: str) -> bool:
        return self._index.find(name) is not None

    def column(self, name: str) -> np.ndarray:
        found = self._index.find(name)
        if found is None:
            present = quote_some(self.columns) or "none"
            raise InputError(f"{self.file}: has no column {quote(name)}; its columns: {present}")
        return self.columns[found]

    def texts(self, name: str) -> np.ndarray:
        column = self.column(name)
        if column.dtype == object:
            return column
        if column.dtype.kind in "iu":
            return text_array(map(str, column.tolist()))
        return text_array(map(cells.number_to_text, column.tolist()))

    def ids(self, name: str) -> np.ndarray:
        """The column's cells as ids are compared: exactly, except that 12.0 is 12."""
        texts = self.texts(name)
        return text_array(map(cells.to_id, texts)) if self.column(name).dtype == object else texts

    def keys(self, name: str) -> np.ndarray:
        """The column's cells in the form in which labels and categories are compared."""
        texts = self.column(name)
        if texts.dtype != object:
            values, positions = np.unique(texts + 0, return_inverse=True)
            return text_array(map(cells.number_to_text, values.tolist()))[positions]
        keys = {text: cells.to_key(text) for text in set(texts)}
        return text_array(map(keys.__getitem__, texts))

    def numbers(self, name: str, unit: str = "") -> np.ndarray:
        """The column as finite floats, with NaN for missing values."""
        column = self.column(name)
        values = self._parse(name, column, unit) if column.dtype == object else column.astype(float)
        if (infinite := np.isinf(values)).any():
            index = int(infinite.argmax())
            raise self.error(index, f"{quote(column[index])} in column {quote(name)} is not finite")
        return values

    def number_block(self, names: Sequence[str], units: Sequence[str]) -> np.ndarray:
        """`numbers` of several columns; at one go where they are plain, as tables can be wide."""
        columns = [self.column(name) for name in names]
        if not any(units) and all(column.dtype == object for column in columns):
            values = self._parse_plain(np.concatenate(columns))
            if values is not None and not np.isinf(values).any():
                return values.reshape(len(names), len(self)).T.copy()
        return np.column_stack(list(map(self.numbers, names, units)))

    def _parse_plain(self, texts: np.ndarray) -> np.ndarray | None:
        joined = "".join(texts.tolist())
        # float() is many times faster, but it reads 1_0 as ten and every point as decimal.
        if "_" not in joined and (self.decimal == "." or "." not in joined):
            with suppress(ValueError):
                return np.where(texts == "", "nan", texts).astype(float)
        return None

    def _parse(self, name: str, column: np.ndarray, unit: str) -> np.ndarray:
        if unit != cells.DATE and (plain := self._parse_plain(column)) is not None:
            return plain
        values = dict.fromkeys(column, math.nan)
        if self.decimal and (odd := cells.find_contradiction(values, self.decimal)):
            raise self.error(
                column.tolist().index(odd),
                f"{quote(odd)} in column {quote(name)} does not have the decimal mark"
                f" {quote(self.decimal)}; correct it, or set --decimal",
            )
        for cell in values:
            try:
                values[cell] = cells.to_number(cell, self.decimal, unit)
            except ValueError as error:
                if isinstance(error, cells.AmbiguousNumber):
                    cause = "could hold a decimal or a thousands mark; set --decimal"
                elif unit == cells.DATE:
                    cause = "is not a date of the form 2024-01-31"
                elif cells.is_number(cell):
                    cause = f"has a unit, where the column has {quote(unit) if unit else 'none'}"
                else:
                    cause = "is not a number; correct it, or train with --categorical or --ignore"
                index = column.tolist().index(cell)
                raise self.error(index, f"{quote(cell)} in column {quote(name)} {cause}") from None
        return np.fromiter(map(values.__getitem__, column), float, len(column))
