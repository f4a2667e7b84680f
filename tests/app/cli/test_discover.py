import gzip
import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_digits

from pu_svm import PUSVC, load

from samples import documents, hide, pu_blobs

PLAIN = "discover --positive p.csv --unlabeled u.csv -o ranked.csv"
QUICK = "--cost 1 --folds 2"
DISCOVER = f"{PLAIN} {QUICK}"


def roles(outcome):
    return {column["name"]: column["role"] for column in outcome.json["columns"]}


def test_ranked_list(run, table):
    outcome = run(f"{PLAIN} --keep kind,5 --json")
    ranked, pile = pd.read_csv("ranked.csv"), table[table.label == 0].reset_index()
    assert list(ranked) == ["rank", "file", "row", "probability", "score", "id", "kind", "seen"]
    assert ranked["rank"].tolist() == sorted(ranked.row) == list(range(1, len(pile) + 1))
    assert set(ranked.file) == {"u.csv"}
    assert ranked.id.tolist() == pile.id[ranked.row - 1].tolist()
    assert ranked.probability.is_monotonic_decreasing
    n_hidden = pile.truth.sum()
    assert pile.truth[ranked.row[:n_hidden] - 1].mean() > 0.9
    low, high = outcome.json["n_hidden_interval"]
    assert low <= n_hidden <= high
    assert outcome.json["n_hidden"] == pytest.approx(ranked.probability.sum())
    assert outcome.json["kernel"] == "rbf"


def test_summary_is_on_stdout(run, table):
    outcome = run(DISCOVER)
    assert all(text in " ".join(outcome.out.split()) for text in ("95% range", "ignored: seen"))
    assert outcome.err == ""
    said = run(f"{DISCOVER} --verbose").out
    assert all(text in " ".join(said.split()) for text in ("Kernel: rbf", "seen (dates)", "scaled"))


