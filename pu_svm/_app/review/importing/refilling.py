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
from pu_svm._app.dataset.fingerprints import fingerprints
from pu_svm._app.dataset.identity import marked
from pu_svm._app.dataset.roles import id_names
from pu_svm._app.dataset.tool_notes import IMPORTED_NOTES
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.references import OWN_FIELDS, column_for, with_other_tags
from pu_svm._app.review.file.contents import Contents, ReviewSettings, StoredRows
from pu_svm._app.review.file.records import as_batch, stack_tables
from pu_svm._app.review.file.state import State
from pu_svm._app.review.importing.new_records import (
    as_read,
    cells_of,
    features_of,
    file_names,
    save_later,
)
from pu_svm._base.messages import count_of, warn
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import MISSING

# Two versions of these cells never contradict each other, and are joined.
_JOINERS: dict[str, Callable[[str, str], str]] = {
    OWN_FIELDS: with_other_tags,
    IMPORTED_NOTES: joined_notes,
}
_FINGERPRINT = "(fingerprint)"  # This column stands for the cells of a matrix.
_ELLIPSIS = ". \u2026"  # An abstract that was cut short may end in these characters.


@dataclass(frozen=True)
class _Versions:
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


def fill_in(
    state: State, chunks: list[Batch], settings: ReviewSettings
) -> tuple[list[Batch], list[Batch]]:
    """Fill in the records of the files that come again.

    Gives the rows that repeat those records, at their places, and the other rows.
    """
    contents, origins = state.contents, state.contents.origins
    if {_plain_name(rows.file) for rows in chunks}.isdisjoint(map(_plain_name, origins.files)):
        return [], chunks
    records = contents.records_as_read()
    versions = _versions(contents, records, chunks, settings)
    n_held, n_new = len(records.places), sum(map(len, chunks))
    # Version 1 kept no cells of duplicates, so those of their rows stand in for them.
    of_rows = contents.places[origins.positions]
    held = np.where(np.isin(origins.places, records.places), origins.places, of_rows)
    positions = np.append(records.places.searchsorted(held), n_held + np.arange(n_new))
    places = np.concatenate([origins.places, *(rows.places for rows in chunks)])
    files = file_names(origins.files, chunks)
    repeated = _find_repeats(versions, files, places, positions, len(origins.places))
    is_repeat = repeated >= 0
    if not is_repeat.any():
        return [], chunks

    old = positions[repeated[is_repeat]]
    gains, filled = versions.filled(old, n_held + np.flatnonzero(is_repeat))
    if gains.any():
        names = [name for name in filled.column_names if name != _FINGERPRINT]
        _save_filled(state, records, old[gains], filled.select(names).filter(gains), settings)
    _warn_of_repeats(int(is_repeat.sum()), int(gains.sum()), int((~is_repeat).sum()))
    # A place counts from the first file's first row, so it serves as a row of that file.
    at = np.split(origins.places[repeated], np.cumsum([len(rows) for rows in chunks])[:-1])
    moved = [replace(rows, file_index=0, row=own) for rows, own in zip(chunks, at, strict=True)]
    repeats = [rows for rows in marked(moved, is_repeat) if len(rows)]
    new = [rows for rows in marked(chunks, ~is_repeat) if len(rows)]
    indices = sorted({rows.file_index for rows in new})
    n_files = len(origins.files)
    return repeats, [replace(r, file_index=n_files + indices.index(r.file_index)) for r in new]


def _versions(
    contents: Contents, records: StoredRows, chunks: Sequence[Batch], settings: ReviewSettings
) -> _Versions:
    preparation = contents.preparation
    table = stack_tables([records.table, cells_of(chunks, preparation, settings["decimal"])])
    if preparation.takes_matrix:
        hashes = [records.metadata["fingerprint"], *(fingerprints(rows, ()) for rows in chunks)]
        table = table.append_column(_FINGERPRINT, pa.array(np.concatenate(hashes)))
    return _Versions(table, id_names(preparation.columns), tuple(settings["missing"]))


def _save_filled(
    state: State, records: StoredRows, which: Integers, cells: pa.Table, settings: ReviewSettings
) -> None:
    """Give some of the review's `records` these `cells`, and the features that follow from them."""
    contents = state.contents
    filled = replace(records.take(which), table=cells)
    if not contents.preparation.takes_matrix:
        rows = as_read(cells, settings)
        features, margins = features_of([rows], contents.preparation, contents.first_fit)
        metadata = filled.metadata
        if margins is not None:  # A known row's margin is out of fold, so it stays.
            margins = np.where(metadata["known"], metadata["first_margin"], margins)
            metadata = metadata | {"first_margin": margins}
        filled = StoredRows(cells, metadata, features)
    sources = np.arange(len(records.places))
    sources[which] = len(sources) + np.arange(len(which))
    records = records.followed_by(filled).take(sources)
    save_later(state, "fill", records, contents.by_rules, contents.doubtful, settings)


def _warn_of_repeats(n_repeats: int, n_filled: int, n_others: int) -> None:
    if n_filled or n_others:
        warn(
            f"{count_of(n_repeats, 'record')} came again under the same file name, and"
            f" {n_filled:,} of them brought more cells"
            + (f"; added the {n_others:,} that are new or changed" if n_others else "")
        )


def _plain_name(file: str) -> str:
    """A file's name without its folder, or the number that a review gave it."""
    return PureWindowsPath(re.sub(r" \(\d+\)$", "", file)).name


def _find_repeats(
    versions: _Versions, files: Sequence[str], places: Integers, positions: Integers, n_earlier: int
) -> Integers:
    """For each record that is being added, the number of the record that it repeats, or -1.

    `files` and `places` are those of all records, of which the first `n_earlier` are the review's.
    `positions` has where their cells are in `versions`.
    """
    starts = places.searchsorted(np.arange(len(files) + 1) * PLACES_PER_FILE)
    n_files = int(places[n_earlier] // PLACES_PER_FILE)
    names = [_plain_name(file) for file in files]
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
