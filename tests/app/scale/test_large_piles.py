"""With no flag a large pile is streamed and sampled. The limits are lowered to suit a test."""

import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from pu_svm import PUSVC, discover, fit_files
from pu_svm._app.dataset import opening, sampling
from pu_svm._app.dataset import pile as passes
from pu_svm._app.dataset.dataset import RowFilter
from pu_svm._app.jobs import estimators


@pytest.fixture
def small_limits(monkeypatch):
    for name, size in (("LEAST_UNLABELED", 1500), ("MOST_UNLABELED", 3000), ("MOST_KNOWN", 500)):
        monkeypatch.setattr(sampling, name, size)
    monkeypatch.setattr(opening, "HELD_BYTES", 10_000)
    monkeypatch.setattr(passes, "ROWS_WORTH_SHARING", 0)


def run(folder, n_threads=1, **options):
    files = {"positive": folder / "known.parquet", "unlabeled": folder / "pile"}
    return discover(**files, estimator=PUSVC(n_threads=n_threads), **options)


def test_every_row_is_ranked_and_counted_from_a_sample(pile, small_limits):
    folder, frame = pile
    found, still_open = run(folder), frame[frame.label == 0].set_index("id")
    assert len(found.model.hidden_proba_) == 3000 + 500 < len(frame)
    ranked = found.ranked.to_pandas()
    assert sorted(ranked.id) == sorted(still_open.index)
    assert roc_auc_score(still_open.truth[ranked.id], ranked.score) > 0.99
    assert found.n_hidden == pytest.approx(still_open.truth.sum(), rel=0.1)
    assert found.model.c_ == pytest.approx(0.25, rel=0.1)
    assert found.facts["n_positive"] == frame.label.sum()
    assert [row.id for row in found.top_rows(reasons=0)] == ranked.id[:25].tolist()


def test_chunks_are_shared_among_threads_with_the_same_result(pile, small_limits, monkeypatch):
    alone, threads, sort = run(pile[0]).ranked, set(), RowFilter.sort

    def sort_and_note(self, rows):
        threads.add(threading.current_thread())
        return sort(self, rows)

    monkeypatch.setattr(RowFilter, "sort", sort_and_note)
    assert run(pile[0], n_threads=2, top=300).ranked.equals(alone[:300])
    assert threads - {threading.main_thread()}


@pytest.mark.parametrize("top", [None, 30])
def test_the_best_rows_are_found_among_more_chunks_than_are_shown(pile, small_limits, top):
    known, rest = (pile[1][pile[1].label == s].drop(columns=["label", "truth"]) for s in (1, 0))
    parts = [rest[start : start + 20] for start in range(0, 1000, 20)]
    found = discover(positive=known[:100], unlabeled=parts, estimator=PUSVC(C=1.0, cv=2), top=top)
    assert [row.id for row in found.top_rows(reasons=0)] == found.ranked.id[:25].tolist()


def test_a_positive_in_the_pile_is_merged_though_the_sample_missed_it(pile, small_limits):
    frame = pile[1].drop(columns=["label", "truth"])
    known, rest = frame[pile[1].label == 1], frame[pile[1].label == 0]
    found = discover(positive=known, unlabeled=pd.concat([rest, known[:1]]), estimator=PUSVC(C=1.0))
    assert (found.facts["n_merged"], len(found.ranked)) == (1, len(rest))


def test_fit_files_holds_every_row_unless_it_is_told_otherwise(pile, small_limits):
    model = fit_files(pile[0] / "table.csv", estimator=PUSVC(C=1.0, cv=2))
    assert len(model.hidden_proba_) == len(pile[1])


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@pytest.mark.parametrize("change", ["one more row", "idle text", "wide category"])
def test_the_svm_alone_never_turns_linear_on_a_table(monkeypatch, change):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(800, 2)), columns=["a", "b"])
    truth = np.hypot(table.a, table.b) < 0.8
    table["label"] = truth & (rng.random(800) < 0.5)
    if change == "one more row":
        monkeypatch.setattr(estimators, "MOST_ROWS_FOR_EXACT_KERNEL", 799)
        monkeypatch.setattr(estimators, "MOST_LANDMARKS", 100)
    elif change == "idle text":
        table["note"] = [" ".join(f"w{k}" for k in rng.integers(40, size=5)) for _ in truth]
    else:
        table["city"] = [f"c{k}" for k in rng.integers(320, size=800)]
    found = discover(table, learner="svm")
    assert (found.facts["kernel"], bool(found.facts["nystroem"])) == (
        "rbf",
        change == "one more row",
    )
    assert roc_auc_score(truth[found.ranked.row - 1], found.ranked.score) > 0.95
