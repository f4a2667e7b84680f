"""What the benchmarks share."""

from pathlib import Path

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
