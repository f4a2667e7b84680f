"""The forms of rows that a FileModel takes, and the estimators that it wraps."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression

from pu_svm import PUSVC, PUClassifier, discover, fit_files, score_chunks
from pu_svm.exceptions import InputError

from prepared import phrases, two_classes

FRAME, _, LABELED = two_classes(400)
FRAME["kind"] = np.resize(["x", "y", "z"], 400)
TABLE = FRAME.assign(label=LABELED)


@pytest.fixture(scope="module", params=["svm", "own classifier"])
def model(request):
    estimator = PUSVC(C=1) if request.param == "svm" else PUClassifier(LogisticRegression())
    return fit_files(TABLE, estimator=estimator)


def test_one_row_is_a_dict_or_a_series(model):
    for row in FRAME.iloc[7], FRAME.iloc[7].to_dict():
        assert model.predict_proba(row) == pytest.approx(model.predict_proba(FRAME[7:8]))
        assert model.reasons(row) == model.reasons(FRAME[7:8])


@pytest.mark.parametrize(
    "rows", [FRAME[:0], [], pa.table({"a": []})], ids=["frame", "list", "arrow"]
)
def test_no_rows_give_empty_answers_of_the_usual_form(model, rows):
    assert model.predict_proba(rows).shape == (0, 2)
    assert model.predict(rows).shape == model.margin(rows).shape == (0,)
    assert model.transform(rows).shape == (0, 7)
    assert model.reasons(rows) == []
    assert len(model.drift(rows)) == 0


def test_a_path_is_read(model, tmp_path):
    FRAME.to_csv(path := tmp_path / "rows.csv", index=False)
    assert model.predict_proba(str(path)) == pytest.approx(model.predict_proba(FRAME), abs=1e-5)
    assert model.drift(path).to_pylist()[0] == pytest.approx(model.drift(FRAME).iloc[0].to_dict())
    with pytest.raises(InputError, match=r"absent\.csv"):
        model.predict(tmp_path / "absent.csv")


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_a_text_that_is_no_path_is_told_to_go_in_a_list():
    texts = phrases(np.random.default_rng(0), 400)
    model = fit_files(
        positive={"text": texts[:100]}, unlabeled={"text": texts[100:]}, estimator=PUSVC(C=1, cv=2)
    )
    with pytest.raises(InputError, match="put it in a list"):
        model.transform("w1 w2")


def test_drift_has_a_line_for_each_column_with_the_worst_first(model):
    figures = model.drift(pl.from_pandas(FRAME.assign(noise=FRAME.noise + 2)))
    assert figures.columns == ["column", "shift", "noise", "drifted"]
    assert sorted(figures["column"]) == sorted(FRAME)
    assert figures.filter("drifted")["column"].to_list() == [figures["column"][0]] == ["noise"]
    # Two normal curves that lie two deviations apart share 32% of their area.
    assert figures["shift"][0] == pytest.approx(0.68, abs=0.06)


def test_a_model_around_a_users_classifier_is_pickled_and_not_saved(tmp_path):
    model = fit_files(TABLE, estimator=PUClassifier(LogisticRegression()))
    with pytest.raises(TypeError, match="pickle"):
        model.save(tmp_path / "m")
    assert not [*tmp_path.iterdir()]
    assert (pickle.loads(pickle.dumps(model)).margin(FRAME) == model.margin(FRAME)).all()


@pytest.mark.parametrize("form", [list, np.array])
def test_kept_columns_that_differ_only_in_spacing_or_case_are_all_kept(form):
    names = ["x y", "x  y", "X Y"]
    table = TABLE.assign(**dict.fromkeys(names, 1))
    found = discover(table, keep=lambda _: form(names), estimator=PUSVC(C=1))
    [scored] = score_chunks(found.model, table, keep=form(names))
    assert list(found.ranked)[-4:-1] == list(scored)[-3:] == names
