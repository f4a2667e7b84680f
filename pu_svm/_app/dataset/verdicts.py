"""The codes of verdicts, the words that people write for them, and which of several stands."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pu_svm._app.dataset import labels
from pu_svm._app.io import cells
from pu_svm._base.messages import quote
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
        if key in labels.YES_WORDS:
            codes[key] = YES
        elif key in labels.NO_WORDS:
            codes[key] = NO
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


class Judgement(Protocol):
    """What one reviewer said of a row, on a sheet or in a review's log."""

    @property
    def code(self) -> int: ...

    @property
    def reviewer(self) -> str: ...

    @property
    def action(self) -> str: ...


J = TypeVar("J", bound=Judgement)


def latest_by(history: Sequence[J], reviewer: str) -> J | None:
    """A reviewer's latest verdict on a row, which is the one that an undo takes back."""
    return next((one for one in reversed(history) if one.reviewer == reviewer), None)


def standing(history: Iterable[J], can_replace: Callable[[J, J], bool] | None = None) -> list[J]:
    """Of a row's verdicts, oldest first: the last settlement, and each reviewer's latest since.

    If `can_replace(later, earlier)` is false, the earlier verdict stands beside the later one.
    """

    def replaces(later: J, earlier: J) -> bool:
        if later.action != "settle" and later.reviewer != earlier.reviewer:
            return False
        return can_replace is None or can_replace(later, earlier)

    kept: list[J] = []
    for later in history:
        kept = [earlier for earlier in kept if not replaces(later, earlier)]
        kept.append(later)
    return kept


def code_of(verdicts: Iterable[Judgement]) -> int:
    """What the standing verdicts add up to. One reviewer's yes or no outweighs another's doubt."""
    codes = {verdict.code for verdict in verdicts}
    sure = codes - {UNSURE}
    if len(sure) > 1:
        return DISPUTED
    if sure:
        return sure.pop()
    return UNSURE if codes else BLANK
