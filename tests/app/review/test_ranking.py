"""The ranking learns from verdicts, on any kind of data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from pu_svm import Review, discover
from pu_svm._app.review import dot_products, ranker
from pu_svm._app.review.words import Words, lacking_abstracts, learn_words
from pu_svm._base.words import BLANK


def two_clusters(n=1500, seed=0):
    """The first 60 rows are positives, and so are 60 further on. 90 lookalikes are not."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "y", "z"])
    table.loc[:209, "x"] += 4
    table.loc[60:119, "y"] += 3
    table.loc[120:209, "y"] -= 3
    table["shop"] = rng.choice(["north", "south"], n)
    return table.assign(id=[f"R{i}" for i in range(n)], truth=np.arange(n) < 120)


def test_text_from_one_known_positive(papers, search_of):
    search = search_of(papers(), 1)
    review = search.review()
    at_first = search.truth[review.next(75)["id"]].sum()
    assert search.read(review, 15, 5).n_confirmed >= 57 > at_first + 10


@pytest.mark.parametrize("n_known", [1, 20])
def test_a_table_learns_what_the_known_positives_do_not_show(search_of, n_known):
    search = search_of(two_clusters(), n_known)
    review = search.review()
    at_first = search.truth[review.next(130)["id"]].sum()
    n_found = search.read(review, 13, 10).n_confirmed
    assert n_found > max(at_first + 5, 0.75 * search.n_hidden)


def test_before_any_verdict_the_list_is_that_of_discover(search_of):
    search = search_of(two_clusters(500), 40)
    ranked = discover(positive=search.known, unlabeled=search.pile).ranked
    assert list(search.review().next(30)["id"]) == list(ranked["id"][:30])


