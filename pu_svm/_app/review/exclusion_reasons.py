"""A review's list of exclusion reasons, and which of them a no means by its words or its number."""

from collections.abc import Iterable, Sequence

from pu_svm._app.dataset.events import Event
from pu_svm._app.dataset.sheets.typed_cells import GAPS
from pu_svm._app.io.cells import fold, to_key
from pu_svm._app.review.file.keys import numbers_hold
from pu_svm._app.review.file.state import State
from pu_svm._base.messages import count_of, quote, warn
from pu_svm.exceptions import InputError


def checked_reasons(reasons: str | Iterable[str]) -> list[str]:
    """Exclusion reasons without blanks, or those that repeat another but for case and spacing."""
    distinct: dict[str, str] = {}
    for reason in [reasons] if isinstance(reasons, str) else reasons:
        text = " ".join(str(reason).split())
        if text.isdecimal():
            raise InputError(f"an exclusion reason needs words; got {quote(text)}")
        distinct.setdefault(fold(text), text)
    return [text for text in distinct.values() if text]


def with_listed_reasons(state: State, verdicts: Sequence[Event]) -> list[Event]:
    """Each no's reason as the review's list spells it. Any other line's is not a reason."""
    listed = state.contents.exclusion_reasons()
    worded = [_with_reason_in_words(state, verdict, listed) for verdict in verdicts]
    n_idle = len([one for one in worded if one.exclusion_reason and one.verdict != "no"])
    if n_idle:
        warn(f"{count_of(n_idle, 'exclusion reason')} left out, as only a no can have one")
    spelt = list_reasons(state, (one.exclusion_reason for one in worded if one.verdict == "no"))
    return [
        one._replace(
            exclusion_reason=spelt[fold(one.exclusion_reason)] if one.verdict == "no" else ""
        )
        for one in worded
    ]


def _with_reason_in_words(state: State, line: Event, listed: Sequence[str]) -> Event:
    text, number = line.exclusion_reason, to_key(line.exclusion_reason)
    if "tool" in line.detail:  # Another tool's number is no place in this review's list.
        return line._replace(exclusion_reason=f"reason {text}" if number.isdecimal() else text)
    if not (number.isdecimal() and line.verdict == "no") or fold(text) in map(fold, listed):
        is_gap = text in GAPS and text not in listed
        return line._replace(exclusion_reason="" if is_gap else text)
    if not 1 <= int(number) <= len(listed):
        raise InputError(
            f"the review has no exclusion reason number {number}; it lists {len(listed)}."
            " Write the reason out, or list it first"
        )
    reason = listed[int(number) - 1]
    own = state.ledger.verdicts_by(state.row_of(line), line.reviewer)
    if own and own[-1].detail.get("number") == number and not line.sheet.key:
        is_clear = fold(own[-1].exclusion_reason) == fold(reason)
    else:
        is_clear = numbers_hold(line.sheet.key, listed)
    if not is_clear:
        raise InputError(
            "the exclusion reasons have changed since the sheet was made, so its numbers may mean"
            " other ones. Write the reasons out"
        )
    return line._replace(exclusion_reason=reason, detail={"number": number})


def list_reasons(state: State, given: Iterable[str]) -> dict[str, str]:
    """List those that are new. Gives each listed reason under its folded form."""
    listed = state.contents.exclusion_reasons()
    spelt = {fold(reason): reason for reason in listed}
    for text in filter(None, given):
        spelt.setdefault(fold(text), " ".join(text.split()))
    if len(spelt) > len(listed):
        state.contents.set_exclusion_reasons(list(spelt.values()))
    return spelt | {"": ""}
