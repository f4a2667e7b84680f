"""What all the PU estimators share."""

from abc import ABCMeta, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pu_svm._base.decisions import labels_from
from pu_svm._base.fitting import all_or_nothing
from pu_svm._base.folds import resolve_cv
from pu_svm._base.inputs import check_length, check_rows, check_weights
from pu_svm._base.parallel import resolve_threads
from pu_svm._base.types import Data, Floats, Label, Labels, Mask, Splits
from pu_svm._pu.equations import pu_criterion
from pu_svm._pu.sample import Sample, check_sample
from pu_svm._pu.subsample import drawn_from
from pu_svm._storage.kinds import require
from pu_svm._storage.saving import check_saved_classifier
from pu_svm.exceptions import InputError

SAVED_FIELDS = {"positive_label": ("pos_label_", object), "n_fits": ("n_fits_", int)}


class PUEstimator(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    pos_label: Label | None
    cv: Splits
    n_threads: int | None = None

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
            rows = self._check_rows(X, reset=True)
            n_rows = rows.shape[0] if hasattr(rows, "shape") else len(rows)
            sample = check_sample(y, n_rows, sample_weight, groups, reviewed, self.pos_label)
            self.classes_, self.pos_label_ = np.sort(sample.labels), sample.labels.tolist()[1]
            sample = sample if pile_size is None else drawn_from(sample, pile_size)
            self._fit(rows, sample, resolve_cv(self.cv, X, y, groups))
        return self

    def margin(self, X: Data) -> Floats:
        """The final classifier's raw value for each row: the higher, the more likely positive."""
        return self._margin(self._rows_to_score(X))

    def decision_function(self, X: Data) -> Floats:
        """Above zero for `classes_[1]`. Where there are probabilities, it is their log-odds."""
        decision = self._decision(self._rows_to_score(X))
        return decision if self.classes_[1] == self.pos_label_ else -decision

    def predict(self, X: Data) -> Labels:
        """The label of the labeled rows for predicted positives, and the other for the rest."""
        return labels_from(self.decision_function(X), self.classes_)

    def score(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> float:
        """recall^2 / p(predicted positive). Accuracy against y would reward never saying yes."""
        predicted = self.predict(X) == self.pos_label_
        y = column_or_1d(y)
        check_length("y", y, len(predicted))
        labeled, weights = y == self.pos_label_, check_weights(sample_weight, len(y))
        if not weights[labeled].any():
            raise InputError(f"A score needs labeled rows, but no row of y is {self.pos_label_!r}")
        return pu_criterion(predicted, weights * labeled, self._population(labeled, weights))

    def check_saved(self) -> None:
        """Raise ValueError if the fitted attributes disagree. Loading a model calls this."""
        check_saved_classifier(self)
        resolve_threads(self.n_threads)
        require(self.pos_label_ in self.classes_.tolist(), "pos_label_ is not one of the classes")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True  # against y, a hidden positive counts as an error
        return tags

    def _check_rows(self, X: Data, *, reset: bool) -> Data:
        return check_rows(self, X, reset=reset)

    def _population(self, labeled: Mask, weights: Floats) -> Floats:
        return weights

    def _rows_to_score(self, X: Data) -> Data:
        check_is_fitted(self)
        return self._check_rows(X, reset=False)

    @abstractmethod
    def _fit(self, X: Data, sample: Sample, cv: Splits) -> None: ...

    @abstractmethod
    def _margin(self, X: Data) -> Floats: ...

    @abstractmethod
    def _decision(self, X: Data) -> Floats:
        """Above zero for a predicted positive."""
