"""Scoring rows that are unlike the training rows gives a warning that names the columns."""

import copy

import numpy as np
import pytest

from pu_svm import PUSVC, fit_files, load, score_chunks
from pu_svm.exceptions import InputWarning

from prepared import phrases, two_classes

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*such scores are less sure")


def table(n, seed):
    frame, truth, labeled = two_classes(n, seed=seed)
    rng = np.random.default_rng(seed + 100)
    kinds = rng.choice(["x", "y", "z"], n, p=[0.6, 0.3, 0.1])
    return frame.assign(kind=kinds, note=phrases(rng, n)), truth, labeled


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    frame, _, labeled = table(1500, 0)
    path = tmp_path_factory.mktemp("drift") / "model"
    fit_files(frame.assign(label=labeled), estimator=PUSVC(C=1)).save(path)
    return load(path)


@pytest.mark.parametrize("n", [5, 30, 100, 1000])
def test_rows_like_the_training_rows_give_no_warning(model, n):
    for seed in range(1, 6):
        assert len(model.predict(table(n, seed)[0])) == n


def test_a_greater_share_of_positives_is_no_drift(model):
    frame, truth, _ = table(2000, 1)
    assert 0.5 < model.predict(frame[truth | (frame.index < 150)]).mean() < 0.9


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("noise", lambda values: values + 1.2),
        ("noise", lambda values: values / 100),
        ("b", lambda values: values.where(values.index % 2 == 0)),
        ("kind", lambda values: "z"),
        ("note", lambda values: values.str.replace("w", "v")),
    ],
)
def test_the_column_that_changed_is_named(model, name, change):
    frame = table(500, 1)[0]
    with pytest.warns(InputWarning, match=f"drift: the 500 rows .* training rows in '{name}';"):
        model.predict_proba(frame.assign(**{name: change(frame[name])}))


def test_when_every_row_comes_out_positive(model):
    frame = table(2000, 1)[0]
    with pytest.warns(
        InputWarning, match=r"in '[abc]', '[abc]', '[abc]', and \d+ of them come out"
    ):
        model.predict(frame[model.predict(frame) == 1])


def test_chunks_are_judged_together(model):
    frame = table(1000, 1)[0].sort_values("noise")
    halves = [frame[:500], frame[500:]]
    assert len(list(score_chunks(model, halves))) == 2
    with pytest.warns(InputWarning, match="in 'noise';"):
        list(score_chunks(model, halves[:1]))


@pytest.mark.parametrize("field", ["background", "distributions", "knots"])
def test_a_preparation_whose_parts_disagree_is_refused(model, field, tmp_path):
    broken = copy.deepcopy(model)
    preparation = broken.preparation
    if field == "background":
        preparation.background = preparation.background[:, 1:]
    elif field == "distributions":
        frame, _, labeled = two_classes(1500)
        other = fit_files(frame.assign(label=labeled), estimator=PUSVC(C=1, cv=2))
        preparation.distributions = other.preparation.distributions
    else:
        preparation.encoders[0].scaling.knots[0, 20] = 1e9
    with pytest.raises(ValueError, match=r"preparation|quantiles"):
        broken.save(tmp_path / "m")
