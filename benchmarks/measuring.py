"""What the benchmarks share: their labels, timers and targets."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiments.datasets import Mask, Task, label_some

MOST_RUNS, ENOUGH_SECONDS = 7, 3.0


def known_labels(task: Task) -> Mask:
    return label_some(task.y, 0.876 if task.name == "swissprot" else 0.5, np.random.default_rng(0))


def soft_labels(task: Task) -> np.ndarray:
    return np.where(known_labels(task), 1, np.where(task.y, 0.8, 0.05))


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds of one call, and its answer."""
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def best_time(call: Callable[[], Any]) -> tuple[float, Any]:
    """The same for the quickest of several calls. A slow one is made only once."""
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        seconds, answer = timed(call)
        times.append(seconds)
    return min(times), answer


def median_times(*calls: Callable[[], object], n_runs: int = 3) -> list[float]:
    """The calls take turns, so that a drift in the machine's speed affects all alike."""
    runs = [[timed(call)[0] for call in calls] for _ in range(n_runs)]
    return np.median(runs, axis=0).tolist()


def within(what: str, value: float, most: float | None) -> bool:
    """Print a value beside its target, if it has one, and say whether that is met."""
    is_met = most is None or value <= most
    target = "" if most is None else f" (at most {most:g}{'' if is_met else ': MISSED'})"
    print(f"  {what}: {value:,.3f}{target}", flush=True)
    return is_met


def peak_megabytes() -> float:
    """Of this process, on Linux. getrusage would include its parent's peak."""
    kibibytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return int(kibibytes) * 1024 / 1e6


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        times = f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU)"
        return f"{times}, peak {self.megabytes:,.0f} MB"


def run_python(*words: object, folder: Path | None = None) -> Cost:
    """Run Python with these arguments, as a process of its own."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, words)]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def run_command(*words: object) -> Cost:
    return run_python("-m", "pu_svm", *words, "--quiet")
