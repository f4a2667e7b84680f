"""What a fit says of itself: its warnings, any doubt about its count, and a summary in plain words.

A count from labels alone rests on two assumptions that the labels cannot confirm: that the labeled
rows are a random sample of the positives, and that the top of the ranking is purely positive. The
checks here notice some of the ways in which they fail. Only an audit can settle the count.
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
from pu_svm._base.calibration import SIGNIFICANT, nothing_learned
from pu_svm._base.folds import count_units
from pu_svm._base.types import Data, Floats, Integers
from pu_svm._learners.protocol import Learner
from pu_svm._pu import equations
from pu_svm._pu.ceiling import Tally, from_the_top, tally_rows
from pu_svm._pu.result import Findings, HiddenCount, PUResult, name_columns
from pu_svm._pu.sample import Sample, effective_size
from pu_svm._pu.scenario import Scenario

ENOUGH_LABELS = 30
MOST_TELLTALES = 5
# Labeled rows stand apart if this share of them outranks all but a negligible number of others.
APART_SHARE, NEGLIGIBLE_SHARE = 0.9, 0.02
# The clearest positives are the top 40% of the labeled rows, and the middling ones the next 40%.
CLEAR_AND_MIDDLING = (0.4, 0.8)
BIAS_ODDS_RATIO = 2  # Their odds of being labeled may differ by this factor.
SURPRISE = 4  # A warning takes so many standard errors, so that it is rare.
EXCESS_FINDS = 0.25  # Finds may exceed those expected by this share.
# A part of the ranking that contradicts a given c must hold this share of the labeled rows.
LEAST_TOP_SHARE = 0.2


Direction = Literal["too low", "too high", "either way"]

# The counts by e1 and by the ceiling disagree if one is this many times the other.
MOST_DISAGREEMENT = 2
# From this c on, most of the top rows are labeled, so few negatives can have passed for hidden.
HIGH_C = 0.5
AUDIT_ADVICE = (
    "For a count that holds, start a review and run `pu-svm review audit` (Review.audit)."
)
# The findings that bear on the count, the most telling first.
_BY_FINDING: dict[type, tuple[Direction, str]] = {
    exceptions.LabelsStandApartWarning: (
        "too low",
        "Almost no unlabeled row resembles the labeled ones, which may be of one special kind.",
    ),
    exceptions.BiasedLabelsWarning: (
        "too low",
        "The labeled rows do not look like a random sample of the positives.",
    ),
    exceptions.PriorWarning: (
        "too high",
        "Too few unlabeled rows resemble the labeled ones for the given prior or c.",
    ),
    exceptions.NothingLearnedWarning: ("either way", "The ranking is no better than chance."),
    exceptions.FewLabelsWarning: ("either way", "There are too few labeled rows to count by."),
    exceptions.SmallSampleWarning: ("either way", "The sample holds too few hidden positives."),
}


LINE_WIDTH = 88
LOOSE_RANGE = 3  # A range whose ends differ by more than this factor pins nothing down.


def diagnose(result: PUResult, learner: Learner) -> Findings:
    """The warnings of a fit. Each check below gives a message, or None."""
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
    count = result.count
    if result.scenario.c:
        found[exceptions.PriorWarning] = too_many_positives(tally, result.scenario.c, sample)
    elif count:
        found[exceptions.FewLabelsWarning] = too_few
        found[exceptions.SmallSampleWarning] = small_sample(count.n_hidden, sample)
        if not any(found.values()):
            surprise = more_finds_than_expected(count.review)
            found[exceptions.BiasedLabelsWarning] = surprise or biased_labels(tally, sample)
    texts = {kind.__name__: text for kind, text in found.items() if text}
    if not found[exceptions.LabelsStandApartWarning]:
        return Findings(texts)
    X, names = learner.features(result.g.model)
    if X is None:
        return Findings(texts)
    features = telltale_features(X, sample)
    return Findings(texts, features, name_columns(features, names))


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
    # The table's rows are labeled and unlabeled, and its columns are clear and middling.
    table = np.diff([labeled[edges], unlabeled[edges]], prepend=0)
    # Weights stand for rows that were never seen, and add no evidence.
    sizes = [
        effective_size(w, sample.groups) for w in (sample.labeled_weights, sample.unlabeled_weights)
    ]
    seen = table / np.array([[labeled[0]], [unlabeled[0]]]) * np.array(sizes)[:, None] + 0.5
    log_odds_ratio = np.log(seen[0, 0] / seen[1, 0] * seen[1, 1] / seen[0, 1])
    by_chance = SIGNIFICANT * np.sqrt((1 / seen).sum())
    if not table[0, 1] or log_odds_ratio < max(np.log(BIAS_ODDS_RATIO), by_chance):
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
    best = best_first(strength)[:MOST_TELLTALES]
    return best[strength[best] > strength[best[0]] / 2]


@dataclass(frozen=True)
class CountDoubt:
    """Why the count of hidden positives, and with it each probability, should not be trusted.

    Attributes
    ----------
    direction : {"too low", "too high", "either way"}
        How the count is likely to be wrong.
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
        return (
            "could be off either way"
            if self.direction == "either way"
            else f"likely {self.direction}"
        )

    def __str__(self) -> str:
        verb = "" if self.direction == "either way" else "are "
        return (
            f"The count of hidden positives is in doubt: it and the probabilities {verb}"
            f"{self.in_short}. {self.reason} {AUDIT_ADVICE}"
        )


