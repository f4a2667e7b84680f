"""Reading a batch on which a person has marked verdicts, and matching its lines to rows."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._dataset.for_review import codes_of_keys, is_rounded
from pu_svm._dataset.locating import comparable_values
from pu_svm._dataset.verdicts import BLANK, WORDS, YES, BadVerdict
from pu_svm._io import cells
from pu_svm._io.batch import Batch, NameIndex
from pu_svm._io.data_file import open_files
from pu_svm._io.frames import Frame
from pu_svm._io.messages import quote
from pu_svm._io.read_options import ReadOptions
from pu_svm._io.spreadsheet import unprotect
from pu_svm._review.file.contents import Contents
from pu_svm._review.file.records import Origins, Records, output_name
from pu_svm.exceptions import InputError

_MOST_COLUMNS_CHECKED = 8
_MOST_EDITED = 1 / 3  # of a batch's lines, in one column
_OUT_OF_STEP = "were some columns sorted without the others, or is this another review's batch?"


class Answer(NamedTuple):
    row: int  # its position in the review
    code: int
    reviewer: str
    note: str


def _texts(rows: Batch, name: str | None) -> list[str]:
    if name is None or not rows.has(name):
        return [""] * len(rows)
    texts = rows.text_array(name).to_pylist()
    return list(map(unprotect, texts)) if rows.format == "csv" else texts


def _find_file(name: str, origins: Origins) -> int | None:
    """The input of that name, even if it is written from another folder."""
    for form in (str, lambda path: os.path.basename(path.replace("\\", "/"))):
        matches = [index for index, file in enumerate(origins.files) if form(file) == form(name)]
        if len(matches) == 1:
            return matches[0]
    return None


def _by_place(rows: Batch, origins: Origins) -> list[int | None]:
    """None where the line gives no place."""
    names, numbers = _texts(rows, "file"), rows.keys("row")
    files = {name: _find_file(name, origins) for name in set(names)}
    positions: list[int | None] = []
    for index, (name, number) in enumerate(zip(names, numbers, strict=True)):
        if not (name or number):
            positions.append(None)
            continue
        if (file := files[name]) is None:
            raise rows.error(index, f"{quote(name, 200)} is not one of the review's files")
        position = origins.find(file, int(number)) if number.isdecimal() else None
        if position is None:
            raise rows.error(index, f"the review has no row {quote(number)} of {quote(name, 200)}")
        positions.append(position)
    return positions


def _owners_of(ids: Sequence[str], records: Records) -> dict[str, list[int]]:
    matches = pc.is_in(records.ids, pa.array(ids, records.ids.type))
    owners: dict[str, list[int]] = {}
    for position in np.flatnonzero(matches.to_numpy(zero_copy_only=False)).tolist():
        owners.setdefault(records.ids[position].as_py(), []).append(position)
    return owners


def _could_be_mangled(written: str, real: str) -> bool:
    """Spreadsheets turn 007 into 7, a long number into 1.2E+15, and 3-4 into a date."""
    if cells.to_key(written) == cells.to_key(real):
        return True
    return not written.isdecimal() and (cells.is_number(written) or cells.is_date(written))


def _check_cells(rows: Batch, positions: Sequence[int | None], records: Records) -> None:
    """With no id, only the rows' own cells can show that a batch's places are not this review's."""
    lines = [index for index, at in enumerate(positions) if at is not None]
    names = [name for name in records.names if output_name(name) in rows.columns]
    if not (lines and names):
        return
    stored = records.batch(np.array([positions[index] for index in lines]))
    for name in [name for name in names if name in stored.columns][:_MOST_COLUMNS_CHECKED]:
        given = comparable_values(rows, output_name(name))[lines]
        own = comparable_values(stored, name)
        odd = [k for k in np.flatnonzero(given != own) if not is_rounded(given[k], own[k])]
        if len(odd) > _MOST_EDITED * len(lines):
            # A value that the pile has nowhere was reformatted, rather than moved.
            in_pile = set(comparable_values(records.batch(), name))
            if len(moved := [k for k in odd if given[k] in in_pile]) > _MOST_EDITED * len(lines):
                raise rows.error(
                    lines[moved[0]], f"its {quote(name)} is that of another row; {_OUT_OF_STEP}"
                )


