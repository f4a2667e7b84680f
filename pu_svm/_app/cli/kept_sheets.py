"""Keeping a copy of a sheet with unrecorded verdicts, before an output replaces it."""

import filecmp
import fnmatch
import shutil
import warnings
import zipfile
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from pu_svm._app.dataset.sheets.typed_cells import is_filled
from pu_svm._base.messages import warn

if TYPE_CHECKING:
    from pu_svm._app.review.review import Review

_SHEET_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson"}
_HEAD_BYTES = 2**16  # This much of a file is read to tell what it is.


def keep_if_unrecorded(
    path: Path, own_columns: Collection[str], review: "Review | None" = None
) -> None:
    """`own_columns` are those of the data. A sheet that the `review` has recorded needs no copy."""
    if _has_several_sheets(path) or (
        _might_hold_verdicts(path, own_columns) and not (review and review.has_recorded(path))
    ):
        _keep_copy(path)


def _has_several_sheets(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return len(fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml")) > 1


def _might_hold_verdicts(path: Path, own_columns: Collection[str]) -> bool:
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        return is_filled(path, own_columns)
    # One stray comma makes a filled sheet unreadable, so go by its name and its header.
    with path.open("rb") as stream:
        lines = stream.read(_HEAD_BYTES).splitlines()
    is_sheet = any(suffix.lower() in _SHEET_SUFFIXES for suffix in path.suffixes)
    return len(lines) > 1 and (is_sheet or b"verdict" in lines[0].lower())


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
