"""Keeping a copy of a sheet with unrecorded verdicts, before an output replaces it."""

import filecmp
import fnmatch
import os
import shutil
import warnings
import zipfile
from collections.abc import Collection
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from pu_svm._app.dataset.sheets.filled_cells import FilledCell, filled_cells
from pu_svm._base.messages import warn

if TYPE_CHECKING:
    from pu_svm._app.review.review import Review

_SHEET_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson"}
_HEAD_BYTES = 2**16  # This much of a file is read to tell what it is.


def keep_if_filled(path: Path, own_columns: Collection[str]) -> None:
    if _might_hold_verdicts(path, _filled_cells(path, own_columns)):
        _keep_copy(path)


def keep_if_unrecorded(path: Path, review: "Review", review_path: str) -> None:
    """A sheet that the review has recorded needs no copy."""
    cells = _filled_cells(path, review.roles)
    if cells and _is_recorded(cells, path, review, review_path):
        return
    if _might_hold_verdicts(path, cells):
        _keep_copy(path)


def _has_several_sheets(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return len(fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml")) > 1


def _filled_cells(path: Path, own_columns: Collection[str]) -> set[FilledCell] | None:
    """None if the file cannot be read as one table."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return None if _has_several_sheets(path) else filled_cells(path, own_columns)
    except (ValueError, zipfile.BadZipFile):
        return None


def _might_hold_verdicts(path: Path, cells: set[FilledCell] | None) -> bool:
    if cells is not None:
        return bool(cells)
    # One stray comma makes a filled sheet unreadable, so go by its name and its header.
    with path.open("rb") as stream:
        lines = stream.read(_HEAD_BYTES).splitlines()
    is_sheet = any(suffix.lower() in _SHEET_SUFFIXES for suffix in path.suffixes)
    return len(lines) > 1 and (is_sheet or b"verdict" in lines[0].lower())


def _is_recorded(cells: set[FilledCell], path: Path, review: "Review", review_path: str) -> bool:
    in_review = filled_cells(review.export("log"), review.roles)
    in_review |= filled_cells(review.export("positives"), review.roles)
    if any(cell.column == "verdict_time" for cell in cells):  # The sheet is an export.
        return cells <= in_review
    # A second opinion can equal the first, so some line must be recorded since the sheet was saved.
    saved = path.stat().st_mtime
    places = {(cell.file, cell.row) for cell in cells}
    times = [
        datetime.fromisoformat(cell.text).timestamp()
        for cell in in_review
        if cell.column == "verdict_time" and (cell.file, cell.row) in places
    ]
    return (
        {cell for cell in cells if not cell.is_numbered_reason} <= in_review
        and any(time >= int(saved) for time in times)
        and os.path.getmtime(review_path) >= saved  # The log's times are only whole seconds.
    )


def _keep_copy(path: Path) -> None:
    """The file itself stays until it is replaced, as the command may yet fail."""
    for number in count(1):
        copy = path.with_name(f"unrecorded-{number}-{path.name}")
        if not copy.exists():
            shutil.copy2(path, copy)
            break
        if filecmp.cmp(copy, path, shallow=False):
            break
    warn(f"{path} may hold verdicts that are not recorded, so it was kept as {copy}")
