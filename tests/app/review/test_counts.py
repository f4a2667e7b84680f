"""The positives left in a review: by its model, and by its audits."""

import numpy as np
import pandas as pd
import pytest
from pu.test_selection import easy_labels
from scipy.special import expit

from pu_svm import PUSVC, Review
from pu_svm.exceptions import InputError


@pytest.fixture(scope="module")
def biased(search_of):
    """Classes that overlap, where only the plainest positives are known."""
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(size=1500))[::-1]
    truth = rng.random(1500) < expit(3 * x - 4) + 0.02
    table = pd.DataFrame({"id": [f"R{i}" for i in range(1500)], "x": x, "truth": truth})
    return search_of(table.sort_values("truth", ascending=False, kind="stable"), 5)


@pytest.fixture(scope="module")
def fresh(biased, tmp_path_factory):
    """Gives a new copy of one review, after some ranked reading."""
    folder = tmp_path_factory.mktemp("biased")
    with biased.review(folder / "first") as review:
        biased.read(review, 1, 30)

    def fresh():
        (folder / "copy").write_bytes((folder / "first").read_bytes())
        return Review.open(folder / "copy")

    return fresh


def holds(search, status):
    low, high = status.n_left_interval
    return low <= search.n_hidden - status.n_confirmed <= high


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_the_first_range_allows_that_the_known_positives_are_the_easier_ones():
    X, known, truth = easy_labels(power=8)
    table = pd.DataFrame(X, columns=[*"abcd"]).assign(label=known)
    low, high = Review.create(None, table, estimator=PUSVC()).status().n_left_interval
    narrow = Review.create(None, table, estimator=PUSVC(selection="random")).status()
    assert low <= narrow.n_left_interval[1] < (truth & ~known).sum() <= high


def test_without_an_audit_the_count_follows_the_verdicts(search):
    review = search.review()
    assert "cannot be told yet" in review.status().summary()
    statuses = [search.read(review, 1, 40) for _ in range(8)]
    # After one batch nothing shows yet that there is a second kind; only an audit could.
    assert all(holds(search, status) for status in statuses[1:])
    assert {status.basis for status in statuses} == {"model"}
    assert statuses[1].n_left > 8
    assert statuses[-1].n_left < 1
    assert 0 < statuses[-1].n_left_interval[1] < 8
    assert "rests on a model" in statuses[-1].summary()


def test_finds_that_keep_coming_keep_the_count_up(biased):
    review = biased.review()
    statuses = [biased.read(review, 1, 100) for _ in range(10)]
    assert sum(holds(biased, status) for status in statuses) >= 8
    assert statuses[-1].n_left > 3


@pytest.mark.slow
def test_an_audit_holds_through_further_reading_and_a_second_audit(biased, fresh):
    held, high_ends = [], []
    for seed in range(20):
        with fresh() as review:
            review.record(biased.answered(review.audit(150, random_state=seed)))
            statuses = [review.status(), biased.read(review, 1, 200)]
            review.record(biased.answered(review.audit(150, random_state=seed)))
            statuses.append(review.status())
        assert {status.basis for status in statuses} == {"audit"}
        held.append([holds(biased, status) for status in statuses])
        high_ends.append([status.n_left_interval[1] for status in statuses])
    assert np.sum(held, axis=0).min() >= 17  # a 95% range may miss
    assert np.median(np.diff(high_ends), axis=0).max() < -30


def test_two_audits_tell_more_than_the_second_alone(biased, fresh):
    with fresh() as review:
        widths = []
        for _ in range(2):
            review.record(biased.answered(review.audit(100)))
            widths.append(np.ptp(review.status().n_left_interval))
    assert widths[1] < 0.8 * widths[0]


def test_recall_and_probabilities_follow_the_audit(biased, fresh):
    with fresh() as review:
        batch = review.audit(200)
        assert list(batch)[:5] == ["file", "row", "id", "x", "verdict"]
        assert "probability" not in batch
        review.record(biased.answered(batch))
        status, rows = review.status(), review.export("all")
    found = status.n_known + status.n_confirmed
    assert status.recall == pytest.approx(found / (found + status.n_left))
    assert status.recall_interval[0] == pytest.approx(found / (found + status.n_left_interval[1]))
    unread = rows["probability"][rows["verdict"] == ""]
    assert unread.sum() == pytest.approx(status.n_left, rel=1e-3)
    assert unread.is_monotonic_decreasing


