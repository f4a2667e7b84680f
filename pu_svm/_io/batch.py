"""What every reader yields: a run of rows from one file, as Arrow columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._io import cells, columns, dates, numbers
from pu_svm._io.messages import quote, quote_some
from pu_svm.exceptions import InputError

PLACES_PER_FILE = 2**40

_NO_ID = pa.array(["NA", "N/A", "NaN", "nan", "NULL", "null", "None", "#N/A"])


def position_names(width: int) -> list[str]:
    return [f"column{position}" for position in range(1, width + 1)]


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
    """A run of rows from one file. A column keeps the file's own type until it is asked for."""

    file: str
    row: np.ndarray  # data rows, from 1
    columns: dict[str, pa.Array] = field(default_factory=dict)
    matrix: Any = None  # CSR features of libSVM and .npz files; column j is libSVM's index j
    line: np.ndarray | None = None
    layout: str = ""  # how the file was read, in words, for display only
    format: str = "frame"
    named: bool = True  # false if the columns are only numbered
    decimal: str | None = "."
    file_index: int = 0  # the file's place among the inputs
    nested: dict[str, pa.Array] = field(default_factory=dict)  # `columns` holds their parts
    index_names: tuple[str, ...] = ()  # the columns that are levels of pandas' index
    missing: tuple[str, ...] = ()  # words that stand for no value, each perhaps as COLUMN=WORD
    date_order: str | None = None  # as the user set it

    def __len__(self) -> int:
        return len(self.row)

    @property
    def places(self) -> np.ndarray:
        """A number for each row that rises through all the inputs."""
        return self.row + self.file_index * PLACES_PER_FILE

    @property
    def is_references(self) -> bool:
        return self.format in ("ris", "medline")

    def take(self, which: Any) -> "Batch":
        positions = np.arange(len(self))[which]
        indices = pa.array(positions)
        return replace(
            self,
            row=self.row[positions],
            columns={name: column.take(indices) for name, column in self.columns.items()},
            nested={name: column.take(indices) for name, column in self.nested.items()},
            matrix=None if self.matrix is None else self.matrix[positions],
            line=None if self.line is None else self.line[positions],
        )

    def error(self, index: int, cause: str) -> InputError:
        place = f"row {self.row[index]}" if self.line is None else f"line {self.line[index]}"
        return InputError(f"{self.file}, {place}: {cause}")

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex([*self.columns, *self.nested])

    def has(self, name: str) -> bool:
        return self._index.find(name) is not None

    def parts_of(self, name: str) -> list[str]:
        """The columns that a vector or a struct was split into; none for any other column."""
        if (whole := self._index.find(name)) not in self.nested:
            return []
        return [part for part in self.columns if part.startswith((f"{whole}[", f"{whole}."))]

    def _stored(self, name: str) -> pa.Array:
        if (found := self._index.find(name)) is not None:
            return self.columns[found] if found in self.columns else self.nested[found]
        vectors = self.columns.get(whole := name.rpartition("[")[0])
        if vectors is not None and vectors.null_count == len(self):
            return pa.nulls(len(self))
        if vectors is not None or whole in self.nested:
            raise self.error(0, f"the vectors in column {quote(whole)} differ in length")
        present = quote_some(self.columns) or "none"
        raise InputError(f"{self.file}: has no column {quote(name)}; its columns: {present}")

    def _values(self, name: str) -> pa.Array:
        """The column, with gaps for the words that stand for no value."""
        words = []
        for word in self.missing:
            column, _, value = word.partition("=")
            if not (value and self.has(column)):
                words.append(word)
            elif self._index.find(name) in (self._index.find(column), *self.parts_of(column)):
                words.append(value)
        return columns.without(self._stored(name), words) if words else self._stored(name)

    def kind(self, name: str) -> str:
        """One of "number", "boolean", "date", "category" and "text"."""
        return columns.kind_of(self._values(name))

    def arrow(self, name: str) -> pa.Array:
        """The column in its own type."""
        column = self._stored(name)
        return pc.utf8_trim_whitespace(column) if columns.is_text(column.type) else column

    def text_array(self, name: str) -> pa.Array:
        """The cells as text without padding. A gap is the empty string."""
        return columns.to_text(self._values(name))

    def id_array(self, name: str) -> pa.Array:
        """The cells as ids are compared: exactly, except that 12.0 is 12."""
        ids = pc.utf8_normalize(columns.to_text(self._stored(name)), "NFC")
        if pc.any(pc.ends_with(ids, ".0")).as_py():
            ids = pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
        return pc.if_else(pc.is_in(ids, _NO_ID), "", ids)

    def text_codes(self, name: str) -> tuple[np.ndarray, list[str]]:
        """For each row a place in the list of distinct texts, and that list."""
        return columns.to_codes(self._values(name))

    def key_codes(self, name: str) -> tuple[np.ndarray, list[str]]:
        """As `text_codes`, in the form in which labels and categories are compared."""
        codes, texts = self.text_codes(name)
        places, keys = columns.to_codes(pa.array(map(cells.to_key, texts), pa.string()))
        return places[codes], keys

    def texts(self, name: str) -> np.ndarray:
        return self.text_array(name).to_numpy(zero_copy_only=False)

    def ids(self, name: str) -> np.ndarray:
        return self.id_array(name).to_numpy(zero_copy_only=False)

    def keys(self, name: str) -> np.ndarray:
        codes, keys = self.key_codes(name)
        return np.array(keys, object)[codes]

    def numbers(self, name: str, unit: str = "") -> np.ndarray:
        """The column as finite floats, with NaN for missing values."""
        if self.date_order and unit.startswith(cells.DATE):
            unit = f"{cells.DATE} {self.date_order}"
        try:
            return numbers.to_numbers(self._values(name), self.decimal, unit)
        except numbers.BadCell as bad:
            cell = quote(self.text_array(name)[bad.index].as_py())
            raise self.error(bad.index, f"{cell} in column {quote(name)} {bad.cause}") from None

    def number_block(self, names: Sequence[str], units: Sequence[str]) -> np.ndarray:
        return np.array(list(map(self.numbers, names, units))).T.copy()


def date_unit(chunks: Sequence[Batch], name: str) -> str:
    """The unit of a column of dates, which holds their order if they need one."""
    texts = (t for rows in chunks if rows.kind(name) != "date" for t in rows.text_codes(name)[1])
    try:
        order = chunks[0].date_order or dates.find_order(texts)
    except dates.UnclearOrder as error:
        raise InputError(f"{chunks[0].file}: in column {quote(name)}, {error}") from None
    return f"{cells.DATE} {order}" if order else cells.DATE


def text_codes(chunks: Sequence[Batch], name: str) -> tuple[np.ndarray, list[str]]:
    """For each row of the chunks a place in the list of the column's distinct texts; and that."""
    places: dict[str, int] = {}
    parts = []
    for rows in chunks:
        codes, texts = rows.text_codes(name)
        own = [places.setdefault(text, len(places)) for text in texts]
        parts.append(np.array(own, np.int32)[codes])
    return np.concatenate(parts), list(places)


def key_codes(
    chunks: Sequence[Batch], name: str, key: Callable[[str], str] = cells.to_key
) -> tuple[np.ndarray, list[str]]:
    """As `text_codes`, with the texts that have one key merged, and the keys in order."""
    codes, texts = text_codes(chunks, name)
    keys, places = np.unique(np.array([*map(key, texts)], object), return_inverse=True)
    return places[codes], keys.tolist()
