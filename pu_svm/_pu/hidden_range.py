"""The range for the number of hidden positives.

It spans estimates that err on opposite sides, each widened by its own sampling noise.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit, stdtrit

from pu_svm._base.calibration import as_counts, shift_to_total
from pu_svm._base.types import Floats
from pu_svm._pu import equations
from pu_svm._pu.ceiling import fit_ceiling, most_likely_curve
from pu_svm._pu.label_frequency import Evidence, auto, cautious, ceiling
from pu_svm._pu.sample import Sample
from pu_svm._pu.tally import Tally, bin_rows, tally_rows

N_RESAMPLES = 200
MOST_BLOCKS = 2000


def hidden_range(
    margins: Floats, sample: Sample, resolution: float, known_c: float | None, confidence: float
) -> tuple[float, float]:
    """The fewest and the most positives that the unlabeled, unreviewed rows plausibly hold."""
    tally = tally_rows(margins, sample.labeled_weights, sample.unlabeled_weights)
    resamples = resample(tally, margins, sample)
    counts, recounts = (_counts(Evidence(t, resolution), known_c) for t in (tally, resamples))

    n_labeled, n_unlabeled = tally.labeled.sum(), tally.unlabeled.sum()
    c = known_c or n_labeled / (n_labeled + counts[0])
    w = fit_ceiling(tally, c, resolution).hidden
    chance = expit(w.log_odds(tally.margins))
    # The count is of these very rows. That a resample draws more or fewer of them is no error...
    drawn = (resamples.unlabeled * chance).sum(axis=-1)
    # ...but it is open which of the doubtful ones are positive.
    doubt = (chance * (1 - chance) * resamples.unlabeled.var(axis=0)).sum()
    noise = np.sqrt((recounts - drawn).var(axis=-1) + doubt)
    reach = stdtrit(max(sample.effective_labels - 1, 1), (1 + confidence) / 2) * noise
    shares = np.clip(np.array([min(counts - reach), max(counts + reach)]) / n_unlabeled, 0, 1)
    low, high = (_among_unreviewed(share, w.log_odds(margins), sample) for share in shares)
    return low, high


def resample(tally: Tally, margins: Floats, sample: Sample) -> Tally:
    """The tally under random weights on each group, or row: a Bayesian bootstrap."""
    rng = np.random.default_rng(0)
    labeled, unlabeled = as_counts(sample.labeled_weights, sample.unlabeled_weights)
    n_bins, used = len(tally.margins), sample.weights > 0
    cells = (bin_rows(margins, labeled, unlabeled) + n_bins * sample.labeled)[used]
    units = np.arange(len(used)) if sample.groups is None else sample.groups
    units = np.unique(units[used], return_inverse=True)[1]
    # Random blocks of units vary as the units do, and bound the cost.
    blocks = (rng.permutation(units.max() + 1) % MOST_BLOCKS)[units]
    table = sparse.csr_array(
        ((labeled + unlabeled)[used], (cells, blocks)), shape=(2 * n_bins, blocks.max() + 1)
    )
    counts = (table @ rng.exponential(size=(table.shape[1], N_RESAMPLES))).T
    return Tally(tally.margins, counts[:, n_bins:], counts[:, :n_bins])


def _counts(evidence: Evidence, known_c: float | None) -> Floats:
    """The hidden count by each estimate that the range must cover, the central one first."""
    tally = evidence.tally
    if known_c is None:
        n_labeled = tally.labeled.sum(axis=-1)
        counts = [equations.n_hidden(c(evidence), n_labeled) for c in (auto, ceiling, cautious)]
        return np.minimum(counts, tally.unlabeled.sum(axis=-1))
    slope, intercept, _ = most_likely_curve(tally, evidence.resolution, known_c)
    odds = slope[..., None] * tally.margins + intercept[..., None] + np.log(max(1 - known_c, 1e-12))
    return (tally.unlabeled * expit(odds)).sum(axis=-1)[None]


def _among_unreviewed(share: float, log_odds: Floats, sample: Sample) -> float:
    """How many positives the unreviewed rows hold, if this share of all unlabeled rows is."""
    weights = sample.unlabeled_weights
    if np.array_equal(sample.unknown, ~sample.labeled) or share in (0, 1):
        return float(share * weights[sample.unknown].sum())
    shift = shift_to_total(log_odds, weights, share * weights.sum())
    return float((weights * expit(log_odds + shift))[sample.unknown].sum())
