"""How many positives are left: by the audits where they reach, and by the curves elsewhere."""

from functools import reduce
from operator import add

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from pu_svm._pu.depth_curves import Count
from pu_svm._review.audit import OUTSIDE
from pu_svm._review.state import AuditRecord, State
from pu_svm._review.verdicts import BLANK, DISPUTED, NO, UNSURE, YES, is_decided, is_doubtful

WEIGHT_OF_OTHER_PILES = 0.1  # of their verdicts, in the count of rows added at another time
LEAST_AUDIT_ANSWERS = 20  # before an unfinished audit takes over the count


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


def usable_audits(state: State) -> list[AuditRecord]:
    """Those with enough answers that were drawn from the largest pile."""
    answered = [
        record
        for record in state.audits
        if np.count_nonzero(record.answers(state.ledger))
        >= min(LEAST_AUDIT_ANSWERS, len(record.audit.rows))
    ]
    n_rows = max((len(record.audit.strata) for record in answered), default=0)
    return [record for record in answered if len(record.audit.strata) == n_rows]


def _by_audits(state: State, audits: list[AuditRecord]) -> Count:
    """A mean of the audits' counts. Its weights come from their plans, not from their answers."""
    n_rows = len(audits[0].audit.strata)
    codes = state.ledger.codes[:n_rows]
    is_open = ~state.contents.known[:n_rows] & ~is_decided(codes)
    tallies, uncovered = [], []
    for record in audits:
        audit, answers, later = record.audit, record.answers(state.ledger), codes.copy()
        later[audit.rows[answers != BLANK]] = BLANK
        tallies.append(audit.tally(np.where(answers == DISPUTED, UNSURE, answers), later))
        uncovered.append(int((is_open & (audit.strata == OUTSIDE)).sum()))
    n_left = float(np.mean([tally.estimate_left() for tally in tallies]))
    weights = 1 / np.array([tally.expected_variance(n_left) + 1e-6 for tally in tallies])
    weights /= weights.sum()
    counts = (
        (tally.count_left(weight, seed) + _by_halves(n_outside)).scaled(weight)
        for seed, (tally, weight, n_outside) in enumerate(
            zip(tallies, weights, uncovered, strict=True)
        )
    )
    return reduce(add, counts)


def _n_piles_audited(state: State, audits: list[AuditRecord]) -> int:
    return state.pile_ends.index(len(audits[0].audit.strata)) + 1 if audits else 0


def count_left(state: State) -> tuple[Count, str]:
    """The positives among the rows with no yes or no, and the basis: "audit" or "model"."""
    piles, codes, audits = list(state.piles()), state.ledger.codes, usable_audits(state)
    n_audited = _n_piles_audited(state, audits)
    count = _by_audits(state, audits) if audits else Count.between(0, 0, 0)
    unaudited = np.logical_or.reduce([np.zeros(len(codes), bool), *piles[n_audited:]])
    count += _by_halves(int((unaudited & is_doubtful(codes)).sum()))
    if not (unaudited & state.unread()).any():
        return count, "audit" if audits else "model"
    return reduce(add, (own for own, _ in _by_curves(state, piles)[n_audited:]), count), "model"


def falling_chances(state: State) -> list[np.ndarray]:
    """For each pile, the chances of its unread rows in ranked order. They add up to the count."""
    audits, modelled = usable_audits(state), _by_curves(state, list(state.piles()))
    n_audited = _n_piles_audited(state, audits)
    chances = [_scaled_to(count.estimate, [curve])[0] for count, curve in modelled[n_audited:]]
    if not audits:
        return chances
    n_doubtful = np.count_nonzero(is_doubtful(state.ledger.codes[: state.pile_ends[n_audited - 1]]))
    n_left = _by_audits(state, audits).estimate - n_doubtful / 2
    return _scaled_to(n_left, [curve for _, curve in modelled[:n_audited]]) + chances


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
    chances = np.where(is_doubtful(codes), 0.5, state.contents.known | (codes == YES))
    for pile, falling in zip(state.piles(), falling_chances(state), strict=True):
        rows = np.flatnonzero(pile & unread)
        chances[state.ranking().best(rows, len(rows))] = falling
    return chances
