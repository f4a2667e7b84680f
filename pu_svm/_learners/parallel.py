"""Training the folds' models side by side, each on one thread.

No library's own thread pool is used, so results do not depend on the number of threads, a busy
machine does not slow to a crawl, and a fork is safe.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from pu_svm._base.progress import task
from pu_svm._svm.machine import resolve_threads

Check = Callable[..., None]  # raises once the work is interrupted


def side_by_side(
    title: str, job: Callable[[Any, Check], Any], items: Sequence[Any], n_threads: int | None
) -> list[Any]:
    cancelled = threading.Event()

    def check(*_: object) -> None:
        if cancelled.is_set():
            raise CancelledError

    def run(item: Any) -> Any:
        result = job(item, check)
        advance()
        return result

    pool = ThreadPoolExecutor(resolve_threads(n_threads))
    with task(title, len(items), "models") as advance:
        try:
            return list(pool.map(run, items))
        finally:
            cancelled.set()
            pool.shutdown(wait=False, cancel_futures=True)
