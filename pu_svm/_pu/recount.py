"""The real count: an audit of a fit's unlabeled rows, and the result that follows its answers.

An `Audit` counts rows of equal weight. So the pile's weight is laid out in equal slots, each of
which belongs to one row, and the audit draws slots. Without weights each row has one slot.

Under `pile_size` the rows are a sample, and each stands for others too. A row that is checked is
only itself. So only every second row of the ranking is drawn from, and its neighbour takes over.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from pu_svm._base.checks import check_number
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._base.words import NO, YES, is_decided
from pu_svm._pu.audit import Audit, as_sampled, check_answers
from pu_svm._pu.result import PUResult
from pu_svm._pu.sample import effective_size, with_sampling_weight
from pu_svm._storage.kinds import require, saved_as
from pu_svm.exceptions import InputError

# Rows of unequal weight get so many slots for each check, and the layout then adds no error.
SLOTS_PER_CHECK = 100
# Checks that are all alike do not prove the other rows so. The model's count then stays, and is
# weighed against them as if it rested on this many finds.
FINDS_BEHIND_A_GUESS = 0.5


@saved_as("drawn audit")
@dataclass(frozen=True)
class DrawnAudit:
    """An audit and the result that it was drawn from, so that its answers can be given again."""

    audit: Audit
    slots: Integers  # This has each slot's training row.
    result: PUResult

    @classmethod
    def of(cls, result: PUResult, n: int, seed: int) -> Self:
        check_number("n", n, at_least=1, integer=True)
        pile = np.flatnonzero(result.is_open)
        rng = np.random.default_rng([seed, len(pile)])
        if len(pile) and _is_sampled(result):
            pairs = _by_rank(pile, result)[len(pile) % 2 :].reshape(-1, 2)
            pile = pairs[:, rng.integers(2)]
        if not len(pile):
            raise InputError("The unlabeled rows have been checked, so none is left to audit")
        slots = pile[_lay_out(result.row_weights[pile], n, rng)]
        return cls(Audit.draw(_chances(result, slots), n, rng), slots, result)

    @property
    def rows(self) -> Integers:
        """The training rows to check, in the order of the draw. A heavy row comes only once."""
        drawn = self.slots[self.audit.rows]
        return drawn[np.sort(np.unique(drawn, return_index=True)[1])]

    def recount(self, verdicts: ArrayLike) -> PUResult:
        before = self.result
        codes = np.zeros(len(before.row_weights), int)
        codes[self.rows] = check_answers(verdicts, self.rows)
        checked = is_decided(codes)

        # The checked rows are now reviewed rows.
        sample = replace(
            before.sample,
            weights=_with_checks(before, checked),
            confirmed=before.sample.confirmed | (codes == YES),
            rejected=before.sample.rejected | (codes == NO),
        )
        weights, most = sample.weights, sample.n_unknown

        # The audit counts the positives among the others.
        n_left, low, high = np.minimum(self._count_left(codes), most).tolist()
        if n_left == 0 or np.isclose(n_left, most, rtol=1e-9, atol=0):
            n_left = float(np.clip(self._guess_left(codes, most, n_left > 0), low, high))

        # c and every probability follow that count, which also overrules a given c or prior.
        n_labeled = sample.labeled_weights.sum()
        c = float(n_labeled / (n_labeled + weights[sample.confirmed].sum() + n_left))
        scenario = replace(before.scenario, c=None, prior=None)
        result = replace(before, sample=sample, row_weights=weights, scenario=scenario)
        result = result.with_count(c, n_left, sample.unknown)
        count = replace(result.counted(), n_hidden=n_left, interval=(low, high), is_audited=True)

        # The finds that were expected are those of the model that had not seen the answers.
        if before.count and count.review:
            earlier = before.count.review["expected"] if before.count.review else 0.0
            expected = earlier + float((weights * before.count.chances)[checked].sum())
            count = replace(count, review=count.review | {"expected": expected})

        # The sample keeps each row's own weight, and one factor for all that stand for others.
        own = replace(sample, weights=_own_weights(before), sampling_weight=1.0)
        sample = with_sampling_weight(own, most / own.n_unknown if _is_sampled(before) else 1.0)
        findings = before.findings.about_the_ranking()
        return replace(result, sample=sample, count=count, findings=findings)

    def _count_left(self, codes: Integers) -> Floats:
        """The weight of the positives that nobody has checked, and the two ends of its range."""
        result, in_slots = self.result, codes[self.slots]
        total, confidence = result.row_weights[result.is_open].sum(), result.confidence
        if not _is_sampled(result):
            return np.array(self.audit.count_left(in_slots, confidence)) * (total / len(self.slots))
        drawn_from = _own_weights(result)[np.unique(self.slots)]
        stands_for = total / drawn_from.sum()
        n_slots = np.array(self.audit.count_left(in_slots, confidence, stands_for))
        n_left, low, high = n_slots * drawn_from.sum() / len(self.slots)

        # A sample has by chance more or fewer likely rows than the pile, which widens the range.
        strata = self.audit.tally(as_sampled(in_slots[self.audit.rows]), in_slots)
        variance = np.repeat(strata.rate, strata.size).var() / effective_size(drawn_from, None)
        reach = ndtri((1 + confidence) / 2) * total * np.sqrt(variance * (1 - 1 / stands_for))
        down, up = np.hypot([n_left - low, high - n_left], reach)
        return np.array([n_left, max(n_left - down, 0), n_left + up])

    def _guess_left(self, codes: Integers, most: float, are_all_yes: bool) -> float:
        """The model's count of the rarer class, lowered by the checks that should have met it."""
        result = self.result
        chances = _chances(result, np.arange(len(codes)))
        rare = 1 - chances if are_all_yes else chances
        n_missed = rare[codes == (YES if are_all_yes else NO)].sum()
        n_rare = (rare * result.row_weights)[result.is_open & ~is_decided(codes)].sum()
        n_rare *= FINDS_BEHIND_A_GUESS / (FINDS_BEHIND_A_GUESS + n_missed)
        return float(most - n_rare if are_all_yes else n_rare)

    def check_saved(self) -> None:
        require(self.slots.shape == self.audit.strata.shape, "the audit's slots are uneven")
        is_inside = np.isin(self.slots, np.flatnonzero(self.result.is_open)).all()
        require(self.slots.dtype.kind == "i" and is_inside, "the audit is of other rows")


