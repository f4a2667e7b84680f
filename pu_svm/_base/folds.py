"""Splits of the rows for out-of-fold margins."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv

from pu_svm._base.checks import check_number
from pu_svm._base.inputs import check_length
from pu_svm._base.types import Data, Floats, Integers, Mask, Splits
from pu_svm.exceptions import InputError

MIN_PER_CLASS = 2
DEFAULT_FOLDS = 5
_N_STRATA = 8  # Soft labels are rounded to so many levels, so that near-equal ones stay shuffled.


class Fold(NamedTuple):
    train: Mask
    test: Mask

    def take(self, rows: Integers) -> "Fold":
        return Fold(self.train[rows], self.test[rows])


def encode_groups(groups: ArrayLike | None, n_rows: int) -> Integers | None:
    """Each row's group, numbered from 0."""
    if groups is None:
        return None
    groups = np.asarray(groups)
    check_length("groups", groups, n_rows)
    with suppress(TypeError):
        if np.all(groups == groups):  # NaN and NaT are not equal to themselves.
            return np.unique(groups, return_inverse=True)[1]
    raise InputError("groups has missing values, or values of several types")


def stratified_order(
    positive: Floats, negative: Floats, groups: Integers | None, seed: int
) -> Integers:
    """Each row's place when rows or groups are shuffled, then sorted by their share of positives.

    Unlike scikit-learn's stratified splitters, this takes soft labels, and rows of weight zero
    (whose place is -1) do not change where the others go.
    """
    units = np.arange(len(positive)) if groups is None else groups
    total = np.bincount(units, positive + negative)
    present = np.flatnonzero(total)
    share = np.bincount(units, positive)[present] / total[present]
    size = np.bincount(units, positive + negative > 0)[present]
    chance = np.random.default_rng(seed).random(len(present))
    places = np.full(len(total), -1)
    stratum = np.ceil(_N_STRATA * share)
    stratum[share == 1] += 1  # The sure positives have one of their own.
    order = np.lexsort((chance, size, stratum))
    places[present[order]] = np.arange(len(present))
    return places[units]


def count_units(weights: Floats, groups: Integers | None) -> int:
    """How many rows, or groups if there are any, have some of this weight."""
    return int(np.count_nonzero(weights if groups is None else np.bincount(groups, weights)))


def check_splittable(positive: Floats, negative: Floats, groups: Integers | None) -> int:
    """The most folds that can each have both classes."""
    most = min(count_units(positive, groups), count_units(negative, groups))
    if most < MIN_PER_CLASS:
        raise InputError(
            f"Folds need a minimum of {MIN_PER_CLASS} {'rows' if groups is None else 'groups'} "
            f"of each class, but one class has {most}"
        )
    return most


def resolve_cv(cv: Splits, X: Data, y: ArrayLike, groups: ArrayLike | None) -> Splits:
    """A splitter's splits of the data as the user gave it. Any other `cv` stays as it is."""
    is_splitter = hasattr(cv, "split") and not isinstance(cv, str)
    return list(cv.split(X, y, groups)) if is_splitter else cv


def make_folds(
    cv: Splits, positive: Floats, negative: Floats, groups: Integers | None, seed: int
) -> list[Fold]:
    """Folds from a number or a list of splits. Each row is tested at least once."""
    if cv is None or isinstance(cv, Integral | float | str):
        wanted = DEFAULT_FOLDS if cv is None else cv
        check_number("cv, unless it is a splitter,", wanted, at_least=2, integer=True)
        count = min(int(wanted), check_splittable(positive, negative, groups))
        fold_of_row = stratified_order(positive, negative, groups, seed) % count
        return [Fold(fold_of_row != k, fold_of_row == k) for k in range(count)]
    splits = list(cv)
    if splits and len(np.unique(np.concatenate([test for _, test in splits]))) < len(positive):
        raise InputError(
            "cv must hold out every row at least once, as KFold does, since c is estimated from"
            " every row's held-out score. TimeSeriesSplit never holds out the earliest rows. For"
            " rows in time order, pass each row's period as groups, fit on the past, and evaluate"
            " on later rows; or give TimeSeriesSplit to cross_val_score, around the estimator"
        )
    return folds_from_splits(splits, positive, negative, groups)


def folds_from_splits(
    cv: Splits, positive: Floats, negative: Floats, groups: Integers | None
) -> list[Fold]:
    rows = np.arange(len(positive))
    folds = [
        Fold(np.isin(rows, train), np.isin(rows, test))
        for train, test in check_cv(cv).split(rows, positive > negative, groups)
    ]
    if not folds:
        raise InputError("cv gave no splits")
    for fold in folds:
        if not (positive[fold.train].any() and negative[fold.train].any()):
            raise InputError("A training fold of cv has only one class: use a stratified splitter")
        if (fold.train & fold.test).any():
            raise InputError("A split of cv trains on rows that it also holds out")
        if groups is not None and np.isin(groups[fold.test], groups[fold.train]).any():
            raise InputError("cv splits a group: give a number of folds, or a group splitter")
    return folds


def training_rows(folds: list[Fold]) -> Mask:
    """The rows that each model trains on: one for each fold, and last the whole."""
    return np.array([*(fold.train for fold in folds), np.ones_like(folds[0].train)])


def pool_held_out(folds: list[Fold], margins: Iterable[Floats]) -> Floats:
    """Joins the margins of each fold's test rows; a row tested several times gets their mean."""
    total = np.zeros(len(folds[0].test))
    for fold, values in zip(folds, margins, strict=True):
        total[fold.test] += values
    return total / np.sum([fold.test for fold in folds], axis=0)


def held_out_margins(by_model: Floats | Sequence[Floats], folds: list[Fold]) -> Floats:
    """The same, from each fold's margins on all the rows."""
    return pool_held_out(folds, (by_model[k][fold.test] for k, fold in enumerate(folds)))
