import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pu_svm import PUSVC, BiasedSVC
from pu_svm.exceptions import PriorNeededError
from pu_svm.plots import ExpectedFindsDisplay, LabelProbabilityDisplay, ScoreDistributionDisplay

from samples import pu_blobs

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture
def model():
    yield PUSVC().fit(*pu_blobs(gap=4, c=0.3)[:2])
    pyplot.close("all")


def test_each_kind_of_row_has_its_histogram(model):
    ax = pyplot.subplots()[1]
    display = ScoreDistributionDisplay.from_estimator(model, ax=ax)
    assert (display.ax_, display.figure_) == (ax, ax.figure)
    unlabeled, labeled = (patch.get_data().values for patch in ax.patches)
    assert_allclose([unlabeled.sum(), labeled.sum()], 100)
    assert labeled.argmax() > unlabeled.argmax()


def test_g_rises_to_the_ceiling(model):
    points, curve, ceiling = LabelProbabilityDisplay.from_estimator(model).ax_.lines
    assert ceiling.get_ydata()[0] == model.c_
    assert curve.get_ydata()[-1] == pytest.approx(model.c_, rel=0.01)
    assert_allclose(points.get_ydata(), np.interp(points.get_xdata(), *curve.get_data()), atol=0.15)


def test_expected_finds_level_off_at_the_hidden_count(model):
    reviewed, found = ExpectedFindsDisplay.from_estimator(model).ax_.lines[0].get_data()
    assert reviewed[-1] == len(model.candidates())
    assert found[-1] == pytest.approx(model.n_hidden_)
    assert np.all(np.diff(found, 2) < 1e-9)


def test_without_a_prior_only_the_finds_are_refused(model):
    pipeline = make_pipeline(StandardScaler(), model.set_params(scenario="case_control"))
    pipeline.fit(*pu_blobs()[:2])
    assert LabelProbabilityDisplay.from_estimator(pipeline).c is None
    with pytest.raises(PriorNeededError):
        ExpectedFindsDisplay.from_estimator(pipeline)


def test_other_models_are_refused():
    with pytest.raises(TypeError, match="needs a PUSVC or a PUClassifier"):
        ScoreDistributionDisplay.from_estimator(BiasedSVC())
    with pytest.raises(NotFittedError):
        ScoreDistributionDisplay.from_estimator(PUSVC())
