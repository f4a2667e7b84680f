"""What a review takes in: duplicates, splits and merges, later searches, other tools' decisions."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from pu_svm import PUSVC, PUClassifier, Review
from pu_svm._app.review.file.records import Origins
from pu_svm.exceptions import InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")


def test_exact_copies_are_offered_once_but_equal_rows_with_ids_are_not_merged():
    rng = np.random.default_rng(0)
    # A job's title and a year do not make a reference.
    rows = pd.DataFrame({"title": "clerk", "year": 2020, "pay": rng.normal(size=30)})
    rows[["age", "hours", "leave"]] = rng.normal(size=(30, 3))
    pile = pd.concat([rows[2:], rows[:10]], ignore_index=True)
    with pytest.warns(InputWarning, match="merged 10 duplicate records"):
        assert len(Review.create(None, positive=rows[:2], unlabeled=pile).next(100)) == 28
    known, pile = rows[:2].assign(id=["a", "b"]), pile.assign(id=[f"R{i}" for i in range(38)])
    assert len(Review.create(None, positive=known, unlabeled=pile).next(100)) == 38


def test_the_first_column_of_a_file_without_a_header_is_its_own(tmp_path):
    rows, files = np.random.default_rng(0).normal(size=(30, 3)), {}
    for name, part in (("positive", rows[:2]), ("unlabeled", rows[2:])):
        np.savetxt(files.setdefault(name, tmp_path / f"{name}.csv"), part, delimiter=",")
    assert Review.create(None, **files).status().n_unreviewed == 28


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_rows_that_are_equal_by_chance_are_each_offered_and_counted():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.choice(list("abc"), 400) for name in ("plan", "region", "size")})
    review = Review.create(None, positive=rows[:5], unlabeled=rows[5:300])
    assert (review.status().n_known, review.status().n_unreviewed) == (5, 295)
    assert review.add(rows[5:300]) == 0
    assert review.add(rows) == 100


def references(papers, n=12):
    return papers(n, 4).drop(columns=["truth", "id"]).assign(year="2020", doi="", pmid="")


@pytest.mark.parametrize(
    "shared", [{"doi": "10.1/supplement"}, {"pmid": "-1"}, {"title": "[Not Available]."}]
)
def test_different_papers_that_share_a_field_stay_apart(papers, shared):
    rows = references(papers)
    rows.loc[5:7, list(shared)] = list(shared.values())
    assert Review.create(None, positive=rows[:2], unlabeled=rows[2:]).status().n_unreviewed == 10


def test_the_fullest_copy_stays_and_the_other_is_listed(papers):
    rows = references(papers).rename(columns={"title": "Article Title"}).assign(journal="Gut")
    pile = pd.concat([rows[5:6].assign(abstract=""), rows[2:]])
    merged = Review.create(None, positive=rows[:2], unlabeled=pile).export("duplicates")
    assert merged[["row", "duplicate_row", "abstract"]].values.tolist() == [
        [5, 1, rows.abstract[5]]
    ]


def test_a_later_search_that_numbers_its_rows_again_and_lacks_a_column(papers):
    rows = papers(40, 8).drop(columns=["id", "truth"])
    first = rows[:30].assign(id=range(30))
    review = Review.create(None, positive=first[:2], unlabeled=first[2:])
    assert review.add(pd.concat([rows[:25], rows[30:35]]).assign(id=range(30))) == 5
    with pytest.warns(InputWarning, match="no column 'abstract'"):
        assert review.add(rows[35:][["title"]]) == 5


def adds_up(review):
    """Every count of duplicates agrees, and every record is somewhere in the flow."""
    flow, status = review.flow(), review.status()
    by_search = sum(search["duplicates"] for search in flow["searches"])
    listed = len(review.duplicates()), len(review.export("duplicates"))
    counts = {status.n_duplicates, *listed, by_search, sum(flow["duplicates_by_rule"].values())}
    assert counts == {flow["duplicates"]}
    n_rows = flow["screened"] + flow["not_screened"]
    assert sum(flow["identified"].values()) == flow["duplicates"] + n_rows
    assert (len(review.export("all")), flow["not_screened"]) == (n_rows, status.n_unreviewed)
    return flow


@pytest.fixture
def rows(papers):
    rows = references(papers, 40)
    return rows.assign(doi=[f"10.5555/{number}" for number in range(40)])


@pytest.fixture
def review(rows):
    """The second search has a known paper, three of the first search's, and ten new ones."""
    second = rows.loc[[0, 2, 3, 4, *range(30, 40)]]
    return Review.create(None, positive=rows[:2], unlabeled=[rows[2:30], second])


