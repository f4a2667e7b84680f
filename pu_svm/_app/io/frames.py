"""Data in memory: frames of any library, Arrow streams, dicts of columns, and matrices."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

import narwhals as nw
import numpy as np
import pyarrow as pa
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe, is_polars_lazyframe
from scipy import sparse

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns, Slot, alone, joined, slots_of_matrix
from pu_svm._app.io.columns import is_number, split_nested, to_arrow, to_plain
from pu_svm._app.io.limits import MAX_COLUMNS, chunk_size
from pu_svm._app.io.names import NameIndex, distinct_names, position_names
from pu_svm._base.arrays import to_dense
from pu_svm._base.source import Source
from pu_svm._base.types import Data
from pu_svm._svm.libsvm_text import index_matrix
from pu_svm.exceptions import InputError

_FRAME_LIBRARIES = ("pandas", "polars", "modin", "cudf")
# pandas takes as long to pick one column out of a frame as to make objects of so many cells.
_CELLS_WORTH_A_PICK = 200


def is_frame(data: object) -> bool:
    """Whether `data` is a table. A single column offers an Arrow stream too, but is none."""
    kind = type(data)
    is_column = hasattr(kind, "dtype") or isinstance(data, pa.ChunkedArray)
    is_stream = hasattr(kind, "__arrow_c_stream__") and not is_column
    return is_stream or isinstance(data, Mapping) or hasattr(kind, "columns")


def _is_array(data: object) -> bool:
    return sparse.issparse(data) or (isinstance(data, np.ndarray) and data.ndim >= 2)


def _is_column(data: object) -> bool:
    """Whether `data` is a Series, an index or any other array of one dimension."""
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return True
    return not is_frame(data) and not _is_array(data) and len(getattr(data, "shape", ())) == 1


def is_in_memory(data: object) -> bool:
    """Whether `data` holds rows itself, as a frame or a matrix does, rather than naming them."""
    return is_frame(data) or _is_array(data) or _is_column(data)


def _is_block_type(kind: object) -> bool:
    """Whether Arrow can take a whole block of numbers of this type as it is."""
    if not isinstance(kind, np.dtype):
        return False
    return kind.kind in "biuf" and kind.isnative and kind.itemsize <= 8


def _pandas_numbers(data: Data, by_type: Mapping[Any, list[int]]) -> list[np.ndarray]:
    """For each type, the matrix of the columns at its positions."""
    if by_type and len(data) < _CELLS_WORTH_A_PICK:
        with suppress(ValueError, OverflowError):  # Python has no date past the year 9999.
            cells = data.to_numpy(object)
            return [cells.T[positions].astype(kind).T for kind, positions in by_type.items()]
    return [data.iloc[:, positions].to_numpy() for positions in by_type.values()]


def _pandas_columns(data: Data) -> list[Slot]:
    """Numbers go as one block for each type.

    The other columns go one by one, as Arrow refuses a whole frame for one column of mixed types.
    """
    by_type: dict[object, list[int]] = defaultdict(list)
    for position, kind in enumerate(data.dtypes.tolist()):
        by_type[kind if _is_block_type(kind) else None].append(position)
    slots = {at: alone(to_arrow(data.iloc[:, at])) for at in by_type.pop(None, [])}
    for positions, numbers in zip(by_type.values(), _pandas_numbers(data, by_type), strict=True):
        slots |= zip(positions, slots_of_matrix(numbers), strict=True)
    return [slots[position] for position in range(len(slots))]


def _pandas_index(data: Data, header: list[str]) -> pa.Table:
    """The levels of the index, less any that a column's name hides. It may have no columns."""
    names = [None if str(name) in header else name for name in data.index.names]
    with suppress(pa.ArrowException):
        levels = pa.Table.from_pandas(data.iloc[:, :0].set_axis([], axis=1).rename_axis(names))
        return levels.select([name for name in levels.column_names if name not in header])
    return pa.table({})


def _is_scalar(value: object) -> bool:
    return isinstance(value, str | bytes) or np.isscalar(value) or not hasattr(value, "__len__")


