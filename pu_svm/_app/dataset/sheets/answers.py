"""Reading back a sheet: a ranked list or a review's batch on which people wrote their verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pu_svm._app.dataset.inputs import Given
from pu_svm._app.dataset.sheets.locating import Lookup, Places, locate, sheet_texts
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.frames import Frame
from pu_svm._app.io.names import NameIndex
from pu_svm._app.io.options import ReadOptions
from pu_svm._base.messages import quote
from pu_svm._base.words import BLANK, WORDS, BadVerdict, codes_of_words

_ACTIONS = ("record", "settle", "undo")


class Answer(NamedTuple):
    """What one line of a sheet says of one row."""

    place: int  # It is one of `Batch.places`.
    code: int
    reviewer: str = ""  # It is empty if the line names nobody.
    note: str = ""
    exclusion_reason: str = ""
    # Only a review's exported log has these two.
    action: str = "record"
    time: str = ""


def _chunks(sources: Sequence[Given], *names: str) -> Iterator[list[Batch]]:
    """The chunks of each sheet. The last batch of a review is empty, and a loop may record it."""
    for file in open_files(sources, ReadOptions(known_names=(*names, "row", "rank"))):
        if not isinstance(file.source, Frame) or len(file.source):
            yield list(file.chunks())


def _codes(chunks: Sequence[Batch], column: str) -> list[np.ndarray]:
    coded = [rows.key_codes(column) for rows in chunks]
    try:
        codes = codes_of_words(key for _, keys in coded for key in keys)
    except BadVerdict as bad:
        rows = next(rows for rows in chunks if bad.key in rows.key_codes(column)[1])
        raise rows.error(rows.keys(column).tolist().index(bad.key), str(bad)) from None
    return [np.array([codes[key] for key in keys], np.int8)[places] for places, keys in coded]


def _answers_on(
    rows: Batch, places: list[Places], codes: list[int], own: NameIndex
) -> Iterator[tuple[int, Answer]]:
    """An answer for each row that a line names, with the index of the line."""

    def about_verdict(name: str) -> list[str]:
        # A plain column "note" or "reviewer" is about the verdict, unless the pile has one too.
        is_plain = not rows.has(f"verdict_{name}") and not own.find(name)
        return sheet_texts(rows, name if is_plain else f"verdict_{name}")

    is_log = rows.has("verdict_action")
    reviewers = about_verdict("reviewer")
    if rows.has("verdict_time") and not is_log:  # Such an export joins all who judged a row.
        reviewers = ["" if "; " in name else name for name in reviewers]
    actions = [action.lower() or "record" for action in sheet_texts(rows, "verdict_action")]
    for index, action in enumerate(actions):
        if action not in _ACTIONS:
            raise rows.error(index, f"the action {quote(action)} is not record, settle or undo")
    times = sheet_texts(rows, "verdict_time") if is_log else [""] * len(rows)
    reasons = sheet_texts(rows, "exclusion_reason")
    notes = about_verdict("note")

    for index, (named, code) in enumerate(zip(places, codes, strict=True)):
        if named is None and code != BLANK:
            raise rows.error(index, f"the verdict {quote(WORDS[code])} names no row")
        for place in named or ():
            answer = Answer(
                place=place,
                code=code,
                reviewer=reviewers[index],
                note=notes[index],
                exclusion_reason=reasons[index],
                action=actions[index],
                time=times[index],
            )
            yield index, answer


def read_answers(
    sources: Sequence[Given], lookup: Lookup, column: str = "verdict", with_blanks: bool = False
) -> list[Answer]:
    """The verdicts of some sheets, in their order. The first bad line raises an error.

    A reviewer has one answer for a row, except in an exported log, whose every line is kept.
    """
    answers: list[Answer] = []
    positions: dict[tuple[int, str], int] = {}
    own = NameIndex(lookup.names)
    for chunks in _chunks(sources, column):
        codes = _codes(chunks, column)
        is_log = chunks[0].has("verdict_action")
        wanted = [(own_codes != BLANK) | (with_blanks or is_log) for own_codes in codes]
        located = locate(chunks, wanted, lookup, column)
        for (rows, places), own_codes, used in zip(located, codes, wanted, strict=True):
            for index, answer in _answers_on(rows, places, own_codes[used].tolist(), own):
                key = answer.place, answer.reviewer
                if is_log:
                    answers.append(answer)
                elif key not in positions:
                    positions[key] = len(answers)
                    answers.append(answer)
                elif answers[positions[key]].code == BLANK:
                    answers[positions[key]] = answer
                elif answer.code not in (BLANK, answers[positions[key]].code):
                    raise rows.error(index, "this row has another verdict on an earlier line")
    return answers


def _located(chunks: Sequence[Batch], lookup: Lookup) -> list[list[int]]:
    """For each line of a sheet, the places of the rows that it names."""
    found = locate(chunks, [np.ones(len(rows), bool) for rows in chunks], lookup)
    return [named or [] for _, places in found for named in places]


def read_places(sources: Sequence[Given], lookup: Lookup) -> list[int]:
    """The place of the row that each line names, whatever its verdict."""
    lines = (named for chunks in _chunks(sources) for named in _located(chunks, lookup))
    return [place for named in lines for place in named]


def read_pairs(sources: Sequence[Given], lookup: Lookup) -> tuple[list[int], list[int] | None]:
    """As `read_places`, with the other place of each line if the sheets list duplicates."""
    chunks = [rows for of_sheet in _chunks(sources) for rows in of_sheet]
    if not any(rows.has("duplicate_row") for rows in chunks):
        lines = (named for rows in chunks for named in _located([rows], lookup))
        return [place for named in lines for place in named], None
    firsts, seconds = [], []
    for rows in chunks:
        records = _located([_side(rows, prefix="")], lookup)
        duplicates = _located([_side(rows, prefix="duplicate_")], lookup)
        for index, (first, second) in enumerate(zip(records, duplicates, strict=True)):
            if len(first) != len(second):
                raise rows.error(index, "it names only one of its two records")
            firsts += first
            seconds += second
    return firsts, seconds


def _side(rows: Batch, prefix: str) -> Batch:
    own = {name: rows.arrow(prefix + name) for name in ("file", "row")}
    return replace(rows, columns=Columns.of(own), nested=Columns())
