"""How many positives are left: by the audits where they reach, and by the curves elsewhere."""

from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np
from scipy.special import expit, logit

from pu_svm._app.dataset.verdicts import NO, YES, is_decided, is_doubtful
from pu_svm._app.review.counting.audit import OUTSIDE, AuditRecord
from pu_svm._app.review.file.state import State
from pu_svm._base.calibration import shift_to_total
from pu_svm._base.types import Floats, Mask
from pu_svm._pu.depth_curves import CURVE_ERROR, Count, without_first_fit

LEAST_AUDIT_ANSWERS = 20  # before an unfinished audit takes over the count
# Later finds come off an audit's count, and can bring it to zero while more keep coming. The model
# may then lift it again, up to this share of the median of the audit's upper draws.
FLOOR_SHARE = 0.5
# The count still rests on the audit if the unaudited rows are at most this share of those left.
FEW_UNAUDITED = 0.1
SEGMENT_ERROR = 1.0  # in log-odds: how far a segment may differ from other rows of the same ranks
_LEAST_CHANCE = 1e-15
_LEAST_TOTAL = 1e-3  # of the chances, so that they still fall with the rank when none is left


def _none_to_all(n_rows: int) -> Count:
    """A count from none to all, for rows about which nothing is known, such as unsure ones."""
    return Count.between(n_rows / 2, 0, n_rows)


def _by_curves(state: State, pile: Mask, within: Mask | None = None) -> tuple[Count, Floats]:
    """The count of a pile's unread rows, and their chances in ranked order."""
    ledger, size = state.ledger, max(pile.sum(), 1)
    curves = without_first_fit()  # The first fit says nothing about rows that were added later.
    if pile[: state.pile_ends[0]].any():
        curves = state.contents.curves.after_finding(np.mean(ledger.codes[pile] == YES))
    # Of an audit's sheet, perhaps only the yeses were filled in.
    is_evidence = pile.copy()
    for record in state.audits:
        if not record.is_in_order(ledger):
            is_evidence[record.audit.rows] &= ledger.ranked[record.audit.rows]
    yes, no = (ledger.depth[is_evidence & (ledger.codes == code)] for code in (YES, NO))
    depths = state.free_depths(pile)
    if within is not None:
        unread = np.flatnonzero(pile & state.unread())
        depths = depths[within[state.ranking().best(unread)]]
    evidence = curves.evidence((yes + 0.5) / size, (no + 0.5) / size)
    error = CURVE_ERROR if within is None else SEGMENT_ERROR
    return curves.predict(evidence, (depths + 0.5) / size, error)


def _usable_audits(state: State) -> list[AuditRecord]:
    return [
        record
        for record in state.audits
        if np.count_nonzero(record.sample(state.ledger)) - record.n_skipped(state.ledger)
        >= min(LEAST_AUDIT_ANSWERS, len(record.audit.rows))
    ]


def _in_stretch(
    state: State, audits: list[AuditRecord], start: int, end: int, within: Mask
) -> Count:
    """A mean of the audits' counts. Its weights come from their plans, not from their answers."""
    codes, tallies, uncovered = state.ledger.codes, [], []
    is_open = (within & ~is_decided(codes))[start:end]
    for record in audits:
        strata = np.full(len(codes), OUTSIDE, np.int8)
        strata[start:end] = record.audit.strata[start:end]
        audit = replace(record.audit, strata=strata)
        tallies.append(audit.tally(record.sample(state.ledger), codes, within))
        uncovered.append(int((is_open & (strata[start:end] == OUTSIDE)).sum()))
    n_left = float(np.mean([tally.estimate_left() for tally in tallies]))
    weights = 1 / np.array([tally.expected_variance(n_left) + 1e-6 for tally in tallies])
    weights /= weights.sum()
    counts = (
        (tally.count_left(weight, start + k) + _none_to_all(n_outside)).scaled(weight)
        for k, (tally, weight, n_outside) in enumerate(
            zip(tallies, weights, uncovered, strict=True)
        )
    )
    return reduce(add, counts)


