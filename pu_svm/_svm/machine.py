"""What the core may use of this machine."""

import os
from functools import cache

import joblib

from pu_svm import _core
from pu_svm._base.checks import check_choice, check_number

# Reads the container's CPU quota from files, which is too slow to do for each fit.
_cpu_quota = cache(joblib.cpu_count)


def resolve_threads(n_threads: int | None) -> int:
    if n_threads is not None and n_threads != -1:
        check_number("n_threads, unless it is None or -1,", n_threads, at_least=1, integer=True)
        return min(int(n_threads), 1024)
    threads = _cpu_quota()
    if hasattr(os, "sched_getaffinity"):
        threads = min(threads, len(os.sched_getaffinity(0)))
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(threads, int(limit)) if limit.isdecimal() and int(limit) > 0 else threads


def simd_level() -> str:
    """The instruction set in use: the widest that the CPU has, or else PU_SVM_SIMD."""
    levels = _core.available_simd_levels()
    level = os.environ.get("PU_SVM_SIMD") or levels[-1]
    check_choice("On this CPU, PU_SVM_SIMD", level, levels)
    return level
