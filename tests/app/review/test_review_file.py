"""The review file loses nothing, and is refused by name if it cannot be trusted."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from pu_svm import Review
from pu_svm.exceptions import InputError

FIXTURES = Path(__file__).parents[2] / "fixtures"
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
from pu_svm._app.review.file.store import Store

review = Review.open(sys.argv[1])
review.record(review.next(5).assign(verdict="no"))
append = Store.append
Store.append = lambda *given: (append(*given), os.kill(os.getpid(), signal.SIGKILL))
# Long notes overflow SQLite's cache, so half of the batch is in the file itself at the kill.
review.record(review.next(50).assign(verdict="no"), note="x" * 100_000)
"""


@posix_only
@pytest.mark.slow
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
        ("PRAGMA user_version = 4", "version 4, newer"),
        ("PRAGMA application_id = 7", "is not a review file"),
        (
            "UPDATE events SET place = place + 1 WHERE number = 4",
            "damaged: line 4 of its events",
        ),
        ("DELETE FROM events WHERE number = 2", "damaged: line 2 of its events"),
        ("DROP TABLE events", "damaged"),
        ("DROP TABLE holds; CREATE VIEW holds AS SELECT 1", "the SQL view 'holds'"),
        ("CREATE TRIGGER mine AFTER INSERT ON events BEGIN SELECT 1; END", "trigger 'mine'"),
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


def test_a_users_own_view_does_no_harm(path):
    alter(path, "CREATE VIEW mine AS SELECT * FROM events")
    assert n_read(path) == 10


@pytest.mark.parametrize("put_back", [shutil.copy, os.replace])
def test_a_copy_that_takes_the_place_of_an_open_review_is_followed(path, search, put_back):
    def say_no(review, row):
        review.record(rows[row : row + 1].assign(verdict="no"))

    with Review.open(path) as review, Review.open(shutil.copy(path, f"{path}.copy")) as copy:
        rows = review.next(4)
        say_no(review, 0), say_no(copy, 1)  # so the two are as long, and end alike
        say_no(review, 2), say_no(copy, 2)
        review.status()
        put_back(f"{path}.copy", path)
        say_no(review, 3)
        assert list(review.export("log")["id"][10:]) == list(rows["id"][1:])
    assert n_read(path) == 13


def test_a_review_that_was_moved_says_so(path):
    with Review.open(path) as review:
        batch = review.next(1).assign(verdict="no")
        moved = path.rename(path.with_name("moved"))
        with pytest.raises(InputError, match="moved or deleted, so nothing was saved"):
            review.record(batch)
        assert not path.exists()
        moved.rename(path)
        assert review.record(batch) == 1


def interrupt(call, n_calls):
    """Raise Ctrl-C's error in a later function call. A notebook keeps it, with all its frames."""

    def trace(frame, event, argument):
        nonlocal n_calls
        if "._app.review" in frame.f_globals.get("__name__", "") and not (n_calls := n_calls - 1):
            raise KeyboardInterrupt

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt as error:
        return error
    finally:
        sys.settrace(earlier)


@pytest.mark.slow
def test_after_ctrl_c_at_any_point_a_review_still_agrees_with_its_file(papers, search_of, tmp_path):
    search_of(papers(30, 6), 2).review(tmp_path / "base").close()
    with Review.open(shutil.copy(tmp_path / "base", tmp_path / "added")) as review:
        review.add(papers(10, 2, seed=1).drop(columns="truth"))
        review.record(review.next(1).assign(verdict="yes"))
        batch = review.next(2).assign(verdict="no")
    for n_calls in range(1, 400, 7):
        with Review.open(path := shutil.copy(tmp_path / "base", tmp_path / "work")) as review:
            shutil.copy(tmp_path / "added", path)
            kept = interrupt(lambda: review.record(batch), n_calls)
            review.record(batch)
            with Review.open(path) as fresh:
                assert review.flow() == fresh.flow()
                assert (fresh.flow()["excluded"], fresh.flow()["not_screened"]) == (2, 35)
        if kept is None:
            break
    assert n_calls > 100


@posix_only
def test_ctrl_c_ends_the_wait_for_another_program(path):
    with Review.open(path) as review, closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        usual = signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        began = time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            review.undo()
        signal.signal(signal.SIGINT, usual)
        assert time.monotonic() - began < 60  # the wait itself is twice as long


KILLED_WHILE_STARTING = """
import os, signal, sys
from pu_svm import Review
from pu_svm._app.review.file.store import Store

Store.append = lambda *given: (print(flush=True), input(), os.kill(os.getpid(), signal.SIGKILL))
Review.create(sys.argv[1], positive={"x": [0.5, 0.7]}, unlabeled={"x": [k / 7 for k in range(30)]})
"""


