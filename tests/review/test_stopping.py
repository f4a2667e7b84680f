"""The stopping test, alone and in a review."""


def test_a_review_stops_when_it_said_it_would(search):
    review = search.review()
    status = search.read(review, 4)
    assert (status.n_confirmed, status.can_stop) == (search.n_hidden, False)
    assert f"about {status.n_to_stop} more rows" in status.summary()
    assert not search.read(review, 1, status.n_to_stop - 1).can_stop
    status = search.read(review, 1, 1)
    assert (status.can_stop, status.stop_basis) == (True, "test")
    assert status.n_unreviewed > 150
    assert "no worse than chance" in status.summary()
    assert not review.status(recall=0.999).can_stop
    assert not review.status(confidence=0.999).can_stop


def test_rejecting_the_bottom_of_the_list_proves_nothing(search):
    review = search.review()
    search.read(review, 1)
    rows = review.next(600)
    review.record(search.answered(rows[-380:]))
    assert not review.status(recall=0.8).can_stop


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
