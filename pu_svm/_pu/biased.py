"""The biased SVM of Liu et al. (2003), the paper's baseline."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from pu_svm._base.checks import check_number
from pu_svm._base.estimator import all_or_nothing, copy_for_width
from pu_svm._base.folds import Fold, folds_from_splits, make_folds, resolve_cv, stratified_order
from pu_svm._base.inputs import check_rows
from pu_svm._base.parallel import side_by_side
from pu_svm._base.progress import showing_progress, task
from pu_svm._base.types import Data, Floats, Label, RandomState, Splits
from pu_svm._pu.equations import pu_criterion
from pu_svm._pu.estimator import SAVED_FIELDS, PUEstimator
from pu_svm._pu.sample import Sample
from pu_svm._storage.kinds import check_same_width, saved_estimator
from pu_svm._storage.model_file import Savable
from pu_svm._svm.problem import Problem, warn_if_slow
from pu_svm._svm.svc import WeightedSVC, svm_from_solution, svm_margins, with_svm_tags
from pu_svm.exceptions import InputError

PAPER_C_UNLABELED = tuple(k / 100 for k in range(1, 62, 2))
PAPER_RATIOS = tuple(range(10, 201, 10))
WARM_SOLVES_PER_COLD = 4  # So many warm starts take about as long as one solve from nothing.


@saved_estimator(
    estimator=("estimator_", WeightedSVC),
    scores=("scores_", np.ndarray),
    best_params=("best_params_", dict[str, float]),
    best_score=("best_score_", float),
    n_iter=("n_iter_", np.ndarray),
    **SAVED_FIELDS,
)
class BiasedSVC(Savable, PUEstimator):
    """An SVM that takes unlabeled rows for negatives, but fines errors on labeled rows more.

    Each pair of penalties is scored on held-out rows by recall^2 / p(predicted positive), and the
    best is trained on all the rows. It gives no probabilities. Confirmed rows count as labeled in
    that last fit alone.

    Parameters
    ----------
    C_unlabeled : sequence of float, default=(0.01, 0.03, ..., 0.61)
        The penalties to try on unlabeled rows.
    ratios : sequence of float, default=(10, 20, ..., 200)
        The penalties to try on labeled rows, as multiples of that on unlabeled rows.
    cv : int, splitter, list of splits or None, default=None
        None trains on 7/9 of the rows and scores on 2/9, as in the paper.
    pos_label : label, default=None
        As in `PUSVC`.
    verbose : bool or None, default=None
        Whether to show a progress bar on standard error. None shows it on a terminal.
    kernel, degree, gamma, coef0, nystroem
        As in `WeightedSVC`.
    solver, tol, cache_size, max_iter, n_threads, random_state
        As in `WeightedSVC`.

    Attributes
    ----------
    best_params_ : dict
        The chosen "C_unlabeled" and "ratio". Of equal scores, the smallest penalties win.
    best_score_ : float
    scores_ : ndarray of shape (len(C_unlabeled), len(ratios))
        With both grids in increasing order.
    estimator_ : WeightedSVC
    coef_, intercept_ : ndarray of shape (1, n_features) and (1,)
        With the linear kernel, those of `decision_function`.
    n_fits_ : int
        How many SVMs were trained.

    Examples
    --------
    Of the 300 positives in these 1,000 rows, 100 are labeled.

    >>> import numpy as np
    >>> from pu_svm import BiasedSVC
    >>> y, s = np.arange(1000) < 300, np.arange(1000) < 100
    >>> X = np.random.default_rng(0).normal(size=(1000, 2)) + 4 * y[:, None]
    >>> model = BiasedSVC(C_unlabeled=[0.1], ratios=[1, 10]).fit(X, s)
    >>> model.best_params_
    {'C_unlabeled': 0.1, 'ratio': 10.0}
    >>> model.predict([[0, 0], [4, 4]])
    array([False,  True])
    """

    is_svm = True
    result_ = None

    def __init__(
        self,
        C_unlabeled: Sequence[float] | Floats = PAPER_C_UNLABELED,
        ratios: Sequence[float] | Floats = PAPER_RATIOS,
        *,
        cv: Splits = None,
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
        verbose: bool | None = None,
    ) -> None:
        self.C_unlabeled = C_unlabeled
        self.ratios = ratios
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
        """Learn from labeled and unlabeled rows. The arguments are those of `PUSVC.fit`."""
        with all_or_nothing(self):
            rows = check_rows(self, X, reset=True)
            sample = self._take_labels(rows, y, sample_weight, groups, reviewed, pile_size)
            cv = resolve_cv(self.cv, X, y, groups)
            penalties = _check_grid("C_unlabeled", self.C_unlabeled)
            ratios = _check_grid("ratios", self.ratios)
            labeled, unlabeled = sample.labeled_weights, sample.unlabeled_weights
            problem = Problem(self, rows, labeled, unlabeled, quiet=True)

            # Each pair of penalties is scored on held-out rows.
            folds = _validation_folds(cv, sample, problem.seed)
            total = len(folds) * len(penalties) * len(ratios)
            warn_if_slow(problem, total // WARM_SOLVES_PER_COLD + 1)
            with showing_progress(self.verbose), task("Biased SVM", total, "fits") as advance:
                tables = [
                    _search(problem, sample, fold, penalties, ratios, advance) for fold in folds
                ]
            self.scores_ = np.mean(tables, axis=0)
            row, column = np.unravel_index(np.argmax(self.scores_), self.scores_.shape)
            C, ratio = penalties[row], ratios[column]
            self.best_params_ = {"C_unlabeled": C, "ratio": ratio}
            self.best_score_ = float(self.scores_[row, column])

            # The best pair is trained on all the rows.
            positive = sample.weights * sample.found
            solution = problem.solve(C * ratio * positive, C * (sample.weights - positive))
            self.estimator_ = svm_from_solution(problem, solution, C, np.array([1, ratio]))
            self.n_fits_, self.n_iter_ = problem.n_solves, self.estimator_.n_iter_
            problem.warn_if_unconverged()
        return self

    def margin(self, X: Data) -> Floats:
        """The SVM's raw value for each row: the higher, the more likely positive."""
        X = self._rows_to_score(X)
        return svm_margins(self.estimator_, X, self.n_threads)

    def decision_function(self, X: Data) -> Floats:
        """The margin, with the sign that puts `classes_[1]` above zero."""
        return self._for_second_class(self.margin(X))

    @property
    def svm_(self) -> WeightedSVC:
        return self.estimator_

    @property
    def coef_(self) -> Floats:
        return self._for_second_class(self.estimator_.coef_)

    @property
    def intercept_(self) -> Floats:
        return self._for_second_class(self.estimator_.intercept_)

    @property
    def feature_weights_(self) -> Floats | None:
        return self.estimator_.feature_weights_

    def widened(self, width: int) -> Self:
        """A copy that takes plain matrices of `width` columns."""
        biased = copy_for_width(self, width)
        biased.estimator_ = self.estimator_.widened(width)
        return biased

    def check_saved(self) -> None:
        super().check_saved()
        check_same_width(self.estimator_.n_features_in_, self.n_features_in_)

    def __sklearn_tags__(self) -> Tags:
        return with_svm_tags(super().__sklearn_tags__(), self.kernel)


