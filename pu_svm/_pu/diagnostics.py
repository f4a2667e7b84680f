"""Signs that a fit should not be taken at face value. Each check gives a message, or None."""

import numpy as np
from scipy import sparse

from pu_svm import exceptions
from pu_svm._base.calibration import SIGNIFICANT, nothing_learned
from pu_svm._base.folds import count_units
from pu_svm._base.types import Data, Floats, Integers
from pu_svm._learners.protocol import Learner
from pu_svm._pu import equations
from pu_svm._pu.findings import Findings, name_columns
from pu_svm._pu.result import PUResult
from pu_svm._pu.sample import Sample, effective_size
from pu_svm._pu.tally import Tally, from_the_top, tally_rows

ENOUGH_LABELS = 30
MOST_TELLTALES = 5
# Labeled rows stand apart if this share of them outranks all but a negligible number of others.
APART_SHARE, NEGLIGIBLE_SHARE = 0.9, 0.02
# The clearest positives are the top 40% of the labeled rows, and the middling ones the next 40%.
CLEAR_AND_MIDDLING = (0.4, 0.8)
BIAS_ODDS_RATIO = 2  # of being labeled, between those two
SURPRISE = 4  # standard errors; warnings should be rare
EXCESS_FINDS = 0.25  # of those expected
LEAST_TOP_SHARE = 0.2  # of the labeled rows, in a part of the ranking that contradicts a given c


def diagnose(result: PUResult, learner: Learner) -> Findings:
    sample, margins = result.sample, result.g.held_out
    tally, counts = tally_rows(margins, sample), sample.counts * sample.rows_per_group
    labels = counts * sample.labeled, counts * ~sample.labeled
    unproven = nothing_learned(margins, *labels, sample.rows_per_group)
    too_few = few_labels(sample, bool(unproven))
    found: dict[type, str | None] = {
        exceptions.NothingLearnedWarning: None if too_few else unproven,
        exceptions.LabelsStandApartWarning: labels_stand_apart(tally, result.c_estimates["auto"]),
        exceptions.FewLabelsWarning: too_few if unproven else None,
    }
    if known_c := result.scenario.c:
        found[exceptions.PriorWarning] = too_many_positives(tally, known_c, sample)
    elif count := result.count:
        found[exceptions.FewLabelsWarning] = too_few
        found[exceptions.SmallSampleWarning] = small_sample(count.n_hidden, sample)
        if not any(found.values()):
            surprise = more_finds_than_expected(count.review)
            found[exceptions.BiasedLabelsWarning] = surprise or biased_labels(tally, sample)
    texts = {kind.__name__: text for kind, text in found.items() if text}
    X, names = (
        learner.features(result.g.model)
        if found[exceptions.LabelsStandApartWarning]
        else (None, None)
    )
    if X is None:
        return Findings(texts)
    features = telltale_features(X, sample)
    return Findings(texts, features, name_columns(features, names))


def few_labels(sample: Sample, unproven: bool) -> str | None:
    count = count_units(sample.labeled_weights, sample.groups)
    if count >= ENOUGH_LABELS:
        return None
    return (
        f"With only {count} labeled {'rows' if sample.groups is None else 'groups'}, c is "
        "uncertain, and so are the probabilities and the number of hidden positives."
        + " They are too few to tell whether the ranking is better than chance."
        * unproven
    )


def small_sample(n_hidden: float, sample: Sample) -> str | None:
    caught = n_hidden / sample.sampling_weight
    if sample.sampling_weight < 2 or caught >= ENOUGH_LABELS:
        return None
    return (
        f"The sample of the unlabeled rows holds only about {caught:.0f} hidden positives, too few "
        "for a reliable c and count. Raise max_unlabeled (--max-unlabeled)."
    )


