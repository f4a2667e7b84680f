"""A file that is added again: which of its records the review has, and what they bring.

A file comes again if, under the same name and on the same rows, it has the records of an earlier
one. Those that contradict no cell of theirs fill them in, and are not records a second time.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.decisions import joined_notes
from pu_svm._app.dataset.tool_notes import IMPORTED_NOTES
from pu_svm._app.io.batch import PLACES_PER_FILE
from pu_svm._app.io.references import OWN_FIELDS, column_for, with_other_tags
from pu_svm._app.review.file.records import as_batch
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import MISSING

# Two versions of these cells never contradict each other, and are joined.
_JOINERS: dict[str, Callable[[str, str], str]] = {
    OWN_FIELDS: with_other_tags,
    IMPORTED_NOTES: joined_notes,
}
_ELLIPSIS = ". \u2026"  # An abstract that was cut short may end in these characters.


def plain_name(file: str) -> str:
    """A file's name without its folder, or the number that a review gave it."""
    return PureWindowsPath(re.sub(r" \(\d+\)$", "", file)).name


@dataclass(frozen=True)
class Versions:
    """The cells of a review's records, followed by those of the records that are being added.

    `old` and `new` are positions in `table`, and name pairs of records.
    """

    table: pa.Table
    ids: Sequence[str]  # the columns of ids
    missing: tuple[str, ...]  # the user's words for no value

    def repeats(self, old: Integers, new: Integers) -> Integers:
        """For each of a file's records `old`, the one of `new` that repeats it, or -1.

        Records that have ids or titles may be in another order, and some may have changed. Others
        must all agree, row for row.
        """
        title = column_for("title", self.table.column_names)
        for name in filter(self.table.column_names.__contains__, [*self.ids, title]):
            ours, theirs = self._texts(name, old), self._texts(name, new)
            our_order, their_order = pc.sort_indices(ours), pc.sort_indices(theirs)
            if _is_filled(ours).all() and ours.take(our_order) == theirs.take(their_order):
                paired = np.empty_like(new)
                paired[our_order.to_numpy()] = new[their_order.to_numpy()]
                return np.where(self._agree(old, paired), paired, -1)
        return new if self._agree(old, new).all() else np.full(len(new), -1)

    def filled(self, old: Integers, new: Integers) -> tuple[Mask, pa.Table]:
        """Which of the records `old` gain something, and the cells of them all."""
        table = self.table.take(old)
        gains = np.zeros(len(old), bool)
        for name, ours, theirs in self._differing(old, new):
            if name in _JOINERS:
                pairs = zip(ours.to_pylist(), theirs.to_pylist(), strict=True)
                column = pa.array([_JOINERS[name](*pair) for pair in pairs], ours.type)
                is_fuller = _lengths(column) > _lengths(ours)
            else:
                is_fuller = _lengths(theirs) > _lengths(ours)
                column = self.table[name].take(np.where(is_fuller, new, old))
            table = table.set_column(table.column_names.index(name), name, column)
            gains |= is_fuller
        return gains, table

    def _agree(self, old: Integers, new: Integers) -> Mask:
        agree = np.ones(len(old), bool)
        abstract = column_for("abstract", self.table.column_names)
        for name, ours, theirs in self._differing(old, new):
            if name in _JOINERS:
                continue
            differ = pc.not_equal(ours, theirs).to_numpy(zero_copy_only=False)
            differ &= _is_filled(ours) & _is_filled(theirs)
            if name == abstract:
                for index in np.flatnonzero(differ & agree):
                    short, long = sorted((ours[index].as_py(), theirs[index].as_py()), key=len)
                    differ[index] = not long.startswith(short.rstrip(_ELLIPSIS))
            agree &= ~differ
            if not agree.any():
                break
        return agree

    def _differing(self, old: Integers, new: Integers) -> Iterator[tuple[str, pa.Array, pa.Array]]:
        """The name and both versions of each column that is not the same in all the pairs."""
        for name, column in zip(self.table.column_names, self.table.columns, strict=True):
            if name and column.take(old) != column.take(new):
                yield name, self._texts(name, old), self._texts(name, new)

    def _texts(self, name: str, records: Integers) -> pa.Array:
        """A cell that stands for no value is blank."""
        rows = replace(as_batch(self.table.select([name]).take(records)), missing=self.missing)
        texts = rows.text_array(name).cast(pa.large_string())
        return pc.if_else(pc.is_in(pc.utf8_lower(texts), pa.array(MISSING)), "", texts)


def find_repeats(
    versions: Versions, files: Sequence[str], places: Integers, positions: Integers, n_earlier: int
) -> Integers:
    """For each record that is being added, the number of the record that it repeats, or -1.

    `files` and `places` are those of all records, of which the first `n_earlier` are the review's.
    `positions` has where their cells are in `versions`.
    """
    starts = places.searchsorted(np.arange(len(files) + 1) * PLACES_PER_FILE)
    n_files = int(places[n_earlier] // PLACES_PER_FILE)
    names = [plain_name(file) for file in files]
    repeated = np.full(len(places), -1)
    for later in range(n_files, len(files)):
        for earlier in [file for file in range(n_files) if names[file] == names[later]]:
            old = np.arange(starts[earlier], starts[earlier + 1])
            same_rows = places[old] + (later - earlier) * PLACES_PER_FILE
            if len(old) and np.isin(same_rows, places[n_earlier:]).all():
                found = versions.repeats(positions[old], positions[places.searchsorted(same_rows)])
                new = n_earlier + found[found >= 0] - positions[n_earlier]
                repeated[new] = old[found >= 0]
    return repeated[n_earlier:]


def _lengths(texts: pa.Array) -> Integers:
    return pc.utf8_length(texts).to_numpy()


def _is_filled(texts: pa.Array) -> Mask:
    return _lengths(texts) > 0
