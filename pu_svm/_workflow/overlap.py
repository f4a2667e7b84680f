"""Known positives that turn up again among the unlabeled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pu_svm._features.roles import Column, name_with
from pu_svm._io import cells
from pu_svm._io.batch import Batch
from pu_svm._io.messages import count_of, quote, warn
from pu_svm._workflow.hashing import hash_numbers, hash_texts, mix

_MANY = 0.2  # of the positives


def fingerprints(rows: Batch, columns: Sequence[Column]) -> np.ndarray:
    """A hash of each row's features."""
    if (matrix := rows.matrix) is not None:
        entries = np.where(matrix.data != 0, mix(hash_numbers(matrix.data), matrix.indices), 0)
        sums = np.append(np.uint64(0), entries.cumsum(dtype=np.uint64))
        return np.diff(sums[matrix.indptr])
    hashes = np.zeros(len(rows), np.uint64)
    if numbers := [column for column in columns if column.role == "feature"]:
        block = rows.number_block([c.name for c in numbers], [c.unit for c in numbers])
        hashes = mix(hash_numbers(block), np.arange(len(numbers))).sum(axis=1, dtype=np.uint64)
    for column in columns:
        if column.role == "category":
            codes, keys = rows.key_codes(column.name)
            hashes = mix(hashes ^ hash_texts(keys)[codes])
        elif column.role == "text":
            hashes = mix(hashes ^ hash_texts(map(cells.fold, rows.texts(column.name))))
    return hashes


@dataclass(frozen=True)
class Overlap:
    """The rule by which an unlabeled row is merged with a positive one, and so left out."""

    columns: list[Column]
    of_positives: np.ndarray
    by_features: bool = False
    id_column: str | None = None
    ids: frozenset[str] = frozenset()

    @property
    def can_merge(self) -> bool:
        return self.by_features or self.id_column is not None

    def is_merged(self, rows: Batch) -> np.ndarray:
        merged = np.zeros(len(rows), bool)
        if self.id_column is not None:
            merged |= np.fromiter(map(self.ids.__contains__, rows.ids(self.id_column)), bool)
        if self.by_features:
            merged |= np.isin(fingerprints(rows, self.columns), self.of_positives)
        return merged

    def count_copies(self, unlabeled: Sequence[Batch], share: float, may_drop: bool) -> int:
        """How many of the rows equal a positive. `share` of the pile is in `unlabeled`."""
        hashes = np.concatenate([fingerprints(rows, self.columns) for rows in unlabeled])
        n_copies = int(np.isin(hashes, self.of_positives).sum())
        if may_drop:
            warn_of_copies(hashes, self.of_positives, share)
        return round(n_copies / share)


def warn_of_copies(unlabeled: np.ndarray, positives: np.ndarray, share: float = 1.0) -> None:
    """From fingerprints, of the positives and of a `share` of the unlabeled rows."""
    n_copies = int(np.isin(unlabeled, positives).sum())
    if n_copies >= 3 and np.isin(positives, unlabeled).mean() >= _MANY * share:
        warn(
            f"{'about ' * (share < 1)}{count_of(round(n_copies / share), 'unlabeled row')} equal a"
            " known positive. If the unlabeled files include the positives themselves, they will"
            " pass for hidden ones: merge them with --drop-overlap"
        )


def identities(rows: Batch, features: np.ndarray, id_column: str) -> np.ndarray:
    """A hash of each row's id and fingerprint together. A row with no id is like no other."""
    ids = rows.ids(id_column)
    return np.where(ids == "", mix(rows.places), mix(hash_texts(ids) ^ features))


def without_repeats(positives: list[Batch], columns: list[Column], id_column: str) -> list[Batch]:
    """A positive that is listed twice would count twice, and make c too high."""
    hashes = np.concatenate(
        [identities(rows, fingerprints(rows, columns), id_column) for rows in positives]
    )
    first = np.zeros(len(hashes), bool)
    first[np.unique(hashes, return_index=True)[1]] = True
    if n_repeats := int((~first).sum()):
        warn(f"merged {count_of(n_repeats, 'positive row')} with an equal one of the same id")
    parts = np.split(first, np.cumsum([len(rows) for rows in positives])[:-1])
    return [rows.take(kept) for rows, kept in zip(positives, parts, strict=True) if kept.any()]


def _ids_mean_the_same(
    name: str, columns: list[Column], positives: Sequence[Batch], unlabeled: Sequence[Batch]
) -> bool:
    """False for row numbers that start again in each file: there the features differ."""
    known = {
        key: value
        for rows in positives
        for key, value in zip(rows.ids(name), fingerprints(rows, columns), strict=True)
        if key
    }
    agree: list[bool] = []
    for rows in unlabeled:
        twins = rows.take(np.fromiter(map(known.__contains__, rows.ids(name)), bool))
        pairs = zip(twins.ids(name), fingerprints(twins, columns), strict=True)
        agree += [known[key] == value for key, value in pairs]
    if 2 * sum(agree) >= len(agree):
        return True
    warn(
        f"{count_of(len(agree), 'unlabeled row')} share their {quote(name)} with a positive but"
        f" differ from it, so they were not merged; if they are the same things, set --id"
    )
    return False


def find_overlap(
    columns: list[Column],
    positives: Sequence[Batch],
    unlabeled: Sequence[Batch],
    by_id: bool,
    by_features: bool,
) -> Overlap:
    hashes = np.concatenate([fingerprints(rows, columns) for rows in positives])
    name = name_with(columns, "id")
    is_guess = any(column.name == name and column.basis != "given" for column in columns)
    if not by_id or name is None:
        return Overlap(columns, hashes, by_features)
    if is_guess and not _ids_mean_the_same(name, columns, positives, unlabeled):
        return Overlap(columns, hashes, by_features)
    ids = frozenset(key for rows in positives for key in rows.ids(name) if key)
    return Overlap(columns, hashes, by_features, name, ids)
