"""Time a review: a verdict, the status, the start on many abstracts, and a million rows.

The peak of memory is that of the process, so run a part that reports it by itself.
"""

import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pu_svm import Review

from benchmarks.measuring import peak_megabytes, run_python, timed
from benchmarks.whole_job import table_blocks
from experiments.datasets import Mask, label_some, load_searches
from experiments.reviewer import N_KNOWN, answer, start
from experiments.rivals import BATCH, rival_features, rival_ranking
from experiments.running import Line, run_parts

# A review of abstracts begins with a fit only if it has many known positives.
N_KNOWN_FOR_A_FIT = 40
N_STATUS_RUNS = 7


def many_abstracts(data: Path, n: int) -> tuple[pd.DataFrame, Mask]:
    """One search's records, each cut in two and joined to half of another of its class."""
    papers, truth = next(s[1:] for s in load_searches(data) if s[0] == "nagtegaal")
    rng = np.random.default_rng(0)
    first = np.resize(rng.permutation(len(truth)), n)
    others = [rng.choice(np.flatnonzero(truth == kind), n) for kind in (False, True)]
    words = papers["abstract"].str.split().tolist()
    abstracts = [
        " ".join(words[i][: len(words[i]) // 2] + words[j][len(words[j]) // 2 :])
        for i, j in zip(first, np.choose(truth[first], others), strict=True)
    ]
    columns = {"id": range(n), "title": papers["title"].to_numpy()[first], "abstract": abstracts}
    return pd.DataFrame(columns), truth[first]


def verdict_seconds(data: Path, n: int) -> tuple[float, float]:
    """From one verdict, written to disk, to the next row; and the rival's refit and ranking.

    Each is the median of single verdicts after 100, 300 and 500 reads.
    """
    papers, truth = many_abstracts(data, n)
    X = rival_features(papers["title"] + " " + papers["abstract"])
    known = np.flatnonzero(truth)[:N_KNOWN]
    # The rival needs a negative, and the top of a large pile may have none.
    seen = np.append(known, np.argmin(truth))
    times = []
    with tempfile.TemporaryDirectory() as folder:
        labels = np.isin(np.arange(n), known)
        with start(papers, labels, 0, Path(folder, "review")) as review:
            for size in [100, *[1] * 7, 200, *[1] * 7, 200, *[1] * 7]:
                rows = review.next(size)
                seen = np.union1d(seen, rows["row"].to_numpy() - 1)
                started = time.perf_counter()
                answer(review, rows, truth)
                review.next(1)
                between = time.perf_counter()
                rival_ranking(X, seen, truth[seen])
                if size == 1:
                    times.append((between - started, time.perf_counter() - between))
    ours, theirs = np.median(times, axis=0)
    return ours, theirs


def speed(args: Namespace) -> Iterator[Line]:
    for n in (2000, 100_000):
        ours, theirs = verdict_seconds(args.data, n)
        print(f"{n:,} abstracts: {1000 * ours:.1f} ms, and the rival {1000 * theirs:.0f} ms")
        yield f"from a verdict to the next row, {n:,} abstracts: over the rival's", ours / theirs


def status_seconds(data: Path, n: int) -> float:
    """`pu-svm review status` as a process, after 300 verdicts."""
    papers, truth = many_abstracts(data, n)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "review")
        with start(papers, truth & (truth.cumsum() <= N_KNOWN_FOR_A_FIT), 0, path) as review:
            for _ in range(6):
                answer(review, review.next(50), truth)
        command = ("-m", "pu_svm", "review", "status", path)
        costs = [run_python(*command, folder=Path(folder)) for _ in range(N_STATUS_RUNS)]
    return float(np.median([cost.seconds for cost in costs]))


def status(args: Namespace) -> Iterator[Line]:
    yield "2,000 abstracts: seconds for the status, as a process", status_seconds(args.data, 2000)


def start_seconds(data: Path, n: int) -> float:
    papers, truth = many_abstracts(data, n)
    known = truth & (truth.cumsum() <= N_KNOWN_FOR_A_FIT)
    with tempfile.TemporaryDirectory() as folder:
        return timed(lambda: start(papers, known, 0, Path(folder, "review")).close())[0]


def abstracts(args: Namespace) -> Iterator[Line]:
    yield "50,000 abstracts: seconds to start", start_seconds(args.data, 50_000)
    yield "50,000 abstracts: peak megabytes", peak_megabytes()


def million(args: Namespace) -> Iterator[Line]:
    """The census table, drawn again to a million rows."""
    rng = np.random.default_rng(0)
    [(table, truth)] = table_blocks(args.data, 1_000_000, rng)
    known = label_some(truth, 0.1, rng)
    clock = [time.perf_counter()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "review")
        start(table.assign(id=range(len(table))), known, 0, path).close()
        clock.append(time.perf_counter())
        with Review.open(path) as review:
            rows = review.next(BATCH)
            clock.append(time.perf_counter())
            answer(review, rows, truth)
            review.next(BATCH)
            clock.append(time.perf_counter())
            review.audit(200)
            clock.append(time.perf_counter())
        yield "a million rows: megabytes on disk", path.stat().st_size / 1e6
    steps = ("start", "open and list", "record and list again", "draw an audit")
    for step, seconds in zip(steps, np.diff(clock), strict=True):
        yield f"a million rows: seconds to {step}", seconds
    yield "a million rows: peak megabytes", peak_megabytes()


if __name__ == "__main__":
    run_parts(
        __doc__, {"speed": speed, "status": status, "abstracts": abstracts, "million": million}
    )
