"""What a fit says of itself: its warnings, any doubt about its count, and a summary in plain words.

Every outlet words the count through `count_in_words`.
"""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from pu_svm import exceptions
from pu_svm._base.arrays import best_first
from pu_svm._base.calibration import NOTHING_LEARNED, beats_chance
from pu_svm._base.folds import count_units
from pu_svm._base.types import Data, Floats, Integers
from pu_svm._learners.protocol import Learner
from pu_svm._pu.ceiling import Tally, from_the_top, tally_rows
from pu_svm._pu.label_frequency import sign_of_easy_labels
from pu_svm._pu.result import Findings, PUResult, name_columns
from pu_svm._pu.sample import Sample

ENOUGH_LABELS = 30
MOST_TELLTALES = 5
# Labeled rows stand apart if this share of them outranks all but a negligible number of others.
APART_SHARE, NEGLIGIBLE_SHARE = 0.9, 0.02
ALL_LABELED_C = 0.995  # They also do if g rises to this ceiling, where no unlabeled row is left.
CLEAR_SIGN = 2 / 3  # A sign of easy labels that is this strong gives a warning.
SURPRISE = 4  # A warning takes so many standard errors, so that it is rare.
EXCESS_FINDS = 0.25  # Finds may exceed those expected by this share.
# A part of the ranking that contradicts a given c must hold this share of the labeled rows.
LEAST_TOP_SHARE = 0.2

DOUBTFUL_TRUST = 0.5  # With less trust in the range's lower end, the guess is doubted too.
LINE_WIDTH = 88

Direction = Literal["too low", "too high", "either way"]

AUDIT_ADVICE = (
    "For a real count, check a random sample: `audit` and `recount` in Python, or"
    " `pu-svm review audit`."
)
# The findings that bear on the count, the most telling first.
_BY_FINDING: dict[type, tuple[Direction, str]] = {
    exceptions.NothingLearnedWarning: ("either way", "The ranking is no better than chance."),
    exceptions.LabelsStandApartWarning: (
        "either way",
        "Almost no unlabeled row resembles the labeled ones, which may be all the positives or one"
        " special kind of them.",
    ),
    exceptions.PriorWarning: (
        "too high",
        "Too few unlabeled rows resemble the labeled ones for the given prior or c.",
    ),
    # Random labels on classes that overlap can look just the same, so this names no direction.
    exceptions.BiasedLabelsWarning: (
        "either way",
        "The labeled rows do not look like a random sample of the positives.",
    ),
    exceptions.FewLabelsWarning: ("either way", "There are too few labeled rows to count by."),
    exceptions.SmallSampleWarning: ("either way", "The sample holds too few hidden positives."),
}


def diagnose(result: PUResult, learner: Learner) -> Findings:
    """The warnings of a fit. Each check below gives a message, or None."""
    sample, margins = result.sample, result.g.held_out
    tally = tally_rows(margins, sample)
    is_chance = ranks_by_chance(margins, sample)
    too_few = few_labels(sample, is_chance)
    found: dict[type, str | None] = {
        exceptions.NothingLearnedWarning: NOTHING_LEARNED if is_chance and not too_few else None,
        exceptions.LabelsStandApartWarning: labels_stand_apart(tally, result.c_estimates["auto"]),
        exceptions.FewLabelsWarning: too_few if is_chance else None,
    }
    if result.scenario.c:
        found[exceptions.PriorWarning] = too_many_positives(tally, result.scenario.c, sample)
    elif result.count:
        found[exceptions.FewLabelsWarning] = too_few
        found[exceptions.SmallSampleWarning] = small_sample(result.count.n_hidden, sample)
        if not any(found.values()):
            found[exceptions.BiasedLabelsWarning] = easy_labels(tally)
    texts = {kind.__name__: text for kind, text in found.items() if text}
    if not found[exceptions.LabelsStandApartWarning]:
        return Findings(texts)
    X, names = learner.features(result.g.model)
    if X is None:
        return Findings(texts)
    features = telltale_features(X, sample)
    return Findings(texts, features, name_columns(features, names))


