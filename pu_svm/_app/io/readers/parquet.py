"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.frames import typed_batch
from pu_svm._app.io.limits import chunk_size
from pu_svm._app.io.options import ReadOptions
from pu_svm._base.source import Source


@contextmanager
def _open(source: Source) -> Iterator[pq.ParquetFile]:
    with source.open() as stream:
        try:
            # Without these two settings Arrow holds a whole row group, or more, in memory.
            yield pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
        except pa.ArrowException as error:
            raise source.error(f"cannot be read as Parquet ({error})") from error


def read_metadata(source: Source) -> pq.FileMetaData:
    with _open(source) as file:
        return file.metadata


def read(source: Source, options: ReadOptions, row_group: int | None = None) -> Iterator[Batch]:
    """One row group, or all. The chunks are the same either way."""
    with _open(source) as file:
        first_row = 1
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            if row_group not in (None, index) or not group.num_rows:
                first_row += group.num_rows
                continue
            n_cells = sum(group.column(i).num_values for i in range(group.num_columns))
            size = chunk_size(group.num_rows, n_cells, group.total_byte_size, group.num_columns)
            for part in file.iter_batches(size, row_groups=[index], use_threads=False):
                yield typed_batch(source.name, part, first_row, layout="Parquet", format="parquet")
                first_row += len(part)
