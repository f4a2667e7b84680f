"""The method of Elkan and Noto on the weighted SVM."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from pu_svm._base.class_weights import resolve_class_weight
from pu_svm._base.folds import Fold
from pu_svm._base.options import check_number
from pu_svm._base.types import Floats, Rows
from pu_svm._pu.elkan_noto import ElkanNoto, Pass
from pu_svm._pu.sample import Sample
from pu_svm._svm.problem import Problem
from pu_svm._svm.svc import WeightedSVC, with_svm_tags


class SvmLearner:
    """Every fold of both passes is one Problem with other bounds, so they share a kernel cache."""

    def __init__(self, problem: Problem, C: float, class_weight: Any) -> None:
        self.problem, self.C, self.class_weight = problem, C, class_weight
        self.seed, self.resolution = problem.seed, problem.options.tol

    def first_pass(self, sample: Sample, folds: list[Fold]) -> Pass:
        positive, negative = sample.labeled_weights, sample.unlabeled_weights
        factors = resolve_class_weight(self.class_weight, sample.labels, positive, negative)
        return self._train(positive, negative, factors, folds)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        return self._train(positive, negative, np.ones(2), folds)

    def _train(
        self, positive: Floats, negative: Floats, factors: Floats, folds: list[Fold]
    ) -> Pass:
        bounds = self.C * factors[1] * positive, self.C * factors[0] * negative
        solution, held_out = self.problem.solve_with_folds(*bounds, folds)
        return Pass(WeightedSVC._from_solution(self.problem, solution, self.C, factors), held_out)


class PUSVC(ElkanNoto):
    """An SVM that learns p(y=1 | x) from positive and unlabeled rows.

    Parameters
    ----------
    C : float, default=1.0
    method : {"weighted", "adjust"}, default="weighted"
        "adjust" divides g by c. "weighted" trains again, with each unlabeled row as both classes.
    calibration : {"platt", "isotonic"}, default="platt"
    label_frequency : {"e1", "e2", "e3"} or float, default="e1"
        The estimator of c, or a known c.
    class_weight : dict, "balanced" or None, default="balanced"
        For the first pass, of labeled against unlabeled rows.
    cv : int, splitter or list of splits, default=5
    pos_label : label, default=None
        The value of y that marks labeled rows. Strings need it; of numbers it is the greater.
    kernel, degree, gamma, coef0, solver, tol, cache_size, max_iter, n_threads, random_state
        As in `WeightedSVC`.
    verbose : bool, default=False
        Report each solve on standard error.

    Attributes
    ----------
    c_ : float
        The chance that a positive is labeled.
    c_estimates_ : dict
        Each estimator's c.
    prior_ : float
        The prevalence p(y=1).
    hidden_proba_ : ndarray of shape (n_rows,)
        Out of fold, the chance that each training row is positive; 1 for labeled rows.
    n_hidden_ : float
        The expected number of positives among the unlabeled, unreviewed rows.
    n_clipped_ : int
        How many of those rows had w above 1.
    estimator_, label_estimator_ : WeightedSVC
        The final SVM, and that of the first pass.
    n_fits_ : int
        How many SVMs were trained.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        method: str = "weighted",
        calibration: str = "platt",
        label_frequency: str | float = "e1",
        class_weight: dict[Any, float] | str | None = "balanced",
        cv: Any = 5,
        pos_label: Any = None,
        kernel: str = "linear",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        solver: str = "auto",
        tol: float = 1e-3,
        cache_size: float = 200,
        max_iter: int = -1,
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.method = method
        self.calibration = calibration
        self.label_frequency = label_frequency
        self.class_weight = class_weight
        self.cv = cv
        self.pos_label = pos_label
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.solver = solver
        self.tol = tol
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def paper(cls, method: str = "weighted", **options: Any) -> Self:
        """The recipe as published: C = 1, no class weights, Platt's sigmoid and e1."""
        published = {
            "C": 1.0,
            "class_weight": None,
            "calibration": "platt",
            "label_frequency": "e1",
        }
        merged: dict[str, Any] = published | options
        return cls(method=method, **merged)

    def __sklearn_tags__(self) -> Tags:
        return with_svm_tags(super().__sklearn_tags__(), self.kernel)

    def _fit(self, X: Rows, sample: Sample) -> None:
        self._check_method()
        check_number("C", self.C, above=0)
        problem = Problem(self, X, sample.weights)
        self._run(SvmLearner(problem, self.C, self.class_weight), sample)
        self.n_fits_ = problem.n_solves
        self.n_iter_ = self.estimator_.n_iter_
        problem.warn_if_unconverged()

    def _margin_of(self, model: WeightedSVC, X: Rows) -> Floats:
        return model._margin(X, self.n_threads)