def place(file, *numbers):
    return pd.DataFrame({"file": f"unlabeled {file}", "row": numbers})


def verdict_at(review, file, row):
    return review.export("all").set_index(["file", "row"])["verdict"][f"unlabeled {file}", row]


def test_the_flow_accounts_for_every_record(review, rows):
    verdicts = {"verdict": ["yes", "no", "no", "unsure"], "exclusion_reason": ["", "Mice", "", ""]}
    review.record(review.next(4).assign(**verdicts))
    assert review.add(rows[5:8]) == 0
    assert review.add(rows[5:8]) == 0  # the same file again is no third search
    flow = adds_up(review)
    first = {"positive": 2, "unlabeled 1": 28, "unlabeled 2": 14}
    assert [search["identified"] for search in flow["searches"]] == [first, {"unlabeled": 3}]
    assert [search["duplicates"] for search in flow["searches"]] == [4, 3]
    names = "screened", "not_screened", "included", "known", "excluded", "undecided"
    assert [flow[name] for name in names] == [5, 35, 3, 2, 2, 1]
    assert flow["excluded_by_reason"] == {"Mice": 1}


@pytest.mark.parametrize("later", [False, True])
def test_a_merged_record_has_the_fullest_abstract_and_every_id(rows, later):
    full = rows[5:6].assign(doi="", pmid="777")
    rows.loc[5, "abstract"] = cut = rows["abstract"][5][:90]
    review = Review.create(None, positive=rows[:2], unlabeled=[rows[2:], *[full] * (not later)])
    assert not later or review.add(full) == 0
    row = review.next(50).set_index("title").loc[rows["title"][5]]
    assert list(row[["abstract", "doi", "pmid"]]) == [full["abstract"][5], "10.5555/5", "777"]
    (pair,) = review.duplicates().to_dict("records")
    assert (pair["abstract"], pair["duplicate_abstract"]) == (cut, full["abstract"][5])
    assert "title" in pair["duplicate_rule"]
    review.split(review.duplicates())
    assert review.next(50).set_index("doi")["abstract"]["10.5555/5"] == cut


def test_a_row_answers_to_the_place_and_the_id_of_each_of_its_records(rows):
    rows.insert(0, "id", [f"A{number}" for number in range(40)])
    review = Review.create(
        None, positive=rows[:2], unlabeled=[rows[2:], rows[5:7].assign(id=["B5", "B6"])]
    )
    review.record({"id": ["B5"], "verdict": ["yes"]})
    review.record(place(2, 2).assign(id="B6", verdict="yes"))
    assert list(review.export("found")["id"]) == ["A5", "A6"]
    with pytest.raises(InputError, match="two verdicts for row 4 of 'unlabeled 1'"):
        review.record({"id": ["A5", "B5"], "verdict": ["yes", "no"]})


def test_a_split_record_is_offered_first_and_the_verdict_stays_where_it_was_given(review, rows):
    review.record(place(1, 1, 20).assign(verdict=["no", "yes"]))
    pairs = review.duplicates()
    assert [review.split(pairs[:2]) for _ in range(2)] == [2, 0]
    assert sorted(review.next(2)[["file", "row"]].values.tolist()) == place(2, 1, 2).values.tolist()
    assert [verdict_at(review, *at) for at in ((1, 1), (2, 2), (1, 20))] == ["no", "", "yes"]
    assert review.add(rows[:3]) == 0
    assert adds_up(review)["duplicates"] == 2 + 3
    assert review.split(place(1, 2)) == 1  # naming the record that stands for the row works too
    assert verdict_at(review, 2, 3) == ""