def test_an_unfinished_audit(biased, fresh):
    with fresh() as review:
        batch = review.audit(200)
        assert review.audit(200).equals(batch)
        review.record(biased.answered(batch[:5]))
        assert review.status().basis == "model"
        review.record(biased.answered(batch[5:90]))
        status = review.status()
        assert (status.basis, status.n_audit_waiting, status.can_stop) == ("audit", 110, False)
        assert holds(biased, status)
        # Were its likeliest rows answered out of turn, the sample would no longer be random.
        assert not set(review.next(300)["id"]) & set(batch["id"])
        assert list(review.next(2000)["id"][-110:]) == list(batch["id"][90:])
        review.close_audit()
        assert set(review.next(100)["id"]) & set(batch["id"])
        status = biased.read(review, 1, 100)
        assert status.audits[0]["n_answered"] == 90
        assert holds(biased, status)


def test_a_plain_sample_that_the_user_drew(biased, fresh):
    sample = biased.answered(biased.pile.sample(300, random_state=0))[["id", "verdict"]]
    with fresh() as review:
        new = sample[~sample["id"].isin(review.export("log")["id"])]
        for _ in range(2):
            review.record(sample, random_sample=True)
        status = review.status()
    assert [(audit["kind"], audit["n_rows"]) for audit in status.audits] == [("plain", len(new))]
    assert status.n_left == pytest.approx((new["verdict"] == "yes").mean() * status.n_unreviewed)
    assert status.basis == "audit"
    assert holds(biased, status)


def test_an_audit_does_not_cover_rows_added_later(biased, fresh):
    with fresh() as review:
        review.record(biased.answered(review.audit(200)))
        before = review.status()
        review.add(
            pd.DataFrame({"id": [f"N{i}" for i in range(300)], "x": np.linspace(-2, 3, 300)})
        )
        assert review.status().basis == "model"
        assert review.status().n_left > before.n_left + 10
        batch = review.audit(100)
        assert batch["id"].str.startswith("N").any()
        review.record(batch.assign(verdict=batch["x"] > 1.3))
        assert review.status().basis == "audit"


def test_rows_are_drawn_singly_so_groups_need_no_correction(search_of):
    rng = np.random.default_rng(0)
    family = np.repeat(np.arange(150), 8)
    x = np.linspace(2.5, -2.5, 150)[family] + rng.normal(0, 0.2, 1200)
    truth = (family < 30) | (family % 25 == 0)
    table = pd.DataFrame({"id": [f"R{i}" for i in range(1200)], "family": family, "x": x})
    search, n_held = search_of(table.assign(truth=truth), 8), 0
    for seed in range(10):
        review = search.review(roles={"group": "family"})
        review.record(search.answered(review.audit(150, random_state=seed)))
        n_held += holds(search, review.status())
    assert n_held >= 9


@pytest.mark.parametrize("n_known", [3, 30])
def test_under_case_control_recall_is_of_the_pile_alone(biased, n_known):
    known = biased.pile[biased.truth[biased.pile["id"]].to_numpy()][:n_known]
    review = Review.create(None, positive=known, unlabeled=biased.pile, scenario="case_control")
    status = review.status()
    assert (status.n_unreviewed, status.recall) == (len(biased.pile), 0)
    review.record(biased.answered(review.audit(200)))
    status = review.status(confidence=0.999)
    assert holds(biased, status)
    assert status.recall == pytest.approx(status.n_confirmed / (status.n_confirmed + status.n_left))


def test_an_audit_that_meets_no_positive_gives_only_a_bound(papers, search_of):
    search = search_of(papers(n=2000, n_positive=6), 5)
    review = search.review()
    review.record(review.audit(40).assign(verdict="no"))
    status = review.status()
    assert status.n_left == 0
    assert f"from 0 to {status.n_left_interval[1]}, so recall is at least" in status.summary()


@pytest.mark.parametrize("first", ["yes", "no"])
def test_an_audit_that_is_answered_by_verdict_does_not_mislead(biased, fresh, first):
    with fresh() as review:
        batch = biased.answered(review.audit(300))
        review.record(batch[batch["verdict"] == first])
        status = review.status(recall=0.5)
        assert not status.can_stop
        assert status.basis == "model" or (holds(biased, status) and "Passing" in status.summary())
        review.record(batch)
        assert review.status().audits[0]["n_skipped"] == 0


def test_finds_that_overtake_an_audit_do_not_bring_the_count_to_zero(search):
    review = search.review()
    review.record(review.audit(30).assign(verdict="no"))  # as if it had been unlucky
    status = search.read(review, 1, 15)
    assert status.basis == "audit"
    assert 2 < status.n_left < status.n_left_interval[1]