def locate(rows: Batch, records: Records) -> list[int | None]:
    """Each line's row in the review, by file and row or by id. Where both are given, they agree."""
    id_name = records.id_column and output_name(records.id_column)
    has_place, has_id = rows.has("file") and rows.has("row"), bool(id_name and rows.has(id_name))
    if not (has_place or has_id):
        by_id = f", or {quote(id_name)}" if id_name else ""
        raise InputError(f"{rows.file}: needs the columns 'file' and 'row'{by_id}")
    positions: list[int | None]
    positions = _by_place(rows, records.origins) if has_place else [None] * len(rows)
    if not (id_name and has_id):
        _check_cells(rows, positions, records)
        return positions
    ids = rows.id_array(id_name).to_pylist()
    ids = list(map(unprotect, ids)) if rows.format == "csv" else ids
    real = [None if at is None else records.ids[at].as_py() for at in positions]
    odd = [index for index, given in enumerate(ids) if given and given != real[index]]
    owners = _owners_of([ids[index] for index in odd], records) if odd else {}
    for index in odd:
        given, found = ids[index], owners.get(ids[index], [])
        if (at := positions[index]) is None:
            if len(found) != 1:
                cause = "several rows have" if found else "no row of the review has"
                raise rows.error(index, f"{cause} the id {quote(given)}; give its file and row")
            positions[index] = found[0]
        elif not _could_be_mangled(given, real[index] or "") and (
            found or not records.origins.has_duplicates(at)
        ):
            raise rows.error(
                index,
                f"its id is {quote(given)}, but that file and row have {quote(real[index])};"
                f" {_OUT_OF_STEP}",
            )
    return positions


def read_batches(sources: Sequence[Any], *names: str) -> Iterator[Batch]:
    for file in open_files(sources, ReadOptions(known_names=(*names, "row"))):
        # The last batch of a review is empty, and a loop may well record it.
        if not isinstance(file.source, Frame) or len(file.source.table):
            yield from file.chunks()


def rows_named(sources: Sequence[Any], records: Records) -> list[int]:
    found = (row for rows in read_batches(sources) for row in locate(rows, records))
    return [row for row in found if row is not None]


def _codes(chunks: Sequence[Batch], column: str) -> list[np.ndarray]:
    """A column is judged as a whole: a dash is a no beside a plus, and else a blank."""
    keys = [rows.keys(column) for rows in chunks]
    try:
        codes = codes_of_keys(np.concatenate(keys))
    except BadVerdict as bad:
        rows, own = next(pair for pair in zip(chunks, keys, strict=True) if bad.key in pair[1])
        raise rows.error(own.tolist().index(bad.key), str(bad)) from None
    return np.split(codes, np.cumsum(list(map(len, chunks)))[:-1])


def read_answers(
    sources: Sequence[Any], contents: Contents, column: str, reviewer: str, note: str
) -> list[Answer]:
    """Every line, blank ones too. The first bad line raises an error that names it."""
    records, chunks = contents.records, list(read_batches(sources, column))
    # Plain "note" and "reviewer" columns are about the verdict, unless the rows have their own.
    own = NameIndex(records.names)
    answers: dict[tuple[int, str], Answer] = {}
    for rows, codes in zip(chunks, _codes(chunks, column) if chunks else [], strict=True):
        names, notes = (
            _texts(
                rows, f"verdict_{name}" if rows.has(f"verdict_{name}") or own.find(name) else name
            )
            for name in ("reviewer", "note")
        )
        for index, (row, code) in enumerate(
            zip(locate(rows, records), codes.tolist(), strict=True)
        ):
            if row is None or contents.known[row]:
                if code == BLANK or (row is not None and code == YES):
                    continue
                cause = "names no row" if row is None else "is on a known positive"
                raise rows.error(index, f"the verdict {quote(WORDS[code])} {cause}")
            # An export joins the names of all who judged a row.
            name = "" if "; " in names[index] and rows.has("verdict_time") else names[index]
            answer = Answer(row, code, name or reviewer, notes[index] or note)
            earlier = answers.setdefault((row, answer.reviewer), answer)
            if earlier.code == BLANK:
                answers[row, answer.reviewer] = answer
            elif code not in (BLANK, earlier.code):
                raise rows.error(index, "this row has another verdict earlier in the batch")
    return list(answers.values())


def lines_with_verdicts(path: str) -> set[tuple[str, str, str]]:
    """The file, the row and the verdict of each filled line of a saved batch."""
    lines = set()
    for rows in read_batches([path], "verdict"):
        if all(map(rows.has, ("file", "row", "verdict"))):
            columns = _texts(rows, "file"), rows.keys("row"), rows.keys("verdict")
            lines |= {line for line in zip(*columns, strict=True) if line[2]}
    return lines
