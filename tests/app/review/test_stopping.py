"""The stopping test and the forecast, alone and in a review."""

from itertools import permutations

import numpy as np
import pytest

from pu_svm import Audit, Review
from pu_svm._app.review.counting import stopping
from pu_svm._app.review.counting.reading import Reading, _chances_to_be_next


def first_stop(asked, finds, n_known=0, recall=0.95, confidence=0.95, step=25):
    """The rows read when one of the rules `asked` first says to stop."""
    for n in range(0, len(finds) + step, step):
        reading = Reading.in_order(finds[:n], len(finds), n_known)
        if stopping.first_to_pass(asked, reading, recall, confidence):
            return min(n, len(finds))


def thinning_out(seed, n_rows=3000):
    return np.random.default_rng(seed).random(n_rows) < 0.8 * np.exp(-np.arange(n_rows) / 100)


@pytest.mark.parametrize(("found", "recall", "most"), [(95, 0.95, 5), (94, 0.95, 4), (50, 1, 0)])
def test_the_most_that_may_be_missed(found, recall, most):
    assert Reading.in_order(np.ones(found, bool), 200).most_left(recall) == most


@pytest.mark.slow
def test_the_test_holds_when_it_is_asked_before_every_find():
    """Twelve of fifty positives rank at chance. The confidence is low, so that errors show."""
    rng, n_early = np.random.default_rng(0), 0
    for _ in range(400):
        finds = np.append(np.ones(38, bool), rng.permutation(2000) < 12)
        readings = (Reading.in_order(finds[:n], len(finds)) for n in np.flatnonzero(finds)[44:48])
        n_early += any(stopping.betting_test(reading, 0.95, 0.8) for reading in readings)
    assert 0.1 * 400 < n_early <= 0.2 * 400  # far fewer errors would mean needless reading


@pytest.mark.parametrize("recall", [0.7, 0.95, 1])
def test_the_totals_that_the_test_tries_stand_for_all(recall):
    for seed in range(5):
        finds = thinning_out(seed, 1000)
        reading = Reading.in_order(finds[: first_stop(stopping.TESTS, finds, 0, recall)], 1000)
        every = np.arange(reading.most_left(recall), reading.n_undecided) + 1
        assert (stopping.log_wealth(reading, recall, every) >= np.log(20)).all()


def test_the_forecast_comes_first_and_follows_what_is_asked():
    finds = thinning_out(0)
    usual = first_stop(stopping.FORECASTS, finds)
    assert finds[:usual].sum() >= 0.95 * finds.sum()
    assert usual < 0.7 * first_stop(stopping.TESTS, finds)
    for name, low, high in (("recall", 0.8, 0.99), ("confidence", 0.7, 0.999)):
        sooner, later = (first_stop(stopping.FORECASTS, finds, **{name: v}) for v in (low, high))
        assert sooner < usual < later


@pytest.mark.parametrize(("n_positive", "n_known"), [(0, 100), (4, 100), (15, 10), (100, 10)])
def test_the_forecast_is_silent_when_the_order_is_random(n_positive, n_known):
    for seed in range(20):
        finds = np.random.default_rng(seed).permutation(1000) < n_positive
        assert first_stop(stopping.FORECASTS, finds, n_known) > 900


def test_a_new_rule_is_one_function_and_one_line(search, monkeypatch):
    def twenty_rejections(reading, recall, confidence):
        return len(reading.codes) + reading.n_more >= 20 + reading.n_found - reading.n_known

    review = search.review()
    assert not search.read(review, 1, 10).probably_done
    monkeypatch.setitem(stopping.FORECASTS, "twenty", twenty_rejections)
    assert review.status().n_to_probably_done == 20
    monkeypatch.setitem(stopping.TESTS, "twenty", twenty_rejections)
    review.record(review.next(20).assign(verdict="no"))
    assert review.status().stop_basis == "twenty"


def test_a_review_stops_when_it_said_it_would(search):
    review = search.review()
    status = search.read(review, 4)
    assert (status.n_confirmed, status.can_stop) == (search.n_hidden, False)
    assert f"about {status.n_to_stop} more rows" in status.summary()
    assert status.n_since_last_find == np.argmax(review.export("log")["verdict"][::-1] == "yes")
    assert not search.read(review, 1, status.n_to_probably_done - 1).probably_done
    status = search.read(review, 1, 1)
    assert (status.probably_done, status.can_stop) == (True, False)
    assert "no guarantee" in status.paragraphs()["record"]
    assert not search.read(review, 1, status.n_to_stop - 1).can_stop
    status = search.read(review, 1, 1)
    assert (status.can_stop, status.probably_done, status.stop_basis) == (True, True, "test")
    assert status.n_unreviewed > 150
    assert "no worse than chance" in status.summary()
    assert not review.status(recall=0.999).can_stop
    assert not review.status(confidence=0.999).can_stop


def test_rejecting_the_bottom_of_the_list_proves_nothing(search):
    review = search.review()
    search.read(review, 1)
    rows = review.next(600)
    review.record(search.answered(rows[-380:]))
    assert not review.status(recall=0.8).probably_done