def test_progress_is_shown_on_a_terminal_unless_quiet(run, table, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "scoring" in run(f"{DISCOVER}").err
    assert run(f"{DISCOVER} --quiet").err == ""


@pytest.mark.parametrize(
    ("flags", "estimator", "learners"),
    [
        ("", "PUEnsemble", {"ridge", "boosting", "forest", "logistic"}),
        ("--learner trees", "PUEnsemble", {"boosting", "forest"}),
        ("--learner svm", "PUSVC", set()),
        ("--gamma 0.5", "PUSVC", set()),
    ],
)
def test_the_learner_is_said_saved_and_scored_with(run, table, flags, estimator, learners):
    said = " ".join(run(f"{PLAIN} --folds 2 --save m {flags}").out.split())
    facts = run("inspect m --json").json
    assert (facts["estimator"], set(facts["learners"] or ())) == (estimator, learners)
    assert (max(learners, key=facts["learners"].get) if learners else "the SVM") in said
    assert {"kernel", "gamma", "cost", "n_support_vectors"} < facts.keys()
    assert run("evaluate m --positive p.csv --unlabeled u.csv --json").json["recall"] > 0.8


def test_with_no_output_file_stdout_holds_only_rows(run, table):
    run(DISCOVER)
    outcome = run(f"discover --positive p.csv --unlabeled u.csv --top 7 {QUICK}")
    assert outcome.out.splitlines() == Path("ranked.csv").read_text("utf-8").splitlines()[:8]
    assert "95% range" in " ".join(outcome.err.split())


def test_probabilities_are_the_estimators_out_of_fold(run):
    X, s, _ = pu_blobs(300)
    pd.DataFrame(X).assign(label=s).to_csv("t.csv", index=False, header=[*"abcd", "label"])
    run(
        "discover t.csv -o r.csv --no-prepare --kernel poly --degree 3 --coef0 1"
        " --cost 2 --c 0.7 --seed 3 --folds 4 --method adjust --threads 1"
    )
    expected = PUSVC(
        2.0,
        kernel="poly",
        method="adjust",
        coef0=1.0,
        label_frequency=0.7,
        random_state=3,
        cv=4,
        n_threads=1,
    ).fit(X, s)
    ranked = pd.read_csv("r.csv")
    np.testing.assert_allclose(ranked.probability, expected.hidden_proba_[ranked.row - 1])
    np.testing.assert_allclose(ranked.score, expected.held_out_margin_[ranked.row - 1])


@pytest.mark.parametrize(
    ("yes", "no", "flags"),
    [
        (["Yes", "YES", " yes"], ["no", "", "No"], ""),
        (["1.0", "+1"], ["-1"], ""),
        (["1.000000000000000000e+00", "1.000000"], ["0.000000000000000000e+00"], ""),
        (["found"], [""], ""),
        (["positive"], ["unlabeled"], ""),
        (["TRUE"], ["FALSE"], ""),
        (["spam", "scam"], ["ham"], "--positive-label Spam --positive-label scam"),
    ],
)
def test_labels_as_people_type_them(run, table, yes, no, flags):
    marks = np.where(table.label, np.resize(yes, len(table)), np.resize(no, len(table)))
    table.drop(columns=["label", "truth"]).assign(known=marks).to_csv("t.csv", index=False)
    label = "--label known" if flags else ""
    assert (
        run(f"train t.csv -o m --json {QUICK} {label} {flags}").json["n_positive"]
        == table.label.sum()
    )


def test_every_format_gives_the_same_list(run, table, monkeypatch):
    frame = table.drop(columns="truth")
    frame.to_csv("t.csv", index=False)
    frame.to_csv("german.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    frame.to_csv("t.tsv", index=False, sep="\t", encoding="utf-16")
    frame.to_parquet("t.parquet")
    packed = gzip.compress(Path("t.csv").read_bytes())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    lists = [
        pd.read_csv(io.StringIO(run(f"discover {QUICK}", name).out)).drop(columns="file")
        for name in ("t.csv", "german.csv", "t.tsv", "t.parquet", "-")
    ]
    for other in lists[1:]:
        pd.testing.assert_frame_equal(other, lists[0], check_exact=True)


def test_word_counts_are_weighted_and_labels_in_the_files_ignored(run):
    X, y = documents()
    X.data = np.ceil(X.data * 6)
    s = hide(y, 0.6) == 1
    lists = []
    for labels in (y, np.zeros_like(y)):
        dump_svmlight_file(X[s], labels[s], "P")
        dump_svmlight_file(X[~s], labels[~s], "U")
        facts = run("discover --positive P --unlabeled U -o r.csv --json").json
        lists.append(Path("r.csv").read_text())
    assert lists[0] == lists[1]
    assert facts["kernel"] == "linear"
    assert "tf-idf" in facts["preparation"][0]


@pytest.mark.parametrize("header", [True, False])
def test_a_label_column_left_in_the_files_is_no_feature(run, table, header):
    frame = table[["size", "mass", "truth"]].rename(columns={"truth": "class"})
    frame[table.label == 1].to_csv("p.csv", index=False, header=header)
    frame[table.label == 0].to_csv("u.csv", index=False, header=header)
    assert list(roles(run(f"{DISCOVER} --json")).values()) == ["feature", "feature", "label"]


def test_pixels_are_taken_for_neither_labels_nor_codes(run):
    X, digit = load_digits(return_X_y=True)
    known = (digit == 3) & (np.arange(len(X)) % 2 == 0)
    np.savetxt("p.csv", X[known], delimiter=",")
    np.savetxt("u.csv", X[~known], delimiter=",")
    outcome = run(f"{DISCOVER} --json")
    assert (set(roles(outcome).values()), outcome.json["warnings"]) == ({"feature"}, [])


def test_ids_and_dates_are_no_features_and_codes_are_pointed_out(run, table):
    rng = np.random.default_rng(0)
    n = len(table)
    more = {
        "serial": rng.permutation(n),
        "storeID": rng.integers(30, size=n),
        "due": "31/01/2024",
        "created_at": rng.integers(1.6e9, 1.7e9, n),
        "account_number": rng.choice(10**7, n, replace=False),
        "custid": rng.choice(10**7, n, replace=False),
        "opened": 20200101 + rng.integers(28, size=n),
        "paid": rng.choice(10**7, n, replace=False),
        "ecoreg": rng.integers(1, 9, n),
        "weight": rng.random(n),
        "body_mass_index": rng.random(n),
    }
    table.drop(columns="truth").assign(**more).to_csv("t.csv", index=False)
    outcome = run(f"train t.csv -o m --json {QUICK}")
    features = [name for name, role in roles(outcome).items() if role == "feature"]
    assert features == ["size", "mass", "paid", "ecoreg", "weight", "body_mass_index"]
    assert (roles(outcome)["id"], roles(outcome)["kind"]) == ("id", "category")
    assert "'ecoreg'" in outcome.err
    assert "--categorical" in outcome.err

    outcome = run(
        f"train t.csv -o m --json {QUICK} --categorical ecoreg --id serial --weight weight"
        " --feature seen --ignore mass"
    )
    chosen = [roles(outcome)[name] for name in ("ecoreg", "serial", "id", "weight", "seen", "mass")]
    assert chosen == ["category", "id", "ignored", "weight", "feature", "ignored"]
    assert "--categorical" not in outcome.err


def test_the_greater_of_two_other_numbers_is_positive_with_a_warning(run, table):
    table.drop(columns="truth").assign(label=table.label + 1).to_csv("t.csv", index=False)
    outcome = run(f"train t.csv -o m --json {QUICK}")
    assert outcome.json["n_positive"] == table.label.sum()
    assert "the greater, 2, was taken" in outcome.err


@pytest.mark.parametrize("flags", ["", "--max-unlabeled 100"])
def test_serial_numbers_are_an_id_in_a_sample_too(run, table, flags):
    frame = table[["size", "mass"]].assign(record=np.random.default_rng(0).permutation(len(table)))
    frame[table.label == 1].to_csv("p.csv", index=False)
    frame.to_csv("u.csv", index=False)
    outcome = run(f"{DISCOVER} --json {flags}")
    assert (roles(outcome)["record"], outcome.json["n_merged"]) == ("id", table.label.sum())


def test_row_numbers_that_restart_in_each_file_are_no_feature_and_join_no_verdict(run, table):
    pile = table[table.label == 0]
    for name, part in (("p", table[table.label == 1]), ("a", pile[::2]), ("b", pile[1::2])):
        part[["size", "mass"]].reset_index(drop=True).to_csv(f"{name}.csv")
    line = f"discover --positive p.csv --unlabeled a.csv b.csv {QUICK} --json -o"
    assert roles(run(line, "week1.csv"))["column1"] == "id"
    pd.read_csv("week1.csv")[:30].assign(verdict="yes").to_csv("week1.csv", index=False)
    assert run(line, "week2.csv", "--reviewed", "week1.csv").json["n_confirmed"] == 30


def test_a_column_that_only_the_positives_have_is_left_out(run, table):
    pd.read_csv("p.csv").assign(source=3.5).to_csv("p.csv", index=False)
    outcome = run(f"{DISCOVER} --json")
    assert roles(outcome)["source"] == "ignored"
    assert "u.csv lacks 'source'" in outcome.err


def test_gaps_are_filled_and_marked(run, table):
    table.assign(mass=table.mass.mask(table.index % 9 == 0)).to_csv("t.csv", index=False)
    assert "filled with the median" in run(f"train t.csv -o m --ignore truth -v {QUICK}").out
    assert "mass is missing" in load("m").get_feature_names_out()
    refusal = run("train t.csv -o m --ignore truth,kind --no-prepare", code=3).err
    assert re.search(r"t.csv, line \d+: 'mass' has no value", refusal)


def test_a_footer_on_the_positives_is_named(run):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{k}" for k in rng.integers(60, size=8)) for _ in range(300)]
    Path("p.txt").write_text("\n".join(f"{text} curated" for text in texts[:60]))
    Path("u.txt").write_text("\n".join(texts[60:]))
    assert "curated" in run("discover --positive p.txt --unlabeled u.txt -o r.csv").err


class TestOverlap:
    @pytest.fixture(autouse=True)
    def whole_database(self, table):
        table.drop(columns=["label", "truth"]).to_csv("u.csv", index=False)

    def test_a_matching_id_merges(self, run, table):
        assert run(f"{DISCOVER} --json").json["n_merged"] == table.label.sum()
        assert set(pd.read_csv("ranked.csv").row - 1) == set(table.index[table.label == 0])

    def test_without_an_id_copies_are_left_out(self, run, table):
        outcome = run(f"{DISCOVER} --json --ignore id")
        assert (
            outcome.json["n_merged"] == len(table) - outcome.json["n_listed"] == table.label.sum()
        )
        assert "each an exact copy of a known positive" in outcome.err

    def test_row_numbers_that_restart_merge_only_the_copies(self, run, table):
        for name in ("p.csv", "u.csv"):
            pd.read_csv(name).drop(columns="id").to_csv(name)
        outcome = run(f"{DISCOVER} --json")
        assert roles(outcome)["column1"] == "id"
        assert set(pd.read_csv("ranked.csv").row - 1) == set(table.index[table.label == 0])
        assert "not merged" in outcome.err

    def test_a_positive_that_is_listed_twice_counts_once(self, run, table):
        pd.read_csv("p.csv")[:50].to_csv("again.csv", index=False)
        outcome = run(f"{DISCOVER} --positive again.csv --json")
        assert outcome.json["n_positive"] == table.label.sum()
        assert "merged 50 positive rows" in outcome.err

    def test_a_group_that_also_names_the_rows_merges_none(self, run, table):
        frame = table[["size", "mass", "label"]].assign(customer=table.index // 4)
        frame.to_csv("t.csv", index=False)
        line = f"train t.csv -o m --json {QUICK} --id customer --group customer"
        assert run(line).json["n_merged"] == 0
        assert run("evaluate m t.csv --json").json["n_merged"] == 0

    def test_evaluate_merges_too(self, run, table):
        table[table.label == 0].drop(columns=["label", "truth"]).to_csv("rest.csv", index=False)
        for ignored, flag in (("", ""), ("--ignore id", ""), ("--ignore id", "--drop-overlap")):
            run(f"train --positive p.csv --unlabeled rest.csv -o m {QUICK} {ignored}")
            line = f"evaluate m --json {flag} --positive p.csv --unlabeled"
            whole, rest = run(line, "u.csv").json, run(line, "rest.csv").json
            assert (whole["f1"], whole["n_merged"]) == (rest["f1"], table.label.sum())

    def test_never_under_case_control(self, run, table):
        assert run(f"{DISCOVER} --json --scenario case-control").json["n_listed"] == len(table)
        assert list(pd.read_csv("ranked.csv"))[3] == "ratio"
        run(f"{DISCOVER} --scenario case-control --drop-overlap", code=2)


class TestReview:
    @pytest.fixture
    def week1(self, run, table):
        self.before = run(f"{DISCOVER} --json").json
        ranked = pd.read_csv("ranked.csv")
        truth = table.set_index("id").truth[ranked.id].to_numpy()
        return ranked.assign(
            Verdict=np.where(ranked["rank"] > 30, "", np.where(truth, "Yes", "no"))
        )

    @pytest.mark.parametrize("dropped", [["id"], ["file", "row"]])
    def test_verdicts_join_by_id_or_by_place(self, run, week1, dropped):
        week1.drop(columns=dropped).to_csv("week1.csv", index=False, sep=";", decimal=",")
        after = run(f"{DISCOVER} --json --reviewed week1.csv").json
        assert after["n_confirmed"] == (week1.Verdict == "Yes").sum()
        assert after["c"] == self.before["c"]
        assert after["n_hidden"] == pytest.approx(
            self.before["n_hidden"] - after["n_confirmed"], abs=3
        )
        assert set(pd.read_csv("ranked.csv").id) == set(week1.id[30:])

    def test_with_no_id_rows_that_have_moved_are_suspected(self, run, week1):
        week1.drop(columns="id").to_csv("week1.csv", index=False)
        pd.read_csv("u.csv")[::-1].to_csv("u.csv", index=False)
        assert "on the wrong rows" in run(f"{DISCOVER} --reviewed week1.csv").err

    def test_the_id_wins_when_rows_have_moved(self, run, week1):
        week1.to_csv("week1.csv", index=False)
        pd.read_csv("u.csv")[::-1].to_csv("u.csv", index=False)
        run(f"{DISCOVER} --reviewed week1.csv")
        assert set(pd.read_csv("ranked.csv").id) == set(week1.id[30:])

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"Verdict": "perhaps"}, "week1.csv, line 2: the verdict 'perhaps'"),
            ({"id": "other", "Verdict": "no"}, "no reviewed row matches"),
            ({"id": "", "file": "gone.csv"}, "'gone.csv' is not one of the unlabeled files"),
        ],
    )
    def test_faults(self, run, week1, change, message):
        week1.assign(**change).to_csv("week1.csv", index=False)
        assert message in run(f"{DISCOVER} --reviewed week1.csv", code=3).err

    def test_the_list_with_the_verdicts_is_never_overwritten(self, run, week1):
        week1.to_csv("ranked.csv", index=False)
        run(f"{DISCOVER} --reviewed ranked.csv", code=2)
        assert "Verdict" in pd.read_csv("ranked.csv")


