"""64-bit hashes that are the same in every process."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def mix(keys: np.ndarray, salt: np.ndarray | int = 0) -> np.ndarray:
    """Hashes of unsigned integers, by the output function of SplitMix64 (Steele et al. 2014)."""
    steps = np.atleast_1d(salt).astype(np.uint64) + np.uint64(1)
    state = keys.astype(np.uint64) + steps * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def hash_texts(texts: Iterable[str]) -> np.ndarray:
    digests = (blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def hash_numbers(values: np.ndarray) -> np.ndarray:
    """Both zeros hash alike, and so does every NaN."""
    return mix(np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64))
