from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import f1_score

from pu_svm import PUSVC, BiasedSVC, WeightedSVC, fit_files, load
from pu_svm.exceptions import InputWarning

from samples import pu_blobs

PLAIN = "train --positive p.csv --unlabeled u.csv -o m"
TRAIN = f"{PLAIN} --cost 1 --folds 2"
X, S, Y = pu_blobs(300)


def test_scores_come_in_input_order_and_equal_pythons(run, table):
    run(f"{PLAIN} --threshold 0.9")
    facts = run("predict m u.csv p.csv -o s.csv --json").json
    scores, model = pd.read_csv("s.csv"), load("m")
    rows = table.sort_values("label", kind="stable")
    assert list(scores) == ["file", "row", "probability", "score", "predicted", "id"]
    assert scores.id.tolist() == rows.id.tolist()
    assert scores.row[scores.file == "p.csv"].tolist() == list(range(1, table.label.sum() + 1))
    np.testing.assert_allclose(scores.probability, model.predict_proba(rows)[:, 1], atol=1e-6)
    np.testing.assert_allclose(scores.score, model.margin(rows), atol=1e-6)
    assert (
        scores.predicted.tolist()
        == model.predict(rows).tolist()
        == (scores.probability > 0.9).tolist()
    )
    assert facts["n_predicted_positive"] == scores.predicted.sum()
    assert run("predict m u.csv -o s.csv --threshold 1 --json").json["n_predicted_positive"] == 0


def test_fit_files_is_train(run, table):
    run(PLAIN)
    model = fit_files(positive="p.csv", unlabeled=[Path("u.csv")], learner="auto")
    np.testing.assert_array_equal(model.predict_proba(table), load("m").predict_proba(table))
    assert (model.c_, model.summary()) == (load("m").c_, load("m").summary())


def test_columns_match_by_name(run, table):
    run(TRAIN)
    table.to_csv("a.csv", index=False)
    table[["truth", "kind", "mass", "size"]].rename(columns=str.upper).to_csv("b.csv", index=False)
    table[["size", "mass", "kind"]].to_csv("c.csv", index=False, header=False)
    assert (
        "c.csv: columns were matched by position" in run("predict m a.csv b.csv c.csv -o s.csv").err
    )
    a, b, c = pd.read_csv("s.csv").score.to_numpy().reshape(3, -1)
    assert a.tolist() == b.tolist() == c.tolist()

    table.drop(columns="mass").to_csv("b.csv", index=False)
    before = Path("s.csv").read_text()
    assert "b.csv: has no column 'mass'" in run("predict m a.csv b.csv -o s.csv", code=3).err
    assert Path("s.csv").read_text() == before


def test_strange_rows_are_scored_and_counted(run, table):
    run(f"{PLAIN} --folds 2")
    rows = table[:10].copy()
    rows.loc[:2, "size"] = [1e7, -1e7, 1e300]
    rows.loc[5:6, "kind"] = "mauve"
    rows.loc[9, "mass"] = np.nan
    rows.to_csv("new.csv", index=False)
    said = run("predict m new.csv -o s.csv").err
    assert "3 rows had values far outside the training range (in 'size')" in said
    assert "2 rows had a category that training did not see (in 'kind')" in said
    assert "1 row had missing values" in said
    assert pd.read_csv("s.csv").probability.between(0, 1).all()
    with pytest.warns(InputWarning, match="2 rows had a category"):
        load("m").predict(rows[5:7])


def test_case_control_without_a_prior_writes_the_ratio(run, table):
    run(f"{TRAIN} --scenario case-control")
    run("predict m u.csv -o s.csv")
    scores = pd.read_csv("s.csv")
    assert list(scores)[:5] == ["file", "row", "ratio", "score", "predicted"]
    assert scores.ratio.mean() == pytest.approx(1, abs=0.3)
    assert scores.predicted.isna().all()
    run("predict m u.csv -o s.csv --threshold 2")
    assert pd.read_csv("s.csv").predicted.tolist() == (scores.ratio > 2).tolist()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("trained_by", ["command", "python"])
