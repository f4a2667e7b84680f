"""The review file loses nothing, and is refused by name if it cannot be trusted."""

import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pu_svm import Review
from pu_svm.exceptions import InputError

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and limits")


@pytest.fixture
def path(search, tmp_path):
    with search.review(tmp_path / "work.pureview") as review:
        search.read(review, 1, 10)
    return tmp_path / "work.pureview"


def alter(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def n_read(path):
    with Review.open(path) as review:
        return 595 - review.status().n_unreviewed


KILLED_WHILE_WRITING = """
import os, signal, sys
from pu_svm import Review
from pu_svm._review.file.store import Store

review = Review.open(sys.argv[1])
review.record(review.next(5).assign(verdict="no"))
append = Store.append
Store.append = lambda *given: (append(*given), os.kill(os.getpid(), signal.SIGKILL))
# Long notes overflow SQLite's cache, so half of the batch is in the file itself at the kill.
review.record(review.next(50).assign(verdict="no"), note="x" * 100_000)
"""


@posix_only
def test_a_kill_keeps_what_was_recorded_and_drops_what_was_half_written(path):
    size = path.stat().st_size
    done = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path])
    assert done.returncode == -signal.SIGKILL
    assert path.stat().st_size > size + 1_000_000
    assert n_read(path) == 15
    assert os.listdir(path.parent) == [path.name]


@pytest.fixture
def limit_file_size():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size or limits[0], limits[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_loses_nothing(path, search, limit_file_size):
    with Review.open(path) as review:
        batch = search.answered(review.next(200))
        limit_file_size(path.stat().st_size)
        with pytest.raises(OSError, match="nothing was saved") as caught:
            review.record(batch, note="x" * 500)
        limit_file_size(None)
        assert caught.value.filename == str(path)
        assert review.status().n_unreviewed == 585
        assert review.record(batch) == 200
    assert n_read(path) == 210


def test_a_start_that_fails_leaves_no_file(search, tmp_path, limit_file_size):
    limit_file_size(100_000)
    with pytest.raises(OSError, match="nothing was saved"):
        search.review(tmp_path / "r")
    limit_file_size(None)
    assert not os.listdir(tmp_path)


def test_reviewers_at_the_same_time_lose_nothing(path, search):
    with Review.open(path) as watcher:
        batch = search.answered(watcher.next(24))

        def work(start):
            with Review.open(path) as own:
                for index in range(start, 24, 3):
                    (own if start else watcher).record(batch[index : index + 1], reviewer=start)

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(work, range(3)))
        assert watcher.status().n_unreviewed == 595 - 34
        assert not set(watcher.next(50)["id"]) & set(batch["id"])


def test_an_open_review_sees_rows_that_another_added(path, papers):
    with Review.open(path) as first, Review.open(path) as second:
        batch = first.next(3)
        second.add(papers(30, 5, seed=1).drop(columns="truth"))
        assert first.record(batch.assign(verdict="no")) == 3
        assert len(first.next(1000)) == 585 + 30 - 3


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("PRAGMA user_version = 3", "version 3, newer"),
        ("PRAGMA application_id = 7", "is not a review file"),
        (
            "UPDATE verdicts SET record = record + 1 WHERE number = 4",
            "damaged: line 4 of its verdicts",
        ),
        ("DELETE FROM verdicts WHERE number = 2", "damaged: line 2 of its verdicts"),
        ("DROP TABLE audits", "damaged"),
        ("DELETE FROM items WHERE name = 'marks'", "damaged: its item 'marks' is missing"),
        (
            "UPDATE items SET data = zeroblob(99) WHERE name = 'rows'",
            "damaged: .* 'rows' is altered",
        ),
    ],
)
def test_an_altered_file_is_refused_by_name(path, script, cause):
    alter(path, script)
    with pytest.raises(InputError, match=f"work.pureview: .*{cause}"):
        Review.open(path).next()


@pytest.mark.parametrize("kept", [0, 50, 5000, 0.5])
def test_a_file_cut_short_is_refused_and_left_as_it_is(path, kept):
    data = path.read_bytes()
    path.write_bytes(data := data[: int(kept * len(data)) if 0 < kept < 1 else kept])
    with pytest.raises(InputError, match=r"work.pureview: .*(damaged|not a review file)"):
        Review.open(path)
    assert path.read_bytes() == data


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "rows.csv").write_text("id,title\n" * 100)
    with pytest.raises(InputError, match=r"rows.csv: is not a review file"):
        Review.open(tmp_path / "rows.csv")


def test_any_file_name_will_do(search, tmp_path):
    search.review(tmp_path / "café #1 100%.pureview").close()
    assert os.listdir(tmp_path) == ["café #1 100%.pureview"]
    assert n_read(tmp_path / "café #1 100%.pureview") == 0
