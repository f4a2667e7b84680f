"""What the review's importing still needs, until it uses identity.py and sheets.py."""

from contextlib import suppress

import numpy as np

from pu_svm._dataset.dataset import Dataset
from pu_svm._dataset.hashing import hash_texts, mix
from pu_svm._dataset.verdicts import codes_of_words
from pu_svm._io.batch import Batch


def is_rounded(listed: str, own: str) -> bool:
    """A spreadsheet saves a number as it showed it."""
    with suppress(ValueError):
        return round(float(own), len(listed.partition(".")[2])) == float(listed)
    return False


def identities(rows: Batch, features: np.ndarray, id_column: str) -> np.ndarray:
    ids = rows.ids(id_column)
    return np.where(ids == "", mix(rows.places), mix(hash_texts(ids) ^ features))


def hashes_and_sets(rows: Dataset) -> tuple[np.ndarray, np.ndarray]:
    return rows.same_rows.fingerprints, rows.same_rows.alike


def codes_of_keys(keys: np.ndarray) -> np.ndarray:
    codes = codes_of_words(keys)
    return np.array([codes[key] for key in keys], np.int8)
