"""A fit in plain words."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np

from pu_svm._pu.doubt import AUDIT_ADVICE, doubt_of
from pu_svm._pu.result import HiddenCount, PUResult
from pu_svm._pu.scenario import Scenario

LOOSE_RANGE = 3  # A range whose ends differ by more than this factor pins nothing down.


def summarise(result: PUResult, feature_names: Sequence[object] | None) -> str:
    warnings = result.findings.messages(feature_names).values()
    texts = [*paragraphs(result).values(), *(f"Warning: {message}" for message in warnings)]
    return "\n\n".join(textwrap.fill(text, 88, break_on_hyphens=False) for text in texts)


def paragraphs(result: PUResult) -> dict[str, str]:
    """The summary without its warnings. The keys, in order, are those that apply of "doubt",
    "sample", "ratio", "count", "share", "review", "basis", "purity" and "advice"."""
    sample, scenario, count = result.sample, result.scenario, result.count
    n_labeled, n_unlabeled = _count(scenario.n_labeled), _count(scenario.n_unlabeled)
    own_weights = sample.weights / np.where(sample.unknown, sample.sampling_weight, 1)
    rows = "rows" if np.isin(own_weights.round(9), (0, 1)).all() else "rows (counted by weight)"
    texts = {"doubt": str(doubt)} if (doubt := doubt_of(result)) else {}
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
    if review := count.review:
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
