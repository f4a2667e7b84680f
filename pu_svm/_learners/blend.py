"""A weighted sum of several models' margins, and weights for it from the labels alone.

The ensemble is such a blend, and so is the ranking of a review.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pu_svm._base.arrays import moments, weighted_ranks
from pu_svm._base.calibration import SIGNIFICANT
from pu_svm._base.inputs import check_finite
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._learners.protocol import Judge, Model
from pu_svm._learners.spans import Gaps, table_of, with_zero_gaps
from pu_svm._learners.svm import SvmModel
from pu_svm._storage.kinds import check_columns, require, saved_as
from pu_svm._svm.svc import WeightedSVC

LEAST_SHARE = 0.05  # A model with less is not worth the time that it takes to score.
WORD_SHARES = np.linspace(0, 1, 11)
# This gain in log-likelihood is three standard errors, as each model was tuned on the labels.
GAIN_BY_CHANCE = 4.5
CELLS_AT_ONCE = 2**22  # Scoring makes no more of a sparse matrix dense at a time.


@saved_as("part")
@dataclass(frozen=True)
class Part:
    """One model of a blend."""

    name: str
    model: Model
    factor: float
    on_table: bool  # It takes the table's columns, or else is a linear model of the whole matrix.

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        return self.factor * self.model.margins(X, n_threads)


@saved_as("blend")
@dataclass(frozen=True)
class BlendModel:
    parts: list[Part]
    offset: float
    table_columns: Integers
    svm: WeightedSVC | None  # The user sees this as `svm_`, even if it has no weight.
    gaps: Gaps | None = None  # Models of format 2 have none, and take no missing values.

    @property
    def estimator(self) -> object:
        return self.svm or self.parts[0].model.estimator

    def check_width(self, width: int) -> None:
        check_columns("a blend's table", self.table_columns, width)
        numbers = [self.offset, *(part.factor for part in self.parts)]
        require(self.parts and np.isfinite(numbers).all(), "a blend is empty, or not finite")
        table_width = len(self.table_columns)
        if self.gaps:
            self.gaps.check_width(table_width)
            table_width += len(self.gaps.marked)
        for part in self.parts:
            require(part.on_table or isinstance(part.model, SvmModel), "only an SVM takes words")
            part.model.check_width(table_width if part.on_table else width)

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        if self.gaps is None:
            check_finite(X)
        step = CELLS_AT_ONCE // max(len(self.table_columns), 1) + 1
        if sparse.issparse(X) and X.shape[0] > step:
            blocks = (X[start : start + step] for start in range(0, X.shape[0], step))
            return np.concatenate([self.margins(block, n_threads) for block in blocks])
        views = {
            on_table: table_of(X, self.table_columns, self.gaps) if on_table else with_zero_gaps(X)
            for on_table in {part.on_table for part in self.parts}
        }
        total = np.full(X.shape[0], self.offset)
        for part in self.parts:
            total += part.margins(views[part.on_table], n_threads)
        return total

    @property
    def feature_weights(self) -> Floats | None:
        if any(part.on_table for part in self.parts):
            return None
        return np.sum([p.factor * p.model.estimator.coef_[0] for p in self.parts], axis=0)

    def widened(self, width: int) -> "BlendModel":
        """The model for matrices with further columns, which the table leaves out."""
        parts = [
            p if p.on_table else replace(p, model=SvmModel(p.model.estimator).widened(width))
            for p in self.parts
        ]
        return replace(self, parts=parts)


class Scored(NamedTuple):
    """A model that is to join a blend, with its margins on some rows and its share of the blend."""

    name: str
    model: Model
    margins: Floats
    share: float
    on_table: bool

    def as_part(self) -> Part:
        return Part(self.name, self.model, factor_for(self.share, self.margins), self.on_table)


def factor_for(share: float, margins: Floats) -> float:
    """The factor that gives the margins a spread of `share`."""
    return share / (margins.std().item() or 1.0)


def standardise(
    members: Sequence[Scored], weights: Floats, resolution: float
) -> tuple[list[Part], float, Floats]:
    """The blend in which each member's margins have a mean of 0 and a spread of its share.

    It is given as its parts, its offset and its margins. `weights` are those of the rows. Margins
    that differ by less than `resolution` differ by noise, which is not blown up.
    """
    parts, offset, margins = [], 0.0, np.zeros(len(weights))
    for member in members:
        mean, spread = (moment.item() for moment in moments(member.margins, weights))
        factor = member.share / (spread + resolution)
        parts.append(Part(member.name, member.model, factor, member.on_table))
        offset -= factor * mean
        margins += factor * (member.margins - mean)
    return parts, offset, margins


def noise_of_evidence(n_labeled: float) -> float:
    """By how much the log-likelihoods of two equally good models differ by chance."""
    return max(float(np.sqrt(n_labeled)), GAIN_BY_CHANCE)


def weights_by_evidence(log_likelihoods: Floats, n_labeled: float) -> Floats:
    """Nearly equal where the log-likelihoods differ by noise, and 0 for a clear loser.

    With a handful of labels equal weights do as well, but with more they let a poor model in.
    """
    weights = np.exp((log_likelihoods - log_likelihoods.max()) / noise_of_evidence(n_labeled))
    weights[weights < LEAST_SHARE * weights.sum()] = 0
    return weights / weights.sum()


def clear_leader(
    candidates: Sequence[Floats],
    blended: Floats,
    labeled: Floats,
    weights: Floats,
    n_labeled: float,
) -> int | None:
    """The best of the margins that clearly put the labeled rows nearer the top than the blend.

    The likelihood hardly minds a pocket of negatives at the very top, though users read that first.
    This compares the logarithms of the ranks, offset so that no few rows decide. `labeled` and
    `weights` are the weights of the labeled rows and of all rows.
    """

    def log_ranks(margins: Floats) -> Floats:
        return np.log(weighted_ranks(-margins, weights) + labeled.sum())

    gains = log_ranks(blended) - np.array([log_ranks(margins) for margins in candidates])
    leads, deviations = moments(gains, labeled)
    is_clear = leads > SIGNIFICANT * deviations / np.sqrt(n_labeled)
    return int(np.argmax(leads * is_clear)) if is_clear.any() else None


def share_of_words(words: Floats, table: Floats, judge: Judge) -> float:
    """Words and a table tell different things, so the weaker one can still add to the other.

    It gets the least share that does as well as the best, but for chance.
    """
    scores = np.array([judge(share * words + (1 - share) * table) for share in WORD_SHARES])
    good = WORD_SHARES[scores >= scores.max() - GAIN_BY_CHANCE]
    return float(good[0] if scores[0] >= scores[-1] else good[-1])
