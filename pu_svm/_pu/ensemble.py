"""The method of Elkan and Noto on a blend of kernel machines, trees and logistic regression."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED

from pu_svm._base.checks import check_choice
from pu_svm._base.estimator import all_or_nothing
from pu_svm._base.folds import resolve_cv
from pu_svm._base.inputs import check_rows
from pu_svm._base.parallel import one_blas_thread
from pu_svm._base.types import Data, Label, RandomState, Splits
from pu_svm._learners.catalogue import LEARNERS
from pu_svm._learners.spans import Span, infer_spans
from pu_svm._pu import ensemble_recipe
from pu_svm._pu.estimator import (
    ElkanNotoEstimator,
    conclude,
    from_result,
    saved_with_result,
    warn_of_doubts,
)
from pu_svm._pu.job import Job
from pu_svm._storage.model_file import Savable

TREES = ("boosting", "forest")


@saved_with_result(weights=("weights_", dict[str, float]))
class PUEnsemble(Savable, ElkanNotoEstimator):
    """Learns p(y=1 | x) from positive and unlabeled rows, with several learners at once.

    Each learner is judged by how well its out-of-fold scores explain the labels, and the better
    it does, the more weight it gets. Dense columns should be scaled alike, and may hold NaN. In a
    sparse matrix, columns of tf-idf go to a linear SVM, and the rest to the other learners.

    Parameters
    ----------
    learners : {"auto", "trees"} or list of str, default="auto"
        Any of "ridge" (kernel ridge), "logistic", "forest", "boosting" and "svm". "auto" chooses
        among them by the kinds of the columns and the number of labels, and "trees" is boosting
        and the forest.
    method, calibration, label_frequency, selection, scenario, prior, confidence, max_unlabeled
        As in `PUSVC`, whose methods and fitted attributes this has too.
    cv, pos_label
        As in `PUSVC`.
    n_threads, random_state
        As in `WeightedSVC`.

    Attributes
    ----------
    weights_ : dict
        The weight of each learner that was tried, by name. The SVM on words is "linear svm".
    svm_ : WeightedSVC or None
        The SVM among the learners, whatever its weight: the linear one if there are words, or else
        the kernel SVM. Where that was not needed, it is kernel ridge, which is a least-squares
        SVM.
    estimator_
        That SVM, or else the model with the most weight. It does not give the blend's scores.

    Examples
    --------
    Of the 300 positives in these 1,000 rows, 100 are labeled.

    >>> import numpy as np
    >>> from pu_svm import PUEnsemble
    >>> y, s = np.arange(1000) < 300, np.arange(1000) < 100
    >>> X = np.random.default_rng(0).normal(size=(1000, 2)) + 4 * y[:, None]
    >>> model = PUEnsemble(["ridge", "logistic"]).fit(X, s)
    >>> list(model.weights_)
    ['ridge', 'logistic']
    >>> model.predict([[0, 0], [4, 4]])
    array([False,  True])
    """

    svm_ = from_result("final_model.svm")
    C_ = from_result("final_model.svm.C")
    n_iter_ = from_result("final_model.svm.n_iter_")
    __metadata_request__fit: ClassVar = {"spans": UNUSED}  # Pipelines need not route it.

    def __init__(
        self,
        learners: str | Sequence[str] = "auto",
        *,
        method: str = "weighted",
        calibration: str = "ceiling",
        label_frequency: str | float = "auto",
        selection: str = "unknown",
        scenario: str = "single",
        prior: float | str | None = None,
        confidence: float = 0.95,
        max_unlabeled: int | None = None,
        cv: Splits = 5,
        pos_label: Label | None = None,
        n_threads: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.learners = learners
        self.method = method
        self.calibration = calibration
        self.label_frequency = label_frequency
        self.selection = selection
        self.scenario = scenario
        self.prior = prior
        self.confidence = confidence
        self.max_unlabeled = max_unlabeled
        self.cv = cv
        self.pos_label = pos_label
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        reviewed: ArrayLike | None = None,
        *,
        pile_size: int | None = None,
        spans: Sequence[Span] | None = None,
    ) -> Self:
        """Learn from labeled and unlabeled rows. The arguments are those of `PUSVC.fit`.

        `spans` is not for users: `discover` gives in it the kinds of the features that it made.
        """
        with all_or_nothing(self):
            rows = check_rows(self, X, reset=True)
            sample = self._take_labels(rows, y, sample_weight, groups, reviewed, pile_size)
            cv = resolve_cv(self.cv, X, y, groups)
            job = Job.of(self, rows, sample, cv)
            ensemble = ensemble_recipe.Ensemble(
                job,
                spans=spans or infer_spans(job.X),
                names=self._names(),
                n_threads=self.n_threads,
                feature_names=getattr(self, "feature_names_in_", None),
            )
            with one_blas_thread():
                result = ensemble_recipe.fit(ensemble, job)
                self.result_ = conclude(ensemble, job, result, self.n_threads)
            self.weights_, self.n_fits_ = ensemble.weights(), ensemble.n_solves()
            warn_of_doubts(self.result_)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _names(self) -> list[str] | None:
        if isinstance(self.learners, str) and self.learners in ("auto", "trees"):
            return [*TREES] if self.learners == "trees" else None
        names = np.ravel(self.learners).tolist()
        for name in names or [""]:  # An empty list is refused as an empty name is.
            check_choice("Each of learners", name, [*LEARNERS], also='else just "auto" or "trees"')
        return names
