"""Telling a sheet of other rows from one whose cells were only reformatted or corrected."""

from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

import numpy as np

from pu_svm._app.dataset.sheets.mangling import comparable, could_be_reformatted, could_be_shown_as
from pu_svm._app.io import cells

# A sheet is of other rows if more than this share of its first so many lines are unlike theirs.
_MOST_UNLIKE = 2 / 3
_MOST_LINES_COMPARED = 200
_MOST_LINES_CORRECTED = 4  # Nobody corrects a slip in nearly every line of a longer sheet.
_LEAST_LIKENESS = 0.85  # A corrected text keeps this share of its characters.
_MOST_CHARACTERS_COMPARED = 500

Pairs = dict[int, tuple[str, str]]  # for some lines, the cell on the sheet and that of the row


def foreign_cell(columns: Mapping[str, Pairs], lines: Sequence[int]) -> tuple[str, int] | None:
    """If the lines are plainly of other rows, the column and the line of a cell that shows it."""
    lines = lines[:_MOST_LINES_COMPARED]
    evidence = {name: _evidence(pairs, lines) for name, pairs in columns.items()}
    unlike = np.flatnonzero(np.sum(list(evidence.values()), axis=0) < 0)
    if len(unlike) <= _MOST_UNLIKE * len(lines):
        return None
    return min(evidence, key=lambda name: evidence[name][unlike[0]]), lines[unlike[0]]


def _evidence(pairs: Pairs, lines: Sequence[int]) -> list[float]:
    """How much one column says that each line is of its row; or, below zero, that it is not.

    A cell counts by its length, and for less if other lines' rows have the same.
    """
    compared = [pairs.get(line, ("", "")) for line in lines]
    counts = Counter(own for _, own in compared)
    may_be_corrected = len(lines) <= _MOST_LINES_CORRECTED
    evidence = []
    for given, own in compared:
        weight = min(len(given), len(own)) / counts[own]
        if could_be_shown_as(comparable(given), comparable(own)):
            evidence.append(weight)
        elif cells.is_missing(given) or cells.is_missing(own) or could_be_reformatted(given, own):
            evidence.append(0)
        else:
            evidence.append(0 if may_be_corrected and _differ_by_a_slip(given, own) else -weight)
    return evidence


def _differ_by_a_slip(given: str, own: str) -> bool:
    first, second = (text[:_MOST_CHARACTERS_COMPARED].casefold() for text in (given, own))
    return SequenceMatcher(None, first, second, autojunk=False).ratio() >= _LEAST_LIKENESS
