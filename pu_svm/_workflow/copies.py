"""Exact copies of a row, told apart from rows that are equal by chance.

A copy in another fold gives its twin away, and a known positive that is listed twice counts twice.
In a table of a few coarse columns, though, equal rows are separate things, and must be left alone.
So equal rows count as copies only if chance would hardly have made them: the product of how common
each of their values is, times the number of rows, must be tiny.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pu_svm._features.roles import FEATURE_ROLES
from pu_svm._io.batch import Batch
from pu_svm._io.messages import count_of, warn
from pu_svm._workflow.gathering import TrainingRows
from pu_svm._workflow.hashing import cell_hashes, entry_hashes, fingerprints
from pu_svm._workflow.overlap import warn_of_copies

# The expected number of chance twins below which a twin is a copy. Columns that depend on each
# other make chance twins commoner than the product says, so this leaves room for a factor of 100.
MOST_CHANCE_TWINS = 1e-4
BITS_PER_CHARACTER = 1.0  # Shannon's estimate for English: short texts do recur by chance
SHARE_WORTH_A_WARNING = 0.1


@dataclass(frozen=True)
class Copies:
    sets: np.ndarray  # a number for each row, which its copies share
    repeated_known: np.ndarray  # known rows that repeat an earlier one
    of_known: np.ndarray  # open rows that are a known positive over again
    n_equal_to_known: int  # open rows that equal one, be it by chance
    n_in_pile: int  # open rows that repeat an earlier open row

    def weights(self, given: np.ndarray | None) -> np.ndarray | None:
        """A known positive counts once, so its copies get the weight zero."""
        counts = ~(self.repeated_known | self.of_known)
        return given if counts.all() else counts * (1.0 if given is None else given)

    def groups(self, given: np.ndarray | None) -> np.ndarray | None:
        """Groups for the folds that split neither the given groups nor any set of copies."""
        n_rows = len(self.sets)
        if self.sets.max() == n_rows - 1:
            return given
        if given is None:
            return self.sets
        links = sparse.coo_matrix((np.ones(n_rows), (self.sets, n_rows + given)), (2 * n_rows,) * 2)
        return connected_components(links, directed=False)[1][self.sets]


def _log_shares(values: np.ndarray, n_rows: int) -> np.ndarray:
    """For the values of distinct rows: the log of the chance that another row has the same."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    any_match = max((counts * (counts - 1.0)).sum(), 1) / n_rows**2
    return np.log(np.maximum((counts[places] - 1) / n_rows, any_match))


def _text_lengths(name: str, chunk: Batch) -> np.ndarray:
    return pc.utf8_length(chunk.text_array(name)).to_numpy()


def _log_chances(rows: TrainingRows, distinct: np.ndarray) -> Iterator[np.ndarray]:
    """For each column in turn, the log of the chance that another row matches each distinct one."""
    if rows.chunks[0].matrix is not None:
        matrix = rows.collect(lambda chunk: chunk.matrix)[distinct]
        matrix.eliminate_zeros()
        _, places, counts = np.unique(entry_hashes(matrix), return_inverse=True, return_counts=True)
        owners = np.repeat(np.arange(len(distinct)), np.diff(matrix.indptr))
        yield np.bincount(owners, np.log(counts[places] / len(distinct)), len(distinct))
        return
    for column in (column for column in rows.columns if column.role in FEATURE_ROLES):
        values = rows.collect(partial(cell_hashes, column=column))[distinct]
        log_shares = _log_shares(values, len(distinct))
        if column.role == "text":
            lengths = rows.collect(partial(_text_lengths, column.name))[distinct]
            _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
            by_length = -np.log(2) * BITS_PER_CHARACTER * lengths
            log_shares = np.where(counts[places] > 1, log_shares, by_length)
        yield log_shares


def _sets_of_copies(rows: TrainingRows, hashes: np.ndarray) -> np.ndarray:
    """For each row, the first row of which it is a copy, or else itself."""
    _, first, places, counts = np.unique(hashes, True, True, True)
    log_twins = np.full(len(first), np.log(len(hashes)))
    could_be_chance = counts > 1
    for log_chances in _log_chances(rows, first) if could_be_chance.any() else ():
        log_twins += log_chances
        could_be_chance &= log_twins > np.log(MOST_CHANCE_TWINS)
        if not could_be_chance.any():
            break
    return np.where(could_be_chance[places], np.arange(len(hashes)), first[places])


def _repeats(sets: np.ndarray, among: np.ndarray) -> np.ndarray:
    repeats = among.copy()
    repeats[np.flatnonzero(among)[np.unique(sets[among], return_index=True)[1]]] = False
    return repeats


def find_copies(rows: TrainingRows) -> Copies:
    hashes = rows.collect(partial(fingerprints, columns=rows.columns, fold_text=False))
    sets = np.unique(_sets_of_copies(rows, hashes), return_inverse=True)[1]
    # Rows with ids of their own are separate things, and a case-control sample must stay whole.
    # Such rows only share a fold.
    mergeable = np.full(len(sets), not rows.inputs.case_control)
    if (id_column := rows.row_filter.overlap.id_column) is not None:
        mergeable &= rows.collect(lambda chunk: chunk.ids(id_column) == "")
    of_known = mergeable & rows.is_open & np.isin(sets, sets[rows.labeled])
    n_in_pile = int(_repeats(sets, rows.is_open & ~of_known).sum())
    n_equal = int(np.isin(hashes[rows.is_open], hashes[rows.labeled]).sum())
    copies = Copies(sets, mergeable & _repeats(sets, rows.labeled), of_known, n_equal, n_in_pile)
    if not rows.inputs.case_control:
        warn_of_copies(sets[rows.is_open], sets[rows.labeled], rows.is_open.sum() / rows.n_open)
    _warn_if_many(copies, rows)
    return copies


def _warn_if_many(copies: Copies, rows: TrainingRows) -> None:
    n_repeats = int(_repeats(copies.sets, rows.labeled).sum())
    if n_repeats > SHARE_WORTH_A_WARNING * rows.labeled.sum():
        effect = "count once" if copies.repeated_known.any() else "share a fold"
        warn(f"{count_of(n_repeats, 'known positive')} are exact copies of others; copies {effect}")
    if copies.n_in_pile > SHARE_WORTH_A_WARNING * rows.is_open.sum():
        warn(
            f"{count_of(copies.n_in_pile, 'unlabeled row')} are exact copies of others; copies"
            " share a fold, and each is listed and counted as a row"
        )
