"""Reading back a ranked list on which a person has marked what they checked."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pu_svm._base.atomic import StrPath
from pu_svm._dataset import labels
from pu_svm._io import cells
from pu_svm._io.batch import PLACES_PER_FILE, Batch
from pu_svm._io.data_file import DataFile, open_files
from pu_svm._io.messages import count_of, quote, warn
from pu_svm._io.read_options import ReadOptions
from pu_svm._io.spreadsheet import unprotect
from pu_svm.exceptions import InputError

RESERVED_NAMES = ("rank", "file", "row", "probability", "ratio", "score", "predicted")


def output_name(name: str) -> str:
    """What a user's column is called beside our own."""
    return f"input_{name}" if cells.fold(name) in RESERVED_NAMES else name


class PlacedVerdicts(NamedTuple):
    """The rows of a list that are joined by file and row, and their places in the pile."""

    rows: Batch
    places: np.ndarray
    verdict_column: str


@dataclass
class Verdicts:
    """+1 for confirmed and -1 for rejected, by id or by (index of the file, row)."""

    id_column: str | None
    ids_repeat: bool = False
    by_key: dict[object, int] = field(default_factory=dict)
    # Spreadsheets turn the id 007 into 7; with the row number it is still known.
    _by_loose_id: dict[tuple[str, int], str] = field(default_factory=dict)

    @property
    def by_place(self) -> bool:
        return any(isinstance(key, tuple) for key in self.by_key)

    def _keys(self, rows: Batch) -> list[object]:
        numbers = rows.row.tolist()
        ids = [""] * len(rows) if self.id_column is None else rows.ids(self.id_column)
        keys: list[object] = []
        for key, row in zip(ids, numbers, strict=True):
            if key[:1] == "0" and key not in self.by_key:
                key = self._by_loose_id.get((cells.to_key(key), row), key)
            keys.append(key if key in self.by_key else (rows.file_index, row))
        return keys

    def of(self, rows: Batch) -> np.ndarray:
        if not self.by_key:
            return np.zeros(len(rows), np.int8)
        return np.array([self.by_key.get(key, 0) for key in self._keys(rows)], np.int8)

    def warn_of_unmatched(self, unlabeled: Iterable[Batch], positives: Iterable[Batch]) -> None:
        if not self.by_key:
            return
        unmatched = self.by_key.keys() - {key for rows in unlabeled for key in self._keys(rows)}
        moved = unmatched & {key for rows in positives for key in self._keys(rows)}
        if moved:
            warn(
                f"{count_of(len(moved), 'reviewed row')} now stand among the positives. They were"
                " picked by score, not at random, so that makes the hidden count too low; leave"
                " them in the unlabeled files"
            )
        if len(unmatched - moved) == len(self.by_key):
            raise InputError("no reviewed row matches an unlabeled row, by id or by file and row")
        if unmatched - moved:
            warn(f"no unlabeled row matches {count_of(len(unmatched - moved), 'reviewed row')}")

    def add(
        self, rows: Batch, column: str, values: dict[str, int | None], files: Sequence[DataFile]
    ) -> PlacedVerdicts:
        """`values` holds the meaning of each word in `column`."""
        by_id = self.id_column is not None and rows.has(output_name(self.id_column))
        by_place = rows.has("file") and rows.has("row")
        if by_id and self.ids_repeat:
            by_id = not by_place
            if by_id:
                warn(f"{rows.file}: ids repeat, so a verdict goes to every row with its id")
        if not (by_id or by_place):
            raise InputError(f"{rows.file}: needs the id column, or the columns 'file' and 'row'")
        blank = [""] * len(rows)
        ids = rows.ids(output_name(self.id_column or "")) if by_id else blank
        paths, numbers = (rows.texts("file"), rows.keys("row")) if by_place else (blank, blank)
        placed = {}
        for index, word in enumerate(rows.keys(column)):
            if not (verdict := values[word]):
                continue
            row = int(numbers[index]) if numbers[index].isdecimal() else None
            key: object = unprotect(ids[index])
            if not key:
                if row is None:
                    raise rows.error(index, "a reviewed row has neither an id nor a row number")
                file_index = _find_file(unprotect(paths[index]), files, rows, index)
                key = (file_index, row)
                placed[index] = file_index * PLACES_PER_FILE + row
            elif row is not None:
                self._by_loose_id[cells.to_key(str(key)), row] = str(key)
            if self.by_key.setdefault(key, verdict) != verdict:
                raise rows.error(index, "this row has the opposite verdict elsewhere")
        return PlacedVerdicts(rows.take(list(placed)), np.array(list(placed.values())), column)


def _find_file(path: str, files: Sequence[DataFile], rows: Batch, index: int) -> int:
    """The input that a list calls `path`, even if the list was made from another folder."""
    for form in (str, os.path.abspath, lambda name: name.replace("\\", "/").rpartition("/")[2]):
        matches = [file.index for file in files if form(file.source.name) == form(path)]
        if len(matches) == 1:
            return matches[0]
    raise rows.error(index, f"{quote(path, 200)} is not one of the unlabeled files")


def _meanings(chunks: Sequence[Batch], column: str) -> dict[str, int | None]:
    """Some words can be read only beside the others, so a file is judged as a whole."""
    try:
        return labels.verdict_values(key for rows in chunks for key in rows.key_codes(column)[1])
    except labels.BadVerdict as error:
        rows = next(rows for rows in chunks if error.key in rows.key_codes(column)[1])
        raise rows.error(rows.keys(column).tolist().index(error.key), str(error)) from None


def read_verdicts(
    paths: Sequence[StrPath],
    column: str,
    id_column: str | None,
    files: Sequence[DataFile],
    unlabeled: Sequence[Batch],
) -> tuple[Verdicts, list[PlacedVerdicts]]:
    """`files` hold the unlabeled rows, of which `unlabeled` are all or a sample."""
    verdicts = Verdicts(id_column)
    if paths and id_column is not None:
        ids = [key for rows in unlabeled for key in rows.ids(id_column) if key]
        # A few entries may be listed twice; numbers that start again in each file repeat often.
        verdicts.ids_repeat = len(set(ids)) < 0.99 * len(ids)
    placed = []
    for file in open_files(paths, ReadOptions(known_names=(column, "rank"))):
        chunks = list(file.chunks())
        values = _meanings(chunks, column)
        placed += [verdicts.add(rows, column, values, files) for rows in chunks]
    if paths and not verdicts.by_key:
        warn(f"column {quote(column)} holds no verdict, so no row counts as reviewed")
    return verdicts, [part for part in placed if len(part.rows)]
