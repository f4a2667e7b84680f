"""The range for the number of hidden positives.

For random labels it spans estimates that err on opposite sides, each widened by its own sampling
noise. Labels of unknown selection widen it further.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit, gammaincinv, ndtri, stdtrit

from pu_svm._base.calibration import shift_to_total
from pu_svm._base.types import Floats
from pu_svm._pu import equations
from pu_svm._pu.ceiling import Tally, bin_rows, fit_ceiling, most_likely_curve, tally_rows
from pu_svm._pu.label_frequency import Evidence, auto, cautious, ceiling
from pu_svm._pu.sample import Sample, effective_size
from pu_svm._pu.scenario import Scenario

N_RESAMPLES = 200
MOST_BLOCKS = 2000
IMPURITY = 1 / 3  # The range reaches below the ceiling's count by this share of the overlap.
# Take the hidden positives' share of the pile, divided by c. Trust in the range's lower end falls
# from full to none between these two values. It is 5 if half of the pile is positive and a
# tenth of the positives are labeled.
DOUBTFUL_PLATEAU = (5, 10)
# A kind of positive that is never labeled leaves no trace in the labels, and nor does a kind of
# negative that looks just like the positives. The range allows each to be this share of its side.
UNSEEN_SHARE = 0.5
# From this c on nearly all the top rows are labeled, as if the labels had been cut off at some
# clarity. They then say nothing of how many lie below the cut: that share of the pile may.
CUT_OFF_C = 0.9


def trust_in_lower_end(c: float, sample: Sample) -> float:
    """From 1 down to 0, as g levels off at a tiny c over much of the pile.

    The labels cannot tell such a plateau of positives from a region that is partly positive
    throughout, and on real tables it is mostly the second.
    """
    hidden = equations.n_hidden(c, sample.labeled_weights.sum()) / sample.unlabeled_weights.sum()
    return float(np.interp(hidden / c, DOUBTFUL_PLATEAU, (1, 0)))


def range_from_labels(
    margins: Floats, sample: Sample, resolution: float, known_c: float | None, confidence: float
) -> Floats:
    """The lowest and the highest plausible share of positives among the unlabeled rows."""
    tally = tally_rows(margins, sample)
    resamples = _resample(tally, margins, sample)
    counts = _counts(Evidence(tally, resolution), known_c)
    recounts = _counts(Evidence(resamples, resolution), known_c)

    n_labeled, n_unlabeled = tally.labeled.sum(), tally.unlabeled.sum()
    c = known_c or n_labeled / (n_labeled + counts[0])
    w = fit_ceiling(tally, c, resolution).hidden
    chance = expit(w.log_odds(tally.margins))
    # The count is of these very rows, so it is no error that a resample draws more of them.
    drawn = (resamples.unlabeled * chance).sum(axis=-1)
    # It does remain open which of the doubtful rows are positive.
    doubt = (chance * (1 - chance) * resamples.unlabeled.var(axis=0)).sum()
    # If the rows are only a sample of the pile, the error of sampling counts too.
    unseen = 1 - 1 / tally.sampling_weight
    noise = np.sqrt((recounts - drawn).var(axis=-1) + doubt + unseen * drawn.var())
    reach = stdtrit(max(sample.effective_labels - 1, 1), (1 + confidence) / 2) * noise
    # No resample can draw a row that the sample missed, so a small count takes Poisson's bounds.
    caught, tail = counts[0] / tally.sampling_weight + 1e-9, (1 - confidence) / 2
    poisson = gammaincinv([caught, caught + 1], [tail, 1 - tail])
    low, high = counts[0] + unseen * tally.sampling_weight * (poisson - caught)
    ends = min((counts - reach).min(), low), max((counts + reach).max(), high)
    return np.array(ends) / n_unlabeled


def range_from_prior(scenario: Scenario, sample: Sample, confidence: float) -> Floats:
    """The same if the prior is known, and only the sample's own share of positives is open."""
    prior, population = scenario.prior or 0.0, scenario.population(sample.labeled, sample.weights)
    noise = np.sqrt(prior * (1 - prior) / effective_size(population, sample.groups))
    positives = (prior + np.array([-1, 1]) * ndtri((1 + confidence) / 2) * noise) * population.sum()
    return (positives - population[sample.labeled].sum()) / sample.unlabeled_weights.sum()


def count_unreviewed(shares: Floats, margins: Floats, sample: Sample, resolution: float) -> Floats:
    """How many positives the unreviewed rows hold, for each share of all the unlabeled rows."""
    weights, shares = sample.unlabeled_weights, np.clip(shares, 0, 1)
    if not sample.reviewed.any():
        return shares * weights.sum()
    log_odds = most_likely_curve(tally_rows(margins, sample), resolution).slope * margins
    shifts = np.array([shift_to_total(log_odds, weights, s * weights.sum()) for s in shares])
    counts = (weights * sample.unknown * expit(log_odds + shifts[:, None])).sum(axis=1)
    return np.where(shares > 0, counts, 0)


def without_random_labels(low: float, high: float, c: float, sample: Sample) -> tuple[float, float]:
    """From a count's range and c for random labels, its range for labels of unknown selection."""
    n_found, n_open = sample.weights[sample.found].sum(), sample.n_unknown
    high = (n_found + high) / (1 - UNSEEN_SHARE) - n_found
    if c >= CUT_OFF_C:
        high = max(high, UNSEEN_SHARE * n_open)
    return low * (1 - UNSEEN_SHARE), min(high, n_open)


def _resample(tally: Tally, margins: Floats, sample: Sample) -> Tally:
    """The tally under random weights on each group, or row: a Bayesian bootstrap."""
    rng = np.random.default_rng(0)
    n_bins, used = len(tally.margins), sample.weights > 0
    cells = (bin_rows(margins, sample) + n_bins * sample.labeled)[used]
    units = np.unique(sample.units[used], return_inverse=True)[1]
    # Random blocks of units vary as the units do, and bound the cost.
    blocks = (rng.permutation(units.max() + 1) % MOST_BLOCKS)[units]
    table = sparse.csr_array(
        (sample.counts[used], (cells, blocks)), shape=(2 * n_bins, blocks.max() + 1)
    )
    counts = (table @ rng.exponential(size=(table.shape[1], N_RESAMPLES))).T
    return Tally(tally.margins, counts[:, n_bins:], counts[:, :n_bins], tally.sampling_weight)


def _counts(evidence: Evidence, known_c: float | None) -> Floats:
    """The hidden count by each estimate that the range must cover, the central one first."""
    tally = evidence.tally
    if known_c is None:
        n_labeled = tally.labeled.sum(axis=-1)
        central, top, most = np.minimum(
            [equations.n_hidden(c(evidence), n_labeled) for c in (auto, ceiling, cautious)],
            tally.unlabeled.sum(axis=-1),
        )
        # The more the classes overlap, the more negatives reach even the top and pass for hidden.
        return np.array([central, top - IMPURITY * (most - top), most])
    p = most_likely_curve(tally, evidence.resolution, c=known_c).positive(tally.margins)
    w = (1 - known_c) * p / np.maximum(1 - known_c * p, 1e-12)
    return (tally.unlabeled * w).sum(axis=-1)[None]
