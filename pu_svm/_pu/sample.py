"""What is known of the training rows, apart from their features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pu_svm._base.arrays import first_excluded
from pu_svm._base.calibration import as_counts
from pu_svm._base.checks import check_number
from pu_svm._base.folds import MIN_PER_CLASS, count_units, encode_groups
from pu_svm._base.inputs import check_class_totals, check_length, check_two_classes, check_weights
from pu_svm._base.types import Floats, Integers, Label, Labels, Mask
from pu_svm._storage.kinds import check_floats, require, saved_as
from pu_svm.exceptions import InputError

# A weight of 2 is two rows. If the labeled rows weigh more than this, it is a unit such as money.
MOST_REPEATS = 10
MOST_WEIGHT = 1e50  # Past this, or below its inverse, squares and ratios would overflow.


@saved_as("sample")
@dataclass(frozen=True)
class Sample:
    labels: Labels  # These are the user's names for unlabeled and labeled, in that order.
    labeled: Mask
    weights: Floats
    groups: Integers | None
    confirmed: Mask  # A review found these unlabeled rows positive.
    rejected: Mask  # It found these negative.
    # If the unknown rows were drawn from a larger pile, their weights hold this factor.
    sampling_weight: float = 1.0

    def take(self, rows: Integers) -> Self:
        return replace(
            self,
            labeled=self.labeled[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else encode_groups(self.groups[rows], len(rows)),
            confirmed=self.confirmed[rows],
            rejected=self.rejected[rows],
        )

    @property
    def labeled_weights(self) -> Floats:
        return self.weights * self.labeled

    @property
    def unlabeled_weights(self) -> Floats:
        return self.weights * ~self.labeled

    @property
    def equal_say(self) -> Floats:
        """The weights, scaled to add up to 1 among the labeled rows and to 1 among the others."""
        labeled, unlabeled = self.labeled_weights, self.unlabeled_weights
        return labeled / labeled.sum() + unlabeled / unlabeled.sum()

    @property
    def reviewed(self) -> Mask:
        return self.confirmed | self.rejected

    @property
    def unknown(self) -> Mask:
        return ~(self.labeled | self.reviewed)

    @property
    def n_unknown(self) -> float:
        """How many rows are neither labeled nor reviewed, counted by their weights."""
        return float(self.weights[self.unknown].sum())

    @property
    def found(self) -> Mask:
        """The rows that are known to be positive."""
        return self.labeled | self.confirmed

    @property
    def units(self) -> Integers:
        """A number for each row, which it shares only with the rows of its group."""
        return np.arange(len(self.weights)) if self.groups is None else self.groups

    @property
    def effective_labels(self) -> float:
        """How many independent rows of equal weight would tell as much as the labeled ones."""
        return effective_size(self.labeled_weights, self.groups)

    @property
    def rows_per_group(self) -> float:
        """Of the labeled rows: by this factor their number overstates the evidence."""
        if self.groups is None:
            return 1.0
        return effective_size(self.labeled_weights, None) / self.effective_labels

    @property
    def counts(self) -> Floats:
        """The weights, on the scale of independent rows."""
        counts = as_counts(self.weights, np.zeros(1))[0]
        typical = counts[self.labeled & (counts > 0)].mean()
        return counts / (typical if typical > MOST_REPEATS else 1) / self.rows_per_group

    def check_saved(self) -> None:
        shape = (self.weights.size,)
        check_floats("the row weights", self.weights, shape)
        for marks in (self.labeled, self.confirmed, self.rejected):
            require(marks.shape == shape and marks.dtype == bool, "the rows' marks are uneven")
        groups = self.groups
        if groups is not None:
            require(groups.shape == shape and groups.dtype.kind == "i", "the groups are uneven")
        require(1 <= self.sampling_weight < np.inf, "the sampling rate is out of range")
        has_both = self.labeled_weights.any() and self.unlabeled_weights.any()
        require(has_both and (self.weights >= 0).all(), "the row weights are out of range")


def effective_size(weights: Floats, groups: Integers | None) -> float:
    units = weights if groups is None else np.bincount(groups, weights)
    return float(1 / ((units / units.sum()) ** 2).sum())


def check_sample(
    y: ArrayLike,
    n_rows: int,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
    reviewed: ArrayLike | None,
    pos_label: Label | None,
) -> Sample:
    labels, labeled = check_labels(y, n_rows, pos_label)
    verdicts = _check_reviewed(reviewed, labeled)
    weights = check_weights(sample_weight, n_rows)
    check_class_totals(weights * labeled, weights * ~labeled, labels)
    # A row that is so much lighter than another adds nothing to any sum, and could underflow.
    weights = np.where(weights < weights.max() / MOST_WEIGHT**2, 0, weights)
    sample = Sample(
        labels=labels,
        labeled=labeled,
        weights=weights,
        groups=encode_groups(groups, n_rows),
        confirmed=verdicts > 0,
        rejected=verdicts < 0,
    )
    for kind, part in (
        ("labeled", sample.labeled_weights),
        ("unlabeled", sample.unlabeled_weights),
    ):
        if not 1 / MOST_WEIGHT < part.max() < MOST_WEIGHT:
            raise InputError(
                f"The largest weight of the {kind} rows is {part.max():g}, but it must lie between "
                f"{1 / MOST_WEIGHT:g} and {MOST_WEIGHT:g}: scale the weights"
            )
        count = count_units(part, sample.groups)
        if count < MIN_PER_CLASS:
            units = "rows" if groups is None else "groups"
            raise InputError(
                f"A fit needs at least {MIN_PER_CLASS} {kind} {units} (the minimum for folds), "
                f"but there is only {count}"
            )
    return sample


def check_labels(y: ArrayLike, n_rows: int, pos_label: Label | None) -> tuple[Labels, Mask]:
    """The names for unlabeled and labeled, in that order, and which rows are labeled."""
    advice = "y must have one value for labeled rows, and one for unlabeled rows."
    labels, second = check_two_classes(y, n_rows, advice)
    return (labels[::-1], ~second) if _is_first(pos_label, labels) else (labels, second)


def _is_first(pos_label: Label | None, classes: Labels) -> bool:
    names = classes.tolist()
    if pos_label is None:
        if isinstance(names[0], str | bytes):
            raise InputError(
                f"y holds strings: set pos_label to the one of {names} that marks labeled rows"
            )
        return False
    if pos_label not in names:
        raise InputError(f"pos_label is {pos_label!r}, but y holds {names}")
    return bool(pos_label == names[0])


def _check_reviewed(reviewed: ArrayLike | None, labeled: Mask) -> Labels:
    if reviewed is None:
        return np.zeros(len(labeled))
    verdicts = np.asarray(reviewed)
    check_length("reviewed", verdicts, len(labeled))
    meaning = "reviewed must be +1 (confirmed), -1 (rejected) or 0 (not checked)"
    if verdicts.dtype.kind not in "iuf":
        raise InputError(f"{meaning}; got values of type {verdicts.dtype}")
    is_odd = ~np.isin(verdicts, (-1, 0, 1))
    if is_odd.any():
        raise InputError(f"{meaning}; row {is_odd.argmax()} has {verdicts[is_odd][0]}")
    is_both = labeled & (verdicts != 0)
    if is_both.any():
        raise InputError(f"reviewed is for unlabeled rows, but row {is_both.argmax()} is labeled")
    return verdicts


def draw(sample: Sample, size: int, seed: int) -> Sample:
    """At most `size` unlabeled, unreviewed rows keep a weight. A group is in or out as a whole.

    Keeping a share f of them would raise the labeled share of the positives from c to
    c / (c + f (1 - c)). So each drawn row gets the weight 1 / f, and estimates describe them all.
    """
    pile = sample.unknown & (sample.weights > 0)
    if pile.sum() <= size:
        return sample
    tickets = np.random.default_rng([seed, 1]).permutation(sample.units.max() + 1)[sample.units]
    drawn = pile & (tickets < first_excluded(tickets[pile], size))
    if count_units(drawn.astype(np.float64), sample.groups) < MIN_PER_CLASS:
        raise InputError(
            f"max_unlabeled={size} has room for fewer than {MIN_PER_CLASS} whole groups: raise it"
        )
    thinned = replace(sample, weights=sample.weights * (drawn | ~pile))
    return with_sampling_weight(thinned, sample.weights[pile].sum() / sample.weights[drawn].sum())


def standing_for(sample: Sample, pile_size: int) -> Sample:
    """The sample, if its unlabeled, unreviewed rows were drawn from a pile of this many."""
    n_drawn = int(sample.unknown.sum())
    check_number("pile_size", pile_size, at_least=n_drawn, integer=True)
    return with_sampling_weight(sample, pile_size / n_drawn) if n_drawn else sample


def with_sampling_weight(sample: Sample, factor: float) -> Sample:
    """The sample, with each unlabeled, unreviewed row counting for `factor` rows."""
    weights = sample.weights * np.where(sample.unknown, factor, 1)
    return replace(sample, weights=weights, sampling_weight=float(sample.sampling_weight * factor))
