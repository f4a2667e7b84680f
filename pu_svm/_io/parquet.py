"""Parquet files, and folders of them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from pu_svm._io.batch import Batch
from pu_svm._io.frames import chunk_size, typed_batch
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
    with source.open() as stream:
        try:
            # Without these two settings Arrow holds a whole row group, or more, in memory.
            yield pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
        except pa.ArrowException as error:
            raise source.error(f"cannot be read as Parquet ({error})") from error


def count_row_groups(source: Source) -> int:
    with _open(source) as file:
        return file.num_row_groups


def read_parquet(source: Source, keys: dict[str, str], row_group: int | None) -> Iterator[Batch]:
    """One row group, or all. The chunks are the same either way."""
    with _open(source) as file:
        first_row = 1
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            if row_group not in (None, index) or not group.num_rows:
                first_row += group.num_rows
                continue
            n_cells = sum(group.column(i).num_values for i in range(group.num_columns))
            size = chunk_size(group.num_rows, n_cells, group.total_byte_size)
            for part in file.iter_batches(size, row_groups=[index], use_threads=False):
                rows = typed_batch(source.name, part, first_row, "Parquet")
                folders = {name: pa.repeat(value, len(rows)) for name, value in keys.items()}
                yield replace(rows, columns=folders | rows.columns)
                first_row += len(rows)
