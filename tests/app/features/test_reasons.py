"""On made-up rows with a known cause, the reasons name it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pu_svm import PUSVC, PUEnsemble, fit_files, load
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.features.reasons import (
    contributions,
    explain,
    from_contributions,
    importances,
    in_words,
)
from pu_svm._app.io.frames import rows_from_memory

from prepared import batch_of, model_of, phrases, prepare

N = 1200
RNG = np.random.default_rng(0)
CAUSE = RNG.choice(["contract", "debt", "note", ""], N, p=[0.1, 0.1, 0.1, 0.7])
FRAME = pd.DataFrame(
    {
        "age": RNG.integers(20, 70, N),
        "contract": np.where(CAUSE == "contract", "Monthly", RNG.choice(["Yearly", "Life"], N)),
        "debt": (RNG.normal(size=N) + 5 * (CAUSE == "debt")).round(2),
        "colour": RNG.choice(["red", "blue"], N),
        "note": np.array(phrases(RNG, N, 3), object) + np.where(CAUSE == "note", " refund", ""),
        "height": RNG.normal(size=N),
    }
)
LABELED = (CAUSE != "") & (RNG.random(N) < 0.6)


def expected(index):
    cause = CAUSE[index]
    return "note: refund" if cause == "note" else f"{cause} = {FRAME[cause][index]}"


@pytest.fixture(scope="module", params=["linear", "rbf", "auto", "trees"])
def model(request):
    if request.param in ("linear", "rbf"):
        estimator = PUSVC(kernel=request.param, C=3)
    else:
        estimator = PUEnsemble(learners=request.param, cv=3, random_state=0)
    return model_of(FRAME, LABELED, estimator)


def test_the_first_reason_is_the_cause(model):
    rows = np.flatnonzero(CAUSE != "")
    found = model.reasons(FRAME.iloc[rows], 1)
    assert np.mean([line == expected(row) for line, row in zip(found, rows, strict=True)]) > 0.97


def test_the_causes_are_the_most_important_columns(model):
    shares = model.importances(FRAME)
    assert set(list(shares)[:3]) == {"contract", "debt", "note"}
    assert (set(shares), sum(shares.values())) == (set(FRAME), pytest.approx(1))


def test_a_saved_model_gives_the_same_reasons(model, tmp_path):
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").explain(FRAME[:20]) == model.explain(FRAME[:20])


@pytest.mark.parametrize("columns", [list(FRAME), list(FRAME.drop(columns="note"))])
def test_weights_and_their_function_give_the_same_reasons(columns):
    preparation, X = prepare(FRAME[columns], LABELED)
    weights, rows = RNG.normal(size=X.shape[1]), batch_of(FRAME[columns][:50])
    by_weights = explain(preparation, rows, weights, 3)
    by_function = explain(preparation, rows, lambda X: X @ weights, 3)
    for one, other in zip(by_weights, by_function, strict=True):
        assert [str(reason) for reason in one] == [str(reason) for reason in other]
        assert [r.effect for r in one] == pytest.approx([r.effect for r in other], abs=1e-5)


def test_the_commonest_level_a_gap_and_a_boolean_can_be_reasons():
    frame = pd.DataFrame(
        {
            "plan": RNG.choice(["Basic", "Plus"], N, p=[0.7, 0.3]),
            "income": np.where(RNG.random(N) < 0.1, np.nan, RNG.normal(size=N)),
            "paperless": RNG.random(N) < 0.5,
        }
    )
    preparation, _ = prepare(frame)
    wanted = {"plan = basic": 9, "income is missing": 2, "paperless": 0.5}
    weights = np.array([wanted.get(name, 0.0) for name in preparation.feature_names()])
    rows = batch_of({"plan": ["Basic", "Plus"], "income": [None, 1.0], "paperless": [True, False]})
    lines = map(in_words, explain(preparation, rows, weights, 5))
    assert list(lines) == ["plan = Basic; income is missing; paperless = True", ""]


def test_a_word_that_a_row_lacks_is_no_reason_and_words_share_their_column():
    preparation, X = prepare(FRAME[["note"]], LABELED)
    rows = batch_of({"note": ["w1 w2"]})
    features = preparation.transform(rows)[0]
    [found] = from_contributions(preparation, rows, features, np.ones((1, X.shape[1])), 3)
    assert in_words(found) == "note: w1, w2"


@pytest.mark.parametrize("density", [0.1, 1.0])
def test_a_matrix_is_explained_by_its_feature_numbers(density):
    matrix = sparse.random(300, 6, density=density, format="csr", random_state=0)
    preparation, X = Preparation.learn_transform([rows_from_memory(matrix, True)], [], True, True)
    weights = np.eye(6)[2]
    rows = rows_from_memory(np.array([[0.5, 0, 0.875, 0, 0, 0]]), True)
    [[reason]] = explain(preparation, rows, lambda X: X @ weights, 3)
    assert str(reason) == "feature 3 = 0.875"
    assert importances(preparation, X, weights)["feature 3"] == 1


@pytest.mark.parametrize("has_text", [False, True])
def test_the_causes_in_a_wide_table_are_found_without_trying_every_column(has_text):
    frame = pd.DataFrame(RNG.normal(size=(60, 1500))).add_prefix("gene")
    frame.loc[:9, ["gene7", "gene1203"]] = 2.5
    preparation, X = prepare(frame.assign(note=phrases(RNG, 60)) if has_text else frame)
    n_scored = []

    def score(X):
        n_scored.append(X.shape[0])
        return sparse.csr_matrix(X[:, [7, 1203]]).toarray().clip(0).prod(axis=1)

    found = contributions(preparation, X[:10], score).toarray()
    assert (np.sort(np.argsort(-found)[:, :2]) == [7, 1203]).all()
    assert sum(n_scored) < 10 * 300


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_a_date_is_named_without_a_time_that_it_does_not_have():
    rows = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=80)})
    rows["label"] = (rows.index >= 50) & (rows.index % 2 == 0)
    model = fit_files(rows, roles={"feature": "day"}, estimator=PUSVC(C=1.0, cv=2))
    assert model.reasons(rows.tail(1)) == ["day = 2020-03-20"]