def _from_mapping(data: Mapping[object, Data]) -> pa.Table:
    """A dict of columns, or one row if any of its values is a single one."""
    is_row = any(map(_is_scalar, data.values()))
    arrays = [to_arrow([values] if is_row else values) for values in data.values()]
    if len(set(map(len, arrays))) != 1:
        raise InputError("a dict must have columns, all of one length")
    return pa.table(arrays, list(map(str, data)))


def _wrapped(data: Data) -> nw.DataFrame[Any] | nw.LazyFrame[Any] | None:
    """`data` as a narwhals frame, or None if it is Arrow's or of no library that narwhals knows."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return None
    frame = nw.from_native(data, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame | nw.LazyFrame) else None


def _from_arrow(data: Data) -> pa.Table:
    """A bare stream has no length, and gives its rows once. After that it looks empty, or fails."""
    if hasattr(type(data), "__len__"):
        return pa.table(data)
    advice = "can be read only once, so make a new one, or keep its rows with pyarrow.table(stream)"
    try:
        table = pa.table(data)
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"the Arrow stream failed ({error}). A stream {advice}") from error
    if not len(table):
        raise InputError(f"the Arrow stream has no rows left. A stream {advice}")
    return table


def to_table(data: Data) -> pa.Table:
    """The columns of a frame. pandas' index is not among them."""
    if is_pandas_dataframe(data):
        columns = [block.column(position) for block, position in _pandas_columns(data)]
        return pa.table(columns, list(map(str, data.columns)))
    if isinstance(data, Mapping):
        return _from_mapping(data)
    # Arrow cannot take the stream of a polars frame that holds 128-bit integers.
    is_polars = is_polars_dataframe(data) or is_polars_lazyframe(data)
    is_stream = hasattr(type(data), "__arrow_c_stream__") and not is_polars
    wrapped = None if is_stream else _wrapped(data)
    if wrapped is None:
        return _from_arrow(data)
    frame = wrapped.lazy().collect()
    too_wide = [name for name, kind in frame.schema.items() if kind in (nw.Int128, nw.UInt128)]
    return frame.with_columns(nw.col(name).cast(nw.String) for name in too_wide).to_arrow()


def library_of(frame: object) -> str:
    """The library whose frames results take, or "" for Arrow's.

    A DuckDB relation gives "", since none can be made without its connection.
    """
    if is_pandas_dataframe(frame):  # narwhals refuses one in which a name repeats.
        return "pandas"
    if _is_column(frame):
        library = type(frame).__module__.partition(".")[0]
        return library if library in _FRAME_LIBRARIES else ""
    wrapped = _wrapped(frame)
    library = "" if wrapped is None else wrapped.implementation.name.lower()
    return library if library in _FRAME_LIBRARIES else ""


def as_frame(table: pa.Table, library: str) -> Any:
    """`table` as a frame of `library`. It stays as it is if that library is not installed."""
    if library not in _FRAME_LIBRARIES or find_spec(library) is None:
        return table
    if library == "pandas":
        return table.to_pandas()
    return nw.from_arrow(table, backend=import_module(library)).to_native()


def like(table: pa.Table, frame: object) -> Any:
    """`table` as the kind of frame that `frame` is."""
    return as_frame(table, library_of(frame))


def _pandas_metadata(schema: pa.Schema) -> tuple[list[object], set[str]]:
    """The levels of the index, and the columns that were categorical, where pandas noted them."""
    with suppress(ValueError, LookupError, TypeError):
        noted = schema.pandas_metadata
        coded = {c["field_name"] for c in noted["columns"] if c["pandas_type"] == "categorical"}
        return list(noted["index_columns"]), coded
    return [], set()


