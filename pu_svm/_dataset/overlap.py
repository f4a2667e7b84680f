"""Known positives that turn up again among the unlabeled rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._dataset.hashing import fingerprints, hash_texts, mix
from pu_svm._dataset.roles import Column
from pu_svm._dataset.same_reference import first_of_each_reference, signatures
from pu_svm._io.batch import Batch
from pu_svm._io.messages import count_of, quote, warn
from pu_svm._io.references import column_for

_MANY = 0.2  # of the positives have a twin, where the pile is likely to include them


@dataclass(frozen=True)
class Overlap:
    """The rule by which an unlabeled row is merged with a positive one, and so left out."""

    columns: list[Column]
    fingerprints: np.ndarray | None  # of the positives, if equal features merge rows
    id_column: str | None = None
    ids: pa.Array | None = None
    references: np.ndarray | None = None  # the positives' signatures, if they are papers

    @property
    def can_merge(self) -> bool:
        return any(x is not None for x in (self.fingerprints, self.id_column, self.references))

    def is_merged(self, rows: Batch) -> np.ndarray:
        merged = np.zeros(len(rows), bool)
        if self.id_column is not None and len(rows):
            merged |= _is_among(rows.id_array(self.id_column), self.ids)
        if self.fingerprints is not None and len(rows):
            merged |= np.isin(fingerprints(rows, self.columns), self.fingerprints)
        if self.references is not None and len(rows):
            n_known = len(self.references)
            merged |= first_of_each_reference(self.references, signatures(rows))[n_known:] < n_known
        return merged


def _is_among(ids: pa.Array, known: pa.Array) -> np.ndarray:
    return pc.is_in(ids, known).to_numpy(zero_copy_only=False)


def warn_of_copies(unlabeled: np.ndarray, positives: np.ndarray, share: float = 1.0) -> None:
    """From fingerprints, of the positives and of a `share` of the unlabeled rows."""
    n_copies = int(np.isin(unlabeled, positives).sum())
    by_chance = np.mean(np.unique(unlabeled, return_counts=True)[1] > 1) if n_copies else 0
    if n_copies >= 3 and np.isin(positives, unlabeled).mean() >= _MANY * share + 3 * by_chance:
        count = count_of(round(n_copies / share), "unlabeled row")
        warn(
            f"{'about ' if share < 1 else ''}{count} equal a known positive. If the unlabeled files"
            " include the positives themselves, --drop-overlap takes them off the list"
        )


def identities(rows: Batch, features: np.ndarray, id_column: str) -> np.ndarray:
    """A hash of each row's id and fingerprint together. A row with no id is like no other."""
    ids = rows.ids(id_column)
    return np.where(ids == "", mix(rows.places), mix(hash_texts(ids) ^ features))


def without_repeats(positives: list[Batch], columns: list[Column], id_column: str) -> list[Batch]:
    """A positive that is listed twice would count twice, and make c too high."""
    ids = pa.concat_arrays([rows.id_array(id_column) for rows in positives])
    if len(ids.unique()) == len(ids):
        return positives
    hashes = np.concatenate(
        [identities(rows, fingerprints(rows, columns), id_column) for rows in positives]
    )
    return _first_of_each(positives, hashes, "an equal one of the same id")


def without_repeated_references(positives: list[Batch]) -> list[Batch]:
    firsts = first_of_each_reference(*map(signatures, positives))
    return _first_of_each(positives, firsts, "another of the same DOI, PMID, or title and year")


def _first_of_each(positives: list[Batch], keys: np.ndarray, twin: str) -> list[Batch]:
    first = np.zeros(len(keys), bool)
    first[np.unique(keys, return_index=True)[1]] = True
    if first.all():
        return positives
    warn(f"merged {count_of(int((~first).sum()), 'positive row')} with {twin}")
    parts = np.split(first, np.cumsum([len(rows) for rows in positives])[:-1])
    return [rows.take(kept) for rows, kept in zip(positives, parts, strict=True) if kept.any()]


def _ids_mean_the_same(
    name: str,
    ids: pa.Array,
    columns: list[Column],
    positives: Sequence[Batch],
    unlabeled: Sequence[Batch],
) -> bool:
    """False for row numbers that start again in each file: there the features differ."""
    twins = [rows.take(_is_among(rows.id_array(name), ids)) for rows in unlabeled]
    if not any(map(len, twins)):
        return True
    known, found = (
        np.concatenate([identities(rows, fingerprints(rows, columns), name) for rows in chunks])
        for chunks in (positives, filter(len, twins))
    )
    agree = np.isin(found, known)
    if 2 * agree.sum() >= len(agree):
        return True
    # The index that pandas adds to each file by itself is expected to start again.
    if not (name.startswith("__index") and name in positives[0].index_names):
        warn(
            f"{count_of(len(agree), 'unlabeled row')} share their {quote(name)} with a positive"
            " but differ from it, so they were not merged; if they are the same things, set --id"
        )
    return False


def find_overlap(
    columns: list[Column],
    positives: Sequence[Batch],
    unlabeled: Sequence[Batch],
    by_id: bool,
    by_features: bool,
    by_reference: bool = False,
) -> Overlap:
    hashes = np.concatenate([fingerprints(r, columns) for r in positives]) if by_features else None
    references = np.concatenate(list(map(signatures, positives))) if by_reference else None
    overlap = Overlap(columns, hashes, references=references)
    column = next((column for column in columns if column.role == "id"), None)
    if not by_id or column is None:
        return overlap
    ids = pa.concat_arrays([rows.id_array(column.name) for rows in positives])
    ids = ids.filter(pc.not_equal(ids, ""))
    if by_reference and any(column_for(field, [column.name]) for field in ("doi", "pmid")):
        return replace(overlap, id_column=column.name, ids=ids[:0])  # the signatures cover them
    if column.basis == "given" or _ids_mean_the_same(
        column.name, ids, columns, positives, unlabeled
    ):
        return replace(overlap, id_column=column.name, ids=ids)
    return overlap
