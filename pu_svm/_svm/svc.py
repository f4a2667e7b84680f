"""The SVM with a weight for each instance."""

from typing import Self, get_type_hints

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from pu_svm import _core
from pu_svm._base.arrays import pad_columns
from pu_svm._base.atomic import StrPath
from pu_svm._base.calibration import (
    Sigmoid,
    fit_platt,
    probabilities_from,
    warn_if_nothing_learned,
)
from pu_svm._base.checks import check_flag, check_number, resolve_class_weight
from pu_svm._base.estimator import TwoClassEstimator, all_or_nothing, copy_for_width
from pu_svm._base.folds import encode_groups, make_folds, resolve_cv
from pu_svm._base.inputs import (
    check_class_totals,
    check_rows,
    check_two_classes,
    check_values,
    check_weights,
)
from pu_svm._base.parallel import resolve_threads
from pu_svm._base.types import ClassWeight, Data, Floats, Label, Labels, Matrix, RandomState, Splits
from pu_svm._storage.kinds import State, check_columns, check_floats, require, saved_estimator
from pu_svm._storage.model_file import Savable
from pu_svm._svm import libsvm_model
from pu_svm._svm.kernel import Kernel, SvmOptions, core_errors, simd_level
from pu_svm._svm.problem import Problem, Solution, warn_if_slow
from pu_svm.exceptions import InputError

# The options that the estimators built on this SVM pass on to it.
SVM_OPTIONS = (*get_type_hints(SvmOptions), "verbose")
SOLVES_WITH_FOLDS = 4  # A fit with `probability` takes about as long as so many solves.


def with_svm_tags(tags: Tags, kernel: str) -> Tags:
    tags.input_tags.pairwise = kernel == "precomputed"
    tags.input_tags.sparse = kernel != "precomputed"
    return tags


def _has_probabilities(svc: "WeightedSVC") -> bool:
    if not svc.probability:
        raise AttributeError("predict_proba needs probability=True")
    return True


