"""Doing several jobs side by side, each on one thread.

No library's own thread pool is used, so results do not depend on the number of threads, a busy
machine does not slow to a crawl, and a fork is safe.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from pu_svm._base.checks import check_number
from pu_svm._base.progress import task

Item = TypeVar("Item")
Result = TypeVar("Result")
# Long work calls this now and then. It raises once the work has been interrupted.
Check = Callable[..., None]

# This reads the container's CPU quota from files, which is too slow to do for each fit.
_cpu_quota = cache(joblib.cpu_count)
_libraries = cache(ThreadpoolController)  # Finding the loaded libraries takes milliseconds.


def resolve_threads(n_threads: int | None) -> int:
    if n_threads is not None and n_threads != -1:
        check_number("n_threads, unless it is None or -1,", n_threads, at_least=1, integer=True)
        return min(int(n_threads), 1024)
    threads = _cpu_quota()
    if hasattr(os, "sched_getaffinity"):
        threads = min(threads, len(os.sched_getaffinity(0)))
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(threads, int(limit)) if limit.isdecimal() and int(limit) > 0 else threads


def never_interrupted(*_: object) -> None:
    """The check for work on the calling thread, which Ctrl-C reaches by itself."""


def one_blas_thread() -> AbstractContextManager[object]:
    return _libraries().limit(limits=1, user_api="blas")


def side_by_side(
    title: str, job: Callable[[Item, Check], Result], items: Sequence[Item], n_threads: int | None
) -> list[Result]:
    """The result of `job` for each item. Progress is shown if there is a title."""
    cancelled = threading.Event()

    def check(*_: object) -> None:
        if cancelled.is_set():
            raise CancelledError

    def run(item: Item) -> Result:
        result = job(item, check)
        advance()
        return result

    with task(title, len(items), "steps") if title else nullcontext(never_interrupted) as advance:
        if (n_threads := min(resolve_threads(n_threads), len(items))) < 2:
            return [*map(run, items)]
        pool = ThreadPoolExecutor(n_threads)
        try:
            return [*pool.map(run, items)]
        finally:
            cancelled.set()
            pool.shutdown(wait=False, cancel_futures=True)
