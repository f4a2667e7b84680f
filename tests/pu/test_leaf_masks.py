"""The quick scoring of many rows gives LightGBM's own scores."""

import lightgbm
import numpy as np
import pytest

from pu_svm._learners.trees import leaf_masks

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(2500, 3)), RNG.random((2500, 20)) < 0.3])
Y = X @ RNG.normal(size=23) + RNG.normal(size=2500) > 0
QUIET = {"objective": "binary", "num_threads": 1, "verbosity": -1, "min_data_in_leaf": 3}


def grow(rows=X, **settings):
    return lightgbm.train(QUIET | settings, lightgbm.Dataset(rows, Y), 12)


@pytest.mark.parametrize(
    "settings",
    [
        *({"num_leaves": count} for count in (2, 8, 9, 32, 64)),
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7},
        {"min_data_in_leaf": 2000, "feature_pre_filter": False},  # no split at all
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scores_are_lightgbms_also_on_the_thresholds(settings, dtype):
    booster = grow(**settings)
    nodes = booster.trees_to_dataframe().dropna(subset="threshold")
    rows = X.copy()
    for row, node in zip(rows, nodes.itertuples(), strict=False):
        row[booster.feature_name().index(node.split_feature)] = node.threshold
    rows = rows.astype(dtype)
    found = leaf_masks(booster.model_to_string()).margins(rows)
    np.testing.assert_allclose(found, booster.predict(rows, raw_score=True), atol=1e-12)


def test_other_trees_are_left_to_lightgbm():
    assert leaf_masks(grow(num_leaves=100).model_to_string()) is None
    assert leaf_masks(grow(np.where(X > 1, np.nan, X)).model_to_string()) is None
