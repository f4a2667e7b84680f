"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.datasets import Mask, Task, label_some


def known_labels(task: Task) -> Mask:
    return label_some(task.y, 0.876 if task.name == "swissprot" else 0.5, np.random.default_rng(0))


def soft_labels(task: Task) -> np.ndarray:
    return np.where(known_labels(task), 1, np.where(task.y, 0.8, 0.05))


def peak_megabytes() -> float:
    """Of this process, on Linux. getrusage would include its parent's peak."""
    kibibytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return int(kibibytes) * 1024 / 1e6


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, peak {self.megabytes:.0f} MB"


def run_command(*words: object) -> Cost:
    """Run pu-svm, and give its time and peak memory."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "pu_svm", *map(str, words), "--quiet"]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(time.perf_counter() - start, megabytes)
