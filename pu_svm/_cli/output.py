"""Where results go, and rows as CSV."""

import csv
import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO

import numpy as np

from pu_svm._cli.errors import UsageError
from pu_svm._cli.terminal import printable
from pu_svm._io.atomic import write_text
from pu_svm._io.limits import CHUNK_ROWS
from pu_svm._io.spreadsheet import protect

Columns = Mapping[str, np.ndarray]


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Fail before the work is done, and never write over an input."""
    taken = {os.path.realpath(path) for path in inputs if path and path != "-"}
    for path in outputs:
        if path is None or path == "-":
            continue
        target = os.path.realpath(path)
        if os.path.isdir(target):
            raise OSError(errno.EISDIR, "it is a folder", path)
        if os.path.exists(path) and not os.path.isfile(path):
            continue
        if target in taken:
            raise UsageError(f"{path} is also an input or another output; choose a new name")
        taken.add(target)
        if not os.path.isdir(os.path.dirname(target)):
            raise OSError(errno.ENOENT, "its folder does not exist", path)
        if not os.access(os.path.dirname(target), os.W_OK):
            raise OSError(errno.EACCES, "its folder is not writable", path)


@contextmanager
def open_output(path: str) -> Iterator[TextIO]:
    if path != "-":
        with write_text(path) as stream:
            yield stream
        return
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    yield sys.stdout


def _cells(column: np.ndarray, on_screen: bool) -> list[Any]:
    values = column.tolist()
    if column.dtype.kind == "f" and np.isnan(column).any():
        return [value if value == value else "" for value in values]
    if column.dtype.kind not in "OU":
        return values
    # A lone CR would end the row for some readers, and the csv module leaves it unquoted.
    safe = {v: protect(v).replace("\r", "\n") if isinstance(v, str) else v for v in set(values)}
    return [printable(safe[v]) for v in values] if on_screen else [safe[v] for v in values]


def write_rows(path: str, chunks: Iterable[Columns]) -> None:
    is_tsv = path.lower().removesuffix(".gz").endswith(".tsv")
    with open_output(path) as stream:
        on_screen = stream.isatty()
        for number, columns in enumerate(chunks):
            for start in range(0, max(len(columns["row"]), 1), CHUNK_ROWS):
                text = io.StringIO()
                writer = csv.writer(text, delimiter="\t" if is_tsv else ",", lineterminator="\n")
                if number == start == 0:
                    writer.writerow(_cells(np.array(list(columns), object), on_screen))
                parts = (column[start : start + CHUNK_ROWS] for column in columns.values())
                writer.writerows(zip(*(_cells(part, on_screen) for part in parts), strict=True))
                stream.write(text.getvalue())
