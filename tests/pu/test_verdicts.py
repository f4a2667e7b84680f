"""`reviewed=` moves the ranking and corrects the count, with every method and learner."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from pu_svm import PUSVC, PUClassifier, PUEnsemble, load

from samples import hide

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")


def two_kinds_of_positive():
    """Only the first kind is ever labeled."""
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 1500, p=[0.85, 0.075, 0.075])
    X = rng.normal(size=(1500, 6)) + 5 * np.eye(6)[kind] * (kind > 0)[:, None]
    return X, hide(kind == 1, 0.3), kind > 0


@pytest.mark.parametrize(
    "model",
    [
        PUSVC(),
        PUSVC(1.0),
        PUSVC(method="adjust"),
        PUSVC.paper(),
        PUSVC(scenario="case_control"),
        PUClassifier(LogisticRegression()),
        PUEnsemble(),
        PUEnsemble("trees"),
    ],
    ids=repr,
)
def test_verdicts_teach_a_kind_of_positive_that_no_label_showed(model):
    X, s, y = two_kinds_of_positive()
    reviewed = np.where((s == 0) & (np.arange(len(s)) < 300), 2 * y - 1, 0)
    rest = (s == 0) & (reviewed == 0)
    before, after = (
        average_precision_score(y[rest], clone(model).fit(X, s, reviewed=r).held_out_margin_[rest])
        for r in (None, reviewed)
    )
    assert before < 0.8
    assert after > 0.9


def test_a_long_run_of_rejections_brings_the_count_down(tmp_path):
    rng = np.random.default_rng(0)
    lookalike = np.arange(3000) < 600
    X, s = rng.normal(size=(3000, 3)) + 2 * lookalike[:, None], np.arange(3000) < 60
    first = PUSVC().fit(X, s)
    reviewed = np.zeros(3000)
    reviewed[first.candidates(400)] = -1
    after = PUSVC().fit(X, s, reviewed=reviewed)
    assert first.n_hidden_ - after.review_["expected"] > 100
    assert after.n_hidden_ < 20
    assert after.n_hidden_interval_[0] <= 1
    assert after.hidden_proba_[after.candidates()].sum() == pytest.approx(after.n_hidden_)
    after.save(tmp_path / "m")
    assert load(tmp_path / "m").n_hidden_interval_ == after.n_hidden_interval_


def test_finds_where_none_were_expected_bring_it_up():
    X, s, y = two_kinds_of_positive()
    s = y & (X[:, 1] > 2.5)
    reviewed = np.where(~s & (np.arange(len(s)) < 400), 2 * y - 1, 0)
    assert PUSVC().fit(X, s).n_hidden_ < 10
    for selection, least in ("unknown", 5), ("random", 10):
        low, high = PUSVC(selection=selection).fit(X, s, reviewed=reviewed).n_hidden_interval_
        assert least < low <= (y & ~s & (reviewed == 0)).sum() <= high
