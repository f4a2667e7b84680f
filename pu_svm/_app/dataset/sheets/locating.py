"""Finding the row that each line of a sheet names, and noticing when its columns are out of step.

A line names its row by a key, or else by "file" and "row", by the id, or by both. Spreadsheets
rewrite ids and numbers, people sort some columns without the others, and a pile may change after
its list was made.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from pu_svm._app.dataset.sheets.column_names import LIST_COLUMNS, REVIEW_COLUMNS, ROW_KEY
from pu_svm._app.dataset.sheets.likeness import Pairs, foreign_cell
from pu_svm._app.dataset.sheets.mangling import (
    as_excel_opens,
    comparable,
    could_be_shown_as,
    is_mangled,
)
from pu_svm._app.dataset.sheets.pile_lookup import Claim, PileLookup
from pu_svm._app.dataset.sheets.row_keys import key_columns
from pu_svm._app.io import cells
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.names import output_names
from pu_svm._app.io.writing import unprotect
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.types import Integers, Mask
from pu_svm.exceptions import InputError

_MOST_COLUMNS_CHECKED = 8
_MOST_ROW_DIGITS = 12  # A longer number would be a place in the next file.
# Where rows cannot have moved, people may correct the cells of this share of the lines.
_MOST_EDITED = 1 / 3
_MOST_LINES_NAMED = 10
_OUT_OF_STEP = "Were some columns sorted without the others?"

Places = list[int] | None  # the rows that one line names; None if it has no key, place or id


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

    def places_of_keys(self, keys: Collection[str]) -> Mapping[str, list[int]]:
        """The places that each key names. Texts that are not this kind of key are left out."""

    def values_in(self, name: str, values: Collection[str]) -> Collection[str]:
        """Those of the values, as `comparable_values` gives them, that a column holds."""


def sheet_texts(rows: Batch, name: str, as_ids: bool = False) -> list[str]:
    """A column of a sheet as it was before it was written; all blank if the sheet lacks it."""
    if not rows.has(name):
        return [""] * len(rows)
    texts = (rows.id_array(name) if as_ids else rows.text_array(name)).to_pylist()
    return texts if rows.format == "frame" else [unprotect(text) for text in texts]


def _all_texts(chunks: Sequence[Batch], name: str, as_ids: bool = False) -> list[str]:
    return [text for rows in chunks for text in sheet_texts(rows, name, as_ids)]


def locate(
    chunks: Sequence[Batch], wanted: Sequence[Mask], lookup: Lookup, verdict_column: str = "verdict"
) -> list[list[Places]]:
    """For each chunk of one sheet: the rows that each of its `wanted` lines names."""
    parts = [rows.take(own) for rows, own in zip(chunks, wanted, strict=True)]
    sheet = _Sheet(chunks, parts, lookup)
    places = sheet.follow()
    sheet.check_cells(places, verdict_column)
    sheet.name_lost_lines(places)
    return [places[start:end] for start, end in pairwise(np.cumsum([0, *map(len, parts)]))]


class _Sheet:
    """The lines of one sheet that are to be located. They are numbered through all its chunks."""

    def __init__(self, whole: Sequence[Batch], parts: list[Batch], lookup: Lookup) -> None:
        self.whole = whole
        self.parts = parts
        self.lookup = lookup
        head = whole[0]
        texts = [text.lower() for text in _all_texts(parts, ROW_KEY)]
        self.key_owners = lookup.places_of_keys(set(texts))
        self.keys = [text if text in self.key_owners else "" for text in texts]
        own_id = lookup.id_column
        taken = ("file", "row", ROW_KEY) if self.key_owners else ("file", "row")
        self.id_name = self._column(own_id, taken) if own_id else None
        has_places = head.has("file") and head.has("row")
        has_keys = self.key_owners or (head.has(ROW_KEY) and not any(texts))
        if not (has_places or self.id_name or has_keys):
            by_id = f", or the id column {quote(own_id)}" if own_id else ""
            raise InputError(f"{head.file}: needs the columns 'file' and 'row'{by_id}")

        blanks = [""] * len(texts)
        self.files = _all_texts(parts, "file") if has_places else blanks
        self.numbers = _all_texts(parts, "row") if has_places else blanks
        self.ids = _all_texts(parts, self.id_name, as_ids=True) if self.id_name else blanks
        self.places = _places(self.files, self.numbers, lookup.files)
        if not lookup.can_change:
            self._go_to_records()
        self.stored = lookup.rows_at(np.unique(np.fromiter(filter(None, self.places), np.int64)))
        self.id_at: dict[int | None, str] = {}  # It has only the places that exist.
        for places, rows in self.stored:
            ids = rows.ids(own_id) if own_id else [""] * len(rows)
            self.id_at.update(zip(places.tolist(), ids, strict=True))

    def _column(self, name: str, taken: Collection[str]) -> str | None:
        """The sheet's column that holds one of the pile's. `taken` are the sheet's own names."""
        # Which names an output reserves depends on its kind, so any column may have been renamed.
        renamed = output_names(self.lookup.names, [cells.fold(name)]).get(name)
        if renamed and self.whole[0].has(renamed):
            return renamed
        return name if self.whole[0].has(name) and cells.fold(name) not in taken else None

    def _part_with(self, line: int) -> tuple[Batch, int]:
        for rows in self.parts:
            if line < len(rows):
                break
            line -= len(rows)
        return rows, line

    def _error(self, line: int, cause: str) -> InputError:
        rows, index = self._part_with(line)
        return rows.error(index, cause)

    def _go_to_records(self) -> None:
        """In a review a key takes the place of the file, which each copy may call otherwise."""
        numbers = map(_row_number, _all_texts(self.parts, "row"))
        for line, (key, number) in enumerate(zip(self.keys, numbers, strict=True)):
            if not key:
                continue
            if not self.key_owners[key]:
                raise self._error(
                    line,
                    f"this review has no record with the key {quote(key)}. The sheet is of another"
                    " review, or of a search that this copy has yet to add",
                )
            self.places[line] = place = self.key_owners[key][0]
            if number not in (None, place % PLACES_PER_FILE):
                cause = f"its row is {number}, but its key is that of row {place % PLACES_PER_FILE}"
                raise self._error(line, f"{cause}. {_OUT_OF_STEP}")

    def follow(self) -> list[Places]:
        """The rows of each line. A key decides, and else the id or the place, as they agree."""
        lines = list(zip(self.ids, self.places, strict=True))
        odd = {given for given, place in lines if given and given != self.id_at.get(place)}
        owners = self.lookup.places_of(odd) if odd else {}
        found = self._by_list_keys(owners)
        for line, (given, place) in enumerate(lines):
            if line in found:
                continue
            own = self.id_at.get(place)
            by_id = owners.get(given, [])
            if place and own is not None and self._is_at_its_place(line, own, by_id):
                found[line] = [place]
            elif not (given or self.files[line] or self.numbers[line]):
                found[line] = None
            elif self.lookup.can_change:
                found[line] = self._elsewhere_in_pile(line, by_id)
            else:
                found[line] = self._elsewhere_in_review(line, by_id, own)
        in_order = [found[line] for line in range(len(lines))]
        self._check_moves(in_order)
        return in_order

    def _by_list_keys(self, id_owners: Mapping[str, list[int]]) -> dict[int, Places]:
        """The rows of a pile that lines name by their keys.

        A row that has changed is left to its id, unless the other lines show that ids have moved.
        """
        if not isinstance(self.lookup, PileLookup):
            return {}
        claims = {}
        for line, (key, place) in enumerate(zip(self.keys, self.places, strict=True)):
            if not key:
                continue
            source: object = self.files[line], _row_number(self.numbers[line])
            if not self.numbers[line] and len(self.key_owners[key]) > 1:
                source = self.whole[0].file, "line", line
            likely = id_owners.get(self.ids[line]) or ([place] if place else [])
            claims[line] = Claim(key, source, likely)
        places = self.lookup.share_out(list(claims.values()), self.key_owners)
        found = dict(zip(claims, places, strict=True))
        do_ids_hold = all(at in claims[k].likely for k, at in found.items() if at and self.ids[k])
        return {
            line: [place] if place else []
            for line, place in found.items()
            if place or not (self.ids[line] and do_ids_hold)
        }

    def _is_at_its_place(self, line: int, own: str, owners: list[int]) -> bool:
        """`own` is the id at the line's place, and `owners` are the rows with the line's id."""
        given = self.ids[line]
        if not given or self._may_be_the_same(given, own) or is_mangled(given, own, owners):
            return True
        if self.lookup.can_change:
            return False
        # The id was corrected beside its key, or the row has since taken a later version's.
        return self.places[line] in owners if owners else bool(self.keys[line])

    def _may_be_the_same(self, given: str, own: str) -> bool:
        """In a review a blank cell proves nothing: a merge fills it, and a split empties it."""
        return given == own or not (self.lookup.can_change or (given and own))

    def _check_place(self, line: int) -> None:
        file, number = self.files[line], self.numbers[line]
        if not file or self.places[line]:
            return
        if _find_file(file, self.lookup.files) is not None:
            raise self._error(line, f"{quote(number)} is not the number of a row")
        whose = "unlabeled" if self.lookup.can_change else "review's"
        advice = "; to go by the ids alone, delete the column 'file'" if self.ids[line] else ""
        raise self._error(line, f"{quote(file, 200)} is not one of the {whose} files{advice}")

    def _elsewhere_in_pile(self, line: int, owners: list[int]) -> Places:
        """A pile's rows may have moved, so a line that is not at its place follows its id."""
        if not self.ids[line]:
            self._check_place(line)
        if len(owners) > 1:
            warn(f"{self.whole[0].file}: ids repeat, so a verdict goes to every row with its id")
        return owners

    def _elsewhere_in_review(self, line: int, owners: list[int], id_at_place: str | None) -> Places:
        """A review's records never move, so a line follows its id only if it names no place."""
        given, file, number = self.ids[line], self.files[line], self.numbers[line]
        self._check_place(line)
        if self.keys[line]:
            cause = f"its id is {quote(given)}, but its key names {quote(id_at_place or '')}"
            raise self._error(line, f"{cause}. {_OUT_OF_STEP}")
        if id_at_place is not None:
            raise self._error(
                line,
                f"its id is {quote(given)}, but that file and row have {quote(id_at_place)}."
                f" {_OUT_OF_STEP} Or is this another review's sheet?",
            )
        if file or number:
            raise self._error(line, f"the review has no row {quote(number)} of {quote(file, 200)}")
        if len(owners) != 1:
            cause = "several rows have" if owners else "no row of the review has"
            raise self._error(line, f"{cause} the id {quote(given)}; give its file and row")
        return owners

    def _check_moves(self, found: list[Places]) -> None:
        """If rows are not at their places, either the pile has changed, or the sheet is jumbled.

        In a jumbled sheet each row is at the place of some other line. So it is in a list of the
        whole pile if that was sorted, and there the order of the sheet's columns is the only sign.
        """
        moved = {
            line: rows
            for line, (rows, place) in enumerate(zip(found, self.places, strict=True))
            if rows and place in self.id_at and place not in rows
        }
        if not moved:
            return
        numbers = _all_texts(self.whole, "row")
        listed = set(_places(_all_texts(self.whole, "file"), numbers, self.lookup.files))
        if any(map(listed.isdisjoint, moved.values())):
            return
        line = next(iter(moved))
        what, column = ("key", ROW_KEY) if self.keys[line] else ("id", self.id_name or "")
        ranks = _all_texts(self.whole, "rank")
        was_sorted = (
            _is_in_order(_all_texts(self.whole, column))
            or _is_in_order(numbers)
            or not _is_in_order(ranks)
        )
        if 2 * len(numbers) > self.lookup.n_rows and not was_sorted:
            warn(
                f"{self.whole[0].file}: the {what}s of {count_of(len(moved), 'verdict')} are not"
                f" those of their file and row. The verdicts follow the {what}s, which is right if"
                " the pile was sorted since, and wrong if the sheet's columns were sorted apart"
            )
            return
        raise self._error(
            line,
            f"its {what} is {quote(self.keys[line] or self.ids[line])}, but that file and row have"
            f" another. {_OUT_OF_STEP} If the pile has changed and the {what}s are right, delete"
            " the column 'row'",
        )

    def name_lost_lines(self, found: list[Places]) -> None:
        lost = [line for line, rows in enumerate(found) if rows == []]
        if not lost:
            return
        file = self.whole[0].file
        by_key = any(self.keys[line] for line in lost)
        if len(lost) == len(found):
            cause = ", by id or by file and row"
            if by_key:
                cause = (
                    " by its key. The rows are gone, or their cells or columns have changed. If"
                    f" every row is still in its place, delete the column {quote(ROW_KEY)}"
                )
            raise InputError(f"{file}: no reviewed row matches an unlabeled row{cause}")
        named = [
            f"row {rows.row[index]}" if rows.line is None else f"line {rows.line[index]}"
            for rows, index in map(self._part_with, lost[:_MOST_LINES_NAMED])
        ]
        if len(lost) > len(named):
            named.append("and more")
        warn(
            f"no unlabeled row matches {count_of(len(lost), 'reviewed row')} ({file},"
            f" {', '.join(named)}); such a row is gone, or has changed since the list was made"
        )

    def check_cells(self, found: list[Places], verdict_column: str) -> None:
        """Where no id bears out a line, only the cells that it kept can show that it is astray."""
        places = {line: rows[0] for line, rows in enumerate(found) if rows}
        by_id = {line for line, place in places.items() if self._has_its_id(line, place)}
        places = {line: place for line, place in places.items() if line not in by_id}
        columns = self._kept_cells(places, verdict_column)
        for name, pairs in columns.items():
            self._check_column(name, pairs)
        if by_id or (self.key_owners and self.lookup.can_change):  # A list's keys are its cells.
            return
        foreign = foreign_cell(columns, list(places))
        if foreign:
            name, line = foreign
            given, own = columns[name][line]
            whose = "pile" if self.lookup.can_change else "review"
            raise self._error(
                line,
                f"its {quote(name)} is {quote(given)}, but that file and row have {quote(own)}. The"
                f" sheet's cells are not those of its rows, so it seems to be of another {whose}",
            )

    def _has_its_id(self, line: int, place: int) -> bool:
        """A key is followed whatever the id says, so beside one the id must really be the row's."""
        given, own = self.ids[line], self.id_at.get(place)
        if self.key_owners.get(self.keys[line]):
            return not self.lookup.can_change and bool(given and own and is_mangled(given, own, []))
        return bool(given) and own != ""

    def _kept_cells(self, places: dict[int, int], verdict_column: str) -> dict[str, Pairs]:
        """The first of the rows' columns that the sheet has too. `places` has each line's row."""
        taken = (*LIST_COLUMNS, *REVIEW_COLUMNS, cells.fold(verdict_column))
        names = key_columns(self.lookup.names, label=None)
        kept = [(name, title) for name in names if places and (title := self._column(name, taken))]
        stored = self.stored
        if kept and not self.id_at.keys() >= set(places.values()):
            stored = self.lookup.rows_at(np.unique(list(places.values())))
        columns = {}
        for name, title in kept[:_MOST_COLUMNS_CHECKED]:
            given = _all_texts(self.parts, title)
            own: dict[int, str] = {}
            for own_places, rows in stored:
                if name in rows.columns:
                    own.update(zip(own_places.tolist(), rows.texts(name), strict=True))
            columns[name] = {k: (given[k], own[at]) for k, at in places.items() if at in own}
        return columns

    def _check_column(self, name: str, pairs: Pairs) -> None:
        """Refuse a column whose cells are those of other rows."""
        odd = {}
        for line, (given, own) in pairs.items():
            if given != own:
                given, own = comparable(given), comparable(own)
                if not (self._may_be_the_same(given, own) or could_be_shown_as(given, own)):
                    odd[line] = given
        most = _MOST_EDITED * len(pairs)
        by_place = {line for line in odd if self.lookup.can_change and not self.keys[line]}
        if len(odd) <= most and not by_place:
            return
        # A value that the pile has nowhere was reformatted or corrected, rather than moved.
        in_pile = self.lookup.values_in(name, set(odd.values()))
        moved = [line for line, given in odd.items() if given in in_pile]
        if by_place.intersection(moved):
            line = min(by_place.intersection(moved))
            given, own = pairs[line]
            raise self._error(
                line,
                f"{quote(name)} is {quote(given)} here, but {quote(own)} in that row of the pile."
                " The list has no ids, and rows have been sorted, added or removed since it was"
                " made, so its verdicts would land on other rows. Use the pile as it was; or, if"
                " only that cell changed, correct the list",
            )
        if len(moved) > most:
            doubt = "" if self.key_owners else " Or is this another review's sheet?"
            cause = f"its {quote(name)} is that of another row. {_OUT_OF_STEP}{doubt}"
            raise self._error(moved[0], cause)


def _row_number(text: str) -> int | None:
    text = cells.to_key(text)
    is_row = text.isdecimal() and len(text) <= _MOST_ROW_DIGITS and int(text) > 0
    return int(text) if is_row else None


def _places(names: list[str], numbers: list[str], files: Mapping[int, str]) -> list[int | None]:
    """The place that each file and row name, whether or not the file has so many rows."""
    indices = {name: _find_file(name, files) for name in set(names)}
    pairs = zip(map(indices.get, names), map(_row_number, numbers), strict=True)
    return [
        None if file is None or not row else file * PLACES_PER_FILE + row for file, row in pairs
    ]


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