def test_narrower_and_wider_libsvm_files(run, kernel, trained_by):
    if trained_by == "command":
        dump_svmlight_file(X, S, "train", zero_based=False)
        run(f"train train -o m --no-prepare --kernel {kernel}")
    else:
        PUSVC(kernel=kernel).fit(X, S).save("m")
    Path("new").write_text("0 2:1\n0 2:1 9:0.6 2000000000:0.8\n0\n")
    run("predict m new -o s.csv")
    narrow, wide, empty = pd.read_csv("s.csv").score
    model = load("m")
    svm = model.estimator_
    assert [narrow, empty] == pytest.approx(model.margin([[0, 1, 0, 0], [0, 0, 0, 0]]), abs=1e-4)
    bias = svm.intercept_[0]  # an unseen feature adds its square to every distance
    assert wide == pytest.approx((narrow - bias) * np.exp(-svm.kernel_.gamma) + bias, abs=1e-4)


def test_an_index_means_the_same_in_every_file(run):
    Path("P").write_text("1 0:1 7:1\n" * 5 + "1 7:1\n" * 5)
    Path("U").write_text("0 7:1\n" * 3 + "0 8:1\n" * 20)
    run("discover --positive P --unlabeled U -o r.csv")
    assert set(pd.read_csv("r.csv").row[:3]) == {1, 2, 3}


def test_models_saved_from_python(run):
    frame = pd.DataFrame(X, columns=[*"abcd"])
    frame[[*"dcba"]].to_csv("t.csv", index=False)
    dump_svmlight_file(X, Y, "zero")
    words = np.where(S, "known", "other")
    for model in (PUSVC(pos_label="known"), WeightedSVC(), BiasedSVC([1], [2], pos_label="known")):
        model.fit(frame, words).save("m")
        assert "--zero-based" in run("predict m zero", code=3).err
        run("predict m t.csv zero --zero-based -o s.csv")
        scores = pd.read_csv("s.csv")
        np.testing.assert_allclose(scores.score, np.tile(model.margin(frame), 2), atol=1e-9)
        assert scores.predicted[: len(X)].tolist() == model.predict(frame).tolist()
        assert run("inspect m --json").json["estimator"] == type(model).__name__


def test_evaluate_estimates_what_the_truth_shows(run, table):
    run(TRAIN)
    table.to_csv("t.csv", index=False)
    true = run("evaluate m t.csv --json").json
    assert (true["kind"], true["column"]) == ("true", "truth")
    assert true["f1"] == pytest.approx(f1_score(table.truth, load("m").predict(table)))
    estimated = run("evaluate m --positive p.csv --unlabeled u.csv --json").json
    assert estimated["kind"] == "estimated"
    for name in ("precision", "recall", "f1", "roc_auc"):
        assert estimated[name] == pytest.approx(true[name], abs=0.08)
    assert run("evaluate m t.csv --label label --json").json["f1"] == estimated["f1"]
    assert "random sample" in run("evaluate m t.csv --label label").out


def test_evaluate_refuses_a_truth_with_gaps(run, table):
    run(TRAIN)
    table.assign(truth=table.truth.mask(table.index < 4)).to_csv("t.csv", index=False)
    assert "missing for 4 rows" in run("evaluate m t.csv", code=3).err


def test_inspect(run, table):
    run(f"{TRAIN} --kernel linear --threshold 0.7")
    facts = run("inspect m --json").json
    assert (facts["scenario"], facts["threshold"], facts["c"]) == ("single", 0.7, load("m").c_)
    assert facts["columns"][2]["range"] == [table.mass.min(), table.mass.max()]
    assert {item["feature"] for item in facts["strongest_features"][:2]} == {"size", "mass"}
    assert "95% range" in run("inspect m").out


def test_batch_example(run, table, capsys):
    import batch_train

    known = pd.read_csv("p.csv")
    known.assign(topic=["lone"] + ["many"] * (len(known) - 1)).to_csv("known.csv", index=False)
    batch_train.main(["known.csv", "u.csv", "--by", "topic", "--out", "models"])
    low, high = load("models/many.pusvm").n_hidden_interval_
    assert f"many: {low:.0f} to {high:.0f} hidden" in capsys.readouterr().out


def test_a_model_of_documents_scores_lines_tables_and_lists(run):
    texts = [f"{'win, cash' if i % 3 else 'see, you'} now {i % 7}" for i in range(90)]
    Path("p.txt").write_text("\n".join(text for text in texts[:30] if "win" in text))
    Path("u.txt").write_text("\n".join(texts[30:]))
    Path("u.tsv").write_text("\n".join(f"ham\t{text}" for text in texts[30:]))
    run("train --positive p.txt --unlabeled u.txt -o m --format text")
    assert "took column 'column2'" in run("predict m u.txt u.tsv -o s.csv").err
    np.testing.assert_allclose(pd.read_csv("s.csv").score, load("m").margin(texts[30:] * 2))