def test_a_merge_by_hand_loses_no_verdict_and_can_be_taken_back(review):
    review.record(place(1, 12).assign(verdict="yes"), reviewer="ann")
    review.record(place(1, 10).assign(verdict="no"), reviewer="ann")
    with pytest.warns(InputWarning, match="both a yes and a no"):
        assert [review.merge(place(1, 10, 11, 12)) for _ in range(2)] == [2, 0]
    assert adds_up(review)["duplicates_by_rule"]["by hand"] == 2
    assert list(review.disagreements()["verdict_opinions"]) == ["ann: yes; ann: no"]
    assert review.record(place(1, 11).assign(verdict="no"), reviewer="ann") == 1
    assert verdict_at(review, 1, 12) == "no"
    review.undo(reviewer="ann")
    assert review.split(place(1, 10, 11)) == 2
    assert [verdict_at(review, 1, row) for row in (10, 11, 12)] == ["no", "", "yes"]


def test_splitting_a_merge_by_hand_leaves_each_row_its_own_duplicates(review):
    before = review.duplicates()
    assert (review.merge(place(1, 1, 2)), review.split(place(1, 1, 2))) == (1, 1)
    assert review.duplicates().equals(before)


def test_doubtful_pairs_can_be_merged_or_dismissed(rows):
    rows.loc[[6, 8], "title"] = list(rows["title"][[5, 7]])  # under other DOIs
    review = Review.create(None, positive=rows[:2], unlabeled=rows[2:])
    pairs = review.duplicates(doubtful=True)
    assert sorted(map(sorted, pairs[["row", "duplicate_row"]].values.tolist())) == [[4, 5], [6, 7]]
    assert (review.merge(pairs[:1]), review.split(pairs[1:])) == (1, 1)
    assert (len(review.duplicates(doubtful=True)), adds_up(review)["duplicates"]) == (0, 1)


@pytest.mark.slow
def test_any_mix_of_splits_merges_audits_and_verdicts_keeps_the_books(review, papers):
    rng, records = (
        np.random.default_rng(0),
        pd.concat([place(1, *range(1, 29)), place(2, *range(1, 15))]),
    )
    given = 0
    for step in range(30):
        given += review.record(review.next(1).assign(verdict=rng.choice(["yes", "no", "no"])))
        (review.merge if step % 3 else review.split)(records.sample(2, random_state=rng))
        if step % 8 == 2:
            given += review.record(review.audit(6)[:3].assign(verdict="no"))
        if step == 12:
            review.add(papers(10, 2, seed=1)[["title", "abstract"]])
        adds_up(review)
        assert (review.export("log")["verdict"] != "").sum() == given


def test_matrices_can_be_reviewed_merged_and_added_to():
    X = np.random.default_rng(0).normal(size=(60, 8))
    for kind in (np.asarray, sparse.csr_array):
        review = Review.create(None, positive=kind(X[:3]), unlabeled=kind(X[3:40]))
        assert review.add(kind(X[30:])) == 20
        batch = review.next(2)
        assert (review.merge(batch), review.split(batch), len(review.next(99))) == (1, 1, 57)


def test_a_later_search_is_compared_as_its_files_wrote_their_numbers(tmp_path):
    lines = [f"{k},{k * 37 % 1000:03};{'gone' if k == 9 else k * k}\n" for k in range(1, 31)]
    for name, part in ("known", lines[:2]), ("pile", lines[2:20]), ("later", lines[5:]):
        (tmp_path / f"{name}.csv").write_text("".join(["x;y\n", *part]))
    files = {"positive": tmp_path / "known.csv", "unlabeled": tmp_path / "pile.csv"}
    review = Review.create(None, **files, decimal=",", missing="gone")
    assert review.add(tmp_path / "later.csv", decimal=",") == 10


def ris(path, rows, notes):
    form = "TY  - JOUR\nTI  - {0.title}\nAB  - {0.abstract}\nDO  - {0.doi}\nN1  - {1}\nER  - \n\n"
    path.write_text("".join(map(form.format, rows.itertuples(), [*notes, *[""] * len(rows)])))
    return path


