"""Pictures of a fitted `PUSVC`, `PUEnsemble` or `PUClassifier`. Needs matplotlib.

`from_estimator(model, ax=None)` draws, and returns a display that keeps the numbers, `ax_` and
`figure_`; its `plot(ax=None)` draws them again. All show the training rows, out of fold.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from pu_svm._base.messages import import_extra
from pu_svm._base.types import Floats, Mask
from pu_svm._pu.ceiling import tally_rows
from pu_svm._pu.diagnostics import range_in_words
from pu_svm._pu.estimator import ElkanNotoEstimator

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["ExpectedFindsDisplay", "LabelProbabilityDisplay", "ScoreDistributionDisplay"]

# The axes of the expected finds follow the curve, and not the range of the count.
_MOST_HEADROOM, _SHARE_IN_FIRST_HALF = 1.5, 0.85
_LEAST_ROWS_SHOWN = 50
_N_BARS = 40
# A point of g stands for about this many labeled rows, within these limits on the number of points.
_LABELS_PER_POINT, _FEWEST_POINTS, _MOST_POINTS = 12, 6, 24


class _Display(ABC):
    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, ax: "Axes | None" = None) -> Self:
        """Draw a fitted model, or a pipeline that ends in one, on `ax` or in a new figure."""
        while isinstance(estimator, Pipeline):
            estimator = estimator[-1]
        if not isinstance(estimator, ElkanNotoEstimator):
            raise TypeError(
                f"{cls.__name__} needs a PUSVC or a PUClassifier, or a PUEnsemble; "
                f"got {type(estimator).__name__}"
            )
        check_is_fitted(estimator)
        return cls._of(estimator).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw on `ax`, or in a new figure."""
        if ax is None:
            ax = import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
        self._draw(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @classmethod
    @abstractmethod
    def _of(cls, model: ElkanNotoEstimator) -> Self: ...

    @abstractmethod
    def _draw(self, ax: "Axes") -> None: ...


class ScoreDistributionDisplay(_Display):
    """The scores of the labeled and the unlabeled rows.

    Hidden positives show as a bump of unlabeled rows under the labeled ones.

    Parameters
    ----------
    scores, labeled, weights : ndarray of shape (n_rows,)

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import PUSVC, plots
    >>> y, s = np.arange(300) < 100, np.arange(300) < 50
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + 4 * y[:, None]
    >>> display = plots.ScoreDistributionDisplay.from_estimator(PUSVC().fit(X, s))
    >>> display.figure_.savefig("picture.png")
    """

    def __init__(self, *, scores: Floats, labeled: Mask, weights: Floats) -> None:
        self.scores, self.labeled, self.weights = scores, labeled, weights

    @classmethod
    def _of(cls, model: ElkanNotoEstimator) -> Self:
        sample = model.result_.sample
        return cls(scores=model.held_out_margin_, labeled=sample.labeled, weights=sample.weights)

    def _draw(self, ax: "Axes") -> None:
        edges = np.histogram_bin_edges(self.scores[self.weights > 0], _N_BARS)
        for name, rows, colour in (
            ("Unlabeled", ~self.labeled, "C0"),
            ("Labeled", self.labeled, "C1"),
        ):
            counts = np.histogram(self.scores[rows], edges, weights=self.weights[rows])[0]
            label = f"{name} ({counts.sum():,.0f} rows)"
            ax.stairs(
                100 * counts / counts.sum(), edges, fill=True, alpha=0.55, color=colour, label=label
            )
        ax.set(xlabel="Score, out of fold", ylabel="Share of the rows of that kind (%)")
        ax.legend()


class LabelProbabilityDisplay(_Display):
    """g, the chance of being labeled, against the score, with its ceiling c.

    If the points level off at the right, c is well determined.

    Parameters
    ----------
    scores, g : ndarray of shape (n_points,)
        The fitted curve.
    bin_scores, bin_shares : ndarray of shape (n_bins,)
        The share of rows that are labeled, in bins of the score.
    c : float or None

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import PUSVC, plots
    >>> y, s = np.arange(300) < 100, np.arange(300) < 50
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + 4 * y[:, None]
    >>> display = plots.LabelProbabilityDisplay.from_estimator(PUSVC().fit(X, s))
    >>> display.figure_.savefig("picture.png")
    """

    def __init__(
        self, *, scores: Floats, g: Floats, bin_scores: Floats, bin_shares: Floats, c: float | None
    ) -> None:
        self.scores, self.g, self.c = scores, g, c
        self.bin_scores, self.bin_shares = bin_scores, bin_shares

    @classmethod
    def _of(cls, model: ElkanNotoEstimator) -> Self:
        sample, margins = model.result_.sample, model.result_.g.held_out
        n_bins = int(
            np.clip(sample.effective_labels / _LABELS_PER_POINT, _FEWEST_POINTS, _MOST_POINTS)
        )
        tally = tally_rows(margins, sample, n_bins)
        low, high = np.quantile(margins[sample.weights > 0], [0.001, 0.999])
        scores = np.linspace(low, high, 200)
        return cls(
            scores=scores,
            g=expit(model.label_calibrator_.log_odds(scores)),
            bin_scores=tally.margins,
            bin_shares=tally.labeled / tally.total,
            c=getattr(model, "c_", None),
        )

    def _draw(self, ax: "Axes") -> None:
        ax.plot(self.bin_scores, self.bin_shares, "o", color="C1", label="Observed")
        ax.plot(self.scores, self.g, color="C0", label="Fitted, g")
        if self.c is not None:
            ax.axhline(self.c, color="0.3", linestyle="--", label=f"Ceiling, c = {self.c:.3g}")
        ax.set(xlabel="Score, out of fold", ylabel="Share of rows that are labeled")
        ax.set_ylim(bottom=0)
        ax.legend(loc="best")


class ExpectedFindsDisplay(_Display):
    """How many positives a review should find, going down the list of candidates.

    Parameters
    ----------
    n_reviewed, n_found : ndarray of shape (n_candidates + 1,)
    interval : tuple of (low, high)
        The range for the number of hidden positives. A wide one is given in the legend alone.

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import PUSVC, plots
    >>> y, s = np.arange(300) < 100, np.arange(300) < 50
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + 4 * y[:, None]
    >>> display = plots.ExpectedFindsDisplay.from_estimator(PUSVC().fit(X, s))
    >>> display.figure_.savefig("picture.png")
    """

    def __init__(
        self, *, n_reviewed: Floats, n_found: Floats, interval: tuple[float, float]
    ) -> None:
        self.n_reviewed, self.n_found, self.interval = n_reviewed, n_found, interval

    @classmethod
    def _of(cls, model: ElkanNotoEstimator) -> Self:
        rows = model.candidates()
        weights, chance = model.result_.row_weights[rows], model.hidden_proba_[rows]
        return cls(
            n_reviewed=np.append(0.0, weights.cumsum()),
            n_found=np.append(0.0, (weights * chance).cumsum()),
            interval=model.n_hidden_interval_,
        )

    def _draw(self, ax: "Axes") -> None:
        ax.plot(self.n_reviewed, self.n_found, color="C0", label="Best first")
        ends = [0, -1]
        ax.plot(
            self.n_reviewed[ends], self.n_found[ends], ":", color="0.3", label="In random order"
        )
        total, (low, high) = self.n_found[-1], self.interval
        top = min(max(high, total), _MOST_HEADROOM * total)
        label = f"Range for all hidden: {range_in_words(low, high)}"
        if high <= top:
            ax.axhspan(low, high, color="C0", alpha=0.15, linewidth=0, label=label)
        else:  # So wide a band would fill the plot and flatten the curve.
            ax.plot([], [], " ", label=label)
        # Where positives are rare, the whole list would squeeze the curve against the axis.
        depth = np.interp(_SHARE_IN_FIRST_HALF * total, self.n_found, self.n_reviewed)
        right = min(self.n_reviewed[-1], max(2 * depth, _LEAST_ROWS_SHOWN))
        ax.set(xlabel="Rows reviewed", ylabel="Positives expected")
        ax.set(xlim=(0, max(right, 1)), ylim=(0, 1.05 * top or 1))
        ax.legend(loc="best", fontsize="small")
