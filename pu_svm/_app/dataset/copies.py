"""Telling copies and later versions of a row from rows that are equal to it by chance.

In a table of a few coarse columns, equal rows are separate things, and must be left alone. So equal
rows count as copies only if chance would hardly have made them: the product of how common each of
their values is, times the number of rows, must be tiny. Columns that depend on each other fool that
product, so the table must also hold far more equal rows than its nearly equal rows would suggest.

A pile that includes the known rows shows it in one more way: far too many of them have exactly one
equal in it. That one is then the known row itself, however coarse the columns.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from pu_svm._app.dataset.fingerprints import entry_hashes, feature_hashes, fingerprints, mix
from pu_svm._app.dataset.roles import FEATURE_ROLES, Column
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import stack
from pu_svm._base.types import Floats, Integers, Mask

# Equal rows are copies only if fewer than this many other rows would equal them by chance.
_MOST_CHANCE_TWINS = 1e-2
# The same limit, for a table whose nearly equal rows cannot be used to check that figure.
_MOST_UNCHECKED_CHANCE_TWINS = 1e-4
# The equal rows must outnumber, by this factor, those that the nearly equal rows would suggest.
_LEAST_EXCESS = 4
# A wider table is not searched for nearly equal rows.
_MOST_COLUMNS_FOR_CHANCE = 50
# Shannon's estimate of the information in English text. At this rate, two short texts can be equal
# by chance.
_BITS_PER_CHARACTER = 1.0
# A revised sequence keeps more than this share of the shorter version's runs of so many letters.
_LEAST_SHARE_KEPT = 0.5
_RUN_LENGTH = 12
_MOST_LETTERS_COMPARED = 100_000  # Each run takes about a hundred bytes.


def are_versions(
    chunks: Sequence[Batch], columns: Sequence[Column], rows: Integers, partners: Integers
) -> Mask:
    """Whether each row differs from its partner only in blank cells, or by a revised sequence."""
    are_alike = np.ones(len(rows), bool)
    for column in columns:
        if column.role not in FEATURE_ROLES or not are_alike.any():
            continue
        hashes = stack([feature_hashes(part, column, fold_text=True) for part in chunks])
        is_blank = stack([_is_blank(part, column) for part in chunks])
        differ = (hashes[rows] != hashes[partners]) & ~is_blank[rows] & ~is_blank[partners]
        if column.role == "sequence":
            texts = stack([part.texts(column.name) for part in chunks])
            for pair in np.flatnonzero(differ & are_alike):
                differ[pair] = not _is_revision(texts[rows[pair]], texts[partners[pair]])
        are_alike &= ~differ
    return are_alike


def _is_blank(rows: Batch, column: Column) -> Mask:
    codes, texts = rows.text_codes(column.name)
    return np.array([cells.is_missing(text) for text in texts], bool)[codes]


def _is_revision(one: str, other: str) -> bool:
    ours, theirs = (
        {text[start : start + _RUN_LENGTH] for start in range(len(text) - _RUN_LENGTH + 1)}
        for text in (one[:_MOST_LETTERS_COMPARED].upper(), other[:_MOST_LETTERS_COMPARED].upper())
    )
    return len(ours & theirs) > _LEAST_SHARE_KEPT * min(len(ours), len(theirs))


def find_copies(
    chunks: Sequence[Batch], columns: Sequence[Column], hashes: np.ndarray, known: Mask
) -> Integers:
    """For each row, the first row of which it is a copy, or else itself.

    `hashes` are the rows' fingerprints, which equal rows share.
    """
    originals = np.arange(len(hashes))
    _, distinct, codes, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    columns = [column for column in columns if column.role in FEATURE_ROLES]
    suspect = counts[codes] > 1
    most_twins = _MOST_UNCHECKED_CHANCE_TWINS
    if suspect.any() and _can_check_chance(columns):
        suspect = _with_too_many_twins(_by_column(chunks, columns), hashes, known)
        most_twins = _MOST_CHANCE_TWINS
    if not suspect.any():
        return originals

    most_chance = most_twins / len(hashes)
    chances = _chances(chunks, columns, distinct, counts, codes[suspect], most_chance)
    copies = np.flatnonzero(suspect)[chances <= most_chance]
    _, firsts, sets = np.unique(hashes[copies], return_index=True, return_inverse=True)
    originals[copies] = copies[firsts[sets]]
    return originals


def copied_rows(
    known: Sequence[Batch],
    sample: Sequence[Batch],
    columns: Sequence[Column],
    n_twins: Integers,
    n_pile: int,
) -> Mask:
    """The known rows whose equals in a pile are copies of them.

    `n_twins` counts each one's equals among all `n_pile` rows, of which `sample` is a random part.
    Of known rows that equal each other, only the first need have the count.
    """
    chunks = [*known, *sample]
    columns = [column for column in columns if column.role in FEATURE_ROLES]
    hashes = stack([fingerprints(rows, columns, fold_text=False) for rows in chunks])
    _, distinct, codes, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    n_known = len(n_twins)
    found = np.flatnonzero(n_twins)
    n_absent = len(np.setdiff1d(codes[:n_known], codes[found]))
    n_times = n_twins // np.gcd.reduce(n_twins)  # The pile may hold each of its rows twice.
    is_included = _are_singles_copies(n_absent, n_times)
    copied = (n_twins == 1) & is_included
    if copied[found].all():
        return copied

    n_pairs = n_known * n_pile  # What the sample's pairs show is scaled up to so many.
    if _can_check_chance(columns):
        by_chance = _twins_by_chance([values[distinct] for values in _by_column(chunks, columns)])
        if len(found) < _LEAST_EXCESS * by_chance * max(2 * n_pairs / len(hashes) ** 2, 1):
            return copied

    # Columns may repeat each other, so a row must be rare even if they tell half as much.
    most_chance = _MOST_CHANCE_TWINS / n_pile
    chances = _chances(chunks, columns, distinct, counts, codes[found], most_chance**2)
    copied[found] |= chances <= most_chance**2

    # They count in full for a row's only equal, if the pile's own rows far more seldom have one.
    n_repeated = (np.bincount(codes[n_known:]) > 1).sum() + 1
    as_in_pile = n_repeated * 2 * n_pairs / (len(hashes) - n_known) ** 2
    if is_included or len(found) >= _LEAST_EXCESS * as_in_pile:
        share_found = len(found) / (len(found) + n_absent)  # Each known row had its chance.
        copied[found] |= (n_times[found] == 1) & (chances <= most_chance * share_found)
    return copied


def _are_singles_copies(n_absent: int, n_twins: Integers) -> bool:
    """Whether the known rows that have exactly one equal in the pile have only themselves there.

    Among the rows that the pile includes, chance makes a second equal as often as it makes a first
    among those that it lacks. So about absent * doubles / singles of the singles are by chance. If
    it includes none, that is at least half of them (Chao 1984).
    """
    n_singles, n_doubles = int((n_twins == 1).sum()), int((n_twins == 2).sum())
    return (n_absent + 1) * (n_doubles + 1) <= _MOST_CHANCE_TWINS * n_singles**2


def _can_check_chance(columns: Sequence[Column]) -> bool:
    return 1 < len(columns) <= _MOST_COLUMNS_FOR_CHANCE


def _by_column(chunks: Sequence[Batch], columns: Sequence[Column]) -> list[np.ndarray]:
    return [stack([feature_hashes(rows, column) for rows in chunks]) for column in columns]


def _chances(
    chunks: Sequence[Batch],
    columns: Sequence[Column],
    distinct: Integers,
    sizes: Integers,
    asked: Integers,
    enough: float,
) -> Floats:
    """For those `asked` of the distinct rows, the chance that another row would match it.

    Each distinct row occurs `sizes` times. Once all the chances are low `enough`, the other columns
    are not looked at.
    """
    total = np.zeros(len(asked))
    for log_chances in _log_chances(chunks, columns, distinct, sizes):
        total += log_chances[asked]
        if total.max() < np.log(enough):
            break
    return np.exp(total)


def _log_chances(
    chunks: Sequence[Batch], columns: Sequence[Column], distinct: Integers, sizes: Integers
) -> Iterator[np.ndarray]:
    """For each column in turn, the log of the chance that another row matches each distinct one."""
    n_rows = sizes.sum()
    if chunks[0].matrix is not None:
        matrix = stack([rows.matrix for rows in chunks])[distinct]
        matrix.eliminate_zeros()
        _, codes = np.unique(entry_hashes(matrix), return_inverse=True)
        owners = np.repeat(np.arange(len(distinct)), np.diff(matrix.indptr))
        shares = np.bincount(codes, sizes[owners])[codes] / n_rows
        yield np.bincount(owners, weights=np.log(shares), minlength=len(distinct))
        return
    in_question = np.minimum(sizes, 2)  # A row and one equal do not make their own values common.
    for column in columns:
        values = stack([feature_hashes(rows, column) for rows in chunks])[distinct]
        _, codes, n_distinct = np.unique(values, return_inverse=True, return_counts=True)
        shares = (np.bincount(codes, sizes)[codes] - in_question) / n_rows
        # A value that no other row has is given the chance that any two rows agree.
        any_match = max(_n_equal_pairs(np.bincount(codes, in_question)), 1) / in_question.sum() ** 2
        log_chances = np.log(np.maximum(shares, any_match))
        # A value that most rows have tells nothing: the zeros of one-hot columns follow from the 1.
        log_chances[shares > 1 / 2] = 0
        if column.role not in ("feature", "category"):
            texts = (rows.text_array(column.name) for rows in chunks)
            lengths = stack([pc.utf8_length(own).to_numpy() for own in texts])[distinct]
            by_length = -np.log(2) * _BITS_PER_CHARACTER * lengths
            log_chances = np.where(n_distinct[codes] > 1, log_chances, by_length)
        yield log_chances


def _n_equal_pairs(counts: Integers) -> float:
    """How many ordered pairs of rows agree, if each value has so many rows."""
    return (counts * (counts - 1.0)).sum()


def _with_too_many_twins(by_column: list[np.ndarray], hashes: np.ndarray, known: Mask) -> Mask:
    """The rows that equal another, wherever there are more of them than chance explains.

    The known rows, the other rows, and the pairs of one of each are judged separately.
    """

    def too_many(twins: np.ndarray, among: Mask) -> Mask:
        if not len(twins):
            return np.zeros(len(hashes), bool)
        _, firsts = np.unique(hashes[among], return_index=True)
        distinct = np.flatnonzero(among)[firsts]
        expected = _twins_by_chance([values[distinct] for values in by_column])
        return among & np.isin(hashes, twins) & (len(twins) >= _LEAST_EXCESS * expected)

    shared = np.unique(hashes[~known][np.isin(hashes[~known], hashes[known])])
    found = too_many(shared, np.ones(len(hashes), bool))
    for side in known, ~known:
        values, counts = np.unique(hashes[side], return_counts=True)
        found |= too_many(values[counts > 1], side)
    return found


def _twins_by_chance(by_column: list[np.ndarray]) -> float:
    """How many equal rows chance would make, judged by the rows that differ in one column."""
    terms = [mix(values, place) for place, values in enumerate(by_column)]
    whole = np.sum(terms, axis=0, dtype=np.uint64)
    expected = [0.0]
    for term in terms:
        counts = np.unique(term, return_counts=True)[1]
        agreement = _n_equal_pairs(counts) / len(term) ** 2
        n_near_twins = int((np.diff(np.sort(whole - term)) == 0).sum())
        # A nearly constant column says little about chance.
        expected.append(n_near_twins * min(agreement / (1 - agreement), 1))
    return max(expected)
