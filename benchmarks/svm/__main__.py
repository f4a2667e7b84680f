"""Time pu_svm beside libSVM, liblinear, pulearn and scikit-learn-intelex, at equal answers.

Exits with 1 if a target is missed or an answer differs.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from pu_svm.exceptions import PUWarning

from benchmarks.svm import growth, jobs
from experiments.datasets import load_task
from experiments.running import add_data_option


class Target(NamedTuple):
    peer: str
    mean: float  # the least geometric mean of the speed-ups
    each: float = 0  # the least on any one task


@dataclass(frozen=True)
class Job:
    title: str
    run: Callable[[Any], Any]
    tasks: tuple[str, ...]
    targets: tuple[Target, ...]


def all_jobs(libsvm: bool = True) -> dict[str, Job]:
    dense, text = ("magic", "letter", "usps"), ("swissprot", "r8")
    soft, plain = (partial(jobs.rbf_fit, soft=soft, libsvm=libsvm) for soft in (True, False))
    return {
        "whole": Job(
            "whole fit, RBF",
            partial(jobs.whole_fit, libsvm=libsvm),
            dense,
            (Target("pulearn", 5, 2), Target("intelex", 10, 2)),
        ),
        "rbf": Job("second pass, RBF", soft, dense, (Target("SVC", 216), Target("intelex", 30, 3))),
        "plain": Job("plain fit, RBF", plain, dense, (Target("intelex", 14, 4),)),
        "sparse": Job("second pass, sparse RBF", soft, text, (Target("intelex", 4),)),
        "linear": Job(
            "second pass, linear",
            partial(jobs.linear_second_pass, libsvm=libsvm),
            (*text, "a9a", "w8a"),
            (Target("LinearSVC", 9, 1.5), Target("SVC", 500)),
        ),
        "counts": Job(
            "linear, raw counts",
            partial(jobs.hard_linear_fit, C=1),
            ("swissprot counts",),
            (Target("LinearSVC", 2),),
        ),
        "large-C": Job(
            "linear, C = 100",
            partial(jobs.hard_linear_fit, C=100),
            text,
            (Target("LinearSVC", 2, 2),),
        ),
        "paper": Job(
            "PUSVC.paper", jobs.paper_fit, (*dense, "swissprot"), (Target("intelex", 15),)
        ),
        "biased": Job(
            "620 biased SVMs", jobs.biased_search, ("swissprot",), (Target("LinearSVC", 10),)
        ),
        "scoring": Job(
            "scoring 100,000 rows", jobs.scoring, ("magic", "usps"), (Target("intelex", 1, 1),)
        ),
        "threads": Job("two threads", jobs.thread_scaling, dense, (Target("one thread", 1.6),)),
        "small": Job("200 rows", jobs.small_fit, (*dense, *text, "a9a"), (Target("SVC", 1, 1),)),
    }


def run_job(job: Job, data: Path, max_rows: int | None) -> tuple[dict[str, list[float]], bool]:
    """Prints a line for each task. Returns the speed-ups over each peer, and whether all agreed."""
    speed_ups: dict[str, list[float]] = {}
    equal = True
    for name in job.tasks:
        task = load_task(name, data)
        if max_rows:
            rows = np.random.default_rng(0).permutation(len(task.y))[:max_rows]
            task = replace(task, X=task.X[rows], y=task.y[rows])
        result = job.run(task)
        (_, ours), *others = result.seconds.items()
        for peer, seconds in others:
            speed_ups.setdefault(peer, []).append(seconds / ours)
        times = "; ".join(f"{peer} {seconds:.3g}" for peer, seconds in others)
        flag = "" if result.equal else " DIFFERENT"
        print(
            f"| {job.title} | {name} | {ours:.3g} | {times} | {result.agreement}{flag} |",
            flush=True,
        )
        equal &= result.equal
    return speed_ups, equal


def draw(bars: list[tuple[str, list[float], float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.36 * len(bars) + 1), layout="constrained")
    axes = figure.subplots()
    names, ratios, goals = zip(*bars, strict=True)
    means = [geometric_mean(values) for values in ratios]
    axes.barh(names, np.array(means) - 1, left=1, color="lightsteelblue", label="geometric mean")
    for row, values in enumerate(ratios):
        axes.plot(values, [row] * len(values), ".", color="navy", label=None if row else "one task")
    axes.plot(goals, names, "|", color="tab:red", ms=16, mew=2, label="target")
    axes.set(xscale="log", xlabel="times faster", xlim=(0.9, None))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=100)


def main() -> int:
    jobs = all_jobs()
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    names = [*jobs, "growth", "peak"]
    parser.add_argument("--jobs", nargs="+", choices=names, default=names)
    parser.add_argument("--max-rows", type=int, help="a quick look; the targets are for all rows")
    parser.add_argument("--chart", type=Path, help="where to save a chart of the speed-ups")
    parser.add_argument(
        "--skip-libsvm",
        action="store_true",
        help="leave out libSVM's long fits and their targets; compare RBF margins with intelex's",
    )
    args = parser.parse_args()
    jobs = all_jobs(libsvm=not args.skip_libsvm)
    warnings.filterwarnings("ignore", "Liblinear failed to converge")
    warnings.simplefilter("ignore", PUWarning)

    print("| job | task | pu_svm, s | others, s | largest difference |\n" + "|---" * 5 + "|")
    bars, verdicts, passed = [], [], True
    for job in (jobs[name] for name in args.jobs if name in jobs):
        speed_ups, equal = run_job(job, args.data, args.max_rows)
        for peer, goal, each in job.targets:
            if args.skip_libsvm and peer not in speed_ups:
                continue
            mean, least = geometric_mean(speed_ups[peer]), min(speed_ups[peer])
            met = equal and mean >= goal and least >= each
            passed &= met
            bars.append((f"{job.title}, against {peer}", speed_ups[peer], goal))
            target = f"{goal:g}" + (f", each {each:g}" if each else "") + ("" if met else " MISSED")
            verdicts.append(f"| {job.title} | {peer} | {mean:,.2f} | {least:,.2f} | {target} |")
    print("\n| job | against | times faster | on the worst task | target |\n" + "|---" * 5 + "|")
    print("\n".join(verdicts))
    if args.chart:
        draw(bars, args.chart)
    if "peak" in args.jobs:
        print(f"\nNumPy's float32 matrix product: {growth.matrix_product_rate():.0f} GFLOP/s\n")
    if "growth" in args.jobs:
        for line in growth.growth_table():
            print(line, flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