def test_a_batch_sorted_by_verdict_counts_as_it_was_ranked(search):
    statuses = []
    for order in (True, False):
        review = search.review()
        review.record(search.answered(review.next(250)).sort_values("verdict", ascending=order))
        statuses.append(review.status().n_to_stop)
    assert statuses[0] == statuses[1]


def test_unsure_rows_could_be_the_missing_positives(search):
    review = search.review()
    doubted = review.next(10)
    review.record(doubted.assign(verdict="unsure"))
    status = search.read(review, 5, 100)
    assert (status.can_stop, status.n_to_stop, status.n_unsure) == (False, 10, 10)
    assert status.n_left_interval[1] >= 10
    review.record(search.answered(doubted))
    assert review.status().can_stop


def test_a_later_search_must_be_read_too(search, papers):
    review = search.review()
    assert search.read(review, 5, 100).can_stop
    assert review.add(papers(100, 20, seed=1).drop(columns="truth")) == 100
    status = review.status()
    assert not status.can_stop
    assert status.n_left_interval[1] > 15
    assert (review.next(20)["id"] < "S1-0020").all()
    assert review.next(20)["id"].str.startswith("S1").all()


def test_rows_to_stop_are_kept_to_after_rows_are_added(search, papers):
    review = search.review()
    search.read(review, 5, 100)
    review.add(papers(150, 0, seed=1).drop(columns="truth"))
    status = review.status()
    assert not status.probably_done
    review.record(review.next(status.n_to_stop).assign(verdict="no"))
    assert review.status().stop_basis == "test"


def test_a_few_added_rows_need_only_be_read_themselves(search, papers):
    review, added = search.review(), papers(8, 0, seed=1).drop(columns="truth")
    search.read(review, 5, 100)
    review.add(added)
    assert not review.status().can_stop
    review.record({"id": added["id"], "verdict": ["no"] * 8})
    assert review.status().can_stop


def unlike_any(n):
    """Rows that the ranking knows nothing of."""
    words = [f"zebra{number} okapi{number}" for number in range(n)]
    return {"id": [f"Z{number}" for number in range(n)], "title": words, "abstract": words}