def test_other_tools_decisions_become_verdicts_and_are_not_shown(rows, tmp_path):
    votes = (
        'RAYYAN-INCLUSION: {"Ann"=>"Included", "Bob"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: mice'
    )
    notes = [
        "ASReview_irrelevant",
        "ASReview_relevant",
        "ASReview_irrelevant",
        "ASReview_irrelevant",
    ]
    pile = ris(tmp_path / "a.ris", rows.loc[[0, 2, 2, *range(3, 30)]], notes)
    with pytest.warns(InputWarning) as said:
        review = Review.create(None, positive=rows[:2], unlabeled=pile)
    messages = "\n".join(str(warning.message) for warning in said)
    assert "2 decisions from ASReview as verdicts: 1 yes, 1 no" in messages
    assert "an earlier no on 1 known positive was left out" in messages
    later = ris(tmp_path / "b.ris", rows[30:], [votes])
    with pytest.warns(InputWarning, match="2 decisions from Rayyan"):
        assert review.add(later) == 10
    review.add(later)
    assert adds_up(review)["imported"] == {"ASReview": 2, "Rayyan": 2}
    assert list(review.disagreements()["verdict_opinions"]) == ["Ann: yes; Bob: no (mice)"]
    assert not review.export("all").map(lambda cell: "RAYYAN" in str(cell)).any(axis=None)


def test_another_tools_decision_stays_with_the_record_on_which_it_was_given(rows, tmp_path):
    vote = 'RAYYAN-INCLUSION: {{"Ann"=>"{}"}}'.format
    notes = [vote("Excluded"), vote("Excluded"), vote("Included")]
    pile = ris(tmp_path / "a.ris", rows.loc[[0, 2, 2, *range(3, 30)]], notes)
    review = Review.create(None, positive=rows[:2], unlabeled=pile)
    assert (review.flow()["included"], review.flow()["excluded"]) == (3, 0)
    review.split(review.duplicates())
    verdicts = review.export("all").set_index(["file", "row"])["verdict"]
    assert [verdicts[str(pile), row] for row in (1, 2, 3)] == ["no", "no", "yes"]


def test_a_review_needs_known_positives_or_a_query_with_text(rows):
    with pytest.raises(InputError, match="known positives, or a query"):
        Review.create(None, unlabeled=rows)
    with pytest.raises(InputError, match="no column of text"):
        Review.create(None, unlabeled={"x": np.linspace(0, 1, 30)}, query="bees")


def test_an_estimator_that_the_file_cannot_hold_is_refused_before_any_row_is_read(tmp_path):
    files = {"positive": tmp_path / "absent.csv", "unlabeled": tmp_path / "absent too.csv"}
    with pytest.raises(InputError, match="cannot hold a PUClassifier; give a PUEnsemble"):
        Review.create(tmp_path / "r", **files, estimator=PUClassifier(LogisticRegression()))
    assert not list(tmp_path.iterdir())


def test_an_estimator_with_a_splitter_makes_a_review_that_opens_again(tmp_path):
    rows = customers(90).drop(columns="customer").sort_values("a", ascending=False)
    estimator = PUSVC(cv=StratifiedKFold(3))
    start = {"positive": rows[:40:2], "unlabeled": rows[1:80:2], "estimator": estimator}
    with Review.create(tmp_path / "r", **start) as review:
        assert "positive-unlabeled classifier" in review.describe_model()
        first = review.next(5)
    with Review.open(tmp_path / "r") as review:
        assert review.next(5).equals(first)
        assert all(review.reasons(first))  # The reasons and the addition use the saved fit.
        assert review.add(rows[80:]) == 10


def test_a_query_that_matches_nothing_is_not_passed_in_silence(rows):
    with pytest.warns(InputWarning, match="no word of the query"):
        Review.create(None, unlabeled=rows, query="bees")


def test_a_query_is_never_counted_or_exported(rows):
    review = Review.create(None, unlabeled=rows, query=" statins and  plaque")
    assert (review.query, review.status().n_known, len(review.export())) == (
        "statins and plaque",
        0,
        0,
    )
    assert (adds_up(review)["identified"], len(review.next(99))) == ({"unlabeled": 40}, 40)


def customers(n=60):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 3)), columns=["a", "b", "c"])
    return rows.assign(customer=[f"C{k % 30}" for k in range(n)])