@saved_estimator(
    ("n_features_in", "coef", "support_vectors"),  # A model may lack these.
    fitted_kernel=("kernel_", Kernel),
    fitted_solver=("solver_", str),
    class_factors=("class_weight_", np.ndarray),
    support=("support_", np.ndarray),
    n_support=("n_support_", np.ndarray),
    dual_coef=("dual_coef_", np.ndarray),
    intercept=("intercept_", np.ndarray),
    coef=("coef_", np.ndarray),
    support_vectors=("support_vectors_", np.ndarray | sparse.csr_array),
    calibrator=("calibrator_", Sigmoid | None),
    n_iter=("n_iter_", np.ndarray),
    fit_status=("fit_status_", int),
    tolerance=("tolerance_", float),
)
class WeightedSVC(Savable, TwoClassEstimator):
    """libSVM's two-class C-SVC, with a weight for each row.

    A row's bound is C x its class's weight x its own weight.

    Parameters
    ----------
    C : float, default=1.0
        The penalty on hinge loss.
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"}, default="linear"
    degree : int, default=3
        Of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is 1 / (features x the variance of X), with rows counted by their weights.
        "auto" is 1 / features.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    nystroem : int or None, default=None
        Approximate a nonlinear kernel through this many rows, drawn at random, and train with the
        linear solver. Those rows are then the support vectors.
    probability : bool, default=False
        Fit Platt's sigmoid to out-of-fold margins, using row weights but not class weights.
        `decision_function` is then the log-odds, and `predict` follows it.
    class_weight : dict, "balanced" or None, default=None
        "balanced" gives both classes the same total weight.
    cv : int, splitter or list of splits, default=5
        The folds for `probability`. A number means shuffled, stratified folds.
    solver : {"auto", "smo", "cd", "newton", "libsvm"}, default="auto"
        "smo" takes any kernel. "cd" (coordinate descent) and "newton" are for the linear kernel,
        where "auto" chooses between them by the shape of X. "libsvm" uses scikit-learn's `SVC`.
    tol : float, default=1e-3
        The largest violation of the optimality conditions that is accepted, as in libSVM.
    cache_size : float, default=200
        The most memory for kernel rows, in MB.
    max_iter : int, default=-1
        The most SMO steps, epochs or Newton steps. -1 stops only a hopeless fit.
    n_threads : int or None, default=None
        None uses the cores that the process may use, and obeys OMP_NUM_THREADS.
    random_state : int, RandomState or None, default=None
        Seeds the folds and the order of coordinate descent. None is the same as 0.
    verbose : bool, default=False
        Report each solve on standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    class_weight_ : ndarray of shape (2,)
    support_ : ndarray of shape (n_SV,)
        The caller's rows whose coefficient is not zero, those of `classes_[0]` first.
    n_support_ : ndarray of shape (2,)
    dual_coef_ : ndarray of shape (1, n_SV)
    intercept_ : ndarray of shape (1,)
    coef_ : ndarray of shape (1, n_features)
        With the linear kernel.
    support_vectors_ : array of shape (n_SV, n_features)
        With the other computed kernels. A linear model needs none, and so stays small.
    kernel_ : Kernel
        The kernel's `name`, `gamma`, `coef0` and `degree`, as numbers.
    calibrator_ : Sigmoid or None
        The log-odds are `slope` x margin + `intercept`.
    n_iter_ : ndarray of shape (1,)
    solver_ : str
        The method that finished the fit.
    fit_status_ : int
        0 if the fit reached `tol`, or else 1.

    Examples
    --------
    Two rows at 2 disagree, and the one with the greater weight wins.

    >>> from pu_svm import WeightedSVC
    >>> X, y = [[0], [2], [2], [4]], [0, 0, 1, 1]
    >>> WeightedSVC().fit(X, y, sample_weight=[1, 5, 1, 1]).predict([[2]])
    array([0])
    >>> WeightedSVC().fit(X, y, sample_weight=[1, 1, 5, 1]).predict([[2]])
    array([1])
    """

    is_svm = True
    result_ = None

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "linear",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        nystroem: int | None = None,
        probability: bool = False,
        class_weight: ClassWeight = None,
        cv: Splits = 5,
        solver: str = "auto",
        tol: float = 1e-3,
        cache_size: float = 200,
        max_iter: int = -1,
        n_threads: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.nystroem = nystroem
        self.probability = probability
        self.class_weight = class_weight
        self.cv = cv
        self.solver = solver
        self.tol = tol
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train on two classes. `groups` keeps rows together in the folds for `probability`."""
        with all_or_nothing(self):
            rows = check_rows(self, X, reset=True)
            advice = "Wrap this estimator in sklearn.multiclass.OneVsRestClassifier."
            classes, is_second = check_two_classes(y, rows.shape[0], advice)
            cv = resolve_cv(self.cv, X, y, groups) if self.probability else None
            self._fit(rows, classes, is_second.astype(np.float64), sample_weight, groups, cv)
        return self

    def fit_soft(
        self,
        X: Data,
        p: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train with row i as class 1 with weight p[i], and as class 0 with weight 1 - p[i]."""
        with all_or_nothing(self):
            rows = check_rows(self, X, reset=True)
            p = check_values("p", p, rows.shape[0], at_most=1)
            cv = resolve_cv(self.cv, X, 1 * (p > 0.5), groups) if self.probability else None
            self._fit(rows, np.array([0, 1]), p, sample_weight, groups, cv)
        return self

    def margin(self, X: Data) -> Floats:
        """The raw SVM value of each row, which is positive on the side of `classes_[1]`."""
        check_is_fitted(self)
        X = check_rows(self, X, reset=False)
        if hasattr(self, "n_features_in_"):
            return svm_margins(self, X, self.n_threads)
        # libSVM's file does not record the width, so a model from it takes rows of any width.
        width = max(width_of(self), X.shape[1])
        if self.kernel_.name == "precomputed" and X.shape[1] < width:
            raise InputError(f"X has {X.shape[1]} columns, but the kernel needs {width}")
        return svm_margins(self.widened(width), pad_columns(X, width), self.n_threads)

    def decision_function(self, X: Data) -> Floats:
        """The margin, or with `probability=True` the log-odds of `classes_[1]`."""
        margins = self.margin(X)
        return margins if self.calibrator_ is None else self.calibrator_.log_odds(margins)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        log_odds = self.decision_function(X)
        if self.calibrator_ is None:
            raise InputError("This model was fitted with probability=False: fit it again")
        return probabilities_from(log_odds)

    def to_libsvm(self, path: StrPath) -> None:
        """Write libSVM's model file, in which column j is feature index j + 1.

        The classes must be integers. A linear model is written as one vector, `coef_`.
        """
        libsvm_model.write_libsvm_model(libsvm_model.to_libsvm_model(self), path)

    @classmethod
    def from_libsvm(cls, path: StrPath, *, zero_based: bool = False) -> Self:
        """Read libSVM's model file for a two-class C-SVC, with its probabilities if it has any.

        Feature index 1 is the first column, or index 0 with `zero_based`. As in libSVM, the model
        takes rows of any width.
        """
        svm, model = cls(), libsvm_model.read_libsvm_model(path)
        vectors = libsvm_model.vectors_as_columns(model, path, zero_based)
        libsvm_model.from_libsvm_model(model, vectors, svm)
        return svm

    @property
    def pos_label_(self) -> Label:
        check_is_fitted(self)
        return self.classes_.tolist()[1]

    @property
    def svm_(self) -> Self:
        check_is_fitted(self)
        return self

    @property
    def feature_weights_(self) -> Floats | None:
        check_is_fitted(self)
        return self.coef_[0] if self.kernel_.name == "linear" else None

    def widened(self, width: int) -> Self:
        """A copy that takes plain matrices of `width` columns, as libSVM would.

        A further feature is zero in every support vector. It adds nothing to a dot product, but it
        does add to the distance in the RBF kernel.
        """
        svm = copy_for_width(self, width)
        if self.kernel_.name == "linear":
            svm.coef_ = pad_columns(self.coef_, width)
        elif self.kernel_.name != "precomputed":
            svm.support_vectors_ = pad_columns(self.support_vectors_, width)
        return svm

    def __setstate__(self, state: State) -> None:
        renamed = {"_tolerance": "tolerance_"}  # A pickle of format 1's release has the old name.
        super().__setstate__({renamed.get(name, name): value for name, value in state.items()})

    def check_saved(self) -> None:
        super().check_saved()
        support, kernel = self.support_, self.kernel_.name
        require(support.ndim == 1 and support.dtype == np.int32, "support_ is no vector")
        check_floats("dual_coef_", self.dual_coef_, (1, len(support)))
        check_floats("intercept_", self.intercept_, (1,))
        require(0 < self.tolerance_ < np.inf, "the tolerance is not positive")
        width = getattr(self, "n_features_in_", None)
        if kernel == "precomputed":
            check_columns("support_", support, width or 2**31 - 1)
            return
        name = "coef_" if kernel == "linear" else "support_vectors_"
        vectors: Matrix = getattr(self, name, np.empty(0))
        require(vectors.ndim == 2, f"{name} should be a matrix")
        shape = (1 if kernel == "linear" else len(support), width or vectors.shape[1])
        require(0 < shape[1] < 2**31, "the number of features is wrong")
        check_floats(name, vectors, shape, single=kernel != "linear")

    def __sklearn_tags__(self) -> Tags:
        return with_svm_tags(super().__sklearn_tags__(), self.kernel)

    def _fit(
        self,
        X: Matrix,
        classes: Labels,
        p: Floats,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        cv: Splits,
    ) -> None:
        check_number("C", self.C, above=0)
        check_flag("probability", self.probability)
        weights = check_weights(sample_weight, X.shape[0])
        groups = encode_groups(groups, X.shape[0])
        positive, negative = weights * p, weights * (1 - p)
        check_class_totals(positive, negative, classes)
        factors = resolve_class_weight(self.class_weight, classes, positive, negative)
        bounds = self.C * factors[1] * positive, self.C * factors[0] * negative
        problem = Problem(self, X, positive, negative)
        warn_if_slow(problem, SOLVES_WITH_FOLDS if self.probability else 1)
        calibrator = None
        if self.probability:
            folds = make_folds(cv, positive, negative, groups, problem.seed)
            solution, held_out = problem.solve_with_folds(*bounds, folds)
            calibrator = fit_platt(held_out, positive, negative, resolution=self.tol)
            warn_if_nothing_learned(held_out, positive, negative)
        else:
            solution = problem.solve(*bounds)
        _take_solution(self, problem, solution)
        self.classes_, self.class_weight_, self.calibrator_ = classes, factors, calibrator
        problem.warn_if_unconverged()


