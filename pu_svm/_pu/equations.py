"""The equations of Elkan and Noto (2008), under the paper's names.

y is the true class and s = 1 marks a labeled row. g(x) = p(s=1 | x), and c = p(s=1 | y=1).
"""

from typing import TypeVar

import numpy as np

from pu_svm._base.types import Floats, Mask

Amount = TypeVar("Amount", float, Floats)  # It is one value, or one for each resample.


def e1(g: Floats, labeled: Floats) -> Floats:
    """The mean of g over the labeled rows. `labeled` is their weight, and 0 for the others."""
    return (labeled * g).sum(axis=-1) / labeled.sum(axis=-1)


def e2(g: Floats, labeled: Floats, weights: Floats) -> Floats:
    """The labeled rows' share of the sum of g."""
    return (labeled * g).sum() / (weights * g).sum()


def e3(g: Floats, weights: Floats) -> Floats:
    """The largest g."""
    return g[weights > 0].max()


def lemma_1(g: Floats, c: float) -> Floats:
    """p(y=1 | x) = g(x) / c. It passes 1 where g passes c."""
    return g / c


def w(log_odds_of_g: Floats, c: float) -> Floats:
    """p(y=1 | x, s=0) = (1 - c) / c * g(x) / (1 - g(x)). It passes 1 where g passes c."""
    return (1 - c) / c * np.exp(np.minimum(log_odds_of_g, 500))


def n_hidden(c: Amount, n_labeled: float | Amount) -> Amount:
    """How many positives go unlabeled beside those that were labeled, each with chance c."""
    return n_labeled * (1 - c) / c


def expectation(
    h_if_positive: Floats, h_if_negative: Floats, chance: Floats, weights: Floats
) -> float:
    """E[h(x, y)], where `chance` is 1 for a labeled row and w(x) for an unlabeled one."""
    return float(np.average(chance * h_if_positive + (1 - chance) * h_if_negative, weights=weights))


def prevalence(chance: Floats, weights: Floats) -> float:
    """p(y=1), which is E[h(x, y)] for h(x, y) = y. The estimators call it the prior."""
    return float(np.average(chance, weights=weights))


def pu_criterion(predicted: Mask, labeled: Floats, population: Floats) -> float:
    """recall^2 / p(predicted positive), of Lee and Liu (2003). Chance scores 1 at most."""
    share = np.average(predicted, weights=population)
    recall = np.average(predicted, weights=labeled)
    return float(recall**2 / share) if share > 0 else 0.0
