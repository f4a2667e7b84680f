"""Doing several jobs side by side, each on one thread.

No library's own thread pool is used, so results do not depend on the number of threads, a busy
machine does not slow to a crawl, and a fork is safe.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from pu_svm._base.checks import check_number
from pu_svm._base.progress import task

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 1024

_libraries = cache(ThreadpoolController)  # Finding the loaded libraries takes milliseconds.
# On a pool's threads, this is the event that says that nobody waits for their results any more.
_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)


@cache
def _cpu_quota() -> int:
    """It reads the container's quota from files, which is too slow to do for each fit."""
    import joblib  # A review's status must not wait for it.

    return joblib.cpu_count()


def resolve_threads(n_threads: int | None) -> int:
    """The number of threads to use. None and -1 stand for all that the process may use."""
    if n_threads is not None and n_threads != -1:
        check_number("n_threads, unless it is None or -1,", n_threads, at_least=1, integer=True)
        return min(int(n_threads), MOST_THREADS)
    threads = _cpu_quota()
    if hasattr(os, "sched_getaffinity"):
        threads = min(threads, len(os.sched_getaffinity(0)))
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        threads = min(threads, int(limit))
    return threads


def one_blas_thread() -> AbstractContextManager[object]:
    return _libraries().limit(limits=1, user_api="blas")


def is_pool_thread() -> bool:
    return _cancelled.get() is not None


def raise_if_cancelled() -> None:
    """A long job calls this now and then, since Ctrl-C reaches only the main thread."""
    cancelled = _cancelled.get()
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


@contextmanager
def _pool(n_threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose jobs are cancelled if the block is left early, as by Ctrl-C."""
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(n_threads, initializer=_cancelled.set, initargs=(cancelled,))
    try:
        yield pool
    except BaseException:
        cancelled.set()
        raise
    finally:
        pool.shutdown(wait=not cancelled.is_set(), cancel_futures=True)


def side_by_side(
    job: Callable[[Item], Result], items: Sequence[Item], n_threads: int | None, title: str = ""
) -> list[Result]:
    """The result of `job` for each item. Progress is shown if there is a title."""
    n_threads = min(resolve_threads(n_threads), len(items))
    with task(title, len(items), "steps") as advance:

        def run(item: Item) -> Result:
            result = job(item)
            advance()
            return result

        if n_threads < 2:
            return list(map(run, items))
        with _pool(n_threads) as pool:
            return list(pool.map(run, items))


def stream_side_by_side(
    job: Callable[[Item], Result], items: Iterable[Item], n_threads: int | None
) -> Iterator[Result]:
    """As `side_by_side`, for more items than memory holds. Only a few are read ahead."""
    n_threads = resolve_threads(n_threads)
    if n_threads < 2:
        yield from map(job, items)
        return
    pending: deque[Future[Result]] = deque()
    with _pool(n_threads) as pool:
        for item in items:
            pending.append(pool.submit(job, item))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