def svm_from_solution(
    problem: Problem, solution: Solution, C: float, class_weight: Floats
) -> WeightedSVC:
    """A fitted model of classes 0 and 1, for the estimators that drive a Problem themselves."""
    options = {name: getattr(problem.options, name) for name in SVM_OPTIONS}
    factors = None if np.all(class_weight == 1) else dict(enumerate(class_weight.tolist()))
    svm = WeightedSVC(C, class_weight=factors, **options)
    _take_solution(svm, problem, solution)
    svm.class_weight_ = class_weight
    if hasattr(problem.options, "feature_names_in_"):
        svm.feature_names_in_ = problem.options.feature_names_in_
    return svm


def _take_solution(svm: WeightedSVC, problem: Problem, solution: Solution) -> None:
    coef = solution.coef
    if problem.landmarks:
        coef = problem.landmarks.coefficients(problem.linear_weights(solution))
    take_coefficients(svm, problem.kernel, problem.X, coef, solution.bias, solution.method)
    svm.n_iter_ = np.array([solution.iterations])
    svm.fit_status_ = int(solution.status != "converged")
    if problem.kernel.name == "linear":
        svm.coef_ = problem.linear_weights(solution)[None, :]


def take_coefficients(
    svm: WeightedSVC, kernel: Kernel, X: Matrix, coef: Floats, bias: float, solver: str
) -> None:
    """Make `svm` a fitted model of classes 0 and 1, from a coefficient for each row of X."""
    sides = np.flatnonzero(coef < 0), np.flatnonzero(coef > 0)
    svm.classes_ = np.array([0, 1])
    svm.class_weight_ = np.ones(2)
    svm.n_features_in_ = X.shape[1]
    svm.kernel_ = kernel
    svm.calibrator_ = None
    svm.support_ = np.concatenate(sides).astype(np.int32)
    svm.n_support_ = np.array([len(side) for side in sides], dtype=np.int32)
    svm.dual_coef_ = coef[svm.support_][None, :]
    svm.intercept_ = np.array([bias])
    svm.n_iter_ = np.array([1])
    svm.solver_ = solver
    svm.fit_status_ = 0
    svm.tolerance_ = float(svm.tol)
    if kernel.name not in ("linear", "precomputed"):
        svm.support_vectors_ = X[svm.support_]