def labels_stand_apart(tally: Tally, c: float) -> str | None:
    """Hidden positives would rank among the labeled rows: here almost nothing else does."""
    labeled, unlabeled = from_the_top(tally.labeled), from_the_top(tally.unlabeled)
    lowest = np.flatnonzero(labeled >= APART_SHARE * labeled[0])[-1]
    negligible = NEGLIGIBLE_SHARE * min(labeled[0], unlabeled[0])
    if tally.sampling_weight > max(negligible, 1):  # a sample this thin could have missed them all
        return None
    if min(unlabeled[lowest], equations.n_hidden(c, labeled[0])) > negligible:
        return None
    return (
        "The labeled rows stand apart from all the others. Either almost no positive is hidden, "
        "or something other than the class gives the labeled rows away, such as their source "
        "or format; then the hidden count means nothing."
    )


def biased_labels(tally: Tally, sample: Sample) -> str | None:
    """A random sample gives the same c on the easiest positives as on the middling ones."""
    labeled, unlabeled = from_the_top(tally.labeled), from_the_top(tally.unlabeled)
    edges = [np.flatnonzero(labeled >= share * labeled[0])[-1] for share in CLEAR_AND_MIDDLING]
    table = np.diff([labeled[edges], unlabeled[edges]], prepend=0)
    # Weights stand for rows that were never seen, and add no evidence.
    sizes = [
        effective_size(w, sample.groups) for w in (sample.labeled_weights, sample.unlabeled_weights)
    ]
    seen = table / np.array([[labeled[0]], [unlabeled[0]]]) * np.array(sizes)[:, None] + 0.5
    log_odds_ratio = np.log(seen[0, 0] / seen[1, 0] * seen[1, 1] / seen[0, 1])
    if not table[0, 1] or log_odds_ratio < max(
        np.log(BIAS_ODDS_RATIO), SIGNIFICANT * np.sqrt((1 / seen).sum())
    ):
        return None
    easy, middling = table[0] / table.sum(axis=0)
    return (
        f"Estimates of c disagree: {easy:.2f} from the clearest positives, {middling:.2f} from the "
        "middling ones. Probably the labeled rows are no random sample of the positives, or else "
        "the classes overlap heavily. Trust the ranking and the range more than the count."
    )


def more_finds_than_expected(review: dict[str, float] | None) -> str | None:
    if review is None:
        return None
    excess = review["confirmed"] - review["expected"]
    if excess < max(EXCESS_FINDS * review["expected"], SURPRISE * np.sqrt(review["expected"] + 1)):
        return None
    return (
        f"The review confirmed {review['confirmed']:,.0f} rows where {review['expected']:,.0f} "
        "were expected. Probably the labeled rows are no random sample of the positives, and more "
        "are hidden than the count says."
    )


def too_many_positives(tally: Tally, c: float, sample: Sample) -> str | None:
    """By Lemma 1, no part of the ranking can be labeled at a rate above c."""
    labeled, total = from_the_top(tally.labeled), from_the_top(tally.total)
    variance = total * c * (1 - c) * tally.labeled.sum() / sample.effective_labels
    excess = labeled - c * total
    if not np.any(
        (excess > SURPRISE * np.sqrt(variance)) & (labeled >= LEAST_TOP_SHARE * labeled[0])
    ):
        return None
    return (
        "The given prior or c implies more hidden positives than the data allow: too few "
        "unlabeled rows resemble the labeled ones. The probabilities are probably too high."
    )


def telltale_features(X: Data, sample: Sample) -> Integers:
    """The columns whose means differ most between labeled and unlabeled rows, for their spread."""
    X = sparse.csr_array(X, dtype=np.float64) if sparse.issparse(X) else np.asarray(X, np.float64)
    shares = np.array(
        [part / part.sum() for part in (sample.labeled_weights, sample.unlabeled_weights)]
    )
    means = shares @ X
    variance = np.maximum(shares @ (X * X) - means**2, 0).mean(axis=0)
    gap = np.nan_to_num((means[0] - means[1]) ** 2)
    strength: Floats = np.divide(gap, gap + variance, out=np.zeros_like(gap), where=gap > 0)
    best = np.argsort(-strength, kind="stable")[:MOST_TELLTALES]
    return best[strength[best] > strength[best[0]] / 2]
