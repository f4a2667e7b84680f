"""Rows that are the same record: exact copies, and references that two searches returned."""

from collections.abc import Sequence

import numpy as np

from pu_svm._dataset import same_reference
from pu_svm._dataset.for_review import identities
from pu_svm._dataset.hashing import mix
from pu_svm._dataset.roles import FEATURE_ROLES, Column, name_with, names_with
from pu_svm._io.batch import Batch


def _occurrences(keys: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows have its key."""
    order = np.argsort(keys, kind="stable")
    return (np.arange(len(keys)) - keys[order].searchsorted(keys[order]))[order.argsort()]


def _turns(keys: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Where a review holds rows that are equal by chance, each matches one new row at most."""
    turns = np.zeros(len(keys), int)
    turns[~is_new] = _occurrences(keys[~is_new])
    if turns.any():
        turns[is_new] = _occurrences(keys[is_new])
    return turns


def first_of_each_record(
    rows: Batch,
    fingerprints: np.ndarray,
    columns: Sequence[Column],
    is_new: np.ndarray,
    copy_sets: np.ndarray | None,
) -> np.ndarray:
    """For each row, the position of the first row that is the same record.

    `fingerprints` are hashes of the rows' features. Equal rows in different `copy_sets` are equal
    by chance, and stay apart.
    """
    whole, features = fingerprints, names_with(columns, *FEATURE_ROLES)
    for name in rows.columns:
        if name not in features:
            whole = mix(whole, rows.text_codes(name)[0])
    keys = [mix(whole, _turns(whole, is_new) if copy_sets is None else copy_sets)]
    if same_reference.holds_references(rows, columns):
        keys += same_reference.reference_keys(same_reference.signatures(rows))
    # An id alone is not enough: each export may number its rows from 1.
    if (ids := name_with(columns, "id")) and len(rows.id_array(ids).unique()) < len(rows):
        keys.append(identities(rows, fingerprints, ids))
    return same_reference.first_linked(*keys)
