"""Where results go. An output never replaces an input, or verdicts that exist nowhere else."""

import errno
import filecmp
import fnmatch
import io
import os
import shutil
import sys
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from pu_svm._base.atomic import write_text
from pu_svm._cli.errors import UsageError
from pu_svm._io.messages import warn
from pu_svm._io.read_options import split_sheet

if TYPE_CHECKING:
    from pu_svm._dataset.sheets.filled_cells import FilledCell
    from pu_svm._review.review import Review

_SHEET_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson"}
_HEAD_BYTES = 2**16  # This much of a file is read to tell what it is.
_SQLITE_SIGNATURE = b"SQLite format 3\0"


def check_outputs(
    outputs: Iterable[str | None], inputs: Iterable[str | None], own_columns: Collection[str] = ()
) -> None:
    """Fail before the work is done, and keep a copy of each output that might hold verdicts.

    `own_columns` are the columns of the data that the outputs show. A yes in one is no verdict.
    """
    for path in _files_to_replace(outputs, inputs):
        if _might_hold_verdicts(path, _filled_cells(path, own_columns)):
            _keep_copy(path)


def check_review_output(output: str | None, review: "Review", review_path: str) -> None:
    """As `check_outputs`, but a sheet that the review has recorded needs no copy."""
    for path in _files_to_replace([output], [review_path]):
        cells = _filled_cells(path, review.roles)
        if cells and _is_recorded(cells, path, review, review_path):
            continue
        if _might_hold_verdicts(path, cells):
            _keep_copy(path)


def _files_to_replace(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> list[Path]:
    """The outputs that exist. Raises an error for one that cannot or must not be written."""
    existing = []
    taken = {os.path.realpath(split_sheet(path)[0]) for path in inputs if path and path != "-"}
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
        if os.path.isfile(path):
            if _head(Path(path)).startswith(_SQLITE_SIGNATURE):
                raise UsageError(f"{path} is a review or another database; choose a new name")
            existing.append(Path(path))
    return existing


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_HEAD_BYTES)


def _has_several_sheets(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return len(fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml")) > 1


def _filled_cells(path: Path, own_columns: Collection[str]) -> "set[FilledCell] | None":
    """None if the file cannot be read as one table."""
    from pu_svm._dataset.sheets.filled_cells import (
        filled_cells,
    )  # Most commands need no reader here.

    try:
        with warnings.catch_warnings(action="ignore"):
            return None if _has_several_sheets(path) else filled_cells(path, own_columns)
    except (ValueError, zipfile.BadZipFile):
        return None


def _might_hold_verdicts(path: Path, cells: "set[FilledCell] | None") -> bool:
    if cells is not None:
        return bool(cells)
    # One stray comma makes a filled sheet unreadable, so go by its name and its header.
    header, *lines = _head(path).splitlines() or [b""]
    is_sheet = _SHEET_SUFFIXES.intersection(map(str.lower, path.suffixes))
    return bool(lines and (is_sheet or b"verdict" in header.lower()))


def _is_recorded(cells: "set[FilledCell]", path: Path, review: "Review", review_path: str) -> bool:
    from pu_svm._dataset.sheets.filled_cells import filled_cells

    log, positives = (
        filled_cells(review.export(what), review.roles) for what in ("log", "positives")
    )
    in_review = log | positives
    if any(cell.column == "verdict_time" for cell in cells):  # The sheet is an export.
        return cells <= in_review
    # A second opinion can equal the first, so some line must be recorded since the sheet was saved.
    saved, places = path.stat().st_mtime, {(cell.file, cell.row) for cell in cells}
    times = [c.text for c in in_review if c.column == "verdict_time" and (c.file, c.row) in places]
    return (
        {cell for cell in cells if not cell.is_numbered_reason} <= in_review
        and any(datetime.fromisoformat(time).timestamp() >= int(saved) for time in times)
        and os.path.getmtime(review_path) >= saved  # The log's times are only whole seconds.
    )


def _keep_copy(path: Path) -> None:
    """The file itself stays until it is replaced, as the command may yet fail."""
    names = (path.with_name(f"unrecorded-{number}-{path.name}") for number in count(1))
    copy = next(name for name in names if not name.exists() or filecmp.cmp(name, path, False))
    if not copy.exists():
        shutil.copy2(path, copy)
    warn(f"{path} may hold verdicts that are not recorded, so it was kept as {copy}")


@contextmanager
def open_output(path: str) -> Iterator[TextIO]:
    if path != "-":
        with write_text(path) as stream:
            yield stream
        return
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    yield sys.stdout