def _by_audits(state: State, piles: list[Mask], within: Mask | None = None) -> Count:
    """The count of the audited piles. Rows added between two audits are counted by the later."""
    if not (audits := _usable_audits(state)):
        return _none_to_all(0)
    rows = np.any(piles, axis=0) & (True if within is None else within)
    ends = sorted({len(record.audit.strata) for record in audits})
    counts = (
        _in_stretch(state, [r for r in audits if len(r.audit.strata) >= end], start, end, rows)
        for start, end in pairwise([0, *ends])
    )
    count, ledger = reduce(add, counts), state.ledger
    floor = FLOOR_SHARE * float(np.median(count.high_draws))
    found_later = ledger.ranked & (ledger.codes == YES) & (ledger.first > audits[0].drawn_after)
    if count.estimate < floor and found_later.any():
        modelled = sum(_by_curves(state, pile, within)[0].estimate for pile in piles)
        return replace(count, estimate=max(count.estimate, min(floor, modelled)))
    return count


def _split_piles(state: State) -> tuple[list[Mask], list[Mask]]:
    """The piles that an audit covers, and those that were added since."""
    end = max((len(record.audit.strata) for record in _usable_audits(state)), default=0)
    piles, n_audited = list(state.piles()), np.searchsorted(state.pile_ends, end, "right")
    return piles[:n_audited], piles[n_audited:]


def count_left(state: State, within: Mask | None = None) -> tuple[Count, str]:
    """The positives among the rows with no yes or no, and the basis: "audit" or "model".

    With the mask `within`, only those among its rows.
    """
    (audited, others), codes = _split_piles(state), state.ledger.codes
    unaudited = np.any([np.zeros(len(codes), bool), *others], axis=0)
    unaudited &= True if within is None else within
    count = _by_audits(state, audited, within)
    count += _none_to_all(int((unaudited & is_doubtful(codes)).sum()))
    n_unread = int((unaudited & state.unread()).sum())
    if n_unread <= bool(audited) * FEW_UNAUDITED * np.median(count.high_draws):
        return count + _none_to_all(n_unread), "audit" if audited else "model"
    return reduce(add, (_by_curves(state, pile, within)[0] for pile in others), count), "model"


def falling_chances(state: State) -> list[Floats]:
    """For each pile, the chances of its unread rows in ranked order. They add up to the count."""
    audited, others = _split_piles(state)
    n_doubtful = sum(is_doubtful(state.ledger.codes[pile]).sum() for pile in audited)
    n_left = _by_audits(state, audited).estimate - n_doubtful / 2
    chances = _scaled_to(n_left, [_by_curves(state, pile)[1] for pile in audited])
    for count, curve in (_by_curves(state, pile) for pile in others):
        chances += _scaled_to(count.estimate, [curve])
    return chances


def _scaled_to(total: float, chances: list[Floats]) -> list[Floats]:
    """The chances, all moved by one step in log-odds so that they add up to `total`."""
    log_odds = [logit(np.clip(part, _LEAST_CHANCE, 1 - _LEAST_CHANCE)) for part in chances]
    if not (n_rows := sum(map(len, chances))):
        return chances
    step = shift_to_total(np.concatenate(log_odds), np.ones(n_rows), max(total, _LEAST_TOTAL))
    return [expit(part + step) for part in log_odds]


def probabilities(state: State) -> np.ndarray:
    """For each row of the review, the chance that it is positive."""
    codes, unread = state.ledger.codes, state.unread()
    chances = np.where(is_doubtful(codes), 0.5, state.known() | (codes == YES))
    for pile, falling in zip(state.piles(), falling_chances(state), strict=True):
        rows = np.flatnonzero(pile & unread)
        chances[state.ranking().best(rows)] = falling
    return chances
