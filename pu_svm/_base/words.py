"""The words that people write for yes, no, unsure and nothing, and the codes of verdicts."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from pu_svm._base.messages import quote
from pu_svm.exceptions import InputError

MISSING = frozenset(
    {"", "-", ".", "?", "na", "n/a", "<na>", "nan", "nat", "nil", "none", "null", "\\n", "missing"}
    | {"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
BOOLEANS = {"true": "1", "false": "0"}
YES_WORDS = frozenset(
    {"1", "yes", "y", "true", "t", "x", "+", "p", "pos", "positive", "labeled", "labelled"}
    | {"present", "presence", "confirmed", "ja", "wahr", "oui", "vrai", "\u2713", "\u2714"}
    | {"include", "included", "relevant", "accept", "accepted"}
)
NO_WORDS = frozenset(
    {"0", "-1", "no", "n", "false", "f", "neg", "negative", "absent", "absence", "rejected"}
    | {"nein", "falsch", "non", "faux", "\u2717", "\u2718"}
    | {"exclude", "excluded", "irrelevant", "not relevant", "reject"}
)
_UNLABELED = frozenset({"u", "unlabeled", "unlabelled", "unknown", "background"})
DASHES = ("-", "\u2212", "\u2013")

BLANK, YES, NO, UNSURE, DISPUTED = 0, 1, -1, 2, 3
WORDS = {BLANK: "", YES: "yes", NO: "no", UNSURE: "unsure", DISPUTED: "disputed"}
CODES = {word: code for code, word in WORDS.items()}
_UNSURE_WORDS = (
    "unsure", "u", "not sure", "uncertain", "unclear", "undecided", "unknown", "maybe", "?",
)  # fmt: skip
_BLANK_WORDS = ("skip", "todo", "disputed")


def is_unmarked(key: str) -> bool:
    return key in _UNLABELED or key in MISSING


class BadVerdict(InputError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"the verdict {quote(key)} {cause}")
        self.key = key


def codes_of_words(keys: Iterable[str]) -> dict[str, int]:
    """The code of each word in a column of verdicts. Some words can be read only beside others."""
    codes = dict.fromkeys(keys, BLANK)
    for key in codes:
        if key in YES_WORDS:
            codes[key] = YES
        elif key in NO_WORDS:
            codes[key] = NO
        elif key in _UNSURE_WORDS:
            codes[key] = UNSURE
        elif key in DASHES and "+" in codes:  # Without a plus, a dash is a blank.
            codes[key] = NO
        elif not (is_unmarked(key) or key in _BLANK_WORDS):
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
    keys = [_key(value) for value in values]
    codes = codes_of_words(keys)
    return np.array([codes[key] for key in keys], np.int8)


def _key(value: object) -> str:
    """1, 1.0, "+1" and True are all "1", and " Yes." is "yes"."""
    text = str(value).strip().lower()
    try:
        return f"{float(BOOLEANS.get(text, text)):g}"
    except ValueError:
        return text.removesuffix(".")


def is_decided(codes: np.ndarray) -> np.ndarray:
    return (codes == YES) | (codes == NO)


def is_doubtful(codes: np.ndarray) -> np.ndarray:
    return (codes == UNSURE) | (codes == DISPUTED)
