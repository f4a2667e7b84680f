"""What the PU estimators share: the start and the end of a fit, and the answers after it.

Each estimator has its own `fit`, which reads from top to bottom and calls down to these.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pu_svm import exceptions
from pu_svm._base.arrays import best_first
from pu_svm._base.calibration import probabilities_from, shift_to_total
from pu_svm._base.checks import check_number, resolve_seed
from pu_svm._base.estimator import TwoClassEstimator, copy_for_width
from pu_svm._base.inputs import check_length, check_rows, check_weights
from pu_svm._base.messages import warn_caller
from pu_svm._base.types import Data, Floats, Integers, Label, Labels, Mask, RandomState, Splits
from pu_svm._learners.protocol import Learner
from pu_svm._pu import diagnostics, equations, label_frequency
from pu_svm._pu.diagnostics import CountDoubt
from pu_svm._pu.feedback import learn_from_verdicts
from pu_svm._pu.hidden_range import trust_in_lower_end
from pu_svm._pu.job import AllRows, Job
from pu_svm._pu.recount import DrawnAudit
from pu_svm._pu.result import PUResult, Stage
from pu_svm._pu.sample import Sample, check_sample, standing_for
from pu_svm._storage.kinds import Class, State, check_columns, saved_estimator
from pu_svm._storage.version_1 import upgrade_pickle
from pu_svm.exceptions import InputError

SAVED_FIELDS = {"positive_label": ("pos_label_", object), "n_fits": ("n_fits_", int)}


def _with_selection(state: State, version: int = 3) -> State:
    """Up to format 3 an estimator had no such option, and took its labels for a random sample."""
    return {"selection": "random"} | state


def saved_with_result(**fitted: tuple[str, object]) -> Callable[[Class], Class]:
    """Let models hold an `ElkanNotoEstimator`, with these further fitted fields."""
    fitted |= {"result": ("result_", PUResult), "audit": ("audit_", DrawnAudit)}
    return saved_estimator(("audit",), _with_selection, **fitted, **SAVED_FIELDS)


class PUEstimator(TwoClassEstimator):
    """An estimator that is fitted to labeled and unlabeled rows."""

    pos_label: Label | None
    cv: Splits

    def score(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> float:
        """recall^2 / p(predicted positive). Accuracy against y would reward never saying yes."""
        predicted = self.predict(X) == self.pos_label_
        y = column_or_1d(y)
        check_length("y", y, len(predicted))
        labeled, weights = y == self.pos_label_, check_weights(sample_weight, len(y))
        if not weights[labeled].any():
            raise InputError(f"A score needs labeled rows, but no row of y is {self.pos_label_!r}")
        return equations.pu_criterion(
            predicted, weights * labeled, self._population(labeled, weights)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # Against y, a hidden positive counts as an error.
        return tags

    def _take_labels(
        self,
        X: Data,
        y: Data,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        reviewed: ArrayLike | None,
        pile_size: int | None,
    ) -> Sample:
        """Check what `fit` was told of the rows, and note their classes."""
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        sample = check_sample(y, n_rows, sample_weight, groups, reviewed, self.pos_label)
        self.classes_, self.pos_label_ = np.sort(sample.labels), sample.labels.tolist()[1]
        return sample if pile_size is None else standing_for(sample, pile_size)

    def _rows_to_score(self, X: Data) -> Data:
        check_is_fitted(self)
        return check_rows(self, X, reset=False)

    def _for_second_class(self, for_positives: Floats) -> Floats:
        """scikit-learn wants decisions to be above zero for `classes_[1]`."""
        return for_positives if self.classes_[1] == self.pos_label_ else -for_positives

    def _population(self, labeled: Mask, weights: Floats) -> Floats:
        return weights


def from_result(path: str) -> Any:
    """A fitted attribute that is a part of `result_`."""
    return property(lambda self: attrgetter(path)(self._fitted()))


def from_count(name: str, part: str) -> Any:
    """The same, for one that needs c."""
    return property(lambda self: getattr(self._fitted().counted(name), part))


class ElkanNotoEstimator(PUEstimator):
    """A subclass has the options of `Settings`. Every answer comes from its one `result_`."""

    method: str
    calibration: str | None
    scenario: str
    prior: float | str | None
    max_unlabeled: int | None
    random_state: RandomState
    result_: PUResult
    audit_: DrawnAudit

    c_ = from_count("c_", "c")
    prior_ = from_count("prior_", "prior")
    hidden_proba_ = from_count("hidden_proba_", "chances")
    n_hidden_ = from_count("n_hidden_", "n_hidden")
    n_clipped_ = from_count("n_clipped_", "n_clipped")
    n_hidden_interval_ = from_result("n_hidden_interval")
    c_estimates_ = from_result("c_estimates")
    held_out_margin_ = from_result("ranking.held_out")
    telltale_features_ = from_result("findings.features")
    estimator_ = from_result("final_model.estimator")
    calibrator_ = from_result("final_curve")
    label_estimator_ = from_result("g.model.estimator")
    label_calibrator_ = from_result("g.curve")

    @property
    def feature_weights_(self) -> Floats | None:
        return getattr(self._fitted().final_model, "feature_weights", None)

    @property
    def review_(self) -> dict[str, float] | None:
        count = self._fitted().count
        return count.review if count else None

    @property
    def count_doubt_(self) -> CountDoubt | None:
        """Why `n_hidden_` and the probabilities should not be trusted, if a check says so."""
        return diagnostics.doubt_of(self._fitted())

    def margin(self, X: Data) -> Floats:
        """The final classifier's raw value for each row: the higher, the more likely positive."""
        X = self._rows_to_score(X)
        return self.result_.final_model.margins(X, self.n_threads)

    def decision_function(self, X: Data) -> Floats:
        """The log-odds of `classes_[1]`. Under case-control with no prior it is the margin."""
        scores = self.margin(X)
        if self.result_.has_prior:
            scores = self.result_.log_odds(scores)
        return self._for_second_class(scores)

    def predict(self, X: Data) -> Labels:
        """The likelier class."""
        self._fitted().counted()
        return super().predict(X)

    def predict_proba(self, X: Data) -> Floats:
        """p(y | x), in the order of `classes_`."""
        self._fitted().counted()
        return probabilities_from(self.decision_function(X))

    def predict_label_proba(self, X: Data) -> Floats:
        """g(x) = p(s=1 | x): the chance that a row like this one is labeled."""
        X = self._rows_to_score(X)
        g = self.result_.g
        return expit(g.curve.log_odds(g.model.margins(X, self.n_threads)))

    def predict_hidden_proba(self, X: Data) -> Floats:
        """p(y=1 | x, s=0): the chance that a row is positive, given that it is unlabeled.

        This is w(x), for new rows. For the training rows, `hidden_proba_` is out of fold.
        """
        self._fitted().counted("predict_hidden_proba")
        return self.result_.w(self.ranking_margin(X))

    def predict_ratio(self, X: Data) -> Floats:
        """p(x | y=1) / p(x): how many times likelier than average a row is to be positive.

        It needs neither c nor a prior.
        """
        return self._fitted().ratio(self.ranking_margin(X))

    def ranking_margin(self, X: Data) -> Floats:
        """For new rows, the score that `held_out_margin_` holds for the training rows."""
        X = self._rows_to_score(X)
        return self.result_.ranking_margin(X, self.n_threads)

    def candidates(self, n: int | None = None) -> Integers:
        """The training rows to review next, best first: the first `n`, or else all.

        Labeled rows, reviewed rows and rows of weight zero are never offered.
        """
        result = self._fitted()
        if n is not None:
            check_number("n", n, at_least=0, integer=True)
        rows = np.flatnonzero(result.is_open)
        return rows[best_first(self.held_out_margin_[rows])][:n]

    def audit(self, n: int = 50, random_state: RandomState = None) -> Integers:
        """Draw `n` unlabeled, unchecked training rows at random, to be checked for `recount`.

        The likelier rows are drawn more often, and so are heavier ones; the count allows for both.
        The model keeps the draw, also when it is saved.

        Parameters
        ----------
        n : int, default=50
        random_state : int, RandomState or None, default=None
            None is the estimator's, so that the same call gives the same rows.

        Returns
        -------
        ndarray of int
            The rows, in random order. There are fewer than `n` only if the pile has no more, or
            if one row has a large part of its weight. Under `pile_size`, at most half are drawn.

        Examples
        --------
        Of the 300 positives in these 1,000 rows, 100 are labeled.

        >>> import numpy as np
        >>> from pu_svm import PUSVC
        >>> y, s = np.arange(1000) < 300, np.arange(1000) < 100
        >>> X = np.random.default_rng(0).normal(size=(1000, 2)) + 4 * y[:, None]
        >>> model = PUSVC().fit(X, s)
        >>> rows = model.audit(50)
        >>> low, high = model.recount(y[rows]).n_hidden_interval_
        >>> print(low <= 200 - y[rows].sum() <= high)
        True
        """
        seed = resolve_seed(self.random_state if random_state is None else random_state)
        self.audit_ = DrawnAudit.of(self._fitted(), n, seed)
        return self.audit_.rows

    def recount(self, is_positive: ArrayLike) -> Self:
        """Count by the answers to the last `audit`, with no assumption about the labels.

        c, the count, its range and every probability then follow the checks. The count is of the
        rows that nobody has checked. Another call replaces these answers.

        Parameters
        ----------
        is_positive : array of shape (n,)
            One answer for each row of the audit, in its order: True or "yes", False or "no",
            "unsure", or None for the rows at its end that have not been checked yet.
        """
        check_is_fitted(self)
        if not hasattr(self, "audit_"):
            raise InputError("There is no audit to count by: call audit first, and check its rows")
        self.result_ = self.audit_.recount(is_positive)
        return self

    def expectation(self, h_if_positive: ArrayLike, h_if_negative: ArrayLike) -> float:
        """E[h(x, y)] over the population, from h(x, 1) and h(x, 0) on each training row."""
        chance = self._fitted().counted("expectation").chances

        def for_each_row(name: str, given: ArrayLike) -> Floats:
            h = np.asarray(given, dtype=np.float64)
            if h.ndim == 0:
                h = np.full(len(chance), h)
            check_length(name, h, len(chance))
            return h

        if_positive = for_each_row("h_if_positive", h_if_positive)
        if_negative = for_each_row("h_if_negative", h_if_negative)
        weights = self._population(self.result_.sample.labeled, self.result_.row_weights)
        return equations.expectation(if_positive, if_negative, chance, weights)

    def summary(self, feature_names: Sequence[object] | None = None) -> str:
        """In plain words: how many positives are hidden, how to count them, and any warnings.

        Parameters
        ----------
        feature_names : sequence of str, optional
            For a warning that names features, if X had no column names.
        """
        if feature_names is not None and np.any(self.telltale_features_ >= len(feature_names)):
            raise InputError(
                f"feature_names must name every column; got {len(feature_names)} names"
            )
        return diagnostics.summarise(self._fitted(), feature_names)

    def widened(self, width: int) -> Self:
        """A copy that takes plain matrices of `width` columns. Its models must be able to."""
        estimator = copy_for_width(self, width)
        estimator.result_ = self.result_.with_models(lambda model: model.widened(width))
        return estimator

    def __setstate__(self, state: State) -> None:
        super().__setstate__(upgrade_pickle(_with_selection(vars(self) | state)))

    def check_saved(self) -> None:
        super().check_saved()
        result, width = self.result_, self.n_features_in_
        for model in (result.g.model, result.ranking.model, result.final_model):
            model.check_width(width)
        check_columns("telltale_features_", result.findings.features, width)

    def _fitted(self) -> PUResult:
        check_is_fitted(self)
        return self.result_

    def _population(self, labeled: Mask, weights: Floats) -> Floats:
        return self.result_.scenario.population(labeled, weights)