def ranks_by_chance(margins: Floats, sample: Sample) -> bool:
    counts = sample.counts * sample.rows_per_group
    labeled, unlabeled = counts * sample.labeled, counts * ~sample.labeled
    return not beats_chance(margins, labeled, unlabeled, sample.rows_per_group)


def few_labels(sample: Sample, unproven: bool) -> str | None:
    count = count_units(sample.labeled_weights, sample.groups)
    if count >= ENOUGH_LABELS:
        return None
    message = (
        f"With only {count} labeled {'rows' if sample.groups is None else 'groups'}, c is "
        "uncertain, and so are the probabilities and the number of hidden positives."
    )
    if unproven:
        message += " They are too few to tell whether the ranking is better than chance."
    return message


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
    if tally.sampling_weight > max(negligible, 1):  # So thin a sample could have missed them all.
        return None
    if unlabeled[lowest] > negligible and c < ALL_LABELED_C:
        return None
    return (
        "The labeled rows stand apart from all the others. Either almost no positive is hidden, "
        "or something other than the class gives the labeled rows away, such as their source "
        "or format."
    )


def easy_labels(tally: Tally) -> str | None:
    if sign_of_easy_labels(tally) < CLEAR_SIGN:
        return None
    return (
        "The clearer a positive is, the likelier it seems to be labeled. Probably the labeled rows "
        "are no random sample of the positives."
    )


def more_finds_than_expected(review: dict[str, float] | None) -> str | None:
    if review is None:
        return None
    excess = review["confirmed"] - review["expected"]
    if excess < max(EXCESS_FINDS * review["expected"], SURPRISE * np.sqrt(review["expected"] + 1)):
        return None
    return (
        f"The review confirmed {review['confirmed']:,.0f} rows where {review['expected']:,.0f} "
        "were expected. Probably the labeled rows are no random sample of the positives."
    )


def too_many_positives(tally: Tally, c: float, sample: Sample) -> str | None:
    """By Lemma 1, no part of the ranking can be labeled at a rate above c."""
    labeled, total = from_the_top(tally.labeled), from_the_top(tally.total)
    variance = total * c * (1 - c) * tally.labeled.sum() / sample.effective_labels
    is_too_high = labeled - c * total > SURPRISE * np.sqrt(variance)
    if not (is_too_high & (labeled >= LEAST_TOP_SHARE * labeled[0])).any():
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
    best = best_first(strength)[:MOST_TELLTALES]
    return best[strength[best] > strength[best[0]] / 2]


@dataclass(frozen=True)
class CountDoubt:
    """Why the guess at the hidden positives, and with it each probability, should not be trusted.

    Attributes
    ----------
    direction : {"too low", "too high", "either way"}
        How the guess is likely to be wrong.
    reason : str
        What the fit noticed, as a sentence.

    Examples
    --------
    Labels that have nothing to do with the rows give no count.

    >>> import numpy as np
    >>> from pu_svm import PUSVC
    >>> X = np.random.default_rng(0).normal(size=(600, 2))
    >>> doubt = PUSVC.paper().fit(X, np.arange(600) < 300).count_doubt_
    >>> doubt.direction, doubt.reason
    ('either way', 'The ranking is no better than chance.')
    """

    direction: Direction
    reason: str

    @property
    def in_short(self) -> str:
        is_named = self.direction != "either way"
        return f"is likely {self.direction}" if is_named else "could be off either way"

    def __str__(self) -> str:
        return f"The guess at the number of hidden positives {self.in_short}. {self.reason}"


