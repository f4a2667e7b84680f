"""How many positives are left: by the audits where they reach, and by the curves elsewhere."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, reduce
from itertools import pairwise
from operator import add

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from pu_svm._dataset.verdicts import BLANK, NO, YES, is_decided, is_doubtful
from pu_svm._pu.depth_curves import Count
from pu_svm._review.counting.audit import OUTSIDE
from pu_svm._review.counting.audit_record import AuditRecord
from pu_svm._review.file.state import State

WEIGHT_OF_OTHER_PILES = 0.1  # of their verdicts, in the count of rows added at another time
LEAST_AUDIT_ANSWERS = 20  # before an unfinished audit takes over the count
FLOOR_SHARE = 0.5  # of the middle of an audit's upper draws
FEW_UNAUDITED = 0.1  # rows for each positive left: so few just widen an audit's range


def _by_halves(n_rows: int) -> Count:
    """For the few rows, such as unsure ones, of which nothing else tells."""
    return Count.between(n_rows / 2, 0, n_rows)


def _by_curves(state: State, piles: list[np.ndarray]) -> list[tuple[Count, np.ndarray]]:
    ledger = state.ledger
    curves = state.contents.curves.after_finding(np.mean(ledger.codes[piles[0]] == YES))
    evidence = [
        curves.evidence(
            *(
                (ledger.depth[pile & (ledger.codes == code)] + 0.5) / pile.sum()
                for code in (YES, NO)
            )
        )
        for pile in piles
    ]
    total = np.sum(evidence, axis=0)
    return [
        curves.predict(
            own + WEIGHT_OF_OTHER_PILES * (total - own),
            (state.free_depths(pile) + 0.5) / pile.sum(),
        )
        for pile, own in zip(piles, evidence, strict=True)
    ]


def _usable_audits(state: State) -> list[AuditRecord]:
    return [
        record
        for record in state.audits
        if np.count_nonzero(record.sample(state.ledger)) - record.n_skipped(state.ledger)
        >= min(LEAST_AUDIT_ANSWERS, len(record.audit.rows))
    ]


def _in_stretch(state: State, audits: list[AuditRecord], start: int, end: int) -> Count:
    """A mean of the audits' counts. Its weights come from their plans, not from their answers."""
    codes, tallies, uncovered = state.ledger.codes, [], []
    is_open = (~state.contents.known & ~is_decided(codes))[start:end]
    for record in audits:
        strata = np.full_like(record.audit.strata, OUTSIDE)
        strata[start:end] = record.audit.strata[start:end]
        answers, later = record.sample(state.ledger), codes[: len(strata)].copy()
        later[record.audit.rows[answers != BLANK]] = BLANK
        tallies.append(replace(record.audit, strata=strata).tally(answers, later))
        uncovered.append(int((is_open & (strata[start:end] == OUTSIDE)).sum()))
    n_left = float(np.mean([tally.estimate_left() for tally in tallies]))
    weights = 1 / np.array([tally.expected_variance(n_left) + 1e-6 for tally in tallies])
    weights /= weights.sum()
    counts = (
        (tally.count_left(weight, start + k) + _by_halves(n_outside)).scaled(weight)
        for k, (tally, weight, n_outside) in enumerate(
            zip(tallies, weights, uncovered, strict=True)
        )
    )
    return reduce(add, counts)


def _by_audits(state: State, audits: list[AuditRecord], modelled: Callable[[], float]) -> Count:
    """Rows that were added between two audits are counted by the later ones alone."""
    ends = sorted({len(record.audit.strata) for record in audits})
    counts = (
        _in_stretch(state, [r for r in audits if len(r.audit.strata) >= end], start, end)
        for start, end in pairwise([0, *ends])
    )
    count, ledger = reduce(add, counts), state.ledger
    # Later finds come off the count, and can overtake it while more keep coming.
    floor = FLOOR_SHARE * float(np.median(count.high_draws))
    found_later = ledger.ranked & (ledger.codes == YES) & (ledger.first > audits[0].drawn_after)
    if count.estimate < floor and found_later.any():
        return replace(count, estimate=max(count.estimate, min(floor, modelled())))
    return count


def _n_piles_audited(state: State, audits: list[AuditRecord]) -> int:
    return state.pile_ends.index(max(len(r.audit.strata) for r in audits)) + 1 if audits else 0


def count_left(state: State) -> tuple[Count, str]:
    """The positives among the rows with no yes or no, and the basis: "audit" or "model"."""
    piles, codes, audits = list(state.piles()), state.ledger.codes, _usable_audits(state)
    n_audited = _n_piles_audited(state, audits)
    modelled = cache(lambda: [count for count, _ in _by_curves(state, piles)])
    count = Count.between(0, 0, 0)
    if audits:
        count = _by_audits(state, audits, lambda: sum(c.estimate for c in modelled()[:n_audited]))
    unaudited = np.logical_or.reduce([np.zeros(len(codes), bool), *piles[n_audited:]])
    count += _by_halves(int((unaudited & is_doubtful(codes)).sum()))
    n_unread = int((unaudited & state.unread()).sum())
    if n_unread <= bool(audits) * FEW_UNAUDITED * np.median(count.high_draws):
        return count + _by_halves(n_unread), "audit" if audits else "model"
    return reduce(add, modelled()[n_audited:], count), "model"


def falling_chances(state: State) -> list[np.ndarray]:
    """For each pile, the chances of its unread rows in ranked order. They add up to the count."""
    audits, modelled = _usable_audits(state), _by_curves(state, list(state.piles()))
    n_audited = _n_piles_audited(state, audits)
    chances = [_scaled_to(count.estimate, [curve])[0] for count, curve in modelled[n_audited:]]
    if not audits:
        return chances
    counts, curves = zip(*modelled[:n_audited], strict=True)
    n_doubtful = np.count_nonzero(is_doubtful(state.ledger.codes[: state.pile_ends[n_audited - 1]]))
    n_left = _by_audits(state, audits, lambda: sum(c.estimate for c in counts)).estimate
    return _scaled_to(n_left - n_doubtful / 2, list(curves)) + chances


def _scaled_to(total: float, chances: list[np.ndarray]) -> list[np.ndarray]:
    """The chances, all moved by one step in log-odds so that they add up to `total`."""
    log_odds = [logit(part) for part in chances]
    if not (n_rows := sum(map(len, chances))):
        return chances
    total = float(np.clip(total, 1e-3, n_rows - 1e-3))
    step = brentq(lambda s: sum(expit(p + s).sum() for p in log_odds) - total, -50, 50, xtol=1e-6)
    return [expit(part + step) for part in log_odds]


def probabilities(state: State) -> np.ndarray:
    """For each row of the review, the chance that it is positive."""
    codes, unread = state.ledger.codes, state.unread()
    chances = np.where(is_doubtful(codes), 0.5, state.known() | (codes == YES))
    for pile, falling in zip(state.piles(), falling_chances(state), strict=True):
        rows = np.flatnonzero(pile & unread)
        chances[state.ranking().best(rows, len(rows))] = falling
    return chances
