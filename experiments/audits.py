"""The audit suite: guided against plain random samples, on piles whose labels are biased."""

import json
import shutil
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import hypergeom

from pu_svm import PUSVC, Audit, Review, discover
from pu_svm.__main__ import main as command

from experiments.datasets import (
    ACCURACY_TASKS,
    TABLES,
    Mask,
    label_some,
    load_natural,
    load_swissprot,
    load_table,
    load_task,
)
from experiments.labeling import LABELED_SHARE, WAYS, ease_by_svm, features_and_ease, label, thinned
from experiments.reviewer import answer, start
from experiments.running import Line, cached, run_parts, seeds
from experiments.suite import MOST_ROWS

N_CHECKS = 200
N_AUDITS = 200
TAIL = 0.025  # This share lies on each side of a 95% interval.
SEGMENTS = {"adult": "race", "telco": "Contract", "shoppers": "Month", "bank": "job"}
SEGMENT_ROWS, N_SEGMENT_AUDITS = 4000, 4
STAGES = (0, 200, 400, 1000, 2000)  # A review with no audit is counted after so many rows.
Piles = dict[str, tuple[np.ndarray, Mask]]  # the probabilities and the truth of each pile


def task_piles(data: Path, name: str, seed: int) -> Piles:
    task = load_task(name, data)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(task.y))[:MOST_ROWS]
    X, y = task.X[rows], task.y[rows]
    ease = ease_by_svm(X, y, task.kernel)
    piles = {}
    for size, kept in (("whole", np.ones(len(y), bool)), ("thinned", thinned(y))):
        for way in WAYS:
            s = label(way, X[kept], y[kept], ease[kept], rng)
            chances = PUSVC(kernel=task.kernel).fit(X[kept], s).hidden_proba_
            piles[f"{name}, {size}, {way}"] = chances[~s], y[kept][~s]
    return piles


def discovered(table: pd.DataFrame, s: Mask, y: Mask) -> tuple[np.ndarray, Mask]:
    ranked = discover(positive=table[s], unlabeled=table[~s]).ranked
    return ranked["probability"].to_numpy(), y[~s][ranked["row"] - 1]


def table_piles(data: Path, name: str, seed: int) -> Piles:
    rng = np.random.default_rng(seed)
    table, y = load_table(data, name, rng)
    X, ease = features_and_ease(table, y)
    return {f"{name}, {way}": discovered(table, label(way, X, y, ease, rng), y) for way in WAYS}


def real_piles(data: Path) -> Piles:
    X, sets = load_swissprot(data)
    chances = PUSVC(kernel="linear").fit(X, sets == "P").hidden_proba_
    people, s, y = load_natural(data, "nhanes-diabetes")
    settled = ~np.isnan(y)
    return {
        "swissprot, real split": (chances[sets != "P"], sets[sets != "P"] == "Q"),
        "nhanes-diabetes": discovered(people[settled], s[settled], y[settled] == 1),
    }


def all_piles(args: Namespace) -> Piles:
    seed = args.first_seed
    jobs = {f"task-{n}-{seed}": partial(task_piles, args.data, n, seed) for n in ACCURACY_TASKS}
    jobs |= {f"table-{n}-{seed}": partial(table_piles, args.data, n, seed) for n in TABLES}
    jobs["real"] = partial(real_piles, args.data)
    with warnings.catch_warnings(action="ignore"):  # The labels are biased on purpose.
        parts = [cached(args.cache, f"piles-{name}", job) for name, job in jobs.items()]
    return {name: pile for part in parts for name, pile in part.items()}