@posix_only
@pytest.mark.slow
def test_the_next_start_clears_a_killed_starts_draft_but_not_a_running_ones(search, tmp_path):
    command = [sys.executable, "-c", KILLED_WHILE_STARTING, tmp_path / "killed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        search.review(tmp_path / "first").close()
        assert len(os.listdir(tmp_path)) == 2
        other.communicate(b"\n")
    search.review(tmp_path / "second").close()
    assert sorted(os.listdir(tmp_path)) == ["first", "second"]


@pytest.fixture(params=[1, 2])
def version(request):
    return request.param


@pytest.fixture
def old(tmp_path, version):
    return Path(shutil.copy(FIXTURES / f"review-version-{version}/mixed.pureview", tmp_path))


def version_of(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def whole(path):
    with Review.open(path) as review:
        return review.export("log"), review.waiting(), review.status(), review.flow()


def test_an_old_file_is_changed_by_the_first_write_and_by_no_read(old):
    data = old.read_bytes()
    before = whole(old)
    assert old.read_bytes() == data
    with Review.open(old) as review:
        review.set_preferences({})
    assert (version_of(old), whole(old)) == (3, before)


def test_an_old_file_opens_where_it_cannot_be_written(old, monkeypatch):
    data = old.read_bytes()
    # Permissions do not stop root, so the file is opened as SQLite opens a read-only one.
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda name, **options: connect(name.replace("=rw", "=ro"), **options)
    )
    with Review.open(old) as review:
        batch = review.next(2, reviewer="ann")
        with pytest.raises(PermissionError, match="read-only, so nothing was saved"):
            review.record({"id": batch["id"], "verdict": ["no", "no"]})
        assert review.next(2, reviewer="ann", double_screen=False).equals(batch)
        assert len(review.next(2, reviewer="ann", double_screen=True)) == 2
    assert old.read_bytes() == data


KILLED_WHILE_MIGRATING = """
import os, signal, sys
from pu_svm import Review
from pu_svm._app.review.file.store import Store

def die(store, log, lines):
    store.put("more than SQLite's cache holds", bytes(5_000_000))
    os.kill(os.getpid(), signal.SIGKILL)

review = Review.open(sys.argv[1])
Store.append = die  # by then the old logs are dropped, and the new ones are empty
review.undo()
"""


@posix_only
@pytest.mark.slow
def test_a_kill_in_the_middle_of_a_migration_leaves_the_old_file_whole(old, version):
    before = whole(old)
    done = subprocess.run([sys.executable, "-c", KILLED_WHILE_MIGRATING, old])
    assert (done.returncode, old.stat().st_size > 1_000_000) == (-signal.SIGKILL, True)
    assert (whole(old), version_of(old)) == (before, version)


def test_a_migration_does_not_hide_an_altered_line(old):
    alter(old, "UPDATE verdicts SET depth = depth + 1 WHERE number = 4")
    with pytest.raises(InputError, match="line 4 of its verdicts"):
        Review.open(old)


def test_copies_of_an_old_file_can_swap_logs(old):
    with Review.open(shutil.copy(old, f"{old}.copy")) as copy, Review.open(old) as review:
        batch = review.next(2).to_pandas().assign(verdict=["yes", "no"])
        review.record(batch[:1], reviewer="first")
        copy.record(batch[1:], reviewer="second")
        copy.undo(reviewer="first")
        assert [review.record(copy.export("log")), copy.record(review.export("log"))] == [2, 1]
    assert whole(old) == whole(f"{old}.copy")


@pytest.mark.parametrize("name", ["mixed", "text"])
def test_version_3_keeps_its_keys_ids_and_criteria(name):
    folder = FIXTURES / "review-version-3"
    expected = json.loads((folder / "expected.json").read_text())[name]
    with Review.open(folder / f"{name}.pureview") as review:
        log = review.export("log").select(["row_key", "verdict_id", "verdict_action"])
        assert [" ".join(line.values()) for line in log.to_pylist()] == expected["events"]
        assert review.criteria == "About bees."


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["mixed", "text"])
def test_a_saved_review_keeps_its_merges_reasons_and_query(name, version, tmp_path):
    folder = FIXTURES / f"review-version-{version}"
    expected = json.loads((folder / "expected.json").read_text())[name]
    with Review.open(shutil.copy(folder / f"{name}.pureview", tmp_path)) as review:
        flow, pairs = review.flow(), review.duplicates()
        assert {key: flow[key] for key in expected["flow"]} == expected["flow"]
        assert pairs.select(list(expected["duplicates"][0])).to_pylist() == expected["duplicates"]
        assert len(review.duplicates(doubtful=True)) == expected["n_doubtful"]
        assert (review.query, review.exclusion_reasons) == (
            expected["query"],
            ("Wasps", "A letter"),
        )
        assert review.preferences(reviewer="first") == {"highlights": ["hive"]}
        assert review.split(pairs) == len(pairs)


def test_items_that_are_saved_in_many_pieces_come_back_whole(search, tmp_path, monkeypatch):
    expected = search.review().next(50)
    monkeypatch.setattr("pu_svm._app.review.file.tables._PIECE_BYTES", 128)
    search.review(tmp_path / "r").close()
    with Review.open(tmp_path / "r") as review:
        assert review.next(50).equals(expected)
