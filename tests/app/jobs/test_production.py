"""The job after the first list: databases, other learners, later rows, and the best new rows."""

import json
import pickle
import re
import sqlite3
from contextlib import closing
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit

from pu_svm import PUSVC, PUClassifier, discover, fit_files, load, score_chunks
from pu_svm.__main__ import main
from pu_svm._app.io import limits
from pu_svm.exceptions import InputError, PriorNeededError

from samples import pu_blobs

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
X, S, Y = pu_blobs(400)
TABLE = pd.DataFrame(X, columns=[*"abcd"]).assign(
    id=[f"r{k}" for k in range(len(S))], kind=np.where(X[:, 0] > 0, "up", "down"), label=S
)
QUICK = {"estimator": PUSVC(C=1.0, cv=2)}
BEST_FIRST = "SELECT id FROM scores JOIN given USING (id) ORDER BY rank"


@pytest.fixture(scope="module")
def found():
    return discover(TABLE, **QUICK)


def test_a_duckdb_query_is_ranked_and_its_scores_are_written_back(found):
    with duckdb.connect() as database:
        database.from_df(TABLE).create("given")
        ranked = discover(database.sql("SELECT * FROM given"), **QUICK).ranked
        database.from_arrow(ranked).create("scores")
        assert database.sql(BEST_FIRST).df().id.tolist() == found.ranked.id.tolist()
        [scores] = score_chunks(found.model, database.sql("SELECT * FROM given"))
    assert scores["probability"] == pytest.approx(found.model.predict_proba(TABLE)[:, 1])


def test_a_sqlite_query_is_too(found):
    with closing(sqlite3.connect(":memory:")) as database:
        TABLE.to_sql("given", database, index=False)
        ranked = discover(pd.read_sql("SELECT * FROM given", database), **QUICK).ranked
        ranked.to_sql("scores", database, index=False)
        assert pd.read_sql(BEST_FIRST, database).id.tolist() == found.ranked.id.tolist()


def test_a_classifier_of_ones_own_gets_the_prepared_columns():
    gappy = TABLE.assign(b=TABLE.b.where(np.arange(len(S)) % 9 > 0))
    found = discover(gappy, estimator=PUClassifier(LogisticRegression()), reasons=1)
    assert found.model.estimator_.n_features_in_ == len(found.model.get_feature_names_out())
    assert Y[found.ranked.row[:30] - 1].mean() > 0.8
    assert found.facts["estimator"] == "PUClassifier"
    [scores] = score_chunks(pickle.loads(pickle.dumps(found.model)), gappy)
    assert scores["probability"] == pytest.approx(found.model.predict_proba(gappy)[:, 1])


def test_time_series_split_is_refused_with_what_to_do_instead():
    order = np.argsort(S)  # so that the first training fold also has one class only
    with pytest.raises(ValueError, match=r"TimeSeriesSplit.*groups, fit on the past"):
        PUSVC(cv=TimeSeriesSplit(3)).fit(X[order], S[order])


@pytest.mark.parametrize(
    ("rows", "n_rows"), [(TABLE.iloc[0].to_dict(), 1), (TABLE.iloc[0], 1), (TABLE[:0], 0)]
)
def test_chunks_may_be_one_row_or_none(found, rows, n_rows):
    scores = [p for chunk in score_chunks(found.model, rows) for p in chunk["probability"]]
    assert scores == pytest.approx(found.model.predict_proba(TABLE)[:n_rows, 1])


def test_predict_lists_the_best_rows_and_expects_a_number(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, "CHUNK_ROWS", 64)
    (model := fit_files(TABLE, **QUICK)).save("m")
    TABLE.to_parquet("t.parquet")
    assert main(["predict", "m", "t.parquet", "--top=7", "--reasons=1", "-o=o.csv", "--json"]) == 0
    facts, listed = json.loads(capsys.readouterr().out), pd.read_csv("o.csv")
    best = TABLE.iloc[np.argsort(-model.margin(TABLE))[:7]]
    assert (listed.id.tolist(), listed["rank"].tolist()) == (best.id.tolist(), [*range(1, 8)])
    assert listed.reasons.tolist() == model.reasons(best, 1)
    assert facts["n_rows"] == len(TABLE)
    assert [line["column"] for line in facts["drift"]] == model.drift(TABLE).column.tolist()
    assert facts["n_expected_positive"] == pytest.approx(model.predict_proba(TABLE)[:, 1].sum())


