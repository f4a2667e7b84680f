"""Hashes of cells and rows. They have 64 bits, and are the same in every process."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np

from pu_svm._app.dataset.roles import FEATURE_ROLES, Column
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._base.types import Matrix


def mix(keys: np.ndarray, salt: np.ndarray | int = 0) -> np.ndarray:
    """Hashes of unsigned integers, by the output function of SplitMix64 (Steele et al. 2014)."""
    steps = np.atleast_1d(salt).astype(np.uint64) + np.uint64(1)
    state = keys.astype(np.uint64, copy=False) + steps * np.uint64(0x9E3779B97F4A7C15)
    state ^= state >> np.uint64(30)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(27)
    state *= np.uint64(0x94D049BB133111EB)
    state ^= state >> np.uint64(31)
    return state


def hash_texts(texts: Iterable[str]) -> np.ndarray:
    digests = (blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def _hash_numbers(values: np.ndarray) -> np.ndarray:
    """Both zeros hash alike, and so does every NaN."""
    return mix(np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64))


def entry_hashes(matrix: Matrix) -> np.ndarray:
    """Of the index and value of each stored entry of a CSR matrix; 0 for a zero."""
    return np.where(matrix.data != 0, mix(_hash_numbers(matrix.data), matrix.indices), 0)


def feature_hashes(rows: Batch, column: Column, fold_text: bool = False) -> np.ndarray:
    if column.role == "feature":
        return _hash_numbers(rows.numbers(column.name, column.unit))
    codes, texts = rows.text_codes(column.name)
    if column.role == "category":
        return hash_texts(map(cells.to_key, texts))[codes]
    return hash_texts(map(cells.fold, texts) if fold_text else texts)[codes]


def cell_hashes(rows: Batch, name: str) -> np.ndarray:
    """Of a column that is not learnt from. Its cells are compared as ids are."""
    coded = rows.id_array(name).dictionary_encode()
    return hash_texts(coded.dictionary.to_pylist())[coded.indices.to_numpy()]


def fingerprints(rows: Batch, columns: Sequence[Column], fold_text: bool = True) -> np.ndarray:
    """A hash of each row's features. With `fold_text`, case and spacing do not count."""
    if rows.matrix is not None:
        sums = np.append(np.uint64(0), entry_hashes(rows.matrix).cumsum(dtype=np.uint64))
        return np.diff(sums[rows.matrix.indptr])
    hashes = np.zeros(len(rows), np.uint64)
    numeric = [column for column in columns if column.role == "feature"]
    if numeric:
        block = rows.number_block([c.name for c in numeric], [c.unit for c in numeric])
        hashes += mix(_hash_numbers(block), np.arange(len(numeric))).sum(axis=1)
    for column in columns:
        if column.role in FEATURE_ROLES and column.role != "feature":
            hashes = mix(hashes ^ feature_hashes(rows, column, fold_text))
    return hashes
