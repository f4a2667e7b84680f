"""Sizes past which input is refused, and the size of what is read at once."""

from collections.abc import Iterator
from typing import TypeVar

from pu_svm._base.source import CHUNK_BYTES

Content = TypeVar("Content", str, list[str])

MAX_LINES_IN_CELL = 200_000
MAX_COLUMNS = 250_000
# A workbook is held in memory. Real ones unpack to 5 to 30 times their size.
MAX_CELLS = 20_000_000
MAX_UNPACKED_BYTES = 2**30
MAX_UNPACKED_RATIO = 100

CHUNK_CELLS = 500_000
CHUNK_ROWS = 50_000
_LEAST_CHUNK_ROWS = 3  # However long they are, so many are needed to judge a table's layout.
# Each column of a chunk costs some time of its own. If the chunks of a wide table had ever fewer
# rows, time would grow as the square of its width. So they may be this many times the usual size,
# to reach this many rows.
WIDE_CHUNK_FACTOR = 16
WIDE_CHUNK_ROWS = 256


def chunk_size(n_rows: int, n_cells: int, n_bytes: int = 0, n_columns: int = 0) -> int:
    """The number of rows to read at once, from the size of a whole table."""
    n_chunks = max(1, n_cells / CHUNK_CELLS, n_bytes / CHUNK_BYTES)
    size = int(n_rows / n_chunks) + 1
    size_if_wide = min(WIDE_CHUNK_ROWS, n_columns, WIDE_CHUNK_FACTOR * size)
    return min(CHUNK_ROWS, max(size, size_if_wide))


def take_batch(
    items: Iterator[tuple[int, Content]], most: int = CHUNK_ROWS
) -> list[tuple[int, Content]]:
    """The next lines or records, up to `most` of them or a chunk's worth of text."""
    batch = []
    size = 0
    for number, content in items:
        batch.append((number, content))
        size += len(content) if isinstance(content, str) else len("".join(content))
        if len(batch) >= most or (size >= CHUNK_BYTES and len(batch) >= _LEAST_CHUNK_ROWS):
            break
    return batch
