"""The scaling of numbers and vectors, and junk among them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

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
    [(NORMAL, code) for code in (999999, -9999, 99, 4321.5)]
    + [(AMOUNTS, code) for code in (-999, -888, -32768, -1)],
)
def test_junk_counts_as_missing_and_is_named(clean, junk, n_rows):
    rows = np.arange(len(clean)) < n_rows
    with pytest.warns(InputWarning, match=rf"missing: {junk} in 'v' \({n_rows} row"):
        X = scaled(np.where(rows, junk, clean))
    assert (scaled(np.where(rows, np.nan, clean)) == X).all()


def test_a_far_value_that_recurs_is_a_code_whatever_its_form():
    years = np.where(np.arange(2000) % 5, 2000 + np.arange(2000) % 23, 0)
    with pytest.warns(InputWarning, match=r"missing: 0 in 'v' \(400 rows"):
        assert scaled(years)[:, 1].sum() == 400


def test_wild_cells_of_many_values_and_on_both_sides():
    values = NORMAL.copy()
    values[:20] *= np.resize([1000, -1000], 20)
    with pytest.warns(InputWarning, match=r"and others in 'v' \(20 rows"):
        assert scaled(values)[:, 1].sum() == 20


def test_wild_cells_that_leave_no_gap():
    values = NORMAL - 3
    values[:20] = np.geomspace(10, 1e6, 20)
    with pytest.warns(InputWarning, match="1000000, "):
        marks = scaled(values)[:, 1]
    assert marks[5:20].all()
    assert not marks[20:].any()


def test_a_code_that_training_did_not_meet_counts_as_missing():
    model = model_of({"v": NORMAL})
    new = {"v": [-9999, np.nan, 5]}
    X = model.transform(new)
    assert X[0] == X[1] != X[2]
    with pytest.warns(InputWarning) as caught:
        model.margin(new)
    assert re.findall("such as (.*?);", " ".join(str(w.message) for w in caught)) == ["-9999"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.pareto(1, 3000),
        lambda rng: rng.lognormal(0, 3, 3000),
        lambda rng: rng.standard_cauchy(3000),
        lambda rng: rng.integers(0, 100, 3000),
        lambda rng: rng.poisson(4, 3000) - 1,
        lambda rng: rng.exponential(500, 3000) * (rng.random(3000) < 0.03),
        lambda rng: 1.0 * (rng.random(3000) < 0.002),
    ],
)
def test_long_tails_and_rare_flags_are_no_junk(draw):
    for seed in range(10):
        assert scaled(draw(np.random.default_rng(seed))).shape[1] == 1


def test_far_values_that_mark_the_positives_are_kept():
    far = np.arange(2000) < 40
    X = scaled(np.where(far, 1000 * NORMAL, NORMAL), far & (np.arange(2000) % 3 == 0))
    assert X.shape[1] == 1
    assert X[far].min() > X[~far].max()


def test_a_code_that_only_the_positives_use_is_one_with_the_piles_blanks():
    labeled, gaps = np.arange(2000) < 200, np.arange(2000) % 4 == 0
    blank = np.where(gaps, np.nan, NORMAL)
    with pytest.warns(InputWarning, match="-9999 in 'v'"):
        X = scaled(np.where(gaps & labeled, -9999, blank), labeled)
    assert (scaled(blank, labeled) == X).all()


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


def test_a_scale_that_skips_zero_has_no_code_unless_one_lies_far_off():
    assert scaled(np.resize([-1, 1, 2, 3, 1, 2, 3], 700)).shape[1] == 1
    with pytest.warns(InputWarning, match="-9 in 'v'"):
        assert scaled(np.resize([-9, 1, 2, 3, 1, 2, 3], 700))[:, 1].sum() == 100


def test_in_a_wide_table_a_value_that_other_columns_reach_is_no_code():
    rng = np.random.default_rng(0)
    levels = rng.normal(rng.uniform(0, 120, 600), 8, (60, 600)).round()
    levels[:, :2] = rng.integers(10, 25, (60, 2))
    levels[0, :2] = -3, 99
    assert prepare(pd.DataFrame(levels).add_prefix("gene"))[1].shape == levels.shape
    levels[0, 2] = -9999
    with pytest.warns(InputWarning, match=r"missing: -9999 in 'gene2' \(1 row\)$"):
        prepare(pd.DataFrame(levels).add_prefix("gene"))


def test_a_column_of_a_block_is_scaled_as_it_is_alone():
    values = RNG.lognormal(size=(2000, 70))
    values[::7, 40] = np.nan
    X = prepare(pd.DataFrame(values).add_prefix("v"))[1]
    assert (X[:, [40, 70]] == scaled(values[:, 40])).all()
    assert (X[:, [69]] == scaled(values[:, 69])).all()