def doubt_of(result: PUResult) -> CountDoubt | None:
    """None if there is no guess to doubt, or if no check doubts it. That is no proof."""
    if result.count is None or result.count.is_audited:
        return None
    is_plateau = result.trust_in_lower_end < DOUBTFUL_TRUST and not result.labels_say_nothing
    if is_plateau and not result.findings.has(exceptions.NothingLearnedWarning):
        reason = (
            "Even among the top rows very few are labeled, which is how a region looks that is"
            " only partly positive."
        )
        return CountDoubt("too high", reason)
    found = (CountDoubt(*doubt) for kind, doubt in _BY_FINDING.items() if result.findings.has(kind))
    return next(found, None)


def has_guess(result: PUResult) -> bool:
    """Whether the count is worth showing beside its range."""
    count = result.count
    return count is not None and (count.interval is not None or not result.labels_say_nothing)


def range_in_words(low: float, high: float) -> str:
    return f"{math.floor(round(low, 6)):,} to {math.ceil(round(high, 6)):,}"


def count_in_words(result: PUResult) -> str:
    """The range, the guess, and how to get a real count."""
    sample, count = result.sample, result.count
    own_weights = sample.weights / np.where(sample.unknown, sample.sampling_weight, 1)
    rows = "rows" if np.isin(own_weights.round(9), (0, 1)).all() else "rows (counted by weight)"
    if count is None:
        return (
            f"The {_count(result.scenario.n_labeled)} labeled {rows} were compared with a separate "
            "sample of the whole population, and such data cannot tell how common positives are. "
            "The model ranks rows, and gives each a ratio: how many times likelier than average it "
            f"is to be positive. For probabilities, give that share as the prior. {AUDIT_ADVICE}"
        )
    if not sample.n_unknown:
        return "Every unlabeled row has been checked, so no positive is hidden."
    n_open = _count(sample.n_unknown)
    among = f"of the {n_open} {'unchecked, ' if count.review else ''}unlabeled {rows}"
    claim = f"From {range_in_words(*result.n_hidden_interval)} {among} are positive"
    if not has_guess(result):
        return f"{claim}: the labels cannot tell how many. {AUDIT_ADVICE}"
    claim += f" ({100 * result.confidence:g}% range)"
    if count.is_audited and count.n_hidden and not sample.confirmed.any():
        return f"{claim}. The audit met none, so the model's guess is {_count(count.n_hidden)}."
    if count.is_audited:
        return f"{claim}. The audit counts about {_count(count.n_hidden)}."
    if result.scenario.c:
        claim += f", if the given {'prior' if result.scenario.prior else 'c'} is right"
    elif result.assumes_random_labels:
        claim += ", if the labeled rows are a random sample of the positives"
    guess, doubt = f"The model's guess is {_count(count.n_hidden)}", doubt_of(result)
    if doubt:
        guess += f", but that {doubt.in_short}"
    return f"{claim}. {guess}. {AUDIT_ADVICE}"


def paragraphs(result: PUResult) -> dict[str, str]:
    """The summary without its warnings. The keys are "count", and perhaps "review" and "sample"."""
    sample, count = result.sample, result.count
    texts = {"count": count_in_words(result)}
    if count and count.review:
        review = {name: _count(number) for name, number in count.review.items()}
        texts["review"] = (
            f"Of the {review['reviewed']} rows reviewed, {review['confirmed']} were confirmed; "
            f"without the verdicts the model expected {review['expected']}."
        )
    if sample.sampling_weight > 1 and not (count and count.is_audited):
        drawn = np.count_nonzero(sample.weights[sample.unknown])
        texts["sample"] = (
            f"The fit saw a random {drawn:,} unlabeled rows. The figures are for all of them."
        )
    return texts


def summarise(result: PUResult, feature_names: Sequence[object] | None) -> str:
    warnings = result.findings.messages(feature_names).values()
    texts = [*paragraphs(result).values(), *(f"Warning: {message}" for message in warnings)]
    return "\n\n".join(textwrap.fill(text, LINE_WIDTH, break_on_hyphens=False) for text in texts)


def _count(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 or number == round(number) else f"{number:.1f}"