@pytest.mark.parametrize("idle", ["text", "numbers"])
def test_an_idle_column_beside_the_others_does_no_harm(papers, search_of, idle):
    if idle == "text":
        table = two_clusters().assign(remarks=papers(1500, 0)["abstract"])
    else:
        table = papers().assign(pages=np.random.default_rng(0).normal(size=600))
    search = search_of(table, 8)
    n_found = search.read(search.review(), 7, search.n_hidden // 5).n_confirmed
    assert n_found > 0.85 * search.n_hidden


def test_a_long_table_is_ranked_through_a_shortlist(search_of, monkeypatch):
    monkeypatch.setattr(ranker, "SHORTLIST", 150)
    search = search_of(two_clusters(800), 20)
    review = search.review()
    at_first = search.truth[review.next(140)["id"]].sum()
    assert search.read(review, 7, 20).n_confirmed > at_first + 5
    assert len(set(review.next(1000)["id"])) == 780 - 140


def test_the_next_rows_depend_on_the_file_alone(search, tmp_path):
    with search.review(tmp_path / "r") as review:
        search.read(review, 2, 10)
        before = (tmp_path / "r").read_bytes()
        rows = review.next(30)
        review.status()
        assert (tmp_path / "r").read_bytes() == before
        assert review.next(10, skip=20).equals(rows[20:].reset_index(drop=True))
    with Review.open(tmp_path / "r") as review:
        assert review.next(30).equals(rows)


def long_papers(papers, n):
    """With so many words in each, a review keeps the dot products between its rows."""
    rng, words = np.random.default_rng(0), [f"x{number}" for number in range(2000)]
    table = papers(n)
    more = [" ".join(rng.choice(words, 250)) for _ in range(n)]
    return table.assign(abstract=table["abstract"] + " " + more)


@pytest.mark.parametrize("query", [None, "statins and plaques"])
def test_an_open_review_ranks_to_the_last_bit_as_one_that_is_opened_anew(
    papers, search_of, query, tmp_path
):
    search, path = search_of(long_papers(papers, 700), 5), tmp_path / "r"
    with search.review(path, query=query) as review:
        steps = [
            lambda _: search.read(review, 1, 1),
            lambda _: search.read(review, 1, 60),
            lambda colleague: search.read(colleague, 1, 3),
            lambda _: review.undo(),
            lambda colleague: colleague.record(search.known[:1].assign(verdict="no")),
            lambda _: review.record(search.answered(review.next(2, skip=400))),
        ]
        for step in steps:
            with Review.open(path) as colleague:
                step(colleague)
            rows = review.next(700)
            with Review.open(path) as anew:
                assert anew.next(700).equals(rows)
                assert anew.reasons(rows[:3]) == review.reasons(rows[:3])


def test_the_kept_dot_products_change_no_row_that_is_offered(papers, search_of, monkeypatch):
    search = search_of(long_papers(papers, 700), 5)

    def offered():
        review = search.review()
        search.read(review, 6, 2)
        return [*review.export("log")["id"], *review.next(10)["id"]]

    with_products = offered()
    monkeypatch.setattr(dot_products, "MOST_PRODUCTS_PER_ENTRY", 0)
    assert offered() == with_products


def test_words_that_are_counted_in_slices_rank_as_those_counted_at_once(search, monkeypatch):
    def reasons():
        review = search.review(query="statins and plaques")
        rows = review.next(600)
        return list(rows["id"]), review.reasons(rows[:5])

    at_once = reasons()
    monkeypatch.setattr("pu_svm._app.features.encoders.terms._SLICE_BYTES", 3000)
    assert reasons() == at_once


def test_reasons_name_the_cause_in_a_table(search_of):
    search = search_of(two_clusters(), 20)
    review = search.review()
    for _ in range(2):  # of the first list, and of the ranking that has learnt
        rows = review.next(5)
        for reasons, x in zip(review.reasons(rows, 1), rows["x"], strict=True):
            assert (reasons[0].column, float(reasons[0].value)) == ("x", pytest.approx(x))
        search.read(review, 1)
    assert review.reasons(review.audit(3)) == [[], [], []]


def test_rows_come_back_in_the_kind_given_and_with_their_types(search_of, tmp_path):
    polars = pytest.importorskip("polars")
    table = two_clusters(300).assign(
        seen=pd.Timestamp("2024-05-01"), vector=[[0.5, i % 3] for i in range(300)], row=7
    )
    search = search_of(table, 3)
    rows = search.review(tmp_path / "r").next(2)
    assert list(rows)[:3] == ["file", "row", "id"]
    assert (rows["seen"][0], rows["vector"][0][0], rows["input_row"][0]) == (
        table["seen"][0],
        0.5,
        7,
    )
    assert isinstance(Review.open(tmp_path / "r").next(1), pd.DataFrame)
    assert isinstance(Review.open(tmp_path / "r", as_arrow=True).next(1), pa.Table)
    known, pile = (polars.from_pandas(part) for part in (search.known, search.pile))
    review = Review.create(None, positive=known, unlabeled=pile)
    assert review.next(2)["id"].to_list() == list(rows["id"])
    assert review.record(review.next(2).with_columns(verdict=True)) == 2


def test_reading_to_the_end(papers, search_of):
    search = search_of(papers(30, 6), 2)
    review = search.review()
    status = search.read(review, 3, 20)
    assert (status.n_left, status.n_left_interval, status.recall) == (0, (0, 0), 1)
    assert (status.can_stop, status.stop_basis) == (True, "complete")
    assert len(review.next()) == len(review.audit()) == review.checks_needed(0.1) == 0
    assert review.export("all")["probability"].sum() == 6


def test_a_query_starts_the_ranking_with_no_known_positive(papers, search_of):
    search = search_of(papers(), 0)
    review = Review.create(None, query="Statins and coronary plaques", unlabeled=search.pile)
    rows = review.next(20)
    assert search.truth[rows["id"]].all()
    assert review.reasons(rows, 1)[0][0].value in {"statin", "coronary", "plaque"}
    assert search.read(review, 15, 5).n_confirmed >= 55


def test_positives_with_no_abstract_are_not_left_to_the_end():
    """The abstracts of trials look alike, so that other trials outrank a positive's bare title."""
    rng, filler = np.random.default_rng(0), [f"w{number}" for number in range(200)]
    number = np.arange(500)
    is_positive, is_trial, is_bare = number < 30, number < 300, (number % 5 == 4) & (number > 9)
    style = [[f"{'trial' if own else 'essay'}{k}"[::-1] for k in range(20)] for own in is_trial]
    table = pd.DataFrame(
        {
            "id": number,
            "title": [
                " ".join(["statin"] * p + [*rng.choice(filler, 8)]) for p in is_positive.tolist()
            ],
            "abstract": [
                " ".join([*rng.choice(words, 30), *rng.choice(filler, 9)]) for words in style
            ],
        }
    )
    table.loc[is_bare, "abstract"] = ""
    review = Review.create(None, positive=table[:10], unlabeled=table[10:][::-1])
    places = pd.Index(review.next(500)["id"]).get_indexer(number[is_positive & is_bare])
    assert places.max() < 30  # Without the lift, one is beyond the hundredth place.


def test_bare_titles_lose_their_lift_as_they_are_rejected():
    words = Words(sparse.csr_matrix(np.ones((100, 1))), pa.array(["a"]), np.arange(100) >= 50)

    def quantile(positive, rejected):
        examples = ranker._Examples(np.r_[positive], np.r_[rejected], np.r_[99])
        return ranker._quantile_of_titles(words, examples)

    assert quantile(np.s_[:10], np.s_[10:20]) == quantile(np.s_[45:55], np.s_[:5]) == 0.5
    assert quantile(np.s_[:10], np.s_[40:58]) == pytest.approx(0.1)


def test_papers_with_no_words_come_after_the_best_and_before_the_rest(papers, search_of):
    table = papers()
    is_empty = np.arange(len(table)) % 20 == 19
    table.loc[is_empty, ["title", "abstract"]] = ""
    search = search_of(table, 10)
    places = pd.Index(search.review().next(600)["id"]).get_indexer(table["id"][is_empty])
    assert 40 < places.min() < places.max() < 150


@pytest.mark.filterwarnings("ignore:.*known positives have an abstract")
@pytest.mark.parametrize("blank", [np.s_[:2], np.s_[2:], np.s_[::2]])
def test_empty_papers_may_be_all_the_known_ones_or_all_the_others(papers, search_of, blank):
    table = papers(30, 6)
    table.loc[table.index[blank], ["title", "abstract"]] = ""
    search = search_of(table, 2)
    assert search.read(search.review(), 3, 10).n_confirmed == 4


def test_typical_papers_gain_only_if_the_positives_are_typical():
    rng, is_usual = np.random.default_rng(0), np.arange(200) < 150
    texts = [" ".join(f"w{k}" for k in rng.integers(0, 40, 20) + 40 * own) for own in is_usual]
    table = pa.table({"title": [""] * 200, "abstract": texts})
    words = learn_words(table, ["abstract"])

    def learnt(words, known):
        one = ranker.Ranker(np.isin(range(200), known), words, np.empty((200, 0)), [], None, 0, "")
        codes = np.full(200, BLANK)
        factor = one.learn(codes).typicality_factor
        assert ("likeness to the search" in one.describe(codes)) == (factor > 0)
        return factor

    of_papers = replace(words, lacks_abstract=lacking_abstracts(table, ["abstract"]))
    assert 0 < learnt(of_papers, range(10)) <= ranker.MOST_TYPICALITY
    assert learnt(of_papers, range(190, 200)) == learnt(words, range(10)) == 0


def test_the_best_unread_rows_are_not_learnt_as_negatives():
    negative, margins = np.r_[0.0, 1, np.ones(20)], np.arange(20.0)
    weights = ranker._without_likely_positives(negative, margins)
    assert list(np.flatnonzero(weights == 0)) == [0, 20, 21]


@pytest.mark.parametrize("others", [[], ["title"], ["remarks"]])
def test_the_blank_text_of_a_table_is_not_taken_for_a_missing_abstract(search_of, others):
    """Nearly every positive has a note, so the rows without one must stay at the end."""
    rng, n = np.random.default_rng(0), 1000

    def texts(length):
        return [" ".join(f"w{k}" for k in rng.integers(0, 200, length)) for _ in range(n)]

    has_note, x = rng.random(n) < 0.2, rng.normal(size=n)
    truth = rng.random(n) < np.where(has_note, 1 / (1 + np.exp(-1.5 * x)), 0.003)
    columns = {"id": range(n), "x": x, "notes": np.where(has_note, texts(30), ""), "truth": truth}
    table = pd.DataFrame(columns | {name: texts(4) for name in others})
    search = search_of(table.sort_values("truth", ascending=False, kind="stable"), 30)
    review = search.review()
    search.read(review, 1)
    assert has_note[review.next(75)["id"]].mean() > 0.9


def test_the_model_is_described_as_it_is(search, search_of):
    assert search.review().describe_model().startswith("ridge regression on the tf-idf")
    assert search_of(two_clusters(300), 3).review().describe_model().startswith("kernel ridge")
    described = search_of(two_clusters(300), 30).review().describe_model()
    assert all(part in described for part in ("kernel ridge", "boosted trees", "positive-unlab"))
