"""The scaling of numbers and vectors, and no-data codes among them."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from pu_svm import load
from pu_svm.exceptions import InputWarning

from prepared import batch_of, model_of, phrases, prepare, two_classes

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
AMOUNTS = RNG.lognormal(8, 1.5, 2000)
NORMAL = RNG.normal(3, 1, 2000)


def scaled(values, labeled=None):
    """The training features of one column. A fit for each of the many calls would be slow."""
    return prepare(pd.DataFrame({"v": values}), labeled, v="feature")[1]


@pytest.mark.parametrize("unit", [1e-9, 1e9, 1e-200, 1e200, -1])
def test_the_unit_makes_no_difference(unit):
    assert scaled(AMOUNTS * unit) == pytest.approx(np.sign(unit) * scaled(AMOUNTS), abs=1e-3)


def test_a_negative_value_leaves_the_other_rows_as_they_were():
    assert scaled(np.r_[-50, AMOUNTS[1:]])[1:] == pytest.approx(scaled(AMOUNTS)[1:], abs=0.25)


def test_scores_are_standard_and_bounded_and_keep_the_order_of_the_tails():
    model = model_of({"v": AMOUNTS})
    X = model.transform({"v": AMOUNTS})
    assert (X.mean(), X.std()) == pytest.approx((0, 1), abs=0.02)
    values = np.sort(np.r_[AMOUNTS[::9], -1e7, -1e4, AMOUNTS.max() * np.array([2, 20, 2000])])
    scores = model.transform({"v": values}).ravel()
    assert (np.diff(scores) > 0).all()
    assert np.abs(model.transform({"v": [-1e308, 1e308]})).max() <= 7


@pytest.mark.parametrize("n_rows", [1, 20])
@pytest.mark.parametrize(
    ("clean", "junk"),
    [(NORMAL, code) for code in (999999, -9999, 99, 999.9)]
    + [(AMOUNTS, code) for code in (-999, -888, -32768)],
)
def test_a_code_counts_as_missing_and_is_named(clean, junk, n_rows):
    rows = np.arange(len(clean)) < n_rows
    with pytest.warns(InputWarning, match=rf"missing: {junk} in 'v' \({n_rows} row"):
        X = scaled(np.where(rows, junk, clean))
    assert (scaled(np.where(rows, np.nan, clean)) == X).all()


@pytest.mark.parametrize("n_rows", [1, 20, 400])
@pytest.mark.parametrize("value", [-5, 0, 999.99, 4321.5, 1e9])
def test_a_far_value_without_the_form_of_a_code_is_a_measurement(value, n_rows):
    is_far = np.arange(2000) < n_rows
    X = scaled(np.where(is_far, value, 50 + NORMAL / 10))
    assert X.shape[1] == 1
    assert X[0] == (X.max() if value > 50 else X.min())


@pytest.mark.parametrize("code", [None, 9999])
def test_only_the_codes_that_training_met_count_as_missing(code, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        model_of({"v": np.r_[code or 3, NORMAL], "w": np.r_[NORMAL, 3]}).save(tmp_path / "model")
    model = load(tmp_path / "model")
    values = [-9999, 5, 99, 990, 999, 999.99, 1000, 9998, 9999.5, 99999]
    assert (np.diff(model.transform({"v": values, "w": values})[:, :2], axis=0) >= 0).all()
    coded, blank = model.transform({"v": [9999, np.nan], "w": [9999, np.nan]})
    assert (coded[0] == blank[0]) == bool(code)
    assert coded[1] > blank[1]


def test_a_column_may_have_several_codes_at_both_ends():
    values = np.r_[-99, 997, 998, 999, NORMAL]
    with pytest.warns(InputWarning, match=r"-99, 997, 998, 999 in 'v' \(4 rows"):
        assert scaled(values)[:, 1].sum() == 4


def test_a_tight_cluster_of_an_embedding_keeps_the_component_that_defines_it():
    vectors = RNG.normal(size=(600, 32)) * np.r_[np.ones(31), 0.02]
    vectors[-10:] = np.eye(32)[31] + RNG.normal(0, 0.02, (10, 32))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    X = prepare(pa.table({"v": list(vectors)}))[1]
    assert X.shape == vectors.shape
    assert X[-10:, 31].min() > X[:-10, 31].max()


def test_nines_within_reach_of_the_other_values_are_no_codes():
    for values in np.arange(2000) % 100, np.r_[999, AMOUNTS % 400], np.r_[-99, 10 * NORMAL - 30]:
        assert scaled(values).shape[1] == 1


def test_a_code_that_only_the_positives_use_is_one_with_the_piles_blanks():
    labeled, gaps = np.arange(2000) < 200, np.arange(2000) % 4 == 0
    blank = np.where(gaps, np.nan, NORMAL)
    with pytest.warns(InputWarning, match="-9999 in 'v'"):
        X = scaled(np.where(gaps & labeled, -9999, blank), labeled)
    assert (scaled(blank, labeled) == X).all()


def test_a_high_value_that_marks_the_positives_is_a_measurement():
    labeled, is_high = np.arange(2000) < 200, np.isin(np.arange(2000), np.r_[:60, 200:260])
    X = scaled(np.where(is_high, 9999, NORMAL), labeled)
    assert X[is_high, 0].min() > X[~is_high, 0].max()


def test_constant_and_empty_columns():
    frame = pd.DataFrame({"same": 7.0, "none": np.nan, "v": NORMAL})
    X = model_of(frame, roles={"feature": "none"}).transform(frame)
    assert not X[:, :2].any()


def test_numbers_keep_their_scale_beside_text_and_categories_are_0_or_1():
    frame, _, labeled = two_classes()
    alone = prepare(frame, labeled)[1]
    frame = frame.assign(kind=np.resize(["x", "y"], 2000), note=phrases(RNG, 2000))
    preparation, X = prepare(frame, labeled)
    assert (X[:, :4].toarray() == alone).all()
    assert set(X[:, 4:6].toarray().ravel()) == {0, 1}
    again = preparation.transform(batch_of(frame))[0]
    assert abs(again - X).max() < 1e-6


def test_a_vector_is_one_column_with_one_mark():
    vectors = RNG.normal(size=(500, 32)) * np.repeat([1e-3, 2e-3], 16)
    table = pa.table({"a": NORMAL[:500], "b": NORMAL[-500:], "v": [None, *vectors[1:]]})
    preparation, X = prepare(table)
    assert [(s.column, len(s.features)) for s in preparation.spans] == [
        ("a", 1),
        ("b", 1),
        ("v", 33),
    ]
    assert preparation.feature_names()[-1] == "v is missing"
    variances = X[:, 2:-1].var(axis=0)
    assert variances.sum() == pytest.approx(2, rel=0.05)
    assert variances[16:].sum() / variances[:16].sum() == pytest.approx(4, rel=0.15)


def test_one_wild_entry_does_not_flatten_a_sparse_feature():
    matrix = 50 * sparse.random(1000, 10, density=0.2, format="csr", random_state=0)
    spoilt = matrix.copy()
    spoilt.data[0] = 999999
    clean = model_of(matrix).transform(matrix)
    X = model_of(spoilt).transform(spoilt)
    assert X.data[1:] == pytest.approx(clean.data[1:], abs=0.03)
    assert X.max() < 2


def test_a_column_of_a_block_is_scaled_as_it_is_alone():
    values = RNG.lognormal(size=(2000, 70))
    values[::7, 40] = np.nan
    X = prepare(pd.DataFrame(values).add_prefix("v"))[1]
    assert (X[:, [40, 70]] == scaled(values[:, 40])).all()
    assert (X[:, [69]] == scaled(values[:, 69])).all()