def test_added_rows_of_a_known_positives_group_are_offered():
    rows, roles = customers(), {"id": "customer", "group": "customer"}
    review = Review.create(None, positive=rows[:3], unlabeled=rows[3:30], roles=roles)
    assert review.add(rows[30:33]) == 3


@pytest.mark.parametrize(("drop_overlap", "n_new"), [(True, 0), (False, 3)])
def test_added_rows_that_equal_known_positives_are_dropped_as_at_the_start(drop_overlap, n_new):
    rows = customers().drop(columns="customer").assign(id=[f"R{k}" for k in range(60)])
    review = Review.create(None, positive=rows[:3], unlabeled=rows[3:], drop_overlap=drop_overlap)
    assert review.add(rows[:3].assign(id=["x", "y", "z"])) == n_new


def test_added_documents_are_not_cut_at_commas(papers, tmp_path):
    texts, later = papers(40, 8)["abstract"].tolist(), ["cat dog, bird fish", "hen, cow pig"]
    for name, lines in (("known", texts[:3]), ("pile", texts[3:]), ("later", later)):
        (tmp_path / f"{name}.txt").write_text("\n".join(lines) + "\n")
    review = Review.create(None, positive=tmp_path / "known.txt", unlabeled=tmp_path / "pile.txt")
    assert review.add(tmp_path / "later.txt") == 2
    assert set(later) <= set(review.next(50)["text"].to_pylist())


def test_a_review_can_name_hundreds_of_rules():
    none = np.empty(0, int)
    origins, codes = Origins([], none, none, none, []).with_rules(map(str, range(300)))
    assert origins.rule_texts(codes).to_pylist() == [*map(str, range(300))]


def test_a_case_control_estimator_makes_a_case_control_review():
    rows, estimator = customers(30), PUSVC(scenario="case_control")
    start = {"positive": rows[:3], "unlabeled": rows[3:], "estimator": estimator}
    assert Review.create(None, **start).status().case_control


def test_no_column_is_lost_to_a_name_of_the_reviews_own():
    own = ["file", "input_file", "rule", "duplicate_a"]
    rows = customers(30).assign(**{name: name for name in own})
    review = Review.create(None, positive=rows[:3], unlabeled=rows[3:])
    batch = review.next(2)
    assert set(own) <= set(batch.iloc[0])
    review.merge(batch)
    pair = review.duplicates().iloc[0]
    assert [pair.tolist().count(name) for name in own] == [2] * 4
    assert pair["input_rule"] == pair["duplicate_input_rule"] == "rule"
    assert pair["duplicate_rule"] == "by hand"


def test_a_lazy_polars_frame_gives_polars_frames_and_added_frames_are_named_as_at_the_start():
    polars = pytest.importorskip("polars")
    rows = polars.DataFrame(customers(30).to_dict("list"))
    review = Review.create(None, positive=rows[:3], unlabeled=rows[3:20].lazy())
    review.add(rows[20:])
    assert isinstance(batch := review.next(30), polars.DataFrame)
    assert set(batch["file"]) == {"unlabeled", "unlabeled (2)"}


@pytest.mark.parametrize("start", ["no column", "blank", "ignored"])
def test_abstracts_that_only_a_later_search_has_are_learnt_from(papers, start):
    rows = references(papers, 40)
    first = (
        rows[:30].drop(columns="abstract")
        if start == "no column"
        else rows[:30].assign(abstract="")
    )
    roles = {"ignored": "abstract"} if start == "ignored" else {}
    review = Review.create(None, query="zebrafish statin", unlabeled=first, roles=roles)
    rows.loc[38:, "abstract"] = "zebrafish"
    review.add(rows[30:])
    assert review.roles["abstract"] == ("ignored" if roles else "text")
    (reasons,) = review.reasons({"file": ["unlabeled (2)"], "row": [10]})
    assert ("abstract" in {reason.column for reason in reasons}) == (not roles)


def test_a_query_must_be_a_string(papers):
    with pytest.raises(TypeError, match="query must be one string"):
        Review.create(None, query=["bees"], unlabeled=references(papers))