def test_an_audit_keeps_its_worth_when_rows_are_added(biased, fresh):
    def more(n, name):
        return pd.DataFrame({"id": [f"{name}{i}" for i in range(n)], "x": np.linspace(-3, -2, n)})

    with fresh() as review:
        review.record(biased.answered(review.audit(400)))
        width = np.ptp(review.status().n_left_interval)
        review.add(more(2, "A"))
        assert review.status().basis == "audit"
        review.add(more(30, "B"))
        batch = review.audit(25)
        review.record(batch.assign(verdict=batch["id"].map(biased.truth).eq(True)))
        assert np.ptp(review.status().n_left_interval) < 1.2 * width + 32


def test_an_audit_with_only_its_yeses_filled_in_does_not_raise_the_count(biased, fresh):
    with fresh() as review:
        before, batch = review.status(), biased.answered(review.audit(300))
        review.record(batch.replace({"verdict": {"no": ""}}))
        status = review.status()
    assert status.basis == "model"
    assert status.n_left < before.n_left
    assert "the noes as well as the yeses" in status.summary()


def test_the_count_follows_the_finds_of_a_later_search(search, papers, search_of):
    review, later = search.review(), search_of(papers(200, 80, seed=1), 0)
    search.read(review, 2, 200)
    review.add(later.pile)
    status = later.read(review, 2, 20)
    assert status.n_confirmed == search.n_hidden + 40
    assert status.n_left_interval[0] <= 40 <= status.n_left_interval[1]


@pytest.fixture(scope="module")
def regions(papers, search_of):
    table = papers(500, 120)
    table["region"] = np.resize(["north", "north", "south", None], 500)
    table.loc[400:, "region"] = "west"  # which has no positive
    return search_of(table, 4)


def test_counts_by_segment_hold_and_add_up(regions):
    review = regions.review()
    review.record(regions.answered(review.audit(200)))
    regions.read(review, 1, 10)
    counts, unread = review.count_by("Region", confidence=0.99), review.next(500)
    true = unread["id"].map(regions.truth).groupby(unread["region"], dropna=False).sum().to_numpy()
    assert list(counts) == ["region", "n_left", "low", "high"]
    assert counts["region"].fillna("none").tolist() == ["north", "south", "west", "none"]
    assert ((counts["low"] <= true) & (true <= counts["high"])).all()
    assert counts["n_left"].sum() == pytest.approx(review.status().n_left)
    assert counts["low"][0] > 0
    assert counts["n_left"][2] < 1 < counts["high"][2] < 30


def segments_hold(search, review, column):
    counts, unread = review.count_by(column), review.next(10_000)
    true = unread["id"].map(search.truth).groupby(unread[column]).agg(["sum", "size"])
    counts = counts.set_index(column).join(true)
    assert counts["sum"].between(counts["low"], counts["high"]).all()
    return counts["high"] / counts["size"]


def test_with_no_audit_a_segment_holds_though_its_positives_rank_last(search_of):
    rng = np.random.default_rng(0)
    is_far, truth = np.arange(1200) >= 600, np.arange(1200) % 600 < 90
    x = rng.normal(size=1200) + np.where(is_far, -3, 3) * truth
    table = pd.DataFrame({"id": [f"R{i}" for i in range(1200)], "x": x, "truth": truth})
    search = search_of(table.assign(site=np.where(is_far, "far", "near")), 20)
    review = search.review(roles={"ignored": "site"})
    assert segments_hold(search, review, "site").tolist() == [1, 1]
    for _ in range(3):
        search.read(review, 1, 200)
        shares = segments_hold(search, review, "site")
    assert shares["far"] == 1
    assert shares["near"] < 0.35


def test_with_no_audit_a_segment_holds_the_rows_that_were_passed_over(regions):
    review = regions.review()
    review.record(regions.answered(review.next(490)[30:]))
    counts, unread = review.count_by("file"), review.next(500)
    assert counts["high"][0] >= regions.truth[unread["id"]].sum() == 30


def test_counts_by_segment_at_the_edges(regions):
    review = regions.review()
    counts = review.count_by("file")
    assert counts["n_left"].tolist() == [pytest.approx(review.status().n_left)]
    with pytest.raises(InputError, match="496 different values"):
        review.count_by("id")
    with pytest.raises(InputError, match="no column 'county'"):
        review.count_by("county")
    regions.read(review, 1, 500)
    assert not review.count_by("region")[["n_left", "low", "high"]].to_numpy().any()
