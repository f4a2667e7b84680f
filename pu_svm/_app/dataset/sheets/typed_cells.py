"""What a person typed on a sheet beside the verdicts, whether or not a review can save it."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from pu_svm._app.dataset.decisions import IMPORTED_NOTES, decisions_in
from pu_svm._app.dataset.sheets.column_names import (
    BESIDE_A_VERDICT,
    LIST_COLUMNS,
    RANGE_COLUMNS,
    REVIEW_COLUMNS,
)
from pu_svm._app.dataset.sheets.locating import Lookup, Places, sheet_texts
from pu_svm._app.dataset.sheets.mangling import as_excel_opens, comparable
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.names import NameIndex
from pu_svm._app.io.options import ReadOptions
from pu_svm._base.atomic import StrPath
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm._base.words import BLANK, DISPUTED, NO_WORDS, WORDS, YES_WORDS

GAPS = ("NA", "<NA>", "nan", "NaN", "None", "NULL")  # R and pandas write these in a blank cell.
_NOTE = re.compile(r"(note|comment|remark)s?")
_ABOUT_A_VERDICT = ("verdict", "verdict_note", "exclusion_reason")
# An output adds these to a column's name.
_RENAMED = re.compile(r"^((input|duplicate)_)+|\[\d+\]$")
_MOST_COLUMNS_COMPARED = 100  # Nobody types into the cells of a wider table.
_MOST_SPELLINGS = 12  # A column with more distinct values than this does not hold verdicts.


def typed_texts(rows: Batch, name: str) -> list[str]:
    return ["" if text in GAPS else text for text in sheet_texts(rows, name)]


def _note_columns(rows: Batch, own: NameIndex) -> list[str]:
    """A column such as "Notes" is about the verdict, unless the pile has one too."""
    named = [name for name in rows.columns if _NOTE.fullmatch(cells.fold(name))]
    return ["verdict_note", *(name for name in named if not own.find(name))]


def notes_on(rows: Batch, own: NameIndex) -> list[str]:
    """The note of each line. `own` has the pile's columns."""
    lines = zip(*(typed_texts(rows, name) for name in _note_columns(rows, own)), strict=True)
    return ["; ".join(dict.fromkeys(filter(None, notes))) for notes in lines]


def _is_ours(name: str) -> bool:
    """People may add a column "Score" or "Reasons", so those are ours only as we spell them."""
    is_read = cells.fold(name) in ("file", "row", "reviewer", "verdict", *BESIDE_A_VERDICT)
    return is_read or name in (*LIST_COLUMNS, *RANGE_COLUMNS, *REVIEW_COLUMNS, IMPORTED_NOTES)


def _added_columns(rows: Batch, own: NameIndex) -> list[str]:
    """The columns that are neither the pile's nor a list's, and have something in them."""
    listed = (*rows.index_names, *_note_columns(rows, own))
    return [
        name
        for name in rows.columns
        if not (own.find(name) or own.find(_RENAMED.sub("", name)))
        and not (name in listed or _is_ours(name))
        and any(typed_texts(rows, name))
    ]


def warn_of_unsaved(
    chunks: Sequence[Batch],
    codes: Sequence[np.ndarray],
    places: Sequence[list[Places]] | None,
    lookup: Lookup,
    column: str,
) -> None:
    """`codes` has the verdicts of each chunk of one sheet, from its `column`.

    With the `places` that all its lines name, its cells are compared with those of the pile too.
    """
    own, file = NameIndex(lookup.names), chunks[0].file
    added = dict.fromkeys(name for rows in chunks for name in _added_columns(rows, own))
    others = [name for name in added if cells.fold(name) != cells.fold(column)]
    if places is not None:
        others += _own_columns_typed_in(chunks, places, lookup)
    if others:
        warn(
            f"{file}: what was typed in {quote_some(others)} is not saved; a note goes in the"
            " column 'verdict_note'"
        )
    loose = []
    for rows, own_codes in zip(chunks, codes, strict=True):
        remarks = zip(notes_on(rows, own), typed_texts(rows, "exclusion_reason"), strict=True)
        # An export has the reviewers' notes beside a conflict.
        is_blank = (own_codes == BLANK) & (rows.keys(column) != WORDS[DISPUTED])
        for number, lacks_verdict, (note, reason) in zip(rows.row, is_blank, remarks, strict=True):
            if lacks_verdict and (note or reason):
                loose.append(f"{quote(note or reason)} in row {number}")
    if loose:
        warn(
            f"{file}: a note or an exclusion reason is saved only beside a verdict, which is blank"
            f" on {count_of(len(loose), 'line')}, first beside {loose[0]}"
        )


def _own_columns_typed_in(
    chunks: Sequence[Batch], named: Sequence[list[Places]], lookup: Lookup
) -> list[str]:
    """A reader takes a blank cell of the pile, or its column of notes, for the place to write."""
    head = chunks[0]
    names = [name for name in lookup.names if name in head.columns and not _is_ours(name)]
    if not 0 < len(names) <= _MOST_COLUMNS_COMPARED:
        return []
    typed = set()
    for rows, places in zip(chunks, named, strict=True):
        stored = lookup.rows_at(np.unique([place for own in places for place in own or ()]))
        at = np.concatenate([[], *(own for own, _ in stored)]).astype(np.int64).tolist()
        for name in names:
            texts = (text for _, part in stored for text in sheet_texts(part, name))
            had = dict(zip(at, texts, strict=True))
            is_notes = _NOTE.fullmatch(cells.fold(name)) is not None
            for given, own in zip(typed_texts(rows, name), places, strict=True):
                if given and own and _was_typed(given, had[own[0]], is_notes):
                    typed.add(name)
    return sorted(typed)


def _was_typed(given: str, own: str, is_notes: bool) -> bool:
    """Any other cell that differs was more likely reformatted."""
    if not (own and is_notes):
        return not own and not cells.is_missing(given)
    return comparable(given) not in (comparable(own), comparable(as_excel_opens(own)))


def _looks_like_verdicts(rows: Batch, name: str) -> bool:
    keys = set(rows.key_codes(name)[1])
    return len(keys) <= _MOST_SPELLINGS and bool(keys & (YES_WORDS | NO_WORDS))


def is_filled(sheet: StrPath, own_columns: Collection[str]) -> bool:
    """Whether a file holds verdicts, notes or exclusion reasons. `own_columns` are the data's."""
    own = NameIndex(own_columns)
    (file,) = open_files([sheet], ReadOptions(known_names=("verdict", "row")))
    for rows in file.chunks():
        names = [*_ABOUT_A_VERDICT, *_note_columns(rows, own)]
        names = [name for name in names if rows.has(name) and not own.find(name)]
        if rows.has("verdict_note"):  # A review wrote it, so anything else on it was typed.
            names += _added_columns(rows, own)
        elif rows.has("file") and rows.has("row"):  # On a list, verdicts may be under any name.
            added = _added_columns(rows, own)
            names += [name for name in added if _looks_like_verdicts(rows, name)]
        if decisions_in(rows) or any(any(typed_texts(rows, name)) for name in names):
            return True
    return False