def conclude(learner: Learner, job: Job, result: PUResult, n_threads: int | None) -> PUResult:
    """What follows any recipe: its checks, the guess, the verdicts, and the rows left out."""
    result = replace(result, findings=diagnostics.diagnose(result, learner))
    if result.has_prior and not result.scenario.c:  # c was estimated, and not given.
        trust = trust_in_lower_end(result.c_estimates["auto"], job.sample)
        result = replace(result, trust_in_lower_end=trust)
        if job.settings.selection == "unknown":
            result = _without_random_labels(result, job)
    if job.sample.reviewed.any():
        result = learn_from_verdicts(learner, job, result)
        if result.count and not result.scenario.c:
            surprise = diagnostics.more_finds_than_expected(result.count.review)
            findings = result.findings.plus(exceptions.BiasedLabelsWarning, surprise)
            result = replace(result, findings=findings)
    if result.count and result.scenario.case_control:
        # The probabilities of a sample of the population average to the prior.
        log_odds = result.log_odds(result.final_model.margins(job.X, n_threads))
        weights = job.sample.unlabeled_weights
        step = shift_to_total(log_odds, weights, result.count.prior * weights.sum())
        result = replace(result, shift=result.shift + step)
    if job.drawn_from:
        result = _on_all_rows(result, job.drawn_from, n_threads)
    return result


