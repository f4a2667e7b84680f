"""Which values of a category become features."""

import numpy as np
import pandas as pd
import pytest

from prepared import batch_of, model_of, prepare, two_classes

_, TRUTH, LABELED = two_classes(3000)
RNG = np.random.default_rng(1)


def levels(values, labeled=LABELED):
    """The levels that get a feature of their own, and "(other)" if the rest share one."""
    frame = pd.DataFrame({"v": values, "noise": np.random.default_rng(0).random(len(values))})
    names = model_of(frame, labeled, roles={"category": "v"}).get_feature_names_out()
    return [name.removeprefix("v = ") for name in names[1:]]


@pytest.mark.filterwarnings("error::pu_svm.exceptions.InputWarning")
def test_a_useless_wide_category_is_pooled_and_leaves_the_table_dense():
    frame = two_classes(3000)[0].assign(city=[f"c{k}" for k in RNG.integers(320, size=3000)])
    model = model_of(frame, LABELED)
    assert model.get_feature_names_out()[4:] == ["city = (other)"]
    assert isinstance(model.transform(frame), np.ndarray)
    new = frame[:1].assign(city="new")
    assert model.transform(new)[0, 4] == 1
    model.margin(new)  # This would warn of a level that it does not know.


def test_a_wide_category_that_tells_the_class_is_kept():
    codes = np.where(TRUTH, RNG.integers(60, size=3000), RNG.integers(60, 320, size=3000))
    assert len(set(levels([f"c{k}" for k in codes])) - {"(other)"}) > 300


def test_one_telling_level_is_kept_among_useless_ones():
    values = np.array([f"c{k}" for k in RNG.integers(1000, size=3000)])
    values[np.flatnonzero(LABELED)[:8]] = "hot"
    assert "hot" in levels(values)


@pytest.mark.parametrize(("labeled", "most"), [(LABELED, 2), (np.arange(3000) < 2, 150)])
def test_names_that_are_mostly_seen_once_make_few_features(labeled, most):
    names = [f"name{k}" for k in RNG.zipf(1.2, 3000)]
    assert len(set(names)) > 800
    assert len(levels(names, labeled)) < most


def test_a_telling_common_level_is_kept_among_names():
    names = [f"name{k}" for k in RNG.integers(2000, size=3000)]
    values = np.where(RNG.random(3000) < np.where(TRUTH, 0.4, 0.1), "acme", names)
    assert levels(values) == ["acme", "(other)"]


def test_a_few_rare_levels_are_not_pooled():
    assert levels(["x", "y"] + ["z"] * 2998) == ["x", "y", "z"]


@pytest.mark.parametrize("spellings", [["AA", "Aa", "aa"], ["AaBb", "Aabb", "aabb"]])
def test_symbols_that_differ_in_case_are_different_levels(spellings):
    frame = pd.DataFrame({"gene": RNG.choice(spellings, 3000), "n": RNG.random(3000)})
    preparation, X = prepare(frame, LABELED)
    assert preparation.feature_names()[1:] == [f"gene = {text}" for text in spellings]
    assert (X[:, 1:].argmax(axis=1) == frame.gene.map(spellings.index)).all()
    assert (preparation.transform(batch_of(frame))[0] == X).all()


def test_case_counts_in_a_word_if_the_labels_show_it():
    values = np.where(RNG.random(3000) < np.where(TRUTH, 0.8, 0.2), "Polish", "polish")
    assert levels(values) == ["Polish", "polish"]


def test_careless_case_is_merged():
    assert levels(RNG.choice(["Red", "RED", "red", "No", "no"], 3000)) == ["no", "red"]
    assert levels(["ca"] * 4 + ["CA"] * 2996) == ["ca"]


def test_case_that_differs_between_files_is_merged():
    assert levels(["CA"] * 50 + ["ca"] * 50, np.arange(100) < 50) == ["ca"]
