"""Time the whole job, from CSV files to a ranked list, beside experiments/rivals.py.

Each side runs as a process of its own, with no flag. The script fails if a target is missed, or if
pu-svm's average precision is more than 0.005 below the rival's. The results are in
docs/performance.md.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import Cost, run_python, within
from experiments import rivals
from experiments.datasets import load_searches, load_whole_table
from experiments.running import add_data_option

KNOWN_SHARE = 0.1
PRECISION_SLACK = 0.005
ROWS_PER_BLOCK = 1_000_000
SENTENCES_PER_ABSTRACT = 9
MOST_GROWTH, MOST_MEGABYTES = 12, 2000  # for ten times the rows of "1m"

Block = tuple[pd.DataFrame, np.ndarray]  # rows, and their truth


@dataclass(frozen=True)
class Job:
    kind: str
    n_rows: int
    most_time: float | None = None  # over the rival's; a job with none runs no rival
    most_memory: float | None = None


JOBS = {
    "30k": Job("table", 30_000, 1.0, 1.3),
    "1m": Job("table", 1_000_000, 0.17, 1.0),
    "abstracts": Job("abstracts", 200_000, 1.0),
    "10m": Job("table", 10_000_000),
}


def table_blocks(data: Path, n_rows: int, rng: np.random.Generator) -> Iterator[Block]:
    """The census table, drawn again, with a fresh `fnlwgt` so that rows do not repeat."""
    census, truth = load_whole_table(data, "adult")
    for start in range(0, n_rows, ROWS_PER_BLOCK):
        size = min(ROWS_PER_BLOCK, n_rows - start)
        drawn = rng.choice(len(census), size, replace=n_rows > len(census))
        fresh = rng.integers(10_000, 900_000, size)
        yield census.iloc[drawn].assign(fnlwgt=fresh), truth[drawn]


def abstract_blocks(data: Path, n_rows: int, rng: np.random.Generator) -> Iterator[Block]:
    """Abstracts made of the sentences of literature searches, each from one search.

    One in twenty is positive, and takes about half of its sentences from included papers.
    """
    searches = list(load_searches(data))
    for _, papers, included in searches:
        papers = papers.assign(truth=included)[papers.abstract != ""]
        sentences = papers.assign(text=papers.abstract.str.split(r"(?<=\.) ")).explode("text")
        pools = [sentences.text[sentences.truth == truth].to_numpy(object) for truth in (0, 1)]
        shape = (n_rows // len(searches), SENTENCES_PER_ABSTRACT)
        truth = rng.random(shape[0]) < 0.05
        on_topic = truth[:, None] & (rng.random(shape) < 0.5)
        drawn = np.where(on_topic, rng.choice(pools[1], shape), rng.choice(pools[0], shape))
        yield pd.DataFrame({"abstract": list(map(" ".join, drawn))}), truth


def write_inputs(kind: str, n_rows: int, data: Path, seed: int, folder: Path) -> None:
    rng, truths, start = np.random.default_rng(seed), [], 0
    for rows, truth in (table_blocks if kind == "table" else abstract_blocks)(data, n_rows, rng):
        rows.insert(0, "id", [f"A{number}" for number in range(start, start + len(rows))])
        known = truth & (rng.random(len(rows)) < KNOWN_SHARE)
        for name, part in (("known.csv", rows[known]), ("pile.csv", rows[~known])):
            part.to_csv(folder / name, index=False, header=not start, mode="a" if start else "w")
        truths.append(truth[~known])
        start += len(rows)
    np.save(folder / "truth.npy", np.concatenate(truths))


def average_precision(folder: Path) -> float:
    rows = pd.read_csv(folder / "ranked.csv", usecols=["row"], engine="pyarrow").row.to_numpy()
    truth = np.load(folder / "truth.npy")
    if not np.array_equal(np.sort(rows), np.arange(len(truth)) + 1):
        raise ValueError("the list does not hold each row of the pile once")
    hits = truth[rows - 1]
    return float(np.mean((hits.cumsum() / np.arange(1, len(hits) + 1))[hits]))


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call in another process: a child's peak memory starts at its parent's, which must be low."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def measure(words: list[str], folder: Path) -> tuple[Cost, float]:
    """The cost of one run, and the average precision of its list."""
    return run_python(*words, folder=folder), apart(average_precision, folder)


def run_job(job: Job, args: argparse.Namespace, folder: Path) -> tuple[Cost, bool]:
    """pu-svm's median run, and whether it met the targets against the rival."""
    apart(write_inputs, job.kind, round(job.n_rows * args.scale), args.data, args.seed, folder)
    files = ["--positive", "known.csv", "--unlabeled", "pile.csv", "-o", "ranked.csv"]
    commands = {"pu-svm": ["-m", "pu_svm", "discover", *files]}
    if job.most_time is not None and not args.no_rival:
        commands["rival"] = [rivals.__file__, job.kind, *files[1::2]]
    rounds = [[measure(words, folder) for words in commands.values()] for _ in range(args.runs)]
    medians = [
        sorted(runs)[len(runs) // 2]  # Costs sort by their seconds.
        for runs in zip(*rounds, strict=True)
    ]
    for name, (cost, precision) in zip(commands, medians, strict=True):
        print(f"  {name:7}{cost}, average precision {precision:.3f}", flush=True)
    if len(medians) == 1:
        return medians[0][0], True
    (ours, our_precision), (rival, rival_precision) = medians
    checks = [
        within("time over the rival's", ours.seconds / rival.seconds, job.most_time),
        within("memory over the rival's", ours.megabytes / rival.megabytes, job.most_memory),
        within("precision below the rival's", rival_precision - our_precision, PRECISION_SLACK),
    ]
    return ours, all(checks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument(
        "--runs", type=int, default=1, help="of each side in turn; gives the median"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the numbers of rows")
    parser.add_argument("--seed", type=int, default=0, help="of the data")
    parser.add_argument("--no-rival", action="store_true", help="time pu-svm alone")
    add_data_option(parser)
    args = parser.parse_args()
    runs, checks = {}, []
    for name in args.jobs:
        print(f"{name}: {round(JOBS[name].n_rows * args.scale):,} rows", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            runs[name], is_met = run_job(JOBS[name], args, Path(scratch))
        checks.append(is_met)
    if "10m" in runs:
        checks.append(within("megabytes of 10m", runs["10m"].megabytes, MOST_MEGABYTES))
    if {"1m", "10m"} <= runs.keys():
        growth = runs["10m"].seconds / runs["1m"].seconds
        checks.append(within("time of 10m over that of 1m", growth, MOST_GROWTH))
    sys.exit(0 if all(checks) else 1)


if __name__ == "__main__":
    main()
