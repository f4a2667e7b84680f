"""Tables with types of their own: pandas, polars, Arrow, and dicts of columns."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from pu_svm._io.batch import Batch
from pu_svm._io.columns import distinct_names, is_number, split_nested, to_arrow, to_plain
from pu_svm._io.limits import CHUNK_BYTES, CHUNK_CELLS, CHUNK_ROWS, MAX_COLUMNS
from pu_svm._io.source import Source
from pu_svm.exceptions import InputError


def _wrapped(data: Any) -> Any:
    """`data` as a narwhals frame, or None if it is Arrow's or of no library that narwhals knows."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return None
    frame = nw.from_native(data, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame | nw.LazyFrame) else None


def is_frame(data: Any) -> bool:
    return isinstance(data, Mapping | pa.RecordBatchReader) or hasattr(type(data), "columns")


def to_table(data: Any, with_index: bool = True) -> pa.Table:
    if nw.dependencies.is_pandas_dataframe(data):
        # Column by column, as Arrow refuses a whole frame for one column of mixed types.
        table = pa.table([to_arrow(c) for _, c in data.items()], list(map(str, data.columns)))
        if not with_index:
            return table
        names = [None if str(name) in table.column_names else name for name in data.index.names]
        index = data.iloc[:, :0].set_axis([], axis=1).rename_axis(names)
        with suppress(pa.ArrowException):
            levels = pa.Table.from_pandas(index)
            for name, level in zip(levels.column_names, levels.columns, strict=True):
                table = table if name in table.column_names else table.append_column(name, level)
            return table.replace_schema_metadata(levels.schema.metadata)
        return table
    if isinstance(data, Mapping):
        arrays = list(map(to_arrow, data.values()))
        if len(set(map(len, arrays))) != 1:
            raise ValueError("X must have columns, all of one length")
        return pa.table(arrays, list(map(str, data)))
    if (frame := _wrapped(data)) is None:
        return pa.table(data)
    frame = frame.lazy().collect()
    too_wide = [name for name, kind in frame.schema.items() if kind in (nw.Int128, nw.UInt128)]
    return frame.with_columns(nw.col(name).cast(nw.String) for name in too_wide).to_arrow()


def like(table: pa.Table, frame: Any) -> Any:
    """`table` as the kind of frame that `frame` is. For anything else it stays an Arrow table."""
    if nw.dependencies.is_pandas_dataframe(frame):
        return table.to_pandas()
    if (wrapped := _wrapped(frame)) is None:
        return table
    return nw.from_arrow(table, backend=nw.get_native_namespace(wrapped)).to_native()


def chunk_size(n_rows: int, n_cells: int, n_bytes: int) -> int:
    return min(CHUNK_ROWS, int(n_rows / max(1, n_cells / CHUNK_CELLS, n_bytes / CHUNK_BYTES)) + 1)


def _pandas_metadata(schema: pa.Schema) -> tuple[list[Any], set[str]]:
    """The levels of the index, and the columns that were categorical, where pandas noted them."""
    with suppress(ValueError, LookupError, TypeError):
        noted = schema.pandas_metadata
        coded = {c["field_name"] for c in noted["columns"] if c["pandas_type"] == "categorical"}
        return list(noted["index_columns"]), coded
    return [], set()


def typed_batch(
    file: str, table: Any, first_row: int, layout: str = "frame", format: str = "frame"
) -> Batch:
    """An Arrow table or record batch, with its vectors and structs split into columns."""
    if table.num_columns > MAX_COLUMNS:
        raise InputError(f"{file}: more columns than the limit of {MAX_COLUMNS:,}")
    levels, categorical = _pandas_metadata(table.schema)
    columns: dict[str, Any] = {}
    nested: dict[str, Any] = {}
    for name, column in zip(distinct_names(file, table.schema.names), table.columns, strict=True):
        column = to_plain(column)
        if name in categorical and is_number(column.type):  # Parquet keeps only those of text
            column = column.dictionary_encode()
        columns |= (parts := split_nested(name, column))
        nested |= {} if name in parts else {name: column}
    row = first_row + np.arange(len(table))
    index = [level.strip() for level in levels if isinstance(level, str)]
    for level in levels:
        match level:  # a range is only noted, and is worth a column if it has a name
            case {"name": str(name), "start": int(start), "step": int(step)} if name not in columns:
                columns[name] = pa.array(start + step * (row - 1))
                index.append(name)
    return Batch(
        file, row, columns, layout=layout, format=format, nested=nested, index_names=tuple(index)
    )


class Frame(Source):
    """A table in memory, standing where a file would."""

    def __init__(self, data: Any, name: str) -> None:
        self.name, self.path, self.is_spooled = name, f"<frame at {id(data)}>", True
        self.data, self.table = data, to_table(data)

    def __len__(self) -> int:
        return len(self.table)

    def chunks(self) -> Iterator[Batch]:
        table = self.table
        n_bytes = table.get_total_buffer_size()  # older Arrows have no `nbytes` for string views
        size = chunk_size(len(table), len(table) * table.num_columns, n_bytes)
        for start in range(0, len(table), size):
            yield typed_batch(self.name, table.slice(start, size), start + 1)
