"""How files are read: what a user can set, the limits on input, and the size of a chunk."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar

from pu_svm._app.io.readers import FORMATS
from pu_svm._base.source import CHUNK_BYTES
from pu_svm.exceptions import InputError

Content = TypeVar("Content", str, list[str])

DATE_ORDERS = ("dmy", "mdy", "ymd")

_PATH_AND_SHEET = re.compile(r"(.+\.xls[xm](?:\.gz)?):([^:/\\]+)", re.IGNORECASE)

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


def split_sheet(name: str) -> tuple[str, str | None]:
    """The path and the sheet of `book.xlsx:Sheet`. Any other name is all path."""
    match = None if os.path.exists(name) else _PATH_AND_SHEET.fullmatch(name)
    return (match[1], match[2]) if match else (name, None)


class Reading(TypedDict, total=False):
    """The keyword arguments by which a public call takes the `ReadOptions`."""

    format: str | None
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    header: bool | None
    sheet: str | int | None
    missing: Any  # It is one word or number, or several.
    date_order: str | None


@dataclass(frozen=True)
class ReadOptions:
    """None means: work it out from each file."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | int | None = None  # a name, or a place from 1
    missing: tuple[str, ...] = ()  # words for no value; one word, or numbers, may be given too
    date_order: str | None = None
    known_names: tuple[str, ...] = ()  # A row that holds one of these is a header.

    def __post_init__(self) -> None:
        for name, value, choices in [
            ("format", self.format, FORMATS),
            ("date_order", self.date_order, DATE_ORDERS),
        ]:
            if value not in (None, *choices):
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"delimiter must be one character, not {self.delimiter!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(f"encoding {self.encoding!r} is unknown") from None
        words: Any = () if self.missing is None else self.missing
        if isinstance(words, str) or not isinstance(words, Iterable):
            words = [words]
        object.__setattr__(self, "missing", tuple(str(word) for word in words))
