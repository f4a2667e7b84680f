"""Preparations of data frames, without the workflow around them."""

import numpy as np
import pandas as pd

from pu_svm._app.dataset.roles.guessing import assign_roles
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.frames import rows_from_memory


def batch_of(frame):
    return rows_from_memory(frame, as_matrix=False)


def roles_of(frame, labeled=None, **given):
    rows = batch_of(frame)
    labeled = np.arange(len(rows)) % 2 == 0 if labeled is None else labeled
    return assign_roles([rows], list(rows.columns), given, labeled)


def prepare(frame, labeled=None, **given):
    """The preparation and the training features. `given` sets columns' roles."""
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
