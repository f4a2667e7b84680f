"""The real count: an audit of a fit's unlabeled rows, and the result that follows its answers.

An `Audit` counts rows of equal weight. So the pile's weight is laid out in equal slots, each of
which belongs to one row, and the audit draws slots. Without weights each row has one slot.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pu_svm._base.checks import check_number
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._base.words import NO, YES
from pu_svm._pu.audit import Audit, check_answers
from pu_svm._pu.result import PUResult
from pu_svm._pu.sample import Sample
from pu_svm._storage.kinds import require, saved_as
from pu_svm.exceptions import InputError

# Rows of unequal weight get so many slots for each check, and the layout then adds no error.
SLOTS_PER_CHECK = 100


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
        if not len(pile):
            raise InputError("Every unlabeled row has been checked, so none is left to audit")
        rng = np.random.default_rng([seed, len(pile)])
        slots = pile[_lay_out(result.row_weights[pile], n, rng)]
        ranking, c = result.ranking, result.count.c if result.count else result.c_estimates["auto"]
        chances = np.minimum(ranking.w(ranking.held_out[slots], c), 1)
        return cls(Audit.draw(chances, n, rng), slots, result)

    @property
    def rows(self) -> Integers:
        """The training rows to check, in the order of the draw. A heavy row comes only once."""
        drawn = self.slots[self.audit.rows]
        return drawn[np.sort(np.unique(drawn, return_index=True)[1])]

    def recount(self, verdicts: ArrayLike) -> PUResult:
        before, sample = self.result, self.result.sample
        codes = np.zeros(len(sample.labeled), np.int8)
        codes[self.rows] = check_answers(verdicts, len(self.rows))
        confirmed, rejected = codes == YES, codes == NO
        checked = confirmed | rejected

        # Under `pile_size` a row stands for others too. Once it is checked, it is only itself.
        first = np.flatnonzero(sample.unknown & (sample.weights > 0))[0]
        stands_for = sample.sampling_weight * before.row_weights[first] / sample.weights[first]
        in_slots = self.audit.count_left(codes[self.slots], before.confidence, stands_for)
        slot_weight = before.row_weights[before.is_open].sum() / stands_for / len(self.slots)
        after = _with_checks(before, confirmed, rejected, stands_for)
        most = after.weights[after.unknown].sum()
        n_left, low, high = (float(min(slot_weight * n, most)) for n in in_slots)

        n_labeled = sample.labeled_weights.sum()
        c = float(n_labeled / (n_labeled + after.weights[after.confirmed].sum() + n_left))
        scenario = replace(before.scenario, c=None, prior=None)  # The checks overrule a given one.
        result = replace(before, sample=after, row_weights=after.weights, scenario=scenario)
        # Checks that are all alike do not prove the other rows so: half a row is left in doubt.
        doubt = min(slot_weight, most) / 2
        result = result.with_count(c, np.clip(n_left, doubt, most - doubt), after.unknown)

        count = result.counted()
        review = count.review
        if before.count and review:
            earlier = before.count.review["expected"] if before.count.review else 0.0
            expected = earlier + float((after.weights * before.count.chances)[checked].sum())
            review = review | {"expected": expected}
        count = replace(
            count, n_hidden=n_left, interval=(low, high), review=review, is_audited=True
        )
        return replace(result, count=count, findings=before.findings.about_the_ranking())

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


def _with_checks(result: PUResult, confirmed: Mask, rejected: Mask, stands_for: float) -> Sample:
    """The sample, on all the caller's rows. The pile keeps its total weight."""
    sample, weights = result.sample, result.row_weights.copy()
    checked = confirmed | rejected
    left = result.is_open & ~checked
    if stands_for > 1 and left.any():
        pile = weights[result.is_open].sum()
        weights[checked] /= stands_for
        factor = (pile - weights[checked].sum()) / weights[left].sum()
        weights[left] *= factor
        stands_for *= factor
    return replace(
        sample,
        weights=weights,
        confirmed=sample.confirmed | confirmed,
        rejected=sample.rejected | rejected,
        sampling_weight=max(float(stands_for), 1.0),
    )
