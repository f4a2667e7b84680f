"""Made-up rows, and quick ways to see the features that they become."""

import warnings

import numpy as np
import pandas as pd

from pu_svm import PUSVC, exceptions, fit_files
from pu_svm._app.dataset.roles import assign_roles
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.frames import rows_from_memory

QUICK_SVM = PUSVC(kernel="linear", C=0.01, cv=2, method="adjust", label_frequency=0.5)
WARNINGS_OF_THE_FIT = [
    exceptions.BiasedLabelsWarning,
    exceptions.DoubtfulCountWarning,
    exceptions.FewLabelsWarning,
    exceptions.NothingLearnedWarning,
    exceptions.PriorWarning,
]


def model_of(rows, labeled=None, estimator=QUICK_SVM, **options):
    """What `fit_files` makes of a frame or a matrix. By default every other row is known."""
    if isinstance(rows, dict):
        rows = pd.DataFrame(rows)
    if labeled is None:
        labeled = np.arange(rows.shape[0]) % 2 == 0
    known, pile = rows[labeled], rows[~labeled]
    if isinstance(rows, pd.DataFrame):  # An index with holes would be taken for an id.
        known, pile = known.reset_index(drop=True), pile.reset_index(drop=True)
    with warnings.catch_warnings():
        for category in WARNINGS_OF_THE_FIT:
            warnings.simplefilter("ignore", category)
        return fit_files(positive=known, unlabeled=pile, estimator=estimator, **options)


def batch_of(frame):
    return rows_from_memory(frame, as_matrix=False)


def roles_of(frame, labeled=None, **given):
    rows = batch_of(frame)
    labeled = np.arange(len(rows)) % 2 == 0 if labeled is None else labeled
    return assign_roles([rows], list(rows.columns), given, labeled)


def prepare(frame, labeled=None, **given):
    """The preparation and the very features that training saw. `given` sets columns' roles."""
    columns = roles_of(frame, labeled, **given)
    return Preparation.learn_transform([batch_of(frame)], columns, True, True, labeled=labeled)


def two_classes(n=2000, shift=2.0, c=0.3, seed=0):
    """Three informative columns and one of noise; the truth; and the labels."""
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < 0.2
    values = rng.normal(size=(n, 4)) + shift * np.outer(truth, [1, 1, 1, 0])
    frame = pd.DataFrame(values, columns=["a", "b", "c", "noise"])
    return frame, truth, truth & (rng.random(n) < c)


def phrases(rng, n, length=8, prefix="w", n_words=60):
    return [
        " ".join(f"{prefix}{k}" for k in row) for row in rng.integers(n_words, size=(n, length))
    ]