def test_groups_reach_the_folds(run):
    X, s, _ = pu_blobs(80)
    X, s, groups = np.repeat(X, 3, axis=0), np.repeat(s, 3), np.repeat(np.arange(80), 3)
    pd.DataFrame(X, columns=[*"abcd"]).assign(label=s, customer=groups).to_csv("t.csv", index=False)
    run("discover t.csv -o r.csv --group customer --keep customer")
    spread = pd.read_csv("r.csv").groupby("customer").score.agg(np.ptp)
    assert spread.max() < 1e-5  # copies in one fold are scored by one model


def test_swissprot_with_no_flags(run, data_dir):
    P, Q, N = (data_dir / "swissprot" / name for name in "PQN")
    run("discover -o r.csv --positive", P, "--unlabeled", Q, N)
    ranked = pd.read_csv("r.csv")
    assert len(ranked) == 4906 - 5  # Five have the very words of a known protein.
    assert (ranked.file[:348] == str(Q)).sum() >= 240


def test_raw_messages(run, data_dir):
    lines = (data_dir / "sms-spam.tsv").read_bytes().splitlines(keepends=True)
    spam = np.array([line.startswith(b"spam") for line in lines])
    known = hide(spam, 0.5) == 1
    Path("p.tsv").write_bytes(b"".join(np.array(lines, object)[known]))
    Path("u.tsv").write_bytes(b"".join(np.array(lines, object)[~known]))
    outcome = run("discover --positive p.tsv --unlabeled u.tsv -o r.csv --json")
    assert roles(outcome) == {"column1": "label", "column2": "text"}
    hidden = spam[~known][pd.read_csv("r.csv").row - 1]
    assert hidden[: hidden.sum()].mean() > 0.85


def test_bradypus_as_case_control(run, data_dir):
    flags = "discover -o r.csv --scenario case-control --prior 0.3 --categorical ecoreg"
    run(flags, data_dir / "bradypus.csv.gz")
    assert pd.read_csv("r.csv").probability.mean() == pytest.approx(0.3)
