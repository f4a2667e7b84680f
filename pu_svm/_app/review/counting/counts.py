"""How many positives are left: by the audits where they reach, and by the curves elsewhere.

The count is of the whole review, or of each segment. It also gives each row its probability, which
guides the next audit.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit

from pu_svm._app.io.names import output_names, resolve
from pu_svm._app.review.counting.stopping import finds_come_early
from pu_svm._app.review.file.audits import AuditRecord
from pu_svm._app.review.file.state import State
from pu_svm._base.messages import quote
from pu_svm._base.types import Floats, Mask
from pu_svm._base.words import NO, YES, is_decided, is_doubtful
from pu_svm._pu.audit import OUTSIDE, check_confidence
from pu_svm._pu.depth_curves import N_DRAWS, Count, without_first_fit
from pu_svm.exceptions import InputError

LEAST_AUDIT_ANSWERS = 20  # With this many, an unfinished audit takes over the count.
# Later finds come off an audit's count, and can bring it to zero while more keep coming. The model
# may then lift it again, up to this share of the median of the audit's upper draws.
FLOOR_SHARE = 0.5
# The count still rests on the audit if the unaudited rows are at most this share of those left.
FEW_UNAUDITED = 0.1
MOST_SEGMENTS = 100
_LEAST_VARIANCE = 1e-6  # An audit of every row has none, and its weight must stay finite.
_LEAST_CHANCE = 1e-15
_LEAST_TOTAL = 1e-3  # With this sum, the chances still fall with the rank when none is left.


def count_left(state: State, within: Mask | None = None) -> tuple[Count, str]:
    """The positives among the rows with no yes or no, and the basis: "audit" or "model".

    With the mask `within`, only those among its rows.
    """
    audited, others = _split_piles(state)
    unaudited = _rows_of(state, others, within)
    count = _by_audits(state, audited, within)
    count += _none_to_all(int((unaudited & is_doubtful(state.ledger.codes)).sum()))
    n_unread = int((unaudited & state.unread()).sum())
    if audited and n_unread <= FEW_UNAUDITED * np.median(count.high_draws):
        return count + _none_to_all(n_unread), "audit"
    if n_unread:
        for pile in others:
            own = _by_curves(state, pile, within)[0]
            count += own if within is None else _of_segment(state, pile, within, own.estimate)
    return count, "model"


def _none_to_all(n_rows: int) -> Count:
    """A count from none to all, for rows about which nothing is known, such as unsure ones."""
    return Count.between(n_rows / 2, 0, n_rows)


def _by_curves(state: State, pile: Mask, within: Mask | None = None) -> tuple[Count, Floats]:
    """The count of a pile's unread rows, and their chances in ranked order."""
    ledger = state.ledger
    size = max(pile.sum(), 1)
    curves = without_first_fit()  # The first fit says nothing about rows that were added later.
    if_biased = None
    if pile[: state.pile_ends[0]].any():
        if_biased = state.contents.curves.if_biased
        curves = state.contents.curves.after_finding(np.mean(ledger.codes[pile] == YES))
    # Of an audit's sheet, perhaps only the yeses were filled in.
    is_evidence = pile.copy()
    for record in state.audits:
        if not record.is_in_order(ledger):
            is_evidence[record.audit.rows] &= ledger.ranked[record.audit.rows]
    yes = ledger.depth[is_evidence & (ledger.codes == YES)]
    no = ledger.depth[is_evidence & (ledger.codes == NO)]
    depths = state.free_depths(pile)
    if within is not None:
        unread = np.flatnonzero(pile & state.unread())
        depths = depths[within[state.ranking().best(unread)]]
    yes_at, no_at, unread_at = ((places + 0.5) / size for places in (yes, no, depths))
    count, chances = curves.predict(curves.evidence(yes_at, no_at), unread_at)
    if if_biased is not None:
        count = count.spanning(if_biased.predict(if_biased.evidence(yes_at, no_at), unread_at)[0])
    return count, chances


def _of_segment(state: State, pile: Mask, within: Mask, estimate: float) -> Count:
    """The range of a segment's unread rows, with no audit. It uses no curve and no other segment.

    The ranking may know nothing of this segment's positives, so any unread row may be one. That
    changes once the segment's own finds have come clearly early. Its rows that were read by rank
    are then no poorer than a random sample of it, whose exact bound is the high end.
    """
    ledger = state.ledger
    is_unread = pile & state.unread()
    read = ledger.in_reading_order(pile & within & ledger.ranked)
    finds = ledger.codes[read] != NO
    if not finds_come_early(finds, len(finds)):
        return Count.between(estimate, 0, int((is_unread & within).sum()))
    # Rows that the reading passed over rank with those that it read, so they may all be positive.
    n_gaps = int((state.free_depths(pile) < ledger.depth[pile & ledger.ranked].max()).sum())
    was_passed = pile & state.passed_over()
    was_passed[state.ranking().best(np.flatnonzero(is_unread))[:n_gaps]] = True
    rng = np.random.default_rng(0)
    rates = rng.beta(finds.sum() + 1, (~finds).sum(), N_DRAWS)
    most = rng.binomial((pile & within & ~ledger.ranked).sum(), rates) + (was_passed & within).sum()
    return Count(estimate, np.zeros(N_DRAWS), most)


def _usable_audits(state: State) -> list[AuditRecord]:
    usable = []
    for record in state.audits:
        n_answered = np.count_nonzero(record.sample(state.ledger)) - record.n_skipped(state.ledger)
        if n_answered >= min(LEAST_AUDIT_ANSWERS, len(record.audit.rows)):
            usable.append(record)
    return usable