def svm_margins(svm: WeightedSVC, X: Matrix, n_threads: int | None) -> Floats:
    """The margins of a `WeightedSVC` on rows that are already checked."""
    simd, threads, coef = simd_level(), resolve_threads(n_threads), svm.dual_coef_[0]
    if svm.kernel_.name == "linear":
        product = _core.linear_product(svm.coef_[0], X, simd, threads)
    elif svm.kernel_.name == "precomputed":
        if sparse.issparse(X):
            raise InputError("A precomputed kernel must be dense, not sparse")
        weights = np.bincount(svm.support_, coef, X.shape[1]).astype(np.float64)
        product = _core.linear_product(weights, X, simd, threads)
    else:
        with core_errors():
            product = _core.kernel_product(
                svm.support_vectors_, coef, svm.kernel_, X, simd, svm.tolerance_, threads
            )
    overflows = ~np.isfinite(product)
    if overflows.any():
        raise InputError(f"The margin of row {overflows.argmax()} overflows: scale the features")
    return product + svm.intercept_[0]


def width_of(model: BaseEstimator) -> int:
    """The number of features; for a model from libSVM, which records none, the fewest possible."""
    if hasattr(model, "n_features_in_"):
        return model.n_features_in_
    if model.kernel_.name == "precomputed":
        return int(model.support_.max(initial=0)) + 1
    return (model.coef_ if model.kernel_.name == "linear" else model.support_vectors_).shape[1]
