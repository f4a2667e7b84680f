"""A fit in plain words."""

import math
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from pu_svm._pu.answers import Answers


def summarise(model: "Answers", warnings: list[str]) -> str:
    paragraphs = [*_results(model), *(f"Warning: {message}" for message in warnings)]
    return "\n\n".join(textwrap.fill(text, 88, break_on_hyphens=False) for text in paragraphs)


def _results(model: "Answers") -> Iterator[str]:
    sample, scenario = model._sample, model._scenario
    n_labeled, n_unlabeled = _count(scenario.n_labeled), _count(scenario.n_unlabeled)
    own_weights = sample.weights / np.where(sample.unknown, sample.stands_for, 1)
    rows = "rows" if np.isin(own_weights.round(9), (0, 1)).all() else "rows (counted by weight)"
    if sample.stands_for > 1:
        drawn = np.count_nonzero(sample.weights[sample.unknown])
        yield f"The fit saw a random {drawn:,} unlabeled rows. The figures are for all of them."
    if not hasattr(model, "c_"):
        yield (
            f"The {n_labeled} labeled {rows} were compared with a separate sample of "
            f"{n_unlabeled} from the whole population. The model ranks rows, and says how much "
            "more typical of the positives a row is than of the population (its ratio)."
        )
        yield (
            "Such data cannot tell how common positives are. For probabilities and a count, "
            "give that share as the prior. The ranking assumes that the labeled rows are a "
            "random sample of the positives."
        )
        return

    low, high = model.n_hidden_interval_
    left = _count(sample.weights[sample.unknown].sum())
    yield (
        f"About {_count(model.n_hidden_)} of the {left} "
        f"unlabeled{', unreviewed' if model.review_ else ''} {rows} are positive "
        f"({100 * model._confidence:g}% range: {math.floor(low):,} to {math.ceil(high):,})."
    )
    prior = _share(model.prior_)
    if not scenario.case_control:
        yield (
            f"The {n_labeled} labeled rows are {'taken to be' if scenario.c else 'about'} "
            f"{_share(model.c_)} of all the positives (c = {model.c_:.3g}), and about {prior} of "
            "all the rows are positive."
        )
    elif scenario.c:
        yield f"This follows from the given prior: that {prior} of the population is positive."
    else:
        yield (
            f"This takes the largest prior that the data allow: that {prior} of the population "
            "is positive. The true share may be lower."
        )
    if review := model.review_:
        yield (
            f"Of the {_count(review['reviewed'])} rows reviewed, {_count(review['confirmed'])} "
            f"were confirmed; without the verdicts the model expected {_count(review['expected'])}."
        )
    assumption = (
        f"This assumes that the {n_labeled} labeled rows are a random sample of the positives. "
        "If they are the easier ones, more are hidden."
    )
    if not scenario.c:
        assumption += (
            " It also assumes that the rows that rank highest are nearly all positive. If "
            "negatives look just the same, fewer are hidden."
        )
    yield assumption


def _count(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 or number == round(number) else f"{number:.1f}"


def _share(share: float) -> str:
    return f"{100 * share:.0f}%" if share >= 0.1 else f"{100 * share:.2g}%"