def _in_stretch(
    state: State, audits: list[AuditRecord], start: int, end: int, within: Mask
) -> Count:
    """A mean of the audits' counts. Its weights come from their plans, not from their answers."""
    codes = state.ledger.codes
    tallies, uncovered = [], []
    is_open = (within & ~is_decided(codes))[start:end]
    for record in audits:
        strata = np.full(len(codes), OUTSIDE, np.int8)
        strata[start:end] = record.audit.strata[start:end]
        audit = replace(record.audit, strata=strata)
        tallies.append(audit.tally(record.sample(state.ledger), codes, within))
        uncovered.append(int((is_open & (strata[start:end] == OUTSIDE)).sum()))
    n_left = float(np.mean([tally.estimate_left() for tally in tallies]))
    weights = 1 / np.array([tally.expected_variance(n_left) + _LEAST_VARIANCE for tally in tallies])
    weights /= weights.sum()
    count = _none_to_all(0)
    for k, (tally, weight) in enumerate(zip(tallies, weights, strict=True)):
        own = tally.count_left(weight, seed=start + k) + _none_to_all(uncovered[k])
        count += own.scaled(weight)
    return count


def _by_audits(state: State, piles: list[Mask], within: Mask | None = None) -> Count:
    """The count of the audited piles. Rows added between two audits are counted by the later."""
    ledger = state.ledger
    audits = _usable_audits(state)
    count = _none_to_all(0)
    if not audits:
        return count
    rows = _rows_of(state, piles, within)
    ends = sorted({len(record.audit.strata) for record in audits})
    for start, end in pairwise([0, *ends]):
        covering = [record for record in audits if len(record.audit.strata) >= end]
        count += _in_stretch(state, covering, start, end, rows)
    floor = FLOOR_SHARE * float(np.median(count.high_draws))
    found_later = ledger.ranked & (ledger.codes == YES) & (ledger.first > audits[0].drawn_after)
    if count.estimate < floor and found_later.any():
        modelled = sum(_by_curves(state, pile, within)[0].estimate for pile in piles)
        return replace(count, estimate=max(count.estimate, min(floor, modelled)))
    return count


def _rows_of(state: State, piles: list[Mask], within: Mask | None) -> Mask:
    rows = np.zeros(state.contents.n_rows, bool)
    for pile in piles:
        rows |= pile
    return rows if within is None else rows & within


def _split_piles(state: State) -> tuple[list[Mask], list[Mask]]:
    """The piles that an audit covers, and those that were added since."""
    end = max((len(record.audit.strata) for record in _usable_audits(state)), default=0)
    piles = list(state.piles())
    n_audited = np.searchsorted(state.pile_ends, end, "right")
    return piles[:n_audited], piles[n_audited:]


def falling_chances(state: State) -> list[Floats]:
    """For each pile, the chances of its unread rows in ranked order. They add up to the count."""
    audited, others = _split_piles(state)
    n_doubtful = sum(is_doubtful(state.ledger.codes[pile]).sum() for pile in audited)
    n_left = _by_audits(state, audited).estimate - n_doubtful / 2
    chances = _scaled_to(n_left, [_by_curves(state, pile)[1] for pile in audited])
    for pile in others:
        count, curve = _by_curves(state, pile)
        chances += _scaled_to(count.estimate, [curve])
    return chances


def _scaled_to(total: float, chances: list[Floats]) -> list[Floats]:
    """The chances, all moved by one step in log-odds so that they add up to `total`."""
    from pu_svm._base.calibration import shift_to_total  # The status must not wait for it.

    log_odds = [logit(np.clip(part, _LEAST_CHANCE, 1 - _LEAST_CHANCE)) for part in chances]
    n_rows = sum(map(len, chances))
    if not n_rows:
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


def count_by(state: State, column: str, confidence: float) -> pa.Table:
    """A line for each value of `column` in the pile, in order: the value, n_left, low and high."""
    check_confidence(confidence)
    name, values = _segment_values(state, column)
    in_pile = np.any(list(state.piles()), axis=0)
    segments = values.filter(pa.array(in_pile)).unique().sort()
    if len(segments) > MOST_SEGMENTS:
        raise InputError(
            f"{quote(name)} has {len(segments):,} different values, and a count can be split into"
            f" at most {MOST_SEGMENTS} segments; use a column that groups the rows more coarsely"
        )
    segment_of = pc.index_in(values, segments).fill_null(-1).to_numpy()
    is_open = in_pile & ~is_decided(state.ledger.codes)

    whole, _ = count_left(state)
    counts = np.empty((len(segments), 3))
    for number in range(len(segments)):
        within = segment_of == number
        count, _ = count_left(state, within)
        counts[number] = count.summarize(confidence, int((is_open & within).sum()))
    n_left, low, high = counts.T
    # No segment is given a count below zero, so their sum can differ from the status's count.
    if n_left.sum():
        n_left = (n_left * max(whole.estimate, 0) / n_left.sum()).clip(low, high)
    low, high = low.astype(np.int64), high.astype(np.int64)
    return pa.table({name: segments, "n_left": n_left, "low": low, "high": high})


def _segment_values(state: State, column: str) -> tuple[str, pa.Array]:
    """The column's name in the result, and each row's value."""
    records = state.contents.records
    name = resolve(str(column), list(dict.fromkeys([*records.names, "file"])))
    if name not in records.names:
        return name, records.origins.named(records.origins.leads)["file"]
    values = records.table[name].combine_chunks()
    if pa.types.is_nested(values.type):
        raise InputError(f"{quote(name)} has several values in a row, so it cannot make segments")
    return output_names([name], ("n_left", "low", "high"))[name], values
