import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from pu_svm import PUSVC, PUClassifier, PUEnsemble, discover, metrics
from pu_svm.exceptions import PriorNeededError

from samples import blobs

each_model = pytest.mark.parametrize(
    "model",
    [PUSVC(), PUSVC(method="adjust"), PUSVC(C=0.1), PUClassifier(LogisticRegression())],
    ids=repr,
)


def cases_and_population():
    """The rows, their labels, and the true p(y=1 | x) in a population that is 40% positive."""
    cases, y = blobs(2000, 4, 3, seed=1)
    X = np.vstack([cases[y == 1], blobs(3000, 4, 3)[0]])
    return X, np.arange(len(X)) < y.sum(), expit(1.5 * X.sum(axis=1) + logit(0.4))


def fitted(model, prior):
    X, s, _ = cases_and_population()
    return clone(model).set_params(scenario="case_control", prior=prior).fit(X, s)


@each_model
def test_the_ratio_needs_no_prior(model):
    X, s, p = cases_and_population()
    model = fitted(model, None)
    assert np.abs(model.predict_ratio(X) - p / 0.4).mean() < 0.12
    assert model.predict_ratio(X)[~s].mean() == pytest.approx(1, abs=0.05)
    assert p[model.candidates(100)].min() > 0.9
    assert "cannot tell how common" in model.summary()


@pytest.mark.parametrize("model", [PUSVC(), PUEnsemble(["logistic"])], ids=repr)
@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_scorers_of_a_ranking_need_no_prior(model, scoring):
    X, s, _ = cases_and_population()
    model = clone(model).set_params(scenario="case_control")
    scores = cross_val_score(model, X[::4], s[::4], cv=2, scoring=scoring, error_score="raise")
    assert scores.min() > {"roc_auc": 0.7, "average_precision": 0.3}[scoring]


def test_the_command_lines_spelling_of_the_scenario_is_taken():
    X, s, _ = cases_and_population()
    X, s = X[::4], s[::4]
    models = [
        PUSVC(scenario=name, prior=0.4).fit(X, s) for name in ("case-control", "case_control")
    ]
    assert_allclose(*(model.predict_proba(X) for model in models))
    assert metrics.pu_score(s, s, scenario="case-control") == metrics.pu_score(
        s, s, scenario="case_control"
    )
    for given in {"scenario": "case-control"}, {"estimator": PUSVC(scenario="case-control")}:
        assert "ratio" in discover(positive=X[s], unlabeled=X[~s], **given).ranked.column_names


def test_what_needs_a_prior_says_so():
    X, s, _ = cases_and_population()
    model = fitted(PUSVC(), 0.4).set_params(prior=None).fit(X, s)
    for method in ("predict", "predict_proba", "predict_hidden_proba"):
        with pytest.raises(PriorNeededError, match="needs a prior"):
            getattr(model, method)(X)
    for name in ("c_", "prior_", "hidden_proba_", "n_hidden_", "n_hidden_interval_"):
        assert not hasattr(model, name)
        with pytest.raises(ValueError, match=f"{name} needs a prior"):
            getattr(model, name)


@each_model
@pytest.mark.parametrize("prior", [0.4, "max"])
def test_with_a_prior_the_probabilities_are_the_populations(model, prior):
    X, s, p = cases_and_population()
    model = fitted(model, prior)
    assert model.prior_ == pytest.approx(0.4, abs=0.04)
    assert np.abs(model.predict_proba(X)[:, 1] - p).mean() < 0.04
    assert model.predict_proba(X)[~s, 1].mean() == pytest.approx(model.prior_)
    assert model.expectation(1, 0) == pytest.approx(model.prior_)
    assert model.score(X, s) == pytest.approx(0.92**2 / 0.4, rel=0.1)


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PriorWarning")
@pytest.mark.parametrize(
    "model", [PUSVC(kernel="rbf"), PUSVC.paper(), PUSVC.paper("adjust")], ids=repr
)
def test_sloth_sightings(data_dir, model):
    table = pd.read_csv(data_dir / "bradypus.csv.gz")
    s = table.pop(table.columns[0]).to_numpy()
    X = scale(pd.get_dummies(table, columns=["ecoreg"]).to_numpy(float))
    p = clone(model).set_params(scenario="case_control", prior=0.3).fit(X, s).predict_proba(X)
    assert 0 <= p.min() <= p.max() <= 1
    assert_allclose(p[s == 0, 1].mean(), 0.3)
    assert p[s == 1, 1].mean() > 0.3
