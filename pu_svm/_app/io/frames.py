"""Data in memory: frames of any library, Arrow streams, dicts of columns, and matrices."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from narwhals.dependencies import is_polars_dataframe, is_polars_lazyframe
from scipy import sparse

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.columns import is_number, split_block, split_nested, to_arrow, to_plain
from pu_svm._app.io.limits import MAX_COLUMNS, chunk_size
from pu_svm._app.io.names import NameIndex, distinct_names, position_names
from pu_svm._base.arrays import to_dense
from pu_svm._base.source import Source
from pu_svm._base.types import Data
from pu_svm._svm.libsvm_text import index_matrix
from pu_svm.exceptions import InputError

_FRAME_LIBRARIES = ("pandas", "polars", "modin", "cudf")


def is_frame(data: object) -> bool:
    """Whether `data` is a table. A single column offers an Arrow stream too, but is none."""
    kind = type(data)
    is_column = hasattr(kind, "dtype") or isinstance(data, pa.ChunkedArray)
    is_stream = hasattr(kind, "__arrow_c_stream__") and not is_column
    return is_stream or isinstance(data, Mapping) or hasattr(kind, "columns")


def _is_array(data: object) -> bool:
    return sparse.issparse(data) or (isinstance(data, np.ndarray) and data.ndim >= 2)


def is_in_memory(data: object) -> bool:
    """Whether `data` holds rows itself, as a frame or a matrix does, rather than naming them."""
    return is_frame(data) or _is_array(data)


def _is_block_type(kind: object) -> bool:
    """Whether Arrow can take a whole block of numbers of this type as it is."""
    if not isinstance(kind, np.dtype):
        return False
    return kind.kind in "iuf" and kind.isnative and kind.itemsize <= 8


def _pandas_columns(data: Data) -> list[pa.Array]:
    """Numbers go as one block for each type.

    The other columns go one by one, as Arrow refuses a whole frame for one column of mixed types.
    """
    columns = {}
    blocks: dict[object, list[int]] = {}
    for position, kind in enumerate(data.dtypes):
        if _is_block_type(kind):
            blocks.setdefault(kind, []).append(position)
        else:
            columns[position] = to_arrow(data.iloc[:, position])
    for positions in blocks.values():
        columns |= zip(positions, split_block(data.iloc[:, positions].to_numpy()), strict=True)
    return [columns[position] for position in range(len(columns))]


def _from_pandas(data: Data, with_index: bool) -> pa.Table:
    own = list(map(str, data.columns))
    table = pa.table(_pandas_columns(data), own)
    if not with_index:
        return table
    names = [None if str(name) in own else name for name in data.index.names]
    index = data.iloc[:, :0].set_axis([], axis=1).rename_axis(names)
    with suppress(pa.ArrowException):
        levels = pa.Table.from_pandas(index)
        for name, level in zip(levels.column_names, levels.columns, strict=True):
            if name not in own:
                table = table.append_column(name, level)
        return table.replace_schema_metadata(levels.schema.metadata)
    return table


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


def to_table(data: Data, with_index: bool = True) -> pa.Table:
    if nw.dependencies.is_pandas_dataframe(data):
        return _from_pandas(data, with_index)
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


def typed_batch(
    file: str,
    table: pa.Table | pa.RecordBatch,
    first_row: int,
    layout: str = "frame",
    format: str = "frame",
) -> Batch:
    """An Arrow table or record batch, with its vectors and structs split into columns."""
    if table.num_columns > MAX_COLUMNS:
        raise InputError(f"{file}: more columns than the limit of {MAX_COLUMNS:,}")
    levels, categorical = _pandas_metadata(table.schema)
    parts = table.to_batches() if isinstance(table, pa.Table) else [table]
    if len(parts) == 1:
        table = parts[0]  # Its columns need no joining, and so no copy.
    columns: dict[str, pa.Array] = {}
    nested: dict[str, pa.Array] = {}
    for name, column in zip(distinct_names(file, table.schema.names), table.columns, strict=True):
        column = to_plain(column)
        if name in categorical and is_number(column.type):  # Parquet keeps only categories of text.
            column = column.dictionary_encode()
        split = split_nested(name, column)
        columns |= split
        if name not in split:
            nested[name] = column
    row = first_row + np.arange(len(table))
    index = [level.strip() for level in levels if isinstance(level, str)]
    for level in levels:
        match level:  # A range is only noted, and is worth a column if it has a name.
            case {"name": str(name), "start": int(start), "step": int(step)} if name not in columns:
                columns[name] = pa.array(start + step * (row - 1))
                index.append(name)
    return Batch(
        file, row, columns, layout=layout, format=format, nested=nested, index_names=tuple(index)
    )


def _unnamed_table(cells: np.ndarray) -> pa.Table:
    cells = np.asarray(cells).reshape(len(cells), math.prod(cells.shape[1:]))
    if _is_block_type(cells.dtype):
        columns = split_block(cells)
    else:
        columns = [to_arrow(column) for column in cells.T]
    return pa.table(columns, position_names(len(columns)))


class Frame(Source):
    """Data in memory, standing where a file would.

    A matrix of numbers is read as it would be from a .npz file, and any other array as a table with
    no header.
    """

    def __init__(self, data: Data, name: str) -> None:
        self.name = name
        self.path = f"<frame at {id(data)}>"
        self.is_spooled = True
        self.data = data
        self._matrix = None
        if not _is_array(data):
            self.table = to_table(data)
        elif data.ndim != 2 or not data.shape[1] or data.dtype.kind == "c":
            raise self.error("a matrix must have two dimensions, and hold real numbers")
        elif data.dtype.kind in "biuf":
            self._matrix = data.tocsr() if sparse.issparse(data) else data
        else:
            self.table = _unnamed_table(data)

    def __len__(self) -> int:
        return len(self.table) if self._matrix is None else self._matrix.shape[0]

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
        table = self.table
        n_bytes = table.get_total_buffer_size()  # Older Arrows have no `nbytes` for string views.
        size = chunk_size(len(table), len(table) * table.num_columns, n_bytes, table.num_columns)
        for start in range(0, len(table), size):
            rows = typed_batch(self.name, table.slice(start, size), start + 1)
            yield replace(rows, named=False) if _is_array(self.data) else rows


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
        X = to_table(X, with_index=False)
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
        return typed_batch("X", to_table(X, with_index=False), first_row)
    cells = to_dense(X)
    if not isinstance(cells, np.ndarray):
        cells = np.array(cells, object)
    if not cells.ndim:
        raise InputError(f"X must be rows, such as a frame or a list, not {type(X).__name__}")
    if cells.ndim > 2:
        raise InputError(f"X must have two dimensions, not {cells.ndim}")
    return replace(typed_batch("X", _unnamed_table(cells), first_row), named=False)