@dataclass(frozen=True)
class _TypedTable:
    """The columns of a frame or a typed file as they came, from which batches are cut."""

    file: str
    columns: Columns
    n_rows: int
    levels: Sequence[object] = ()  # These are pandas' notes on its index.

    @classmethod
    def of(
        cls,
        file: str,
        header: list[str],
        slots: list[Slot],
        n_rows: int,
        levels: Sequence[object] = (),
    ) -> Self:
        if len(header) > MAX_COLUMNS:
            raise InputError(f"{file}: more columns than the limit of {MAX_COLUMNS:,}")
        columns = Columns.of_slots(dict(zip(distinct_names(file, header), slots, strict=True)))
        return cls(file, columns, n_rows, levels)

    @classmethod
    def of_arrow(cls, file: str, table: pa.Table | pa.RecordBatch) -> Self:
        levels, categorical = _pandas_metadata(table.schema)
        parts = table.to_batches() if isinstance(table, pa.Table) else [table]
        if len(parts) == 1:
            table = parts[0]  # Its columns need no joining, and so no copy.
        header, columns = table.schema.names, table.columns
        for position, name in enumerate(header):
            # Parquet keeps only categories of text.
            if name in categorical and is_number(columns[position].type):
                columns[position] = columns[position].dictionary_encode()
        return cls.of(file, header, list(map(alone, columns)), len(table), levels)

    @classmethod
    def of_pandas(cls, file: str, data: Data) -> Self:
        header = list(map(str, data.columns.tolist()))
        index = _pandas_index(data, header)
        slots = [*_pandas_columns(data), *map(alone, index.columns)]
        levels, _ = _pandas_metadata(index.schema)
        return cls.of(file, header + index.column_names, slots, len(data) if header else 0, levels)

    @classmethod
    def of_column(cls, file: str, data: Data, is_named: bool) -> Self:
        """The index of a pandas Series is kept only if both have a name."""
        if is_named and nw.dependencies.is_pandas_series(data) and data.index.name is not None:
            return cls.of_pandas(file, data.to_frame())
        header = [str(data.name)] if is_named else position_names(1)
        column = data.to_arrow() if hasattr(data, "to_arrow") else to_arrow(data)
        return cls.of_arrow(file, pa.table([column], header))

    @classmethod
    def of_array(cls, file: str, cells: np.ndarray) -> Self:
        cells = np.asarray(cells).reshape(len(cells), math.prod(cells.shape[1:]))
        if _is_block_type(cells.dtype):
            slots = slots_of_matrix(cells)
        else:
            slots = [alone(to_arrow(column)) for column in cells.T]
        return cls.of(file, position_names(len(slots)), slots, len(cells) if slots else 0)

    def part(self, start: int, size: int) -> Self:
        if size >= self.n_rows:
            return self
        columns = self.columns.slice(start, size)
        return replace(self, columns=columns, n_rows=min(size, self.n_rows - start))

    def batch(self, first_row: int) -> Batch:
        """All the rows, with their vectors and structs split into columns."""
        slots: dict[str, Slot] = {}
        nested: dict[str, pa.Array] = {}
        for name, slot in self.columns.slots().items():
            block, _ = slot
            if block.width > 1:  # It holds plain numbers.
                slots[name] = slot
                continue
            column = to_plain(block.cells)
            split = split_nested(name, column)
            slots |= split
            if name not in split:
                nested[name] = column
        row = first_row + np.arange(self.n_rows)
        index = [level.strip() for level in self.levels if isinstance(level, str)]
        for level in self.levels:
            match level:  # A range is only noted, and is worth a column if it has a name.
                case {"name": str(name), "start": int(start), "step": int(step)} if (
                    name not in slots
                ):
                    slots[name] = alone(pa.array(start + step * (row - 1)))
                    index.append(name)
        columns = Columns.of_slots(joined(slots))
        return Batch(
            self.file,
            row,
            columns,
            layout="frame",
            nested=Columns.of(nested),
            index_names=tuple(index),
        )


def typed_batch(
    file: str,
    table: pa.Table | pa.RecordBatch,
    first_row: int,
    layout: str = "frame",
    format: str = "frame",
) -> Batch:
    """An Arrow table or record batch, with its vectors and structs split into columns."""
    return replace(_TypedTable.of_arrow(file, table).batch(first_row), layout=layout, format=format)