def plain_sample(n_positive: int, size: int) -> tuple[float, float]:
    """The mean error of a plain random sample, and the mean width of its exact interval."""
    seen = np.arange(N_CHECKS + 1)  # the positives that the sample may hold
    chances = hypergeom.pmf(seen, size, n_positive, N_CHECKS)

    def first_count(passes: Any) -> np.ndarray:
        """For each of `seen`, the least count in the pile that passes, by bisection."""
        low, high = np.zeros(len(seen), int), np.full(len(seen), size + 1)
        while (low < high).any():
            middle = (low + high) // 2
            good = passes(np.minimum(middle, size)) | (low == high)
            low, high = np.where(good, low, middle + 1), np.where(good, middle, high)
        return low

    low = first_count(lambda count: hypergeom.sf(seen - 1, size, count, N_CHECKS) > TAIL)
    high = first_count(lambda count: hypergeom.cdf(seen, size, count, N_CHECKS) <= TAIL) - 1
    return chances @ abs(seen * size / N_CHECKS - n_positive), chances @ (high - low)


def measure(chances: np.ndarray, truth: Mask, seed: int, n_audits: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    audits = (Audit.draw(chances, N_CHECKS, rng) for _ in range(n_audits))
    count, low, high = np.array([audit.estimate(truth[audit.rows]) for audit in audits]).T
    n = truth.sum()
    error, width = plain_sample(n, len(truth))
    return {
        "hidden": n,
        "by the model": chances.sum(),
        "by audits": count.mean(),
        "holds": np.mean((low <= n) & (n <= high)),
        "error": np.mean(abs(count - n)) / error,
        "width": np.mean(high - low) / width,
    }


def audit_suite(args: Namespace) -> Iterator[Line]:
    piles = all_piles(args).items()
    table = pd.DataFrame({n: measure(*pile, args.first_seed, N_AUDITS) for n, pile in piles}).T
    print(table.to_string(float_format="{:.2f}".format))
    yield "audit suite: the 95% range holds, overall", table["holds"].mean()
    yield "audit suite: the 95% range holds, on the worst pile", table["holds"].min()
    yield "audit suite: error over a plain random sample's", table["error"].mean()
    yield "audit suite: width over a plain random sample's", table["width"].mean()


def run(*words: object) -> Any:
    with redirect_stdout(StringIO()) as output:
        if command(["review", *map(str, words), "--json", "--quiet"]):
            raise SystemExit(1)
    return json.loads(output.getvalue())


def swissprot_by_commands(args: Namespace) -> Iterator[Line]:
    P, Q, N = (args.data / "swissprot" / name for name in "PQN")
    errors, holds = [], []
    with tempfile.TemporaryDirectory() as folder:
        fresh, file, batch = (Path(folder, name) for name in ("fresh", "review", "batch.csv"))
        run("start", fresh, "--positive", P, "--unlabeled", Q, N)
        n_hidden = len(Q.read_text().splitlines())
        for seed in seeds(args, 50):
            file.write_bytes(fresh.read_bytes())
            run("audit", file, "-n", N_CHECKS, "--seed", seed, "-o", batch)
            rows = pd.read_csv(batch)
            rows.assign(verdict=np.where(rows["file"] == str(Q), "yes", "no")).to_csv(
                batch, index=False
            )
            run("record", file, batch)
            status = run("status", file)
            errors.append(abs(status["n_confirmed"] + status["n_left"] - n_hidden) / n_hidden)
            low, high = status["n_left_interval"]
            holds.append(low <= n_hidden - status["n_confirmed"] <= high)
    yield "swissprot, through the commands: mean error of an audit of 200", float(np.mean(errors))
    yield "swissprot, through the commands: its range holds", float(np.mean(holds))


def only_noes(args: Namespace) -> Iterator[Line]:
    """Sheets whose positives are left blank. One with only its yeses filled in is refused."""
    rng = np.random.default_rng(args.first_seed)
    holds = []
    for middle in (-7, -5, -2):
        chances = expit(rng.normal(middle, 3, 2000))
        truth = rng.random(2000) < chances
        audits = (Audit.draw(chances, N_CHECKS, rng) for _ in range(N_AUDITS))
        ranges = (audit.estimate(np.where(truth[audit.rows], "", "no")) for audit in audits)
        holds.append(np.mean([low <= truth.sum() <= high for _, low, high in ranges]))
    yield "only the noes filled in: the range holds, on the worst pile", min(holds)


def segments_held(
    review: Review, values: pd.Series, is_hidden: Mask
) -> Iterator[tuple[str, bool, int, int]]:
    """For each segment with unread rows: its name, whether its range holds, its width and size."""
    is_unread = values.index.isin(review.next(len(values))["row"].to_numpy() - 1)
    true = pd.Series(is_hidden)[is_unread].groupby(values).agg(["sum", "size"])
    counts = review.count_by(values.name).to_pandas().set_index(values.name).join(true, how="inner")
    for value, _, low, high, n_left, size in counts.itertuples():
        yield f"{values.name}: {value}", low <= n_left <= high, high - low, size


def reviews_by_segment(
    args: Namespace,
) -> Iterator[tuple[str, pd.DataFrame, Mask, Mask]]:
    """Each table's name, rows, truth and known positives, for five ways of labeling."""
    for name, seed in product(TABLES, seeds(args, 2)):
        rng = np.random.default_rng(seed)
        table, truth = load_table(args.data, name, rng)
        table, truth = table[:SEGMENT_ROWS], truth[:SEGMENT_ROWS]
        X, ease = features_and_ease(table, truth)
        # A table with no column of classes is cut by the quartiles of its first column.
        if name in SEGMENTS:
            cells = table[SEGMENTS[name]]
        else:
            cells = pd.qcut(table.iloc[:, 0], 4, labels=False, duplicates="drop")
        table = table.assign(segment=[f"is {cell}" for cell in cells])
        richest = table["segment"] == table["segment"][truth].mode()[0]
        for way in WAYS:
            yield name, table, truth, label(way, X, truth, ease, rng)
        yield name, table, truth, label_some(truth & ~richest.to_numpy(), LABELED_SHARE, rng)


def segments(args: Namespace) -> Iterator[Line]:
    """Counts by segment, and the review's own range: with no audit, after one, and reading on."""
    runs, whole = [], []
    for name, table, truth, known in reviews_by_segment(args):
        held = partial(segments_held, values=table["segment"], is_hidden=truth & ~known)
        with tempfile.TemporaryDirectory() as folder:
            fresh, copy = Path(folder, "fresh"), Path(folder, "copy")
            start(table, known, 0, fresh).close()
            with Review.open(shutil.copy(fresh, copy)) as review:
                n_left = int((truth & ~known).sum())
                for n_read, n_next in zip(STAGES, [*np.diff(STAGES), 1], strict=True):
                    runs += [(f"no audit, {n_read:,} read", name, *line) for line in held(review)]
                    low, high = review.status().n_left_interval
                    whole.append((n_read, low <= n_left <= high))
                    n_left -= answer(review, review.next(n_next), truth)
            for seed in range(N_SEGMENT_AUDITS):
                with Review.open(shutil.copy(fresh, copy)) as review:
                    answer(review, review.audit(N_CHECKS, random_state=seed), truth)
                    runs += [("an audit", name, *line) for line in held(review)]
                    answer(review, review.next(N_CHECKS), truth)
                    runs += [("an audit, then 200 read", name, *line) for line in held(review)]
    outcomes = pd.DataFrame(runs, columns=["stage", "table", "segment", "holds", "width", "size"])
    for stage, part in outcomes.groupby("stage", sort=False):
        holds = part.groupby(["table", "segment"])["holds"].mean()
        yield f"segments, {stage}: the range holds", holds.mean()
        yield f"segments, {stage}: the same for the worst of {len(holds)}", holds.min()
        yield f"segments, {stage}: width over unread rows", part["width"].sum() / part["size"].sum()
    for n_read, share in pd.DataFrame(whole).groupby(0)[1].mean().items():
        yield f"the whole review, no audit, {n_read:,} read: the range holds", share


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            "audits": audit_suite,
            "swissprot": swissprot_by_commands,
            "noes": only_noes,
            "segments": segments,
        },
    )
