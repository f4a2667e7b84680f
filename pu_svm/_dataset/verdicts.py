"""The codes of verdicts, and reading them from the words that people write."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pu_svm._dataset.labels import verdict_values
from pu_svm._io import cells

BLANK, YES, NO, UNSURE, DISPUTED = 0, 1, -1, 2, 3
WORDS = {BLANK: "", YES: "yes", NO: "no", UNSURE: "unsure", DISPUTED: "disputed"}
CODES = {word: code for code, word in WORDS.items()}
_CODE_OF_VALUE = {None: BLANK, 1: YES, -1: NO, 0: UNSURE}


def codes_of_keys(keys: Sequence[str] | np.ndarray) -> np.ndarray:
    values = verdict_values(keys)
    return np.array([_CODE_OF_VALUE[values[key]] for key in keys], np.int8)


def parse_verdicts(verdicts: Any) -> np.ndarray:
    """The codes of a list of words, booleans or numbers."""
    values = np.asarray(verdicts, object)
    if values.ndim != 1:
        raise ValueError("verdicts must be a list, with one value for each row")
    texts = ["" if value is None else str(value) for value in values]
    keys = {text: cells.to_key(text) for text in set(texts)}
    return codes_of_keys([keys[text] for text in texts])


def is_decided(codes: np.ndarray) -> np.ndarray:
    return (codes == YES) | (codes == NO)


def is_doubtful(codes: np.ndarray) -> np.ndarray:
    return (codes == UNSURE) | (codes == DISPUTED)
