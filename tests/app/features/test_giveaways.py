"""A column that gives the labels away is left out and named, and no other."""

import warnings

import numpy as np
import pandas as pd
import pytest

from pu_svm import Review, discover, load
from pu_svm.__main__ import main
from pu_svm.exceptions import InputWarning, LabelsStandApartWarning

from prepared import QUICK_SVM, batch_of, model_of, phrases, prepare, two_classes

FRAME, TRUTH, LABELED = two_classes()
N = len(FRAME)
RNG = np.random.default_rng(5)
STATES = RNG.integers(40, size=N)
NOTES = np.array(phrases(RNG, N), object)


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    RNG.bit_generator.state = np.random.default_rng(6).bit_generator.state


def chance(share):
    return RNG.random(N) < share


def left_out(frame, labeled=LABELED, **options):
    """The columns that a fit leaves out. Each must be named in one warning, and no other."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        columns = model_of(frame, labeled, **options).preparation.columns
    named = [
        str(w.message).split("'")[1] for w in caught if "gives the labels away" in str(w.message)
    ]
    ignored = [
        c.name for c in columns if (c.role, c.reason) == ("ignored", "gives the labels away")
    ]
    assert set(named) == {name.partition("[")[0] for name in ignored}
    return sorted(named)


def among_others(**columns):
    return FRAME[["a", "b"]].assign(**columns, c=FRAME.c, noise=FRAME.noise)


FLAWS = {
    "source": np.where(LABELED, "crm", "web"),
    "numbered source": np.where(LABELED, 1, 2),
    "source of a part of the pile": np.where(LABELED | chance(0.3), "crm", "web"),
    "spellings": [
        f"S{k}" if known else f"State {k}" for k, known in zip(STATES, LABELED, strict=True)
    ],
    "one spelling": np.where(chance(0.3), np.where(LABELED, "CA", "California"), "Ohio"),
    "flag of the newer source": ~LABELED & chance(0.7),
    "day added": RNG.uniform(0, np.where(LABELED, 300, 1000)),
    "unit": RNG.normal(1.7, 0.1, N) * np.where(LABELED, 100, 1),
    "offset": RNG.normal(size=N) + 4 * LABELED,
    "years that partly overlap": RNG.integers(
        np.where(LABELED, 2010, 2014), np.where(LABELED, 2016, 2024)
    ),
    "filled in the known": np.where(LABELED | chance(0.3), RNG.normal(size=N), np.nan),
    "blank in the known": np.where(LABELED & chance(0.5), np.nan, RNG.normal(size=N)),
    "blank levels": np.where(LABELED | chance(0.3), RNG.choice(["x", "y"], N), ""),
    "blank texts": np.where(LABELED | chance(0.3), NOTES, ""),
    "footer on the known": NOTES + np.where(LABELED, " curated", ""),
    "footer on the pile": NOTES + np.where(LABELED, "", " exported"),
    "filled in the known alone": np.where(LABELED, RNG.normal(size=N), np.nan),
    "vectors of the known": [
        row if known or k % 3 == 0 else None
        for k, (row, known) in enumerate(zip(RNG.normal(size=(N, 8)), LABELED, strict=True))
    ],
}


@pytest.mark.parametrize("beside_text", [False, True])
@pytest.mark.parametrize("flaw", FLAWS)
def test_the_column_alone_is_left_out(flaw, beside_text):
    more = {"note": NOTES[::-1], "kind": RNG.choice(["p", "q"], N)} if beside_text else {}
    assert left_out(among_others(z=FLAWS[flaw], **more)) == ["z"]


@pytest.mark.parametrize("scenario", ["single", "case_control"])
@pytest.mark.parametrize("flaw", ["source", "spellings", "unit", "filled in the known"])
def test_in_either_scenario(flaw, scenario):
    options = {"scenario": scenario, "estimator": None, "learner": "svm"}
    assert left_out(among_others(z=FLAWS[flaw])[:1200], LABELED[:1200], **options) == ["z"]


def test_a_source_is_left_out_beside_useless_columns_and_beside_bits():
    assert left_out(FRAME[["noise"]].assign(z=FLAWS["source"])) == ["z"]
    bits = pd.DataFrame(1 * (RNG.random((N, 120)) < 0.1)).add_prefix("bit")
    assert left_out(bits.assign(z=1 * LABELED)) == ["z"]


def test_the_job_is_as_if_the_column_were_not_there(tmp_path):
    frame = among_others(z=FLAWS["spellings"])
    with pytest.warns(LabelsStandApartWarning, match="'z'.* left out; .* --categorical$"):
        found = discover(positive=frame[LABELED], unlabeled=frame[~LABELED], learner="svm")
    clean = frame.drop(columns="z")
    wanted = discover(positive=clean[LABELED], unlabeled=clean[~LABELED], learner="svm")
    assert found.ranked["score"].tolist() == wanted.ranked["score"].tolist()
    assert found.n_hidden == pytest.approx((TRUTH & ~LABELED).sum(), rel=0.25)
    found.model.save(tmp_path / "model")
    assert (load(tmp_path / "model").margin(clean) == wanted.model.margin(frame)).all()


@pytest.mark.filterwarnings("ignore")
def test_a_table_with_no_header_is_trained_on_and_measured_without_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = among_others(z=FLAWS["source"])[:600]
    frame.insert(0, "id", [f"row{k}" for k in range(600)])
    for name, rows in ("known", LABELED[:600]), ("pile", ~LABELED[:600]):
        frame[rows].to_csv(f"{name}.csv", header=False, index=False)
    frame.drop(columns="z").to_csv("new.csv", header=False, index=False)
    files = ["--positive", "known.csv", "--unlabeled", "pile.csv"]
    assert main(["train", *files, "--learner", "svm", "-o", "model"]) == 0
    assert load("model").preparation.columns[3].role == "ignored"
    assert main(["evaluate", "model", *files]) == 0
    assert main(["predict", "model", "new.csv", "-o", "scores.csv"]) == 0


@pytest.mark.parametrize("n_known", [6, 60])
def test_a_review_leaves_it_out_with_a_first_fit_and_without(n_known, tmp_path):
    frame = among_others(z=FLAWS["source"])
    known, pile = frame[LABELED][:n_known], frame[~LABELED][:400]
    with pytest.warns(LabelsStandApartWarning, match="'z'"):
        review = Review.create(tmp_path / "r.review", positive=known, unlabeled=pile)
    with review:
        assert review.roles["z"] == "ignored"
        assert TRUTH[~LABELED][review.next(10)["row"].to_numpy() - 1].mean() > 0.7


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_known_rows_that_differ_from_the_pile_in_it_alone_are_no_finds(dropped):
    frame = among_others(id=[f"row{k}" for k in range(N)]).drop(columns=dropped)
    known, pile = frame[LABELED].assign(z="crm"), frame.assign(z="web")
    with warnings.catch_warnings(action="ignore"):
        found = discover(positive=known, unlabeled=pile, estimator=QUICK_SVM)
    assert sorted(found.ranked["row"] - 1) == np.flatnonzero(~LABELED).tolist()


@pytest.mark.parametrize(
    ("others", "roles", "why"),
    [(["a", "b"], {"category": "z"}, "was given a role"), ([], {}, "nothing else is left")],
)
def test_it_is_used_and_named_if_it_has_a_role_or_is_all_there_is(others, roles, why):
    frame = FRAME[others].assign(z=FLAWS["source"], id=np.arange(N))
    with pytest.warns(LabelsStandApartWarning, match=f"'z' gives the labels away.*{why}"):
        preparation = model_of(frame, LABELED, roles=roles).preparation
    assert "z" in preparation.column_names


def test_two_giveaways_do_not_hide_each_other():
    z = FLAWS["filled in the known"]
    assert left_out(among_others(w=z, z=z * 2, source=FLAWS["source"])) == ["source", "w", "z"]


@pytest.mark.parametrize("c", [0.1, 0.7, 1.0])
@pytest.mark.parametrize("shift", [0.0, 0.7, 2.0])
def test_honestly_strong_features_are_not_left_out(c, shift):
    frame, truth, labeled = two_classes(shift=shift, c=c)
    honest = {
        "far": RNG.normal(size=N) + 10 * truth,
        "flag": chance(np.where(truth, 0.95, 0.05)),
        "kind": np.where(truth | chance(0.2), "cat", "dog"),
        "verdict": np.where(truth | chance(0.4), "include", "exclude"),
        "topic": NOTES + np.where(truth, " insulin", ""),
    }
    honest["measured"] = np.where(truth | chance(0.2), RNG.normal(size=N), np.nan)
    for name, values in honest.items():
        assert left_out(frame.assign(**{name: values}), labeled) == [], name


@pytest.mark.parametrize("c", [0.1, 0.5, 0.9])
def test_a_condition_that_every_positive_meets_is_not_left_out(c):
    met = chance(0.45)
    labeled = TRUTH & met & chance(c)
    for values in (
        np.where(met, "monthly", "yearly"),
        RNG.random(N) + met,
    ):
        assert left_out(among_others(z=values), labeled) == []


@pytest.mark.parametrize("shift", [0.0, 3.5])
def test_no_column_is_blamed_where_the_class_is_separable_and_nothing_is_hidden(shift):
    frame, truth, _ = two_classes(shift=shift)
    frame = frame.assign(far=RNG.normal(size=N) + 10 * truth, kind=np.where(truth, "cat", "dog"))
    assert left_out(frame, truth) == []


def test_a_thin_sample_that_missed_the_hidden_positives_proves_nothing():
    kind = np.where(np.arange(20_000) < 25, "cat", "dog")
    frame = pd.DataFrame({"kind": kind, "noise": RNG.normal(size=20_000)})
    assert left_out(frame, np.arange(20_000) < 20, max_unlabeled=300) == []


@pytest.mark.parametrize(
    ("known", "pile"), [("crm", "web"), (1, 2), (np.arange(20_000) / 7 % 1, np.nan), ("", "web")]
)
def test_the_whole_pile_shows_what_a_thin_sample_cannot(known, pile):
    truth, labeled = np.arange(20_000) < 600, np.arange(20_000) < 30
    columns = {"source": np.where(labeled, known, pile), "x": RNG.normal(size=20_000) + truth}
    assert left_out(pd.DataFrame(columns), labeled, max_unlabeled=200) == ["source"]
    columns["source"] = np.where(np.arange(20_000) < 35, known, pile)
    assert left_out(pd.DataFrame(columns), labeled, max_unlabeled=200) == []


def papers(has_abstract):
    titles = np.array(phrases(RNG, N, 4), object) + np.where(TRUTH, " bees", "")
    return {"title": titles, "abstract": np.where(has_abstract, NOTES, "")}


def test_a_papers_title_stands_in_for_its_blank_abstract():
    frame = papers(LABELED | chance(0.5))
    assert left_out(frame) == []
    preparation, X = prepare(frame, LABELED)
    assert X[:, preparation.spans[1].features].getnnz(axis=1).all()
    assert abs(preparation.transform(batch_of(frame))[0] - X).max() < 1e-6


@pytest.mark.parametrize("has_abstract", [LABELED, ~LABELED])
def test_abstracts_that_only_one_side_has_stay_text_but_are_not_compared(has_abstract):
    with pytest.warns(InputWarning, match="compared without their abstracts"):
        preparation = model_of(papers(has_abstract), LABELED).preparation
    assert [column.role for column in preparation.columns] == ["text", "text"]
    assert [span.column for span in preparation.spans] == ["title"]
