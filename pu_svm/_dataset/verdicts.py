"""The codes of verdicts, and reading them from the words that people write."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from pu_svm._dataset import labels
from pu_svm._io import cells
from pu_svm._io.messages import quote
from pu_svm.exceptions import InputError

BLANK, YES, NO, UNSURE, DISPUTED = 0, 1, -1, 2, 3
WORDS = {BLANK: "", YES: "yes", NO: "no", UNSURE: "unsure", DISPUTED: "disputed"}
CODES = {word: code for code, word in WORDS.items()}
_UNSURE_WORDS = ("unsure", "not sure", "uncertain", "unclear", "undecided", "maybe", "?")
_BLANK_WORDS = ("skip", "todo", "disputed")


class BadVerdict(InputError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"the verdict {quote(key)} {cause}")
        self.key = key


def codes_of_words(keys: Iterable[str]) -> dict[str, int]:
    """The code of each word in a column of verdicts. Some words can be read only beside others."""
    codes = dict.fromkeys(keys, BLANK)
    for key in codes:
        if key in labels.YES or key in labels.NO:
            codes[key] = YES if key in labels.YES else NO
        elif key in _UNSURE_WORDS:
            codes[key] = UNSURE
        elif key in labels.DASHES and "+" in codes:  # Without a plus, a dash is a blank.
            codes[key] = NO
        elif not (labels.is_unmarked(key) or key in _BLANK_WORDS):
            raise BadVerdict(key, "is not yes, no, unsure or blank")
    used = list(codes.values())
    if "x" in codes and used.count(YES) > 1:
        raise BadVerdict("x", "could be a tick or a cross; write yes or no")
    if codes.get("-") == BLANK and YES in used and NO not in used:
        raise BadVerdict("-", "could mean no or not checked; write no, or leave it blank")
    return codes


def parse_verdicts(verdicts: ArrayLike) -> np.ndarray:
    """The codes of a list of words, booleans or numbers."""
    values = np.asarray(verdicts, object)
    if values.ndim != 1:
        raise InputError("verdicts must be a list, with one value for each row")
    texts = ["" if value is None else str(value) for value in values]
    keys = {text: cells.to_key(text) for text in set(texts)}
    codes = codes_of_words(keys.values())
    return np.array([codes[keys[text]] for text in texts], np.int8)


def is_decided(codes: np.ndarray) -> np.ndarray:
    return (codes == YES) | (codes == NO)


def is_doubtful(codes: np.ndarray) -> np.ndarray:
    return (codes == UNSURE) | (codes == DISPUTED)
