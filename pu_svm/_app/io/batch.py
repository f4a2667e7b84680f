"""What every reader yields: a run of rows from one file, as Arrow columns."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.io import cells, columns, numbers, references
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.limits import take_batch
from pu_svm._app.io.names import NameIndex, vector_of
from pu_svm._base.messages import quote, quote_some
from pu_svm._base.source import Source
from pu_svm._base.types import Matrix
from pu_svm.exceptions import InputError

Result = TypeVar("Result")

PLACES_PER_FILE = 2**40

_NO_ID = ("NA", "N/A", "NaN", "nan", "NULL", "null", "None", "#N/A")


@dataclass(frozen=True)
class Batch:
    """A run of rows from one file. A column keeps the file's own type until it is asked for."""

    file: str
    row: np.ndarray  # data rows, from 1
    columns: Columns = field(default_factory=Columns)
    matrix: Matrix = None  # CSR features, or None for a table; column j is libSVM's index j
    line: np.ndarray | None = None
    layout: str = ""  # how the file was read, in words, for display only
    format: str = "frame"
    named: bool = True  # It is false if the columns are only numbered.
    decimal: str | None = "."
    file_index: int = 0  # the file's place among the inputs
    nested: Columns = field(default_factory=Columns)  # `columns` holds their parts.
    index_names: tuple[str, ...] = ()  # the columns that are levels of pandas' index
    missing: tuple[str, ...] = ()  # words that stand for no value, each perhaps as COLUMN=WORD
    date_order: str | None = None  # It is None unless the user set it.
    matrix_width: int | None = None  # the number of columns, if the matrix was given in memory
    is_beside_references: bool = False  # whether it has titles, and is read together with papers
    whole: "SharedChunk | None" = None  # the chunk that it is a part of, if many jobs share that

    def __len__(self) -> int:
        return len(self.row)

    @property
    def places(self) -> np.ndarray:
        """A number for each row that rises through all the inputs."""
        return self.row + self.file_index * PLACES_PER_FILE

    @property
    def is_references(self) -> bool:
        """Whether the rows are papers. Each database's name for a field then finds its column."""
        return self.is_beside_references or self._index.are_references

    def take(self, which: slice | Sequence[int] | np.ndarray) -> "Batch":
        positions = np.arange(len(self))[which]
        return replace(
            self,
            row=self.row[positions],
            columns=self.columns.with_rows(positions),
            nested=self.nested.with_rows(positions),
            matrix=None if self.matrix is None else self.matrix[positions],
            line=None if self.line is None else self.line[positions],
        )

    def where(self, mask: np.ndarray) -> "Batch":
        """The rows that `mask` marks. If it marks them all, nothing is copied."""
        return self if mask.all() else self.take(mask)

    def positions_among(self, places: np.ndarray) -> np.ndarray:
        """For each row, where its place stands in the sorted `places`, or -1."""
        at = np.searchsorted(places, self.places).clip(max=len(places) - 1)
        return np.where(places[at] == self.places, at, -1)

    def under_names(self, names: Sequence[str]) -> "Batch":
        """The batch, with each column that is one of `names` by another spelling called so."""
        has_titles = references.column_for("title", self.columns) is not None
        is_beside_references = has_titles and references.are_references(names)
        is_as_named = self.columns.keys() <= set(names)
        if is_as_named and (self.is_references or not is_beside_references):
            return self
        matched = NameIndex(names).match(list(self.columns))
        return replace(
            self,
            is_beside_references=is_beside_references,
            columns=self.columns.renamed(matched.get(name, name) for name in self.columns),
            index_names=tuple(matched.get(name, name) for name in self.index_names),
        )

    def error(self, index: int, cause: str) -> InputError:
        place = f"row {self.row[index]}" if self.line is None else f"line {self.line[index]}"
        return InputError(f"{self.file}, {place}: {cause}")

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex([*self.columns, *self.nested])

    def has(self, name: str) -> bool:
        return self._index.find(name) is not None

    def can_read(self, name: str) -> bool:
        """Whether the batch has the column, or lacks one that reads as blank."""
        return self.has(name) or self._reads_as_blank(name)

    def _reads_as_blank(self, name: str) -> bool:
        """Whether a missing column reads as blank.

        That holds for a field that an export left out, and for a component of a vector that every
        row lacks.
        """
        if references.field_of(name) and self.is_references:
            return True
        vectors = self.columns.get(vector_of(name))
        return vectors is not None and vectors.null_count == len(self)

    @cached_property
    def _parts(self) -> dict[str, list[str]]:
        return {
            whole: [part for part in self.columns if part.startswith((f"{whole}[", f"{whole}."))]
            for whole in self.nested
        }

    def parts_of(self, name: str) -> list[str]:
        """The columns that a vector or a struct was split into; none for any other column."""
        return self._parts.get(self._index.find(name) or "", [])

    def _stored(self, name: str) -> pa.Array:
        found = self._index.find(name)
        if found is not None:
            return self.columns[found] if found in self.columns else self.nested[found]
        if self._reads_as_blank(name):
            return pa.nulls(len(self))
        whole = vector_of(name)
        if whole in self.columns or whole in self.nested:
            raise self.error(0, f"the vectors in column {quote(whole)} differ in length")
        present = quote_some(self.columns) or "none"
        raise InputError(f"{self.file}: has no column {quote(name)}; its columns: {present}")

    @cached_property
    def _missing_words(self) -> dict[str | None, list[str]]:
        """The words that stand for no value in each column, and under None those for all."""
        words: dict[str | None, list[str]] = {None: []}
        for word in self.missing:
            column, _, value = word.partition("=")
            if not (value and self.has(column)):
                words[None].append(word)
                continue
            for name in (self._index.find(column), *self.parts_of(column)):
                words.setdefault(name, []).append(value)
        return words

    def _values(self, name: str) -> pa.Array:
        """The column, with gaps for the words that stand for no value."""
        column = self._stored(name)
        if not self.missing:
            return column
        own_words = self._missing_words.get(self._index.find(name) or "", [])
        words = self._missing_words[None] + own_words
        return columns.without(column, words) if words else column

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
        ids = columns.to_text(self._stored(name))
        if not pc.all(pc.string_is_ascii(ids), min_count=0).as_py():
            # Arrow's own `utf8_normalize` composes no letters in version 25 and earlier.
            composed = [unicodedata.normalize("NFC", text) for text in ids.to_pylist()]
            ids = pa.array(composed, ids.type)
        if pc.any(pc.ends_with(ids, ".0")).as_py():
            ids = pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
        return pc.if_else(pc.is_in(ids, pa.array(_NO_ID)), "", ids)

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

    def weights(self, name: str) -> np.ndarray:
        """The column as numbers, of which none may be missing or negative."""
        weights = self.numbers(name)
        bad = np.flatnonzero(np.isnan(weights) | (weights < 0))
        if len(bad):
            raise self.error(bad[0], f"the weight in column {quote(name)} is missing or negative")
        return weights

    def plain_numbers(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Many columns as a block of floats, and for each whether it holds only plain numbers.

        A plain number is typed as one, or is finite and written with no unit or thousands mark. A
        missing value is NaN. The block's values mean nothing for the columns that are not plain.
        """
        # Most columns serve as they are stored, unless there are words that stand for no value.
        stored = Columns() if self.missing else self.columns
        own = stored | {name: self._values(name) for name in names if name not in stored.places}
        values = np.full((len(names), len(self)), np.inf)
        for indices, block in own.by_block(names):
            if numbers.may_be_plain(block.cells.type):
                plain = numbers.to_plain_numbers(block.flat(), self.decimal)
                values[indices] = plain.reshape(len(indices), len(self))
        return values.T, ~np.isinf(values).any(axis=1)

    def number_block(self, names: Sequence[str], units: Sequence[str]) -> np.ndarray:
        """`numbers` of each of `names`, as the columns of a column-major matrix."""
        block, is_plain = self.plain_numbers(names)
        has_unit = np.fromiter(map(bool, units), bool, len(names))
        for position in np.flatnonzero(has_unit | ~is_plain).tolist():
            block[:, position] = self.numbers(names[position], units[position])
        return block


@dataclass(frozen=True, eq=False)
class SharedChunk:
    """A chunk that many jobs take rows from, and what they have worked out for all its rows."""

    rows: Batch
    results: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, work: Callable[[Batch], Result]) -> Result:
        if key not in self.results:
            self.results[key] = work(self.rows)
        return self.results[key]


def text_batches(
    source: Source,
    records: Iterator[tuple[int, list[str]]],
    names: Sequence[str],
    layout: str,
    format: str,
) -> Iterator[Batch]:
    """Batches from a reader's records, each of which is its first line and a text for each name."""
    first_row = 1
    while batch := take_batch(records):
        lines, rows = zip(*batch, strict=True)
        arrays = [pa.array(texts) for texts in zip(*rows, strict=True)]
        yield Batch(
            file=source.name,
            row=first_row + np.arange(len(rows)),
            columns=Columns.of(dict(zip(names, arrays, strict=True))),
            line=np.array(lines),
            layout=layout,
            format=format,
        )
        first_row += len(rows)


def reference_batches(
    source: Source,
    records: Iterable[tuple[int, references.Reference]],
    format: str,
    title: str,
) -> Iterator[Batch]:
    """`records` come with the number of their first line. `title` is the format's name in words."""
    rows = ((line, list(record.to_row().values())) for line, record in records)
    names = [*references.FIELDS, references.OWN_FIELDS]
    batches = text_batches(source, rows, names, f"{title}, one reference a row", format)
    first = next(batches, None)
    if first is None:
        raise source.error(f"holds no references in the format {title}")
    yield first
    yield from batches


def date_unit(chunks: Sequence[Batch], name: str) -> str:
    """The unit of a column of dates, which holds their order if they need one."""
    untyped = (rows for rows in chunks if rows.kind(name) != "date")
    texts = (text for rows in untyped for text in rows.text_codes(name)[1])
    try:
        order = chunks[0].date_order or numbers.find_date_order(texts)
    except numbers.UnclearOrder as error:
        raise InputError(f"{chunks[0].file}: in column {quote(name)}, {error}") from None
    return f"{cells.DATE} {order}" if order else cells.DATE


def text_codes(chunks: Sequence[Batch], name: str) -> tuple[np.ndarray, list[str]]:
    """`Batch.text_codes` of several chunks together."""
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
    keys, places = np.unique(np.array([key(text) for text in texts], object), return_inverse=True)
    return places[codes], keys.tolist()
