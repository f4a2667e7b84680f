"""Finding the row that each line of a sheet names, and noticing when its columns are out of step.

A line names its row by "file" and "row", by the id, or by both. Spreadsheets rewrite ids and
numbers, people sort some columns without the others, and a pile may change after its list was made.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.sheets.mangling import (
    as_excel_opens,
    comparable_values,
    could_be_shown_as,
    is_mangled,
)
from pu_svm._app.io import cells
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.names import output_names
from pu_svm._app.io.writing import unprotect
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.types import Integers, Mask
from pu_svm.exceptions import InputError

# The columns of a ranked list. A user's column of such a name is written with a prefix.
LIST_COLUMNS = ("rank", "file", "row", "probability", "ratio", "score", "predicted")
_REVIEW_COLUMNS = re.compile(r"reasons|exclusion_reason|(verdict|duplicate)(_.*)?")
_MOST_COLUMNS_CHECKED = 8
_MOST_ROW_DIGITS = 12  # A longer number would be a place in the next file.
# A review's rows never move, so there people may correct the cells of this share of the lines.
_MOST_EDITED = 1 / 3
_OUT_OF_STEP = "Were some columns sorted without the others?"

Places = list[int] | None  # the rows that one line names; None if it gives no place and no id


class Lookup(Protocol):
    """The rows that a sheet may name. Places are as in `Batch.places`."""

    @property
    def files(self) -> Mapping[int, str]:
        """The name of each file, by its index."""

    @property
    def names(self) -> Sequence[str]:
        """The rows' own columns."""

    @property
    def id_column(self) -> str | None: ...

    @property
    def n_rows(self) -> int: ...

    @property
    def can_change(self) -> bool:
        """Whether rows may have been added, removed or sorted since the sheet was written."""

    def rows_at(self, places: Integers) -> list[tuple[Integers, Batch]]:
        """Those of the places that exist, with their rows, in any number of parts."""

    def places_of(self, ids: Collection[str]) -> Mapping[str, list[int]]:
        """The places of the rows that have each of the ids."""

    def values_in(self, name: str, values: Collection[str]) -> Collection[str]:
        """Those of the values, as `comparable_values` gives them, that a column holds."""


def sheet_texts(rows: Batch, name: str) -> list[str]:
    """A column of a sheet as it was before it was written; all blank if the sheet lacks it."""
    if not rows.has(name):
        return [""] * len(rows)
    return _unprotected(rows, rows.text_array(name))


def _all_texts(chunks: Sequence[Batch], name: str) -> list[str]:
    return [text for rows in chunks for text in sheet_texts(rows, name)]


def _all_ids(chunks: Sequence[Batch], name: str) -> list[str]:
    return [text for rows in chunks for text in _unprotected(rows, rows.id_array(name))]


def _unprotected(rows: Batch, texts: pa.Array) -> list[str]:
    if rows.format == "frame":
        return texts.to_pylist()
    return [unprotect(text) for text in texts.to_pylist()]


def locate(
    chunks: Sequence[Batch], wanted: Sequence[Mask], lookup: Lookup, verdict_column: str = "verdict"
) -> list[tuple[Batch, list[Places]]]:
    """For each chunk of one sheet: its `wanted` lines, and the rows that each of them names."""
    parts = [rows.take(own) for rows, own in zip(chunks, wanted, strict=True)]
    sheet = _Sheet(chunks, parts, lookup)
    places = sheet.follow_ids()
    sheet.check_cells(verdict_column)
    n_lost = places.count([])
    if n_lost:
        if n_lost == len(places):
            raise InputError("no reviewed row matches an unlabeled row, by id or by file and row")
        warn(f"no unlabeled row matches {count_of(n_lost, 'reviewed row')}")
    spans = pairwise(np.cumsum([0, *map(len, parts)]))
    return [(rows, places[start:end]) for rows, (start, end) in zip(parts, spans, strict=True)]


