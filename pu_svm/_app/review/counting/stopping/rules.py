"""The table of stopping rules, and what follows from any rule."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Protocol

from pu_svm._app.dataset.verdicts import is_doubtful
from pu_svm._app.review.counting.stopping import betting, forecast
from pu_svm._app.review.counting.stopping.reading import Reading


class Rule(Protocol):
    """Whether the recall is reached. It is asked only if the undecided rows could spoil it."""

    def __call__(self, reading: Reading, recall: float, confidence: float) -> bool: ...


# A test must hold at its confidence however often it is asked. Its name is the `stop_basis`.
TESTS: dict[str, Rule] = {"test": betting.says_stop}
FORECASTS: dict[str, Rule] = {"forecast": forecast.says_stop}


def first_to_pass(
    rules: Mapping[str, Rule], reading: Reading, recall: float, confidence: float
) -> str | None:
    """The name of a rule that says to stop, or "complete" if too few rows are left to matter."""
    if reading.n_undecided <= reading.most_left(recall):
        return "complete"
    each = 1 - (1 - confidence) / len(rules)  # the rules share the chance of an error
    return next((name for name, rule in rules.items() if rule(reading, recall, each)), None)


def reads_to_pass(
    rules: Mapping[str, Rule], reading: Reading, recall: float, confidence: float
) -> int:
    """How many rejections in a row would make one of the rules say to stop.

    If too many rows are unsure or disputed for any reading to do that, they are among them.
    """
    n_doubtful = int(is_doubtful(reading.codes).sum())
    if n_doubtful > reading.most_left(recall):
        return n_doubtful + reads_to_pass(rules, reading.without_doubts(), recall, confidence)

    def passes(n: int) -> bool:
        return first_to_pass(rules, reading.after_rejecting(n), recall, confidence) is not None

    unread = range(reading.n_undecided - n_doubtful)
    return 0 if passes(0) else bisect_left(unread, True, key=passes)


def basis_to_stop(
    reading: Reading, audited: tuple[int, ...], is_auditing: bool, recall: float, confidence: float
) -> str | None:
    """What shows that the recall is reached. `audited` is the audits' range, if they give one."""
    basis, most_left = first_to_pass(TESTS, reading, recall, confidence), reading.most_left(recall)
    if basis == "complete" or not audited:
        return basis
    low, high = audited
    if low > most_left:
        return None
    # The range of an audit that is under way would be a new chance to err at each answer.
    return "audit" if high <= most_left and not is_auditing else basis
