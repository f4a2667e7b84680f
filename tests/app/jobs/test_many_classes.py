"""`discover_each`: each class ranks as it would alone, and none can stop the others."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from pu_svm import PUSVC, PUClassifier, discover, discover_each, load
from pu_svm._app.io.readers import delimited
from pu_svm._app.jobs import many_classes
from pu_svm.exceptions import FewLabelsWarning, InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")

N = 240
QUICK = {"estimator": PUSVC(kernel="linear", C=1, cv=2)}


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    words = rng.integers(8, size=(N, 5)) + 4 * (np.arange(N) % 3)[:, None]
    return pd.DataFrame(
        {
            "id": [f"R{k}" for k in range(N)],
            "size": rng.normal(size=N) + 3 * (np.arange(N) % 3),
            "text": [" ".join(f"w{k}" for k in own) for own in words],
        }
    )


@pytest.fixture
def members(rows):
    """The first rows of each kind are known, and "both" shares its rows with the other two."""
    known = rows[:90].assign(term=np.array(["a", "b", "both"])[np.arange(90) % 3])
    return pd.concat([known, known[:12].query("term != 'both'").assign(term="both")])


def assert_as_alone(each, alone):
    assert list(each) == list(alone)
    for name, found in alone.items():
        own = each.ranked[each.ranked["term"] == name].drop(columns="term").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, found.ranked, check_exact=True, check_categorical=False)
        pd.testing.assert_frame_equal(each[name].ranked, found.ranked, check_exact=True)
        assert each[name].n_hidden_interval == found.n_hidden_interval


@pytest.mark.parametrize(
    ("columns", "start", "options"),
    [
        (["id"], 0, {"top": 7, "reasons": 2, "keep": "size"}),
        (["id"], 0, QUICK | {"max_unlabeled": 100}),
        (["id", "size", "text"], 0, QUICK | {"selection": "random", "probability_range": True}),
        (["size", "text"], 90, QUICK),
        (["id", "size", "text"], 0, QUICK | {"scenario": "case_control"}),
    ],
    ids=["ids", "a sampled pile", "rows in the pile", "rows apart", "case-control"],
)
def test_each_class_ranks_as_it_would_alone(rows, members, columns, start, options):
    options = options | {"unlabeled": rows[start:]}
    each = discover_each(positive=members[[*columns, "term"]], by="term", **options)
    alone = {
        name: discover(positive=own[columns], **options) for name, own in members.groupby("term")
    }
    assert_as_alone(each, alone)
    assert list(each.classes) == ["term", "n_known", "n_hidden", "low", "high", "error"]
    assert each.classes["n_known"].tolist() == [30, 30, 38]
    assert each.classes["error"].isna().all()


def test_a_table_may_list_each_rows_classes(rows, members):
    terms = members.groupby("id")["term"].agg(list)
    each = discover_each(rows.assign(term=rows["id"].map(terms)), by="term", **QUICK)
    labels = {name: rows["id"].isin(own["id"]) for name, own in members.groupby("term")}
    alone = {name: discover(rows.assign(label=own), **QUICK) for name, own in labels.items()}
    assert_as_alone(each, {name: alone[name] for name in each})


def test_classes_share_a_network():
    ring = [(k, k - k % 30 + (k + step) % 30) for k in range(90) for step in (1, 2, 7)]
    members = pl.DataFrame({"gene": range(0, 90, 2), "set": np.arange(0, 90, 2) // 30})
    each = discover_each(positive=members, links=ring, by="set", top=15)
    assert (each.ranked["id"] // 30 == each.ranked["set"]).all()
    assert each[np.int64(1)].ranked.equals(each["1"].ranked)


def test_the_piles_own_column_of_classes_is_never_learnt_from(rows, members):
    pile = rows.assign(term=np.array(["a", "b", "both"])[np.arange(N) % 3])
    options = QUICK | {"positive": members[["id", "term"]], "by": "term"}
    each = discover_each(unlabeled=pile, keep="term", **options)
    assert each.ranked["score"].equals(discover_each(unlabeled=rows, **options).ranked["score"])
    own_terms = pile.set_index("id")["term"][each.ranked["id"]]
    assert each.ranked["input_term"].tolist() == own_terms.tolist()


def test_the_files_are_read_once(rows, members, tmp_path, monkeypatch):
    rows.to_csv(tmp_path / "pile.csv", index=False)
    read, n_reads = delimited.read, []
    monkeypatch.setattr(delimited, "read", lambda *args: n_reads.append(1) or read(*args))
    discover_each(positive=members, unlabeled=tmp_path / "pile.csv", by="term", **QUICK)
    assert len(n_reads) == 2  # The first reading stops after a look at the header.


def test_a_class_that_cannot_be_fitted_stops_no_other(rows, members):
    odd = pd.DataFrame({"id": ["R1", "X1", "X2", "R2"], "term": ["lone", "lost", "lost", None]})
    with pytest.warns(InputWarning) as caught:
        each = discover_each(
            positive=pd.concat([odd, members[["id", "term"]]]), unlabeled=rows, by="term", **QUICK
        )
    errors = each.classes.set_index("term")["error"]
    assert errors.notna().to_dict() == {"lone": 1, "lost": 1, "a": 0, "b": 0, "both": 0}
    assert "'X1'" in errors["lost"]
    assert set(each.ranked["term"]) == set(each) == {"a", "b", "both"}
    with pytest.raises(KeyError, match="could not be fitted"):
        each["lost"]
    told = [str(warning.message) for warning in caught]
    assert "left out 1 known row with no class in 'term'" in told
    assert any(message.startswith("term 'lost': not fitted") for message in told)


def test_a_fault_of_every_class_is_raised(rows, members):
    with pytest.raises(InputError, match="no column 'sise'"):
        discover_each(positive=members, unlabeled=rows, by="term", keep="sise")
    with pytest.raises(InputError, match="no column 'trem'"):
        discover_each(positive=members, unlabeled=rows, by="trem")


def test_warnings_name_their_classes_and_are_summed_up(rows, members):
    few = pd.concat([members[:40], members[members["term"] == "both"]]).drop_duplicates()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        each = discover_each(positive=few, unlabeled=rows, by="term", **QUICK)
    (summed,) = (str(w.message) for w in caught if w.category is FewLabelsWarning)
    assert summed.startswith("term 'a', and likewise 'b': With only 14 labeled rows")
    assert any("only 13 labeled rows" in message for message in each.warnings["b"])
    assert {w.filename for w in caught} == {__file__}


def test_verdicts_stay_with_their_class(rows, members):
    options = QUICK | {"positive": members, "unlabeled": rows, "by": "term"}
    sheet = discover_each(**options, top=1).ranked.assign(verdict=["no", "", ""])
    again = discover_each(**options, reviewed=sheet)
    listed_in = again.ranked.loc[again.ranked["id"] == sheet["id"][0], "term"]
    assert listed_in.tolist() == ["b", "both"]


def test_a_class_that_was_not_kept_is_made_again_alike(rows, members, monkeypatch):
    options = {"positive": members, "unlabeled": rows, "by": "term"}
    options["estimator"] = PUClassifier(LogisticRegression(), cv=2)
    kept = discover_each(**options)
    monkeypatch.setattr(many_classes, "MOST_KEPT", 1)
    each = pickle.loads(pickle.dumps(discover_each(**options)))
    assert_as_alone(each, kept)
    sheet = each["a"].audit(20).assign(verdict="no")
    assert len(each["a"].recount(sheet).ranked) == len(kept["a"].ranked) - 20


def test_models_get_safe_and_distinct_names(rows, tmp_path):
    names = ["kinase", "Kinase", "../up", "a/b", "a:b", "con", ".", "-rf", "é", "e", "x" * 300]
    members = pd.DataFrame({"id": rows["id"][:110], "term": np.tile(names, 10)})
    each = discover_each(positive=members, unlabeled=rows, by="term", save=tmp_path / "m", **QUICK)
    files = [path.name for path in tmp_path.rglob("*") if path.is_file()]
    assert len({name.lower() for name in files}) == len(names) == len([*(tmp_path / "m").iterdir()])
    assert all(name.isascii() and name[0] not in ".-" and len(name) < 120 for name in files)
    assert "kinase.pusvm" in files
    assert "con.pusvm" not in files
    assert [load(path).n_hidden_ for path in each.classes["model"]] == [*each.classes["n_hidden"]]


def test_a_batch_goes_on_from_the_models_that_still_hold(rows, members, tmp_path, monkeypatch):
    fit, fitted = PUSVC.fit, []

    def counted(self, X, y, **options):
        fitted.append(y.sum())
        if stops_at == len(fitted):
            raise KeyboardInterrupt
        return fit(self, X, y, **options)

    def run(**changes):
        fitted.clear()
        estimator = PUSVC(kernel="linear", C=1, cv=2, n_threads=1)
        options = {"positive": members, "unlabeled": rows, "estimator": estimator} | changes
        return discover_each(by="term", save=tmp_path, **options)

    whole = discover_each(positive=members, unlabeled=rows, by="term", **QUICK)
    monkeypatch.setattr(PUSVC, "fit", counted)
    stops_at = 3
    with pytest.raises(KeyboardInterrupt):
        run()
    stops_at = None
    resumed = run()
    assert fitted == [38]
    assert resumed.ranked.equals(whole.ranked)
    assert resumed.warnings == whole.warnings

    (tmp_path / "a.pusvm").write_bytes(b"damaged")
    run(positive=members[:-1])
    assert fitted == [30, 37]
    renamed = {"positive": members[["id", "term"]], "unlabeled": rows.rename(columns=str.upper)}
    changes = {}
    for change in renamed, {"selection": "random"}, {"threshold": 0.9}, {"unlabeled": rows[:-1]}:
        changes |= change
        run(**changes)
        assert len(fitted) == 3