@pytest.mark.parametrize("n_added", [1, 3])
@pytest.mark.parametrize("n_read", [500, 595])
def test_old_finds_do_not_cover_a_later_search(search, n_read, n_added):
    review = search.review()
    assert search.read(review, 5, n_read // 5).n_may_miss == 3
    review.add(unlike_any(n_added))
    status = review.status()
    assert (status.can_stop, status.probably_done, status.n_to_stop) == (False, False, n_added)
    batch = review.next(n_added)
    assert set(batch["id"]) == set(unlike_any(n_added)["id"])
    review.record(batch.assign(verdict="no"))
    assert review.status().can_stop


def test_a_search_that_is_added_before_any_reading_is_part_of_the_first(search):
    review = Review.create(None, positive=search.known, unlabeled=search.pile[:500])
    review.add(search.pile[500:])
    status = search.read(review, 5, 100)
    assert (status.can_stop, status.n_unreviewed) == (True, 95)


def test_an_unsure_row_of_a_later_search_must_be_decided(search):
    review = search.review()
    search.read(review, 5, 100)
    review.add(unlike_any(1))
    review.record({"id": ["Z0"], "verdict": ["unsure"]})
    assert (review.status().can_stop, review.status().n_to_stop) == (False, 1)


@pytest.mark.parametrize("by_audit", [False, True])
def test_a_later_search_can_pass_by_its_own_finds_before_it_is_all_read(search, papers, by_audit):
    review, later = search.review(), papers(600, 100, seed=1)
    search.read(review, 5, 119)
    review.add(later.drop(columns="truth"))
    review.record(review.next(100).assign(verdict="yes"))
    assert not review.status(recall=0.9).can_stop
    review.record((review.audit(350) if by_audit else review.next(350)).assign(verdict="no"))
    status = review.status(recall=0.9)
    assert (status.can_stop, status.n_unreviewed) == (True, 150)


@pytest.mark.parametrize("recall", [0.8, 0.95])
@pytest.mark.parametrize(
    ("n_read", "sizes"), [(60, [40]), (100, [300]), (180, [5]), (400, [30, 5])]
)
def test_the_rows_to_stop_are_enough_in_batches_of_any_size(search, papers, n_read, sizes, recall):
    for size in (40, 1000):
        review = search.review()
        search.read(review, 2, n_read // 2)
        for seed, n in enumerate(sizes, 1):
            review.add(papers(n, 0, seed=seed).drop(columns="truth"))
        n_to_stop = review.status(recall).n_to_stop
        for start in range(0, n_to_stop, size):
            review.record(review.next(min(size, n_to_stop - start)).assign(verdict="no"))
        assert review.status(recall).can_stop


@pytest.mark.parametrize("how", ["skipped", "left blank", "of a later search"])
def test_rows_that_were_passed_over_forbid_a_stop_until_they_are_read(search, papers, how):
    review, truth = search.review(), search.truth
    if how == "of a later search":
        search.read(review, 1, 150)
        later = papers(12, 12, seed=1)
        review.add(later.drop(columns="truth"))
        truth = truth.combine_first(later.set_index("id")["truth"])

    def answered(batch):
        return batch.assign(verdict=np.where(truth[batch["id"]], "yes", "no"))

    while review.status().n_unreviewed > 100:
        batch = answered(review.next(112))
        batch.loc[:11, "verdict"] = ""
        review.record(batch if how == "left blank" else batch[12:])
        assert not review.status().probably_done
    if how != "of a later search":
        assert review.status().n_passed_over == 12
        assert "Begin with the 12 rows" in review.status().summary()
        assert search.read(review, 1, 12).can_stop


def test_an_unsure_row_does_not_hide_the_reading_to_do(search):
    review = search.review()
    review.record(review.next(5).assign(verdict=["yes"] * 4 + ["unsure"]))
    status = review.status()
    assert 100 < status.n_to_probably_done <= status.n_to_stop <= status.n_unreviewed
    assert f"about {status.n_to_stop} more rows" in status.summary()


def test_a_status_follows_from_the_file_alone(search, tmp_path):
    statuses = []
    for reopens in (False, True):
        review = search.review(path := tmp_path / f"{reopens}.pureview")
        batch = search.answered(review.next(40))
        for start in range(0, 40, 5):
            review.record(batch[start : start + 5])
            if reopens:
                review.close()
                review = Review.open(path)
        statuses.append(review.status())
        review.close()
    assert statuses[0] == statuses[1]


def test_an_audit_states_the_chances_of_its_draw():
    """Two of 3 rows and two of 6, in every order. Each unseen row's chance is counted."""
    strata = np.repeat([0, 1], [3, 6])
    orders = np.array([rows for rows in permutations(range(9), 4) if strata[[*rows]].sum() == 2])
    for rows in orders[::50]:
        least, at_risk = _chances_to_be_next(Audit(rows, strata, np.zeros(2)))
        for n, row in enumerate(rows):
            following = orders[(orders[:, :n] == rows[:n]).all(axis=1), n]
            chances = np.bincount(following, minlength=9) / len(following)
            assert least[n] == pytest.approx(np.delete(chances, rows[:n]).min())
            assert at_risk[n] * chances[row] == pytest.approx(least[n])


def test_audit_after_audit_is_one_chance_to_err_in_all(search):
    """One positive that looks like any other row is missed as often as a row is left unread."""
    review = search.review()
    while not (status := review.status(recall=1, confidence=0.6)).can_stop:
        sample = review.next(600).sample(50, random_state=0)
        review.record(sample.assign(verdict="no"), random_sample=True)
    assert status.stop_basis == "audit"
    assert status.n_unreviewed <= 0.4 * status.n_pile


@pytest.fixture
def all_found(search):
    review = search.review()
    assert search.read(review, 4).n_confirmed == search.n_hidden
    return review


def test_an_audit_can_end_a_review_alone(search, all_found):
    all_found.record(search.answered(all_found.audit(460)))
    status = all_found.status()
    assert (status.can_stop, status.stop_basis) == (True, "audit")


def test_the_rows_of_audits_and_of_reading_add_up(search, all_found):
    before = all_found.status().n_to_stop
    all_found.record(search.answered(all_found.audit(200)[:150]))
    all_found.close_audit()
    status = all_found.status()
    assert status.n_to_stop < before - 100
    assert not search.read(all_found, 1, status.n_to_stop - 1).can_stop
    assert search.read(all_found, 1, 1).stop_basis == "test"


def test_a_row_that_an_audit_passes_over_ends_its_evidence_until_it_is_read(search, all_found):
    batch = search.answered(all_found.audit(460))
    all_found.record(batch.drop(batch.index[5]))
    all_found.close_audit()
    assert not all_found.status().can_stop
    all_found.record(batch)
    assert all_found.status().can_stop


def test_an_audit_is_no_evidence_on_rows_that_were_added_while_it_was_open(
    search, all_found, papers
):
    batch = search.answered(all_found.audit(460))
    all_found.add(papers(12, 12, seed=1).drop(columns="truth"))
    all_found.record(batch)
    assert not all_found.status().can_stop


def test_the_order_of_a_sample_of_your_own_does_not_matter(search):
    sample, to_stop = search.answered(search.pile.sample(450, random_state=0)), []
    for ascending in (True, False):
        review = search.review()
        review.record(sample.sort_values("verdict", ascending=ascending), random_sample=True)
        to_stop.append(review.status(recall=0.8).n_to_stop)
    assert to_stop[0] == to_stop[1] > 0


def test_the_range_of_an_audit_is_only_a_forecast(search):
    review = search.review()
    review.record(search.answered(review.audit(300)))
    status = search.read(review, 1, 15)
    recall = status.recall_interval[0] - 0.001
    status = review.status(recall)
    assert (status.probably_done, status.can_stop) == (True, False)
    assert "By the audit's range" in status.summary()