class _Sheet:
    """The lines of one sheet that are to be located. They are numbered through all its chunks."""

    def __init__(self, whole: Sequence[Batch], parts: list[Batch], lookup: Lookup) -> None:
        self.whole = whole
        self.parts = parts
        self.lookup = lookup
        head = whole[0]
        own_id = lookup.id_column
        self.id_name = self._column(own_id, taken=("file", "row")) if own_id else None
        has_places = head.has("file") and head.has("row")
        if not (has_places or self.id_name):
            by_id = f", or the id column {quote(own_id)}" if own_id else ""
            raise InputError(f"{head.file}: needs the columns 'file' and 'row'{by_id}")

        blanks = [""] * sum(map(len, parts))
        self.files = _all_texts(parts, "file") if has_places else blanks
        self.numbers = _all_texts(parts, "row") if has_places else blanks
        self.ids = _all_ids(parts, self.id_name) if self.id_name else blanks
        indices = {name: _find_file(name, lookup.files) for name in set(self.files)}
        self.places = [
            _place(indices[name], number)
            for name, number in zip(self.files, self.numbers, strict=True)
        ]
        named = np.array([place for place in self.places if place], np.int64)
        self.stored = lookup.rows_at(np.unique(named))

    def _column(self, name: str, taken: Collection[str]) -> str | None:
        """The sheet's column that holds one of the pile's. `taken` are the sheet's own names."""
        # Which names an output reserves depends on its kind, so any column may have been renamed.
        renamed = output_names(self.lookup.names, [cells.fold(name)]).get(name)
        if renamed and self.whole[0].has(renamed):
            return renamed
        return name if self.whole[0].has(name) and cells.fold(name) not in taken else None

    def _error(self, line: int, cause: str) -> InputError:
        for rows in self.parts:
            if line < len(rows):
                break
            line -= len(rows)
        return rows.error(line, cause)

    def follow_ids(self) -> list[Places]:
        """The rows of each line. Where its id is not that of its place, one of the two decides."""
        id_column = self.lookup.id_column
        id_at: dict[int | None, str] = {}  # It has only the places that exist.
        for places, rows in self.stored:
            ids = rows.ids(id_column) if id_column else [""] * len(rows)
            id_at.update(zip(places.tolist(), ids, strict=True))
        lines = list(zip(self.ids, self.places, strict=True))
        odd = {given for given, place in lines if given and given != id_at.get(place)}
        owners = self.lookup.places_of(odd) if odd else {}

        found: list[Places] = []
        moved = []
        for line, (given, place) in enumerate(lines):
            own = id_at.get(place)
            by_id = owners.get(given, [])
            if place and own is not None and self._is_id_of(given, own, by_id):
                found.append([place])
                continue
            found.append(self._by_id(line, by_id, own))
            if own is not None and by_id:
                moved.append(line)
        if moved:
            self._check_moves(moved, [id_at[self.places[line]] for line in moved])
        return found

    def _is_id_of(self, given: str, own: str, owners: list[int]) -> bool:
        return not given or self._may_be_the_same(given, own) or is_mangled(given, own, owners)

    def _may_be_the_same(self, given: str, own: str) -> bool:
        """In a review a blank cell proves nothing: a merge fills it, and a split empties it."""
        return given == own or not (self.lookup.can_change or (given and own))

    def _by_id(self, line: int, owners: list[int], id_at_place: str | None) -> Places:
        """The rows of a line whose place is blank, does not exist, or has another id."""
        given, file, number = self.ids[line], self.files[line], self.numbers[line]
        can_change = self.lookup.can_change
        if not (given or file or number):
            return None
        if file and self.places[line] is None and not (given and can_change):
            if _find_file(file, self.lookup.files) is None:
                whose = "unlabeled" if can_change else "review's"
                advice = "; to go by the ids alone, delete the column 'file'" if given else ""
                cause = f"{quote(file, 200)} is not one of the {whose} files{advice}"
                raise self._error(line, cause)
            raise self._error(line, f"{quote(number)} is not the number of a row")
        if can_change:
            if len(owners) > 1:
                warn(
                    f"{self.whole[0].file}: ids repeat, so a verdict goes to every row with its id"
                )
            return owners
        if id_at_place is not None:
            raise self._error(
                line,
                f"its id is {quote(given)}, but that file and row have {quote(id_at_place)}."
                f" {_OUT_OF_STEP} Or is this another review's batch?",
            )
        if file or number:
            raise self._error(line, f"the review has no row {quote(number)} of {quote(file, 200)}")
        if len(owners) != 1:
            cause = "several rows have" if owners else "no row of the review has"
            raise self._error(line, f"{cause} the id {quote(given)}; give its file and row")
        return owners

    def _check_moves(self, lines: list[int], ids_at_places: list[str]) -> None:
        """Some ids are not at their places: either the pile has changed, or the sheet is jumbled.

        In a jumbled sheet the ids have only changed lines. So they have in a list of the whole pile
        if the pile was sorted, and there the order of the sheet's columns is the only sign.
        """
        listed = pa.concat_arrays([rows.id_array(self.id_name or "") for rows in self.whole])
        if not pc.all(pc.is_in(pa.array(ids_at_places, listed.type), listed)).as_py():
            return
        if 2 * len(listed) > self.lookup.n_rows and not self._was_sorted(listed.to_pylist()):
            warn(
                f"{self.whole[0].file}: the ids of {count_of(len(lines), 'verdict')} are not those"
                " of their file and row. The verdicts follow the ids, which is right if the pile"
                " was sorted since, and wrong if the sheet's columns were sorted apart"
            )
            return
        raise self._error(
            lines[0],
            f"its id is {quote(self.ids[lines[0]])}, but that file and row have"
            f" {quote(ids_at_places[0])}. {_OUT_OF_STEP} If the pile has changed and the ids are"
            " right, delete the column 'row'",
        )

    def _was_sorted(self, ids: list[str]) -> bool:
        """Whether the sheet is no longer in the order in which it was ranked."""
        ranks = _all_texts(self.whole, "rank")
        numbers = _all_texts(self.whole, "row")
        return _is_in_order(ids) or _is_in_order(numbers) or not _is_in_order(ranks)

    def check_cells(self, verdict_column: str) -> None:
        """Without an id, only the cells that a sheet kept can show that its places are wrong."""
        exist = {place for places, _ in self.stored for place in places.tolist()}
        lines = [k for k, place in enumerate(self.places) if place in exist and not self.ids[k]]
        if not lines:
            return
        taken = (*LIST_COLUMNS, cells.fold(verdict_column))
        pairs = []
        for name in self.lookup.names:
            if not _REVIEW_COLUMNS.fullmatch(cells.fold(name)):
                kept = self._column(name, taken)
                if kept:
                    pairs.append((name, kept))
        for name, kept in pairs[:_MOST_COLUMNS_CHECKED]:
            self._check_column(name, kept, lines)

    def _check_column(self, name: str, kept: str, lines: list[int]) -> None:
        """Compare the pile's column `name` with the sheet's column `kept`, on some lines."""
        given = np.concatenate([comparable_values(rows, kept) for rows in self.parts])
        value_at: dict[int | None, str] = {}
        for places, rows in self.stored:
            if name in rows.columns:
                value_at.update(zip(places.tolist(), comparable_values(rows, name), strict=True))
        own = {line: value_at.get(self.places[line], given[line]) for line in lines}
        odd = [line for line in lines if not self._may_be_the_same(given[line], own[line])]
        odd = [line for line in odd if not could_be_shown_as(given[line], own[line])]
        most = 0 if self.lookup.can_change else _MOST_EDITED * len(lines)
        if len(odd) <= most:
            return
        # A value that the pile has nowhere was reformatted or corrected, rather than moved.
        in_pile = self.lookup.values_in(name, set(given[odd]))
        moved = [line for line in odd if given[line] in in_pile]
        if len(moved) > most:
            line = moved[0]
            raise self._error(line, self._moved_cell(name, given[line], own[line]))

    def _moved_cell(self, name: str, given: str, own: str) -> str:
        if not self.lookup.can_change:
            return (
                f"its {quote(name)} is that of another row. {_OUT_OF_STEP} Or is this another"
                " review's batch?"
            )
        return (
            f"{quote(name)} is {quote(given)} here, but {quote(own)} in that row of the pile. The"
            " list has no ids, and rows have been sorted, added or removed since it was made, so"
            " its verdicts would land on other rows. Use the pile as it was; or, if only that cell"
            " changed, correct the list"
        )


def _place(file_index: int | None, number: str) -> int | None:
    number = cells.to_key(number)
    is_row = number.isdecimal() and len(number) <= _MOST_ROW_DIGITS and int(number) > 0
    if file_index is None or not is_row:
        return None
    return file_index * PLACES_PER_FILE + int(number)


def _base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _find_file(name: str, files: Mapping[int, str]) -> int | None:
    """The input of that name, even if the sheet was made from another folder."""
    for form in (str, os.path.abspath, _base_name):
        matches = [
            index
            for index, own in files.items()
            if form(name) in (form(own), form(as_excel_opens(own)))
        ]
        if len(matches) == 1:
            return matches[0]
    return None


def _is_in_order(texts: list[str]) -> bool:
    """Whether the cells rise or fall, as words or as numbers."""
    as_words = [text.casefold() for text in texts]
    as_numbers = [text.zfill(40) for text in texts]  # Padded numbers sort as text.
    return any(sorted(keys) in (keys, keys[::-1]) for keys in (texts, as_words, as_numbers))
