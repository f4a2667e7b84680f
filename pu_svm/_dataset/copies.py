"""Exact copies of a row, told apart from rows that are equal by chance.

A copy in another fold gives its twin away, and a known positive that is listed twice counts twice.
In a table of a few coarse columns, though, equal rows are separate things, and must be left alone.
So equal rows count as copies only if chance would hardly have made them: the product of how common
each of their values is, times the number of rows, must be tiny. Columns that depend on each other
fool that product, so the table must also hold far more twins than its near twins would suggest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pu_svm._dataset.dataset import Dataset
from pu_svm._dataset.hashing import cell_hashes, entry_hashes, fingerprints, mix
from pu_svm._dataset.overlap import warn_of_copies
from pu_svm._dataset.roles import FEATURE_ROLES, Column
from pu_svm._dataset.same_reference import first_linked, reference_keys, signatures
from pu_svm._io.batch import Batch
from pu_svm._io.messages import count_of, warn

# The chance twins that a row may expect, if its twin is to count as a copy: where near twins vouch
# for the product, and where nothing does.
MOST_CHANCE_TWINS, MOST_UNCHECKED_CHANCE_TWINS = 1e-2, 1e-4
LEAST_EXCESS = 4  # of the twins in a table, over the number that its near twins suggest
MOST_COLUMNS_FOR_CHANCE = 50  # wider rows are not searched for near twins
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


def _log_chances(rows: Dataset, distinct: np.ndarray) -> Iterator[np.ndarray]:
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


def _twins_by_chance(cells: list[np.ndarray]) -> float:
    """From the distinct rows that differ in one column alone: how many twins chance makes."""
    terms = [mix(values, place) for place, values in enumerate(cells)]
    whole, expected = np.sum(terms, axis=0, dtype=np.uint64), [0.0]
    for term in terms:
        counts = np.unique(term, return_counts=True)[1]
        agreement = (counts * (counts - 1.0)).sum() / len(term) ** 2
        n_near_twins = len(term) - len(np.unique(whole - term))
        # A nearly constant column says little about chance.
        expected.append(n_near_twins * min(agreement / (1 - agreement), 1))
    return max(expected)


def _with_too_many_twins(rows: Dataset, hashes: np.ndarray, columns: list[Column]) -> np.ndarray:
    """The rows with a twin, where there are more of them than chance explains: among the known
    rows, among the others, or between the two."""
    cells = [rows.collect(partial(cell_hashes, column=column)) for column in columns]

    def too_many(twins: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The rows `among` those that have one of these hashes, or none if they are few."""
        distinct = np.flatnonzero(among)[np.unique(hashes[among], return_index=True)[1]]
        expected = _twins_by_chance([own[distinct] for own in cells]) if len(twins) else 0
        return among & np.isin(hashes, twins) & (len(twins) >= LEAST_EXCESS * expected)

    sides = rows.labeled, ~rows.labeled
    within = [np.unique(hashes[side][_repeats(hashes, side)[side]]) for side in sides]
    between = np.intersect1d(*(hashes[side] for side in sides))
    found = [*map(too_many, within, sides), too_many(between, np.ones(len(hashes), bool))]
    return np.any(found, axis=0)


def _sets_of_copies(rows: Dataset, hashes: np.ndarray) -> np.ndarray:
    """For each row, the first row of which it is a copy, or else itself."""
    sets = np.arange(len(hashes))
    _, first, places, counts = np.unique(hashes, True, True, True)
    columns = [column for column in rows.columns if column.role in FEATURE_ROLES]
    suspect, most = counts[places] > 1, MOST_UNCHECKED_CHANCE_TWINS
    if suspect.any() and 1 < len(columns) <= MOST_COLUMNS_FOR_CHANCE:
        suspect, most = _with_too_many_twins(rows, hashes, columns), MOST_CHANCE_TWINS
    if not suspect.any():
        return sets
    log_twins = np.full(len(first), np.log(len(hashes)))
    could_be_chance = suspect.copy()
    for log_chances in _log_chances(rows, first):
        log_twins += log_chances
        could_be_chance &= log_twins[places] > np.log(most)
        if not could_be_chance.any():
            break
    copies = np.flatnonzero(suspect & ~could_be_chance)
    _, first_copy, own = np.unique(hashes[copies], True, True)
    sets[copies] = copies[first_copy[own]]
    return sets


def _repeats(sets: np.ndarray, among: np.ndarray) -> np.ndarray:
    repeats = among.copy()
    repeats[np.flatnonzero(among)[np.unique(sets[among], return_index=True)[1]]] = False
    return repeats


def hashes_and_sets(rows: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Two numbers for each row: equal rows share the first, and only copies the second."""
    hashes = rows.collect(partial(fingerprints, columns=rows.columns, fold_text=False))
    sets = _sets_of_copies(rows, hashes)
    if rows.row_filter.overlap.references is not None:
        sets = first_linked(1 + sets, *reference_keys(rows.collect(signatures)))
    return hashes, np.unique(sets, return_inverse=True)[1]


def find_copies(rows: Dataset) -> Copies:
    hashes, sets = hashes_and_sets(rows)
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
        share = rows.is_open.sum() / rows.n_open
        warn_of_copies(hashes[rows.is_open], hashes[rows.labeled], share)
    _warn_if_many(copies, rows)
    return copies


def _warn_if_many(copies: Copies, rows: Dataset) -> None:
    n_repeats = int(_repeats(copies.sets, rows.labeled).sum())
    if n_repeats > SHARE_WORTH_A_WARNING * rows.labeled.sum():
        effect = "count once" if copies.repeated_known.any() else "share a fold"
        warn(f"{count_of(n_repeats, 'known positive')} are exact copies of others; copies {effect}")
    are_many = copies.n_in_pile > SHARE_WORTH_A_WARNING * rows.is_open.sum()
    if are_many and not rows.inputs.merges_copies:
        warn(
            f"{count_of(copies.n_in_pile, 'unlabeled row')} are copies of others; copies share a"
            " fold, and each is listed and counted as a row. A review offers and counts them once"
        )
