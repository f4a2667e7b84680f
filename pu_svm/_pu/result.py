"""All that a fit finds, as one frozen value, and the probabilities that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from pu_svm import exceptions
from pu_svm._base.calibration import Calibrator, Sigmoid, clipped_log_odds, shift_to_total
from pu_svm._base.types import Data, Floats, Integers, Mask
from pu_svm._learners.protocol import Model
from pu_svm._pu import equations, hidden_range
from pu_svm._pu.ceiling import Ceiling, fit_ceiling, tally_rows
from pu_svm._pu.sample import Sample
from pu_svm._pu.scenario import Scenario
from pu_svm._storage.kinds import check_floats, require, saved_as
from pu_svm.exceptions import PriorNeededError

# With c = 1, no curve could place the positives that checks show are left.
HIGHEST_C_WITH_HIDDEN = 0.999


@saved_as("findings")
@dataclass(frozen=True)
class Findings:
    """The warnings of a fit, as it keeps them."""

    texts: dict[str, str] = field(default_factory=dict)  # The keys name the warnings' classes.
    # The columns that give the labeled rows away, and what the fit knew them as.
    features: Integers = field(default_factory=lambda: np.empty(0, np.intp))
    feature_names: tuple[str, ...] = ()

    def messages(self, names: Sequence[object] | None = None) -> dict[str, str]:
        """`names` are of all the columns, and replace those that the fit saw."""
        messages = dict(self.texts)
        if self.features.size:
            listed = self.feature_names if names is None else name_columns(self.features, names)
            kind = exceptions.LabelsStandApartWarning.__name__
            messages[kind] += f" The strongest features are: {', '.join(listed)}."
        return messages

    def has(self, kind: type) -> bool:
        return kind.__name__ in self.texts

    def plus(self, kind: type, text: str | None) -> Self:
        return replace(self, texts=self.texts | {kind.__name__: text}) if text else self

    def about_the_ranking(self) -> Self:
        """Those that still hold once an audit has settled the count."""
        kinds = (exceptions.NothingLearnedWarning, exceptions.LabelsStandApartWarning)
        texts = {kind.__name__: self.texts[kind.__name__] for kind in kinds if self.has(kind)}
        return replace(self, texts=texts)


def name_columns(columns: Integers, names: Sequence[object] | None) -> tuple[str, ...]:
    return tuple(f"column {k}" if names is None else repr(str(names[k])) for k in columns)


@saved_as("stage")
@dataclass(frozen=True)
class Stage:
    """A model, its out-of-fold margins on the training rows, and the curve from those to g."""

    model: Model
    held_out: Floats
    curve: Calibrator

    def w(self, margins: Floats, c: float) -> Floats:
        if isinstance(self.curve, Ceiling):
            return self.curve.w(margins)
        return equations.w(self.curve.log_odds(margins), c)


@saved_as("count")
@dataclass(frozen=True)
class HiddenCount:
    """What follows once c is known."""

    c: float
    prior: float  # This is the prevalence, p(y=1).
    chances: Floats  # This is each training row's chance of being positive.
    n_hidden: float
    n_clipped: int
    review: dict[str, float] | None
    interval: tuple[float, float] | None = None  # It is set if verdicts overruled the model's.
    is_audited: bool = False  # If so, the count and its range rest on a random sample of checks.


@saved_as("result")
@dataclass(frozen=True)
class PUResult:
    sample: Sample
    row_weights: Floats  # These are the caller's, before any sampling.
    scenario: Scenario
    resolution: float
    confidence: float
    g: Stage  # This models which rows were labeled, so verdicts never train it.
    ranking: Stage  # This orders the unlabeled rows. Without verdicts it is g itself.
    final_model: Model
    c_estimates: dict[str, float]
    count: HiddenCount | None = None  # It is None under case-control with no prior.
    # This leads from the final model's margins to p(y=1 | x). None takes that from g, by Lemma 1.
    final_curve: Calibrator | None = None
    shift: float = 0.0  # This is added to the log-odds, to meet a case-control prior.
    trust_in_lower_end: float = 1.0  # The lower end of the count's range is multiplied by this.
    findings: Findings = field(default_factory=Findings)
    assumes_random_labels: bool = True
    # The labels stand apart or nothing was learnt, so that any number of positives may be hidden.
    labels_say_nothing: bool = False

    @property
    def has_prior(self) -> bool:
        return self.count is not None

    @property
    def is_open(self) -> Mask:
        """The training rows that could be checked."""
        return self.sample.unknown & (self.row_weights > 0)

    def counted(self, asked_for: str = "A probability or a predicted class") -> HiddenCount:
        if self.count is None:
            raise PriorNeededError(
                f"{asked_for} needs a prior: case-control data cannot tell how common positives "
                "are. Fit with prior=<that share> or prior='max', count by audit and "
                "recount, or use decision_function or predict_ratio"
            )
        return self.count

    def ranking_margin(self, X: Data, n_threads: int | None = None) -> Floats:
        """For new rows, what `ranking.held_out` holds for the training rows."""
        return self.ranking.model.margins(X, n_threads)

    @property
    def ranking_weights(self) -> Floats | None:
        """Each feature's weight, if the ranking margin is linear in the features."""
        return getattr(self.ranking.model, "feature_weights", None)

    def w(self, ranking_margins: Floats) -> Floats:
        """p(y=1 | x, s=0)."""
        return np.minimum(self.ranking.w(ranking_margins, self.counted().c), 1)

    def w_range(self, ranking_margins: Floats) -> list[Floats]:
        """What `w` would be if the count were at the low end of its range, and at the high end."""

        def log_odds(margins: Floats) -> Floats:
            return clipped_log_odds(self.w(margins), margins)

        def w_for(n_hidden: float) -> Floats:
            if n_hidden == 0:
                return np.zeros(len(ranking_margins))
            weights = self.sample.weights * self.sample.unknown
            shift = shift_to_total(log_odds(self.ranking.held_out), weights, n_hidden)
            return expit(log_odds(ranking_margins) + shift)

        w = self.w(ranking_margins)
        low, high = self.n_hidden_interval
        return [np.minimum(w_for(low), w), np.maximum(w_for(high), w)]

    def ratio(self, ranking_margins: Floats) -> Floats:
        """p(x | y=1) / p(x)."""
        return self.scenario.ratio(self.ranking.curve.log_odds(ranking_margins))

    @property
    def curve_for_new_rows(self) -> Calibrator | None:
        """From the final margin to p(y=1 | x), before `shift`. None leaves that to Lemma 1."""
        if self.final_curve is None and self.has_prior and isinstance(self.g.curve, Ceiling):
            return self.g.curve.for_new_rows(self.scenario.case_control)
        return self.final_curve

    @property
    def line(self) -> Sigmoid:
        """`log_odds` if that is a straight line, and else the margin itself."""
        curve = self.curve_for_new_rows
        return curve.shifted(self.shift) if isinstance(curve, Sigmoid) else Sigmoid(1.0, 0.0)

    def with_count(self, c: float, n_hidden: float, among: Mask) -> Self:
        """With every probability moved by a step in log-odds, so that they meet another count.

        `n_hidden` is the number of positives `among` some of the unlabeled rows.
        """
        sample, margins = self.sample, self.ranking.held_out
        tally = tally_rows(margins, sample)
        positive = fit_ceiling(tally, self.c_estimates["auto"], self.resolution).positive
        curve = Ceiling(min(c, HIGHEST_C_WITH_HIDDEN), positive)
        curve = curve.matched_to(n_hidden, margins, sample.weights * among)
        count = count_hidden(curve.w(margins), c, sample, self.scenario)
        result = replace(self, ranking=replace(self.ranking, curve=curve), count=count)

        # The probabilities of new rows from the population must average to the new prior.
        population = self.scenario.population(sample.labeled, sample.weights)

        def step_to(prior: float) -> float:
            return shift_to_total(positive.log_odds(margins), population, prior * population.sum())

        if self.final_model is self.ranking.model:
            return replace(result, final_curve=positive.shifted(step_to(count.prior)), shift=0.0)
        # The paper's second pass has a curve of its own, which takes the same step.
        step = step_to(count.prior) - step_to(self.counted().prior)
        return replace(result, shift=self.shift + step)

    def log_odds(self, margins: Floats) -> Floats:
        """The log-odds of p(y=1 | x), from the final model's margins."""
        c, curve = self.counted().c, self.curve_for_new_rows
        if curve is not None:
            return self.shift + curve.log_odds(margins)
        if self.scenario.case_control:
            p = self.g.w(margins, c)
        else:
            p = equations.lemma_1(expit(self.g.curve.log_odds(margins)), c)
        return self.shift + clipped_log_odds(p, margins)

    @cached_property
    def hidden_shares(self) -> Floats:
        """The range for the share of the unlabeled rows that is positive, if labels are random."""
        if self.scenario.prior is not None:
            return hidden_range.range_from_prior(self.scenario, self.sample, self.confidence)
        shares = hidden_range.range_from_labels(
            self.g.held_out, self.sample, self.resolution, self.scenario.c, self.confidence
        )
        return shares * [self.trust_in_lower_end, 1]

    @property
    def n_hidden_interval(self) -> tuple[float, float]:
        return self.interval_if(self.assumes_random_labels, self.labels_say_nothing)

    def interval_if(self, labels_are_random: bool, labels_say_nothing: bool) -> tuple[float, float]:
        """The range of the hidden count under these assumptions."""
        count = self.counted("n_hidden_interval_")
        low, high = count.interval or hidden_range.count_unreviewed(
            self.hidden_shares, self.g.held_out, self.sample, self.resolution
        )
        if not (labels_are_random or count.is_audited):
            c = self.c_estimates["auto"]
            low, high = hidden_range.without_random_labels(low, high, c, self.sample)
        if labels_say_nothing and not count.interval:
            low, high = 0, self.sample.n_unknown
        if low < self.row_weights[self.row_weights > 0].min():  # That is less than one row.
            low = 0
        return min(float(low), count.n_hidden), max(float(high), count.n_hidden)

    def with_models(self, change: Callable[..., Model]) -> Self:
        """Models that were one and the same stay so."""
        models = {
            id(model): model for model in (self.g.model, self.ranking.model, self.final_model)
        }
        new = {key: change(model) for key, model in models.items()}
        g, ranking = (replace(s, model=new[id(s.model)]) for s in (self.g, self.ranking))
        ranking = g if self.ranking is self.g else ranking
        return replace(self, g=g, ranking=ranking, final_model=new[id(self.final_model)])

    def check_saved(self) -> None:
        shape = self.sample.weights.shape
        for values in (self.g.held_out, self.ranking.held_out, self.row_weights):
            check_floats("each row's margins and weight", values, shape)
        require(0 < self.confidence < 1 and 0 <= self.resolution < np.inf, "a setting is wrong")
        count = self.count
        if count is None:
            require(self.scenario.case_control, "c is missing")
            return
        require(0 < count.c <= 1, "c is not in (0, 1]")
        numbers = [count.prior, count.n_hidden, self.shift]
        require(np.isfinite(numbers).all(), "a count is not finite")
        check_floats("hidden_proba_", count.chances, shape)


def count_hidden(w: Floats, c: float, sample: Sample, scenario: Scenario) -> HiddenCount:
    """From each training row's w, which may still pass 1."""
    n_clipped = int(np.count_nonzero(sample.unknown & (w > 1) & (sample.weights > 0)))
    w = np.minimum(w, 1)
    chances = np.where(sample.unknown, w, ~sample.rejected)
    population = scenario.population(sample.labeled, sample.weights)
    prior = scenario.prior or equations.prevalence(chances, population)
    review, reviewed = None, sample.weights * sample.reviewed
    if reviewed.any():
        review = {
            "reviewed": float(reviewed.sum()),
            "expected": float((reviewed * w).sum()),
            "confirmed": float(reviewed[sample.confirmed].sum()),
        }
    n_hidden = float((sample.weights * w)[sample.unknown].sum())
    return HiddenCount(c, prior, chances, n_hidden, n_clipped, review)