def _check_grid(name: str, grid: ArrayLike) -> list[float]:
    values = np.ravel(grid).tolist()
    if not values:
        raise InputError(f"{name} must hold at least one value")
    for value in values:
        check_number(f"Each of {name}", value, above=0)
    return sorted(map(float, values))


def _validation_folds(cv: Splits, sample: Sample, seed: int) -> list[Fold]:
    labeled, unlabeled = sample.labeled_weights, sample.unlabeled_weights
    if cv is None:
        # Two of every nine rows are held out, as in the paper. They are counted from the end, where
        # the labeled rows are, so that even two of those are split.
        order = stratified_order(labeled, unlabeled, sample.groups, seed)
        test = np.isin((order.max() - order) % 9, (0, 4))
        return [Fold(~test, test)]
    if np.isscalar(cv):
        return make_folds(cv, labeled, unlabeled, sample.groups, seed)
    folds = folds_from_splits(cv, labeled, unlabeled, sample.groups)
    if not all(labeled[fold.test].any() for fold in folds):
        raise InputError("A test fold of cv has no labeled row: use a stratified splitter")
    return folds


def _search(
    problem: Problem,
    sample: Sample,
    fold: Fold,
    penalties: list[float],
    ratios: list[float],
    advance: Callable[[], None],
) -> list[list[float]]:
    positive, negative = sample.labeled_weights * fold.train, sample.unlabeled_weights * fold.train
    labeled, weights = sample.labeled[fold.test], sample.weights[fold.test]

    def along_ratios(C: float) -> list[float]:
        # A wider bound leaves the last solution feasible, and often still optimal.
        solution, scores = None, []
        for ratio in ratios:
            solution = problem.solve(C * ratio * positive, C * negative, start=solution)
            scores.append(pu_criterion(solution.margins[fold.test] > 0, weights * labeled, weights))
            advance()
        return scores

    return side_by_side(along_ratios, penalties, problem.n_side_by_side)