def _lay_out(weights: Floats, n_checks: int, rng: np.random.Generator) -> Integers:
    """For each slot, its row. A row's expected number of slots is in proportion to its weight."""
    if np.ptp(weights) == 0:
        return np.arange(len(weights))
    n_slots = max(len(weights), SLOTS_PER_CHECK * min(n_checks, len(weights)))
    ends = weights.cumsum()
    return np.searchsorted(ends, (rng.random() + np.arange(n_slots)) / n_slots * ends[-1])


def _chances(result: PUResult, rows: Integers) -> Floats:
    c = result.count.c if result.count else result.c_estimates["auto"]
    return np.minimum(result.ranking.w(result.ranking.held_out[rows], c), 1)


def _by_rank(rows: Integers, result: PUResult) -> Integers:
    """The least likely first."""
    return rows[np.argsort(result.ranking.held_out[rows], kind="stable")]


def _own_weights(result: PUResult) -> Floats:
    """What each training row weighs if it stands for no other."""
    sample, weights = result.sample, result.row_weights
    in_fit = sample.unknown & (sample.weights > 0)
    if sample.sampling_weight == 1 or not in_fit.any():
        return weights
    own = sample.weights / sample.sampling_weight
    own = np.where(in_fit, own, weights * own[in_fit].sum() / weights[in_fit].sum())
    return np.where(sample.unknown, own, weights)


def _is_sampled(result: PUResult) -> bool:
    """Whether the rows are a sample of the pile, as under `pile_size`."""
    return not np.allclose(_own_weights(result), result.row_weights, rtol=1e-9, atol=0)


def _with_checks(result: PUResult, checked: Mask) -> Floats:
    """The rows' weights, once each checked row has passed all but its own to the next in rank."""
    own = _own_weights(result)
    if not _is_sampled(result):
        return own
    weights, margins = result.row_weights.copy(), result.ranking.held_out
    left = _by_rank(np.flatnonzero(result.is_open & ~checked), result)
    heirs = left[margins[left].searchsorted(margins[checked]).clip(max=len(left) - 1)]
    np.add.at(weights, heirs, (weights - own)[checked])
    return np.where(checked, own, weights)
