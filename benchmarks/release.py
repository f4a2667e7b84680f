"""Time the jobs that users wait for, beside another release of pu_svm in another environment.

Each run is a process of its own, and the two releases take turns. Times are of the wall clock. The
script fails if a job has become slower, or needs more memory, by more than noise explains.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pu_svm import PUSVC, WeightedSVC, discover

from benchmarks import review
from benchmarks.measuring import best_time, peak_megabytes, soft_labels
from experiments.datasets import Task, label_some, load_shape, load_task
from experiments.running import add_data_option

MOST_TIME, MOST_MEMORY = 1.1, 1.2  # These are over the other release's.


def task_named(name: str, data: Path) -> Task:
    """A number names so many made-up rows of 20 features."""
    if not name.isdecimal():
        return load_task(name, data)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(int(name), 20))
    signal = X @ rng.normal(size=20)
    return Task(name, X, signal / signal.std() + 0.3 * rng.normal(size=len(X)) > 0.5, "rbf")


def fit(model: PUSVC | WeightedSVC, name: str, data: Path) -> float:
    task = task_named(name, data)
    labeled = label_some(task.y, 0.5, np.random.default_rng(0))
    return best_time(partial(model.fit, task.X, labeled))[0]


def second_pass(name: str, data: Path) -> float:
    task = task_named(name, data)
    model = WeightedSVC(kernel=task.kernel)
    return best_time(partial(model.fit_soft, task.X, soft_labels(task)))[0]


def genes(name: str, data: Path) -> float:
    rows, truth = load_shape(data, f"{name}-genes")
    known = label_some(truth, 0.4, np.random.default_rng(0))
    return best_time(partial(discover, positive=rows[known], unlabeled=rows[~known]))[0]


# Each kind of job gives its seconds, from a name and the folder of data.
KINDS: dict[str, tuple[Callable[[str, Path], float], tuple[str, ...]]] = {
    "rbf": (partial(fit, PUSVC(kernel="rbf")), ("magic", "letter", "usps", "40000")),
    "linear": (partial(fit, PUSVC()), ("magic", "letter", "swissprot")),
    "paper": (partial(fit, PUSVC.paper(kernel="rbf")), ("magic", "letter", "usps")),
    "plain-rbf": (partial(fit, WeightedSVC(kernel="rbf")), ("magic", "letter", "usps")),
    "plain-linear": (partial(fit, WeightedSVC()), ("magic", "a9a", "swissprot")),
    "second-pass": (second_pass, ("100000", "r8")),
    "genes": (genes, ("colon", "prostate")),
    "status": (lambda n, data: review.status_seconds(data, int(n)), ("2000",)),
    "verdict": (lambda n, data: review.verdict_seconds(data, int(n))[0], ("2000",)),
    "start": (lambda n, data: review.start_seconds(data, int(n)), ("50000",)),
}


def measure(python: str, kind: str, name: str, args: argparse.Namespace) -> list[float]:
    """The seconds and the peak megabytes of one job, in a new process."""
    command = [python, "-m", __spec__.name, "--data", args.data.resolve(), "--child", kind, name]
    environment = os.environ | {"OMP_NUM_THREADS": str(args.threads)}
    with tempfile.TemporaryDirectory() as folder:
        # The checkout's own pu_svm must not hide the one that is installed.
        for package in ("benchmarks", "experiments"):
            Path(folder, package).symlink_to(Path(__file__).parents[1] / package)
        return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


def compare(kind: str, name: str, args: argparse.Namespace) -> bool:
    pythons = (sys.executable, os.path.abspath(args.python))
    runs = [[measure(python, kind, name, args) for python in pythons] for _ in range(args.runs)]
    (seconds, peak), (other_seconds, other_peak) = np.median(runs, axis=0)
    holds = seconds <= MOST_TIME * other_seconds and peak <= MOST_MEMORY * other_peak
    times = f"{seconds:.3g} | {other_seconds:.3g} | {other_seconds / seconds:.2f}"
    flag = "" if holds else " WORSE"
    print(f"| {kind} | {name} | {times} | {peak:,.0f} | {other_peak:,.0f} |{flag}", flush=True)
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    side = parser.add_mutually_exclusive_group(required=True)
    side.add_argument("--python", help="of the environment that has the other release, and pandas")
    side.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--jobs", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--runs", type=int, default=1, help="of each side in turn; gives the median"
    )
    args = parser.parse_args()
    if args.child:
        kind, name = args.child
        warnings.simplefilter("ignore", UserWarning)
        print(json.dumps([KINDS[kind][0](name, args.data), peak_megabytes()]))
        return
    print("| job | data | seconds | the other's | times as fast | peak, MB | the other's |")
    print("|---" * 7 + "|")
    checks = [compare(kind, name, args) for kind in args.jobs for name in KINDS[kind][1]]
    sys.exit(0 if all(checks) else 1)


if __name__ == "__main__":
    main()