class Frame(Source):
    """Data in memory, standing where a file would.

    A matrix of numbers is read as it would be from a .npz file, and any other array as a table with
    no header. A Series is a table of one column.
    """

    def __init__(self, data: Data, name: str) -> None:
        self.name = name
        self.path = f"<frame at {id(data)}>"
        self.is_spooled = True
        self.data = data
        self._matrix = None
        self._is_named = not _is_array(data)
        if _is_column(data):
            self._is_named = getattr(data, "name", None) not in (None, "")
            self._table = _TypedTable.of_column(name, data, self._is_named)
        elif is_pandas_dataframe(data):
            self._table = _TypedTable.of_pandas(name, data)
        elif not _is_array(data):
            self._table = _TypedTable.of_arrow(name, to_table(data))
        elif data.ndim != 2 or not data.shape[1] or data.dtype.kind == "c":
            raise self.error("a matrix must have two dimensions, and hold real numbers")
        elif data.dtype.kind in "biuf":
            self._matrix = data.tocsr() if sparse.issparse(data) else data
        else:
            self._table = _TypedTable.of_array(name, data)

    def __len__(self) -> int:
        return self._table.n_rows if self._matrix is None else self._matrix.shape[0]

    def chunks(self) -> Iterator[Batch]:
        matrix = self._matrix
        if matrix is not None:
            size = chunk_size(len(self), matrix.size)
            for start in range(0, len(self), size):
                part = index_matrix(matrix[start : start + size])
                row = start + 1 + np.arange(part.shape[0])
                yield Batch(
                    self.name, row, matrix=part, layout="matrix", matrix_width=matrix.shape[1]
                )
            return
        for start in range(0, len(self), self._chunk_size):
            yield self._chunk_at(start) if start else self._first_chunk

    @cached_property
    def _chunk_size(self) -> int:
        columns = self._table.columns
        # A table counts a buffer once, however many of its columns share it.
        lone = [block.cells for block in columns.blocks if block.width == 1]
        parts = [
            pa.table(lone, [""] * len(lone)),
            *(b.cells for b in columns.blocks if b.width > 1),
        ]
        n_bytes = sum(part.get_total_buffer_size() for part in parts)
        return chunk_size(len(self), len(self) * len(columns), n_bytes, len(columns))

    @cached_property
    def _first_chunk(self) -> Batch:
        """It is kept, since every job looks at it before reading all the rows."""
        return self._chunk_at(0)

    def _chunk_at(self, start: int) -> Batch:
        rows = self._table.part(start, self._chunk_size).batch(start + 1)
        return replace(rows, named=self._is_named)


def _is_row(X: Data, names: Collection[str]) -> bool:
    """Whether `X` is a pandas Series that holds one row, rather than one column."""
    if not nw.dependencies.is_pandas_series(X) or not len(X):
        return False
    index = NameIndex(names)
    if X.index.inferred_type == "string":
        return any(map(index.find, X.index))
    return len(X) <= len(names) and all(index.find(str(label)) for label in X.index)


def _matrix_batch(X: Data, first_row: int) -> Batch:
    if is_frame(X):
        X = to_table(X)
    if not sparse.issparse(X):
        try:
            X = np.asarray(X, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"X must be a matrix of numbers ({error})") from None
    if X.ndim == 1:  # It is one row, or none.
        X = X.reshape(min(X.shape[0], 1), X.shape[0])
    if X.ndim != 2:
        raise InputError(f"X must have two dimensions, not {X.ndim}")
    row = first_row + np.arange(X.shape[0])
    return Batch("X", row, matrix=index_matrix(X), matrix_width=X.shape[1])


def rows_from_memory(
    X: Data, as_matrix: bool, first_row: int = 1, names: Collection[str] = ()
) -> Batch:
    """Rows to score, as one batch.

    `as_matrix` says whether a plain array is a matrix of features, or a table with no header.
    `names` are the columns that the model expects. They tell a Series that is a row from one that
    is a column of documents, and give an empty list its columns.
    """
    if as_matrix and not isinstance(X, Mapping):
        return _matrix_batch(X, first_row)
    if _is_row(X, names):
        X = {label: [value] for label, value in X.items()}
    elif names and isinstance(X, list | tuple) and not X:
        X = dict.fromkeys(names, pa.nulls(0))
    if is_frame(X):
        return typed_batch("X", to_table(X), first_row)
    cells = to_dense(X)
    if not isinstance(cells, np.ndarray):
        cells = np.array(cells, object)
    if not cells.ndim:
        raise InputError(f"X must be rows, such as a frame or a list, not {type(X).__name__}")
    if cells.ndim > 2:
        raise InputError(f"X must have two dimensions, not {cells.ndim}")
    return replace(_TypedTable.of_array("X", cells).batch(first_row), named=False)
