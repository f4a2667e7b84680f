"""Which values of a category become features."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pu_svm._app.features.encoders.categories import Categories
from pu_svm._app.features.encoders.protocol import TrainingColumn

from prepared import batch_of, prepare, two_classes

_, TRUTH, LABELED = two_classes(3000)
RNG = np.random.default_rng(1)


def learn(chunks, labeled):
    return Categories.learn(TrainingColumn(name="v", role="category", chunks=chunks, labeled=labeled))[0]


def levels(values, labeled=LABELED):
    return learn([batch_of({"v": values})], labeled)


def test_a_useless_wide_category_is_pooled_and_leaves_the_table_dense():
    frame = two_classes(3000)[0].assign(city=[f"c{k}" for k in RNG.integers(320, size=3000)])
    preparation, X = prepare(frame, LABELED)
    assert preparation.feature_names()[4:] == ["city = (other)"]
    assert isinstance(X, np.ndarray)
    X, out_of_range = preparation.transform(batch_of(frame[:1].assign(city="new")))
    assert (X[0, 4], out_of_range.rows) == (1, {})


def test_a_wide_category_that_tells_the_class_is_kept():
    codes = np.where(TRUTH, RNG.integers(60, size=3000), RNG.integers(60, 320, size=3000))
    assert len(levels([f"c{k}" for k in codes]).levels) > 300


def test_one_telling_level_is_kept_among_useless_ones():
    values = np.array([f"c{k}" for k in RNG.integers(1000, size=3000)])
    values[np.flatnonzero(LABELED)[:8]] = "hot"
    assert "hot" in levels(values).levels


@pytest.mark.parametrize(("labeled", "most"), [(LABELED, 2), (np.arange(3000) < 2, 150)])
def test_names_that_are_mostly_seen_once_make_few_features(labeled, most):
    names = [f"name{k}" for k in RNG.zipf(1.2, 3000)]
    assert len(set(names)) > 800
    assert levels(names, labeled).width < most


def test_a_telling_common_level_is_kept_among_names():
    names = [f"name{k}" for k in RNG.integers(2000, size=3000)]
    values = np.where(RNG.random(3000) < np.where(TRUTH, 0.4, 0.1), "acme", names)
    assert levels(values).levels == ["acme"]


def test_a_few_rare_levels_are_not_pooled():
    assert levels(["x", "y"] + ["z"] * 2998).levels == ["x", "y", "z"]


@pytest.mark.parametrize("spellings", [["AA", "Aa", "aa"], ["AaBb", "Aabb", "aabb"]])
def test_symbols_that_differ_in_case_are_different_levels(spellings):
    frame = pd.DataFrame({"gene": RNG.choice(spellings, 3000), "n": RNG.random(3000)})
    preparation, X = prepare(frame, LABELED)
    assert preparation.feature_names()[1:] == [f"gene = {text}" for text in spellings]
    assert (X[:, 1:].argmax(axis=1) == frame.gene.map(spellings.index)).all()
    assert (preparation.transform(batch_of(frame))[0] == X).all()


def test_case_counts_in_a_word_if_the_labels_show_it():
    values = np.where(RNG.random(3000) < np.where(TRUTH, 0.8, 0.2), "Polish", "polish")
    assert levels(values).levels == ["Polish", "polish"]


def test_careless_case_is_merged():
    assert levels(RNG.choice(["Red", "RED", "red", "No", "no"], 3000)).levels == ["no", "red"]
    assert levels(["ca"] * 4 + ["CA"] * 2996).levels == ["ca"]


def test_case_that_differs_between_files_is_merged():
    files = [replace(batch_of({"v": [v] * 50}), file_index=k) for k, v in enumerate(["CA", "ca"])]
    assert learn(files, np.arange(100) < 50).levels == ["ca"]
