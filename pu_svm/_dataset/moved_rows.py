"""Noticing that the pile has changed since a list without ids was made.

Such a list's verdicts are joined by file and row. Any of the pile's columns that it kept can show
that they would now land on other rows.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from pu_svm._dataset.labeling import Labeler
from pu_svm._dataset.pile import Pile
from pu_svm._dataset.sheets import PlacedVerdicts, output_name
from pu_svm._io import cells
from pu_svm._io.batch import Batch
from pu_svm._io.messages import quote
from pu_svm._io.spreadsheet import unprotect


def _comparable(text: str) -> str:
    with suppress(ValueError):
        return cells.number_to_text(float(text))
    return cells.to_key(unprotect(text))


def comparable_values(rows: Batch, name: str) -> np.ndarray:
    codes, texts = rows.text_codes(name)
    return np.array(list(map(_comparable, texts)), object)[codes]


def is_rounded(listed: str, own: str) -> bool:
    """A spreadsheet saves a number as it showed it."""
    with suppress(ValueError):
        return round(float(own), len(listed.partition(".")[2])) == float(listed)
    return False


def _look_up(
    labeler: Labeler, places: np.ndarray, wanted: dict[str, set[str]], rows: Batch
) -> dict[str, tuple[dict[int, str], set[str]]]:
    """For each column: its values at `places`, and those of the `wanted` that it has anywhere."""
    rows = labeler.align(rows)
    at = np.isin(rows.places, places)
    columns = {name: comparable_values(rows, name) for name in wanted if rows.has(name)}
    return {
        name: (dict(zip(rows.places[at], own[at], strict=True)), wanted[name].intersection(own))
        for name, own in columns.items()
    }


def check_places(lists: Sequence[PlacedVerdicts], pile: Pile, labeler: Labeler) -> None:
    for listed, places, verdict_column in lists:
        names = [n for n in labeler.names if listed.has(output_name(n))]
        names = [n for n in names if cells.fold(n) != cells.fold(verdict_column)]
        kept = {
            name: comparable_values(listed, output_name(name))
            for name in names
            if name != labeler.column
        }
        if not kept:
            continue
        wanted = {name: set(values) for name, values in kept.items()}
        parts = list(pile.map(partial(_look_up, labeler, places, wanted), "checking rows"))
        for name, values in kept.items():
            found = [part[name] for part in parts if name in part]
            at_place = {place: value for own, _ in found for place, value in own.items()}
            # A value that the pile has nowhere was reformatted or corrected, rather than moved.
            in_pile = set().union(*(present for _, present in found))
            for index, (place, value) in enumerate(zip(places, values, strict=True)):
                own = at_place.get(place, value)
                if own != value and value in in_pile and not is_rounded(value, own):
                    raise listed.error(
                        index,
                        f"{quote(name)} is {quote(value)} here, but {quote(own)} in that row of the"
                        " pile. The list has no ids, and rows have been sorted, added or removed"
                        " since it was made, so its verdicts would land on other rows. Use the"
                        " pile as it was; or, if only that cell changed, correct the list",
                    )
