"""Parquet files, and folders of them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from pu_svm._extras import require
from pu_svm._io.batch import Batch, text_array
from pu_svm._io.delimited import distinct_names
from pu_svm._io.limits import CHUNK_BYTES, CHUNK_CELLS, CHUNK_ROWS, MAX_COLUMNS
from pu_svm._io.messages import quote
from pu_svm._io.source import Source
from pu_svm.exceptions import InputError

MAGIC = b"PAR1"


def list_parts(folder: str) -> list[tuple[str, dict[str, str]]]:
    """The files of a data set, part 2 before part 10, with the `name=value` folders above each."""

    def natural_order(part: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in part.parts]

    parts = [path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file()]
    parts = [part for part in parts if not any(name[0] in "._" for name in part.parts)]
    if not parts:
        raise InputError(f"{folder}: the folder holds no Parquet files")
    listing = []
    for part in sorted(parts, key=natural_order):
        pairs = (unquote(name).partition("=") for name in part.parts[:-1])
        keys = {
            name: "" if value == "__HIVE_DEFAULT_PARTITION__" else value
            for name, equals, value in pairs
            if equals
        }
        listing.append((os.path.join(folder, part), keys))
    return listing


@contextmanager
def _open(source: Source) -> Iterator[Any]:
    arrow = require("pyarrow", "parquet")
    with source.open() as stream:
        try:
            # Without these two settings Arrow holds a whole row group, or more, in memory.
            yield require("pyarrow.parquet", "parquet").ParquetFile(
                stream, buffer_size=2**16, pre_buffer=False
            )
        except arrow.ArrowException as error:
            raise source.error(f"cannot be read as Parquet ({error})") from error


def count_row_groups(source: Source) -> int:
    with _open(source) as file:
        return file.num_row_groups


def _to_columns(source: Source, name: str, array: Any) -> dict[str, np.ndarray]:
    types = require("pyarrow", "parquet").types
    kind = array.type
    if types.is_boolean(kind):
        return _to_columns(source, name, array.cast("int8"))
    if types.is_floating(kind) or (types.is_integer(kind) and not array.null_count):
        return {name: array.to_numpy(zero_copy_only=False)}
    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    if is_list and types.is_floating(kind.value_type):  # embeddings
        lengths = array.value_lengths().unique().to_pylist()
        if len(lengths) > 1 or not lengths[0] or lengths[0] > MAX_COLUMNS:
            raise source.error(f"the vectors in column {quote(name)} are not of one usable length")
        block = array.flatten().to_numpy(zero_copy_only=False).reshape(len(array), -1)
        return {f"{name}[{index}]": column for index, column in enumerate(block.T)}
    if types.is_temporal(kind) or types.is_string(kind) or types.is_large_string(kind):
        coded = array.cast("large_string").fill_null("").dictionary_encode()
        return {
            name: text_array(map(str.strip, coded.dictionary.to_pylist()))[coded.indices.to_numpy()]
        }
    return {name: text_array(map(_to_text, array.to_pylist()))}


def _to_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace").strip()
    return "" if value is None else str(value).strip()


def read_parquet(source: Source, keys: dict[str, str], row_group: int | None) -> Iterator[Batch]:
    """One row group, or all. The chunks are the same either way."""
    with _open(source) as file:
        names = distinct_names(source.name, [name.strip() for name in file.schema_arrow.names])
        if len(names) > MAX_COLUMNS:
            raise source.error(f"more columns than the limit of {MAX_COLUMNS:,}")
        first_row = 1
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            if row_group not in (None, index) or not group.num_rows:
                first_row += group.num_rows
                continue
            n_cells = sum(group.column(i).num_values for i in range(group.num_columns))
            n_chunks = max(1, n_cells / CHUNK_CELLS, group.total_byte_size / CHUNK_BYTES)
            size = min(CHUNK_ROWS, int(group.num_rows / n_chunks) + 1)
            for batch in file.iter_batches(size, row_groups=[index], use_threads=False):
                columns = {name: np.full(len(batch), keys[name], object) for name in keys}
                for name, array in zip(names, batch.columns, strict=True):
                    columns |= _to_columns(source, name, array)
                yield Batch(
                    source.name, first_row + np.arange(len(batch)), columns, layout="Parquet"
                )
                first_row += len(batch)
