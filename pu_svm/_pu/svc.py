"""The method on the weighted SVM. paper.py and default_recipe.py have its steps."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from pu_svm._base.checks import check_number
from pu_svm._base.estimator import all_or_nothing
from pu_svm._base.folds import resolve_cv
from pu_svm._base.inputs import check_rows
from pu_svm._base.types import ClassWeight, Data, Floats, Label, RandomState, Splits
from pu_svm._learners.svm import SvmLearner
from pu_svm._learners.tuned_svm import TunedSvmLearner
from pu_svm._pu import default_recipe, paper
from pu_svm._pu.estimator import (
    ElkanNotoEstimator,
    conclude,
    from_result,
    saved_with_result,
    warn_of_doubts,
)
from pu_svm._pu.job import Job
from pu_svm._storage.model_file import Savable
from pu_svm._svm.problem import Problem, warn_if_slow
from pu_svm._svm.svc import with_svm_tags

# About how many solves' worth of time a fit takes, with C="auto" and with a number.
TUNED_SOLVES, PLAIN_SOLVES = 15, 10


@saved_with_result()
class PUSVC(Savable, ElkanNotoEstimator):
    """An SVM that learns p(y=1 | x) from positive and unlabeled rows.

    Parameters
    ----------
    C : float or "auto", default="auto"
        The penalty on hinge loss. "auto" walks a warm-started path, and takes the C whose
        out-of-fold margins best explain the labels; the second pass gets up to six times that.
        With the default method and calibration, "auto" also runs both passes within each fold,
        so that g, c and `hidden_proba_` come from the second, and smooths the soft labels over
        nearest neighbours. With a number they come from the first pass, as in the paper.
    method : {"weighted", "adjust"}, default="weighted"
        "adjust" divides g by c. "weighted" trains again, with each unlabeled row as both classes.
    calibration : {"ceiling", "platt", "isotonic"}, default="ceiling"
        The curve from the margin to g. "ceiling" is a sigmoid that rises to c, where
        Platt's rises to 1.
    label_frequency : {"auto", "ceiling", "best_bin", "e1", "e2", "e3"} or float, default="auto"
        The estimator of c, or a known c. e1 to e3 are the paper's; "ceiling" is the level at which
        g flattens out; "best_bin" is the labeled share of the top rows; "auto" is the ceiling,
        drawn towards the best bin where the data do not pin it down.
    selection : {"unknown", "random"}, default="unknown"
        How the labeled rows were chosen among the positives. "unknown" allows that they are the
        easier ones: the range is wide, and with `label_frequency="auto"` the guess rises where the
        labels look so. "random" says that they are a random sample, as the paper assumes.
    scenario : {"single", "case_control"}, default="single"
        "single": the rows are one sample, in which some positives were labeled. "case_control":
        the unlabeled rows are a sample of the whole population, and the labeled rows are another.
    prior : float, "max" or None, default=None
        The share of the population that is positive, or "max" for the largest that the data
        allow. None is "max" in the single scenario. Under case-control it leaves the ranking and
        `predict_ratio`, and the rest raise `PriorNeededError` until a `recount`.
    confidence : float, default=0.95
        Of `n_hidden_interval_`.
    max_unlabeled : int or None, default=None
        Train on at most this many unlabeled, unreviewed rows, drawn at random and in whole groups.
        All the rows are then scored, and c and the counts describe all of them.
    class_weight : dict, "balanced" or None, default="balanced"
        For the first pass, of labeled against unlabeled rows. Without balance, the best answer
        where c is small or positives are rare is that no row is labeled.
    cv : int, splitter or list of splits, default=5
    pos_label : label, default=None
        The value of y that marks labeled rows. Strings need it; of numbers it is the greater.
    kernel, degree, gamma, coef0, nystroem
        As in `WeightedSVC`.
    solver, tol, cache_size, max_iter, n_threads, random_state
        As in `WeightedSVC`.
    verbose : bool, default=False
        Report each solve on standard error.

    Attributes
    ----------
    c_ : float
        The chance that a positive is labeled.
    c_estimates_ : dict
        The c of each choice of `label_frequency`, side by side.
    prior_ : float
        The prevalence p(y=1).
    hidden_proba_ : ndarray of shape (n_rows,)
        Out of fold, the chance that each training row is positive; 1 for labeled rows.
    held_out_margin_ : ndarray of shape (n_rows,)
        The out-of-fold margin behind `hidden_proba_`, which breaks its ties.
    n_hidden_ : float
        A guess at the number of positives among the unlabeled, unreviewed rows.
    n_hidden_interval_ : tuple of (low, high)
        The range for that number. `audit` and `recount` replace both by a real count.
    review_ : dict or None
        If rows were reviewed: how many were ("reviewed"), how many of them the model "expected"
        to be positive before it saw the verdicts, and how many were "confirmed".
    telltale_features_ : ndarray
        If the labeled rows stand apart, the columns that separate them most; otherwise empty.
    coef_, intercept_ : ndarray of shape (1, n_features) and (1,)
        With the linear kernel, those of `decision_function`. Where that is no straight line, as
        under isotonic calibration, they are those of the SVM's margin.
    C_ : float
        The final SVM's penalty.
    n_clipped_ : int
        How many unlabeled, unreviewed rows had w above 1.
    estimator_, label_estimator_ : WeightedSVC
        The final SVM, and the one behind g. They may be the same.
    n_fits_ : int
        How many SVMs were trained.

    Examples
    --------
    Of the 300 positives in these 1,000 rows, 100 are labeled.

    >>> import numpy as np
    >>> from pu_svm import PUSVC
    >>> y, s = np.arange(1000) < 300, np.arange(1000) < 100
    >>> X = np.random.default_rng(0).normal(size=(1000, 2)) + 4 * y[:, None]
    >>> model = PUSVC().fit(X, s)
    >>> round(model.c_, 1), round(model.n_hidden_, -2)
    (0.3, 200.0)
    >>> print(y[model.candidates(50)].all())
    True
    """

    is_svm = True
    svm_ = from_result("final_model.estimator")
    C_ = from_result("final_model.estimator.C")
    n_iter_ = from_result("final_model.estimator.n_iter_")

    def __init__(
        self,
        C: float | str = "auto",
        *,
        method: str = "weighted",
        calibration: str = "ceiling",
        label_frequency: str | float = "auto",
        selection: str = "unknown",
        scenario: str = "single",
        prior: float | str | None = None,
        confidence: float = 0.95,
        max_unlabeled: int | None = None,
        class_weight: ClassWeight = "balanced",
        cv: Splits = 5,
        pos_label: Label | None = None,
        kernel: str = "linear",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        nystroem: int | None = None,
        solver: str = "auto",
        tol: float = 1e-3,
        cache_size: float = 200,
        max_iter: int = -1,
        n_threads: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.method = method
        self.calibration = calibration
        self.label_frequency = label_frequency
        self.selection = selection
        self.scenario = scenario
        self.prior = prior
        self.confidence = confidence
        self.max_unlabeled = max_unlabeled
        self.class_weight = class_weight
        self.cv = cv
        self.pos_label = pos_label
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.nystroem = nystroem
        self.solver = solver
        self.tol = tol
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def paper(cls, method: str = "weighted", **options: Any) -> Self:
        """The recipe as published: random labels, C = 1, no class weights, Platt's sigmoid, e1."""
        published: dict[str, Any] = {
            "selection": "random",
            "C": 1.0,
            "class_weight": None,
            "calibration": "platt",
            "label_frequency": "e1",
        }
        return cls(method=method, **(published | options))

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        reviewed: ArrayLike | None = None,
        *,
        pile_size: int | None = None,
    ) -> Self:
        """Learn from labeled and unlabeled rows.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
        y : array of shape (n_rows,)
            Two values: `pos_label`, or else the greater, marks the labeled rows.
        sample_weight : array of shape (n_rows,), optional
        groups : array of shape (n_rows,), optional
            Rows of one group stay in one fold.
        reviewed : array of shape (n_rows,), optional
            For unlabeled rows that have since been checked: +1 confirmed, -1 rejected, else 0.
        pile_size : int, optional
            If the unlabeled, unreviewed rows are a random sample of a larger pile: its number of
            rows. c and the counts then describe the whole pile.
        """
        with all_or_nothing(self):
            rows = check_rows(self, X, reset=True)
            sample = self._take_labels(rows, y, sample_weight, groups, reviewed, pile_size)
            cv = resolve_cv(self.cv, X, y, groups)
            job = Job.of(self, rows, sample, cv)
            learner = self._svm_learner(job)
            if self.C == "auto" and job.settings.is_default:
                result = default_recipe.fit(learner, job)
            else:
                result = paper.fit(learner, job)
            result = conclude(learner, job, result, self.n_threads)
            if job.drawn_from:
                seen = job.drawn_from.seen
                result = result.with_models(lambda model: model.renumbered(seen))
            self.result_, self.n_fits_ = result, learner.problem.n_solves
            learner.problem.warn_if_unconverged()
            warn_of_doubts(result)
        return self

    @property
    def coef_(self) -> Floats:
        return self._for_second_class(self._fitted().line.slope * self.svm_.coef_)

    @property
    def intercept_(self) -> Floats:
        return self._for_second_class(self._fitted().line.log_odds(self.svm_.intercept_))

    def __sklearn_tags__(self) -> Tags:
        return with_svm_tags(super().__sklearn_tags__(), self.kernel)

    def _svm_learner(self, job: Job) -> SvmLearner:
        is_tuned = isinstance(self.C, str) and self.C == "auto"
        if not is_tuned:
            check_number("C, unless it is 'auto',", self.C, above=0)
        sample = job.sample
        problem = Problem(self, job.X, sample.labeled_weights, sample.unlabeled_weights)
        warn_if_slow(problem, TUNED_SOLVES if is_tuned else PLAIN_SOLVES)
        if is_tuned:
            return TunedSvmLearner(problem, self.class_weight, sample.labels, sample.counts.sum())
        return SvmLearner(problem, float(self.C), self.class_weight, sample.labels)
