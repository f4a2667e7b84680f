"""One table gives one answer, whether it comes as CSV, Parquet, pandas, polars or Arrow."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pu_svm import PUSVC, discover, fit_files, score_chunks

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
N_ROWS = 120
KINDS = ("whole", "boolean", "category", "date", "text", "vector")
LEVELS = np.array(["low", "Mid", "high up"])
WORDS = np.array([f"word{number}" for number in range(30)])


def make_table(kinds, gaps, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(N_ROWS) < 0.5

    def signal(*shape):
        return (rng.normal(size=(*shape, N_ROWS)) + 1.5 * y).T

    columns = {
        "whole": pd.array((10 * signal()).round(), "Int64"),
        "boolean": pd.array(signal() > 0.7, "boolean"),
        "category": pd.Categorical(LEVELS[np.digitize(signal(), [0, 1])]),
        "date": pd.Timestamp("2020-01-01") + pd.to_timedelta((30 * signal()).round(), "D"),
        "text": [" ".join(rng.choice(WORDS[10 * one :][:20], 6)) for one in y],
        "vector": list(signal(3)),
    }
    table = pd.DataFrame({"id": np.arange(N_ROWS) + 500, "number": signal()})
    for kind in kinds:
        table[kind] = columns[kind]
        if gaps:
            table[kind] = table[kind].where(rng.random(N_ROWS) > 0.1, None)
    return table.assign(label=y & (rng.random(N_ROWS) < 0.6))


def forms_of(table, folder):
    table.to_parquet(folder / "t.parquet")
    flat = table.copy()
    if "vector" in flat:  # CSV has no vectors, so their entries are columns
        place, vectors = list(flat).index("vector"), flat.pop("vector")
        for k in range(3):
            flat.insert(place + k, f"vector[{k}]", [np.nan if v is None else v[k] for v in vectors])
    flat.to_csv(folder / "t.csv", index=False)
    read_back = pd.read_csv(folder / "t.csv")
    files = [folder / "t.csv", folder / "t.parquet"]
    return [*files, table, read_back, pl.from_pandas(table), pa.table(table)]


@settings(max_examples=2, deadline=None)
@given(st.lists(st.sampled_from(KINDS), unique=True), st.booleans(), st.integers(0, 2**16))
@example(KINDS, False, 0)
@example(KINDS, True, 0)
def test_every_form_gives_one_ranking_and_one_model(tmp_path_factory, kinds, gaps, seed):
    forms = forms_of(make_table(kinds, gaps, seed), tmp_path_factory.mktemp("forms"))
    roles = {"feature": "date"} if "date" in kinds else {}
    found = [discover(form, roles=roles, estimator=PUSVC(C=1.0, cv=2)) for form in forms]
    used = {c["name"].split("[")[0] for c in found[0].facts["columns"] if c["role"] != "ignored"}
    assert used == {"id", "number", "label", *kinds}
    expected = next(score_chunks(found[0].model, forms[0]))["probability"]
    for one in found:
        assert list(np.asarray(one.ranked["row"])) == found[0].ranked["row"].to_pylist()
        assert one.n_hidden == pytest.approx(found[0].n_hidden)
        for form in forms:
            scores = next(score_chunks(one.model, form))["probability"]
            np.testing.assert_allclose(scores, expected, atol=1e-9)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table])
def test_the_list_is_the_callers_kind_of_frame_with_its_ids(kind):
    table = make_table(["category"], False, 1)
    known, pile = (table[rows].drop(columns="label") for rows in (table.label, ~table.label))
    found = discover(positive=kind(known), unlabeled=kind(pile), keep="category")
    assert type(found.ranked) is type(kind(pile))
    ranked = pd.DataFrame(pa.table(found.ranked).to_pydict())
    assert list(ranked) == ["rank", "file", "row", "probability", "score", "id", "category"]
    assert ranked.id.tolist() == pile.id.iloc[ranked.row - 1].tolist()
    assert found.n_hidden == pytest.approx(ranked.probability.sum())
    assert found.n_hidden_interval == found.model.n_hidden_interval_
    assert found.summary() == found.model.summary()


def test_a_ranked_frame_goes_back_in_with_its_verdicts():
    table = make_table([], False, 2).drop(columns="id")
    checked = discover(table, top=10).ranked.assign(verdict=True)
    assert fit_files(table, reviewed=checked).review_["confirmed"] == 10
