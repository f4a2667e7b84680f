"""Which of several verdicts on a row stands."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from pu_svm._base.words import BLANK, DISPUTED, UNSURE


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
