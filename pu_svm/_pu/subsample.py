"""`max_unlabeled`: training on a random part of the unlabeled rows.

Keeping a share f of them would raise the labeled share of the positives from c to
c / (c + f (1 - c)). So each drawn row gets the weight 1 / f, and all estimates describe the whole.
"""

from dataclasses import replace

import numpy as np

from pu_svm._base.checks import check_number
from pu_svm._base.folds import MIN_PER_CLASS, count_units
from pu_svm._base.samples import first_excluded
from pu_svm._pu.sample import Sample
from pu_svm.exceptions import InputError


def draw(sample: Sample, size: int, seed: int) -> Sample:
    """At most `size` unlabeled, unreviewed rows keep a weight. A group is in or out as a whole."""
    pile = sample.unknown & (sample.weights > 0)
    if pile.sum() <= size:
        return sample
    units = np.arange(len(pile)) if sample.groups is None else sample.groups
    tickets = np.random.default_rng([seed, 1]).permutation(units.max() + 1)[units]
    drawn = pile & (tickets < first_excluded(tickets[pile], size))
    if count_units(drawn.astype(np.float64), sample.groups) < MIN_PER_CLASS:
        raise InputError(
            f"max_unlabeled={size} has room for fewer than {MIN_PER_CLASS} whole groups: raise it"
        )
    thinned = replace(sample, weights=sample.weights * (drawn | ~pile))
    return with_sampling_weight(thinned, sample.weights[pile].sum() / sample.weights[drawn].sum())


def drawn_from(sample: Sample, pile_size: int) -> Sample:
    """The sample, if its unlabeled, unreviewed rows were drawn from a pile of this many."""
    n_drawn = int(sample.unknown.sum())
    check_number("pile_size", pile_size, at_least=n_drawn, integer=True)
    return with_sampling_weight(sample, pile_size / n_drawn) if n_drawn else sample


def with_sampling_weight(sample: Sample, factor: float) -> Sample:
    """The sample, with each unlabeled, unreviewed row counting for `factor` rows."""
    weights = sample.weights * np.where(sample.unknown, factor, 1)
    return replace(sample, weights=weights, sampling_weight=float(sample.sampling_weight * factor))
