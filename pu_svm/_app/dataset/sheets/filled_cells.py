"""What a person may have filled in on a sheet, whether or not it could be recorded."""

from collections.abc import Collection
from typing import NamedTuple

import pyarrow as pa

from pu_svm._app.dataset.sheets.locating import LIST_COLUMNS, sheet_texts
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.decisions import decisions_in
from pu_svm._app.io.options import ReadOptions
from pu_svm._base.atomic import StrPath
from pu_svm._base.words import NO_WORDS, WORDS, YES_WORDS, parse_verdicts

# The columns that are about a verdict, each with the name that a review's log gives it.
_LOG_NAMES = {
    "verdict": "verdict",
    "note": "verdict_note",
    "verdict_note": "verdict_note",
    "verdict_time": "verdict_time",
    "exclusion_reason": "exclusion_reason",
}
_MOST_SPELLINGS = 12  # A column with more distinct values than this does not hold verdicts.


class FilledCell(NamedTuple):
    """`file` and `row` are empty if the line does not give them."""

    file: str
    row: str
    column: str
    text: str

    @property
    def is_numbered_reason(self) -> bool:
        return self.column == "exclusion_reason" and self.text.isdecimal()


def _looks_like_verdicts(rows: Batch, name: str) -> bool:
    keys = set()
    for text in rows.text_codes(name)[1]:
        keys.add(cells.to_key(text))
        if len(keys) > _MOST_SPELLINGS:
            return False
    return bool(keys & (YES_WORDS | NO_WORDS))


def _columns(rows: Batch, own_columns: Collection[str]) -> dict[str, str]:
    """The columns to search. On a list of rows, verdicts may be under a name of the user's."""
    names = [name for name in rows.columns if name not in (*own_columns, *LIST_COLUMNS)]
    is_list = rows.has("file") and rows.has("row")
    columns = {}
    for name in names:
        if cells.fold(name) in _LOG_NAMES:
            columns[name] = _LOG_NAMES[cells.fold(name)]
        elif is_list and not name.startswith("duplicate_") and _looks_like_verdicts(rows, name):
            columns[name] = "verdict"
    return columns


def _parts(rows: Batch, name: str, column: str) -> list[list[str]]:
    """Each cell as the log would spell it. An export joins the notes and the reasons of a row."""
    if column == "verdict":
        return [[WORDS[code]] for code in parse_verdicts(rows.keys(name)).tolist()]
    texts = [text.strip() for text in sheet_texts(rows, name)]
    if column == "exclusion_reason":
        texts = [text.casefold() for text in texts]
    return [text.split("; ") for text in texts]


def filled_cells(sheet: StrPath | pa.Table, own_columns: Collection[str]) -> set[FilledCell]:
    """The verdicts, notes and exclusion reasons on a sheet. `own_columns` are the data's."""
    found: set[FilledCell] = set()
    if isinstance(sheet, pa.Table) and not len(sheet):
        return found
    (file,) = open_files([sheet], ReadOptions(known_names=("verdict", "row")))
    columns = None
    for rows in file.chunks():
        found.update(FilledCell("", "", one.tool, one.verdict) for one in decisions_in(rows))
        columns = columns or _columns(rows, own_columns)
        if not columns:
            break
        places = list(zip(sheet_texts(rows, "file"), sheet_texts(rows, "row"), strict=True))
        for name, column in columns.items():
            for (source, row), parts in zip(places, _parts(rows, name, column), strict=True):
                found.update(FilledCell(source, row, column, part) for part in parts if part)
    return found