def _without_random_labels(result: PUResult, job: Job) -> PUResult:
    """The range and the guess, where nothing is known of how the labeled rows were chosen."""
    sample, scenario, margins = job.sample, result.scenario, result.g.held_out
    is_chance = diagnostics.ranks_by_chance(margins, sample)
    say_nothing = is_chance or result.findings.has(exceptions.LabelsStandApartWarning)
    result = replace(result, assumes_random_labels=False, labels_say_nothing=say_nothing)
    if job.settings.label_frequency != "auto":
        return result
    c_if_random = result.counted().c
    if is_chance:  # A flat g would make every row positive. The count stops at its range's middle.
        at_half_the_pile = scenario.n_labeled / (scenario.n_labeled + scenario.n_unlabeled / 2)
        c = max(c_if_random, at_half_the_pile)
    else:
        evidence = label_frequency.Evidence.of(margins, sample, result.resolution)
        c = label_frequency.for_unknown_selection(evidence, c_if_random)
    if c == c_if_random:
        return result
    return result.with_count(c, equations.n_hidden(c, scenario.n_labeled), ~sample.labeled)


def warn_of_doubts(result: PUResult) -> None:
    if diagnostics.doubt_of(result):
        warn_caller(diagnostics.count_in_words(result), exceptions.DoubtfulCountWarning)
    for kind, message in result.findings.messages().items():
        warn_caller(message, getattr(exceptions, kind))


def _on_all_rows(result: PUResult, rows: AllRows, n_threads: int | None) -> PUResult:
    """The rows that the fit did not see are held out from its final models too."""

    def extend(stage: Stage) -> Stage:
        margins = stage.model.margins(rows.X, n_threads)
        margins[rows.seen] = stage.held_out
        return replace(stage, held_out=margins)

    g = extend(result.g)
    if result.ranking.model is g.model:
        ranking = g if result.ranking is result.g else replace(g, curve=result.ranking.curve)
    else:
        ranking = extend(result.ranking)
    drawn, count = rows.drawn, result.count
    if count:
        chances = np.where(drawn.unknown, result.w(ranking.held_out), ~drawn.rejected)
        count = replace(count, chances=chances)
    weights = rows.sample.weights
    return replace(result, sample=drawn, row_weights=weights, g=g, ranking=ranking, count=count)