def test_a_classifier_that_takes_no_sparse_rows_gets_the_words_dense():
    table = TABLE[["id", "label"]].assign(note=np.where(Y > 0, "bees fly far", "cats sit far"))
    estimator = PUClassifier(HistGradientBoostingClassifier(max_iter=5), cv=2)
    found = discover(table, estimator=estimator, roles={"text": "note"}, reasons=1, top=20)
    assert Y[found.ranked.row - 1].all()
    assert all(re.search("bees|fly", reason) for reason in found.ranked.reasons)
    bees, cats = found.model.margin({"note": ["bees fly far", "cats sit far"]})
    assert bees > cats


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_matrices_of_different_widths_are_refused(tmp_path, form):
    with pytest.raises(InputError, match="positive has 4; unlabeled has 3"):
        discover(positive=form(X[S > 0]), unlabeled=form(X[S == 0, :3]), **QUICK)
    fit_files(positive=form(X[S > 0]), unlabeled=form(X[S == 0]), **QUICK).save(tmp_path / "m")
    with pytest.raises(InputError, match="X has 3 columns, but the model was fitted on 4"):
        load(tmp_path / "m").predict(form(X[:, 1:]))


def test_a_model_of_a_matrix_scores_an_arrow_stream():
    model = fit_files(positive=X[S > 0], unlabeled=X[S == 0], **QUICK)
    stream = pa.table(TABLE[[*"abcd"]]).to_reader()
    assert model.margin(stream).tolist() == model.margin(X).tolist()


def test_an_array_of_three_dimensions_is_refused(found):
    cubes = X.reshape(-1, 2, 2)
    with pytest.raises(InputError, match="two dimensions"):
        found.model.predict(cubes)
    with pytest.raises(InputError, match="two dimensions"):
        discover(positive=cubes[S > 0], unlabeled=cubes[S == 0], **QUICK)


def test_arguments_that_cannot_work_are_refused_by_name(found):
    with pytest.raises(InputError, match="threshold must be"):
        discover(TABLE, threshold="0.5", **QUICK)
    with pytest.raises(InputError, match="threshold must be"):
        score_chunks(found.model, TABLE, threshold="0.5")
    with pytest.raises(InputError, match="a matrix holds only features"):
        discover(positive=X[S > 0], unlabeled=X[S == 0], roles={"ignored": 1})
    with pytest.raises(TypeError, match="cannot score with a PUClassifier"):
        score_chunks(PUClassifier(LogisticRegression(), cv=2).fit(X, S), X)


@pytest.mark.parametrize("keyword", ["colour", "known_names", "purpose"])
def test_an_unknown_keyword_is_refused_by_name(found, keyword):
    for call in (discover, fit_files, partial(score_chunks, found.model)):
        with pytest.raises(TypeError, match=f"^got an unexpected keyword argument '{keyword}'$"):
            call(TABLE, **{keyword: ()})


def test_kept_columns_never_take_each_others_names(found):
    table = TABLE.assign(file="own", input_file="other", reasons="mine")
    options = {"keep": ["file", "input_file", "reasons"], "reasons": 1}
    ranked = discover(table, top=1, **options, **QUICK).ranked
    for listed in (ranked, *score_chunks(found.model, table[:1], **options)):
        names = ("input_input_file", "input_file", "input_reasons")
        assert [listed[name][0] for name in names] == ["own", "other", "mine"]


def test_a_threshold_above_one_needs_a_ratio(found):
    with pytest.raises(InputError, match="cannot be above 1"):
        discover(TABLE, threshold=50, **QUICK)
    with pytest.raises(InputError, match="cannot be above 1"):
        score_chunks(found.model, TABLE, threshold=50)
    assert discover(TABLE, threshold=2, scenario="case_control", **QUICK).model.threshold == 2


def test_a_ratio_predicts_only_with_a_threshold():
    model = fit_files(TABLE, scenario="case_control", **QUICK)
    with pytest.raises(PriorNeededError):
        model.predict(TABLE)
    model.threshold = 2
    assert model.predict(TABLE).tolist() == (model.predict_ratio(TABLE) > 2).tolist()