def doubt_of(result: PUResult) -> CountDoubt | None:
    """None if there is no count, or if no check doubts it. That does not prove it right."""
    if result.count is None:
        return None
    found = [
        CountDoubt(direction, reason)
        for kind, (direction, reason) in _BY_FINDING.items()
        if kind.__name__ in result.findings.texts
    ]
    if result.trust_in_lower_end < 1:
        reason = (
            "Even among the top rows very few are labeled, which is how a region looks that is"
            " only partly positive."
        )
        found.append(CountDoubt("too high", reason))
    disagreement = None if result.scenario.c else _disagreement(result.count.c, result.c_estimates)
    if disagreement:
        found.append(disagreement)
    # The first doubt that names a direction is the most useful.
    return min(found, key=lambda doubt: doubt.direction == "either way", default=None)


def _disagreement(c: float, estimates: dict[str, float]) -> CountDoubt | None:
    used, fewest, most = (
        equations.n_hidden(own, 1) for own in (c, estimates["ceiling"], estimates["e1"])
    )
    if most <= MOST_DISAGREEMENT * fewest:
        return None
    reason = (
        f"Two estimates of c disagree ({estimates['e1']:.2g} and {estimates['ceiling']:.2g}), so"
        " the labels cannot pin the count down."
    )
    is_low_end = used**2 < most * fewest
    return CountDoubt("too low" if is_low_end and c >= HIGH_C else "either way", reason)


def summarise(result: PUResult, feature_names: Sequence[object] | None) -> str:
    warnings = result.findings.messages(feature_names).values()
    texts = [*paragraphs(result).values(), *(f"Warning: {message}" for message in warnings)]
    return "\n\n".join(textwrap.fill(text, LINE_WIDTH, break_on_hyphens=False) for text in texts)


def paragraphs(result: PUResult) -> dict[str, str]:
    """The summary without its warnings. The keys, in order, are those that apply of "doubt",
    "sample", "ratio", "count", "share", "review", "basis", "purity" and "advice"."""
    sample, scenario, count = result.sample, result.scenario, result.count
    n_labeled, n_unlabeled = _count(scenario.n_labeled), _count(scenario.n_unlabeled)
    own_weights = sample.weights / np.where(sample.unknown, sample.sampling_weight, 1)
    rows = "rows" if np.isin(own_weights.round(9), (0, 1)).all() else "rows (counted by weight)"
    doubt = doubt_of(result)
    texts = {"doubt": str(doubt)} if doubt else {}
    if sample.sampling_weight > 1:
        drawn = np.count_nonzero(sample.weights[sample.unknown])
        texts["sample"] = (
            f"The fit saw a random {drawn:,} unlabeled rows. The figures are for all of them."
        )
    if count is None:
        texts["ratio"] = (
            f"The {n_labeled} labeled {rows} were compared with a separate sample of "
            f"{n_unlabeled} from the whole population. The model ranks rows, and says how much "
            "more typical of the positives a row is than of the population (its ratio)."
        )
        texts["basis"] = (
            "Such data cannot tell how common positives are. For probabilities and a count, "
            "give that share as the prior. The ranking assumes that the labeled rows are a "
            "random sample of the positives."
        )
        return texts

    low, high = result.n_hidden_interval
    left = _count(sample.weights[sample.unknown].sum())
    among = f"of the {left} unlabeled{', unreviewed' if count.review else ''} {rows}"
    ends = f"{math.floor(low):,} to {math.ceil(high):,}"
    texts["count"] = (
        f"The model's guess is that {_count(count.n_hidden)} {among} are positive. Its estimates"
        f" run from {ends}, and the truth may lie outside them."
        if doubt
        else f"About {_count(count.n_hidden)} {among} are positive"
        f" ({100 * result.confidence:g}% range: {ends})."
    )
    texts["share"] = _share_of_positives(scenario, count)
    review = count.review
    if review:
        texts["review"] = (
            f"Of the {_count(review['reviewed'])} rows reviewed, {_count(review['confirmed'])} "
            f"were confirmed; without the verdicts the model expected {_count(review['expected'])}."
        )
    texts["basis"] = (
        f"The count rests on the model{' and the verdicts' if count.review else ''}, not on an "
        f"audit. It assumes that the {n_labeled} labeled rows are a random sample of the "
        "positives. If they are the easier ones, more are hidden."
    )
    if not scenario.c:
        texts["purity"] = (
            "It also assumes that the rows that rank highest are nearly all positive. If "
            "negatives look just the same, fewer are hidden."
        )
    if high > LOOSE_RANGE * low and high >= 1 and not doubt:
        texts["advice"] = f"The range is wide, so go by the ranking. {AUDIT_ADVICE}"
    return texts


def _share_of_positives(scenario: Scenario, count: HiddenCount) -> str:
    prior = _share(count.prior)
    if not scenario.case_control:
        return (
            f"The {_count(scenario.n_labeled)} labeled rows are "
            f"{'taken to be' if scenario.c else 'about'} {_share(count.c)} of all the positives "
            f"(c = {count.c:.3g}), and about {prior} of all the rows are positive."
        )
    if scenario.c:
        return f"This follows from the given prior: that {prior} of the population is positive."
    return (
        f"This takes the largest prior that the data allow: that {prior} of the population "
        "is positive. The true share may be lower."
    )


def _count(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 or number == round(number) else f"{number:.1f}"


def _share(share: float) -> str:
    return f"{100 * share:.0f}%" if share >= 0.1 else f"{100 * share:.2g}%"
