"""Handing the row groups of Parquet files to Dask."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile
from pu_svm._base.extras import import_extra
from pu_svm.exceptions import InputError

_TASKS_PER_THREAD = 3
_SCHEMES = ("", "tcp", "tls", "ws", "wss", "ucx", "ucxx", "inproc")


class ClusterError(ConnectionError):
    """The Dask cluster cannot be reached, or cannot finish the work."""


class _Opaque:
    """Keeps Dask from searching a model for tasks and collections of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(wrapped: _Opaque) -> Any:
    return wrapped.value


def _run_row_group(function: Callable[[Batch], Any], file: _Opaque, row_group: int) -> Any:
    return [(len(rows), function(rows)) for rows in file.value.chunks(row_group)]


def _connect(distributed: Any, scheduler: Any, stack: ExitStack) -> Any:
    if isinstance(scheduler, distributed.Client):
        return scheduler
    # A Client that fails on the scheme leaves a thread behind, which keeps Python from exiting.
    if isinstance(scheduler, str) and scheduler.rpartition("://")[0] not in _SCHEMES:
        raise ClusterError(
            f"{scheduler} is no Dask scheduler's address, such as tcp://HOST:8786; the dashboard"
            " has another"
        )
    try:
        return stack.enter_context(distributed.Client(scheduler, set_as_default=False))
    except (OSError, ValueError) as error:
        raise ClusterError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error


@contextmanager
def _naming_faults(distributed: Any, client: Any) -> Iterator[None]:
    """Dask has many errors, some a bare Exception, for a scheduler that has gone."""
    try:
        yield
    except Exception as error:
        lost = (distributed.KilledWorker, distributed.CancelledError, OSError)
        if client.status == "running" and not isinstance(error, lost):
            raise
        raise ClusterError(f"the Dask cluster could not finish: {error}") from error


def map_on_cluster(
    function: Callable[[Batch], Any], files: Sequence[DataFile], scheduler: Any
) -> Iterator[tuple[int, Any]]:
    """The size of each chunk and `function` of it, in order. Other formats are read here.

    `scheduler` is an address, a cluster or a `distributed.Client`.
    """
    distributed = import_extra("distributed", "dask")
    if not any(file.is_shareable for file in files):
        raise InputError("a Dask cluster reads Parquet files, and none of the inputs is one")
    with ExitStack() as stack:
        client = _connect(distributed, scheduler, stack)
        with _naming_faults(distributed, client):
            # A task, not scattered data, so that Dask can make it again if its worker dies.
            shared = client.submit(_unwrap, _Opaque(function), pure=False)
            # Few tasks are out at once, so that results do not pile up ahead of the reader.
            most_pending = _TASKS_PER_THREAD * max(sum(client.nthreads().values()), 2)
        pending: deque[Any] = deque()

        def collect(leave: int) -> Iterator[tuple[int, Any]]:
            while len(pending) > leave:
                with _naming_faults(distributed, client):
                    results = pending.popleft().result()
                yield from results

        for file in files:
            if not file.is_shareable:
                yield from collect(0)
                yield from ((len(rows), function(rows)) for rows in file.chunks())
                continue
            for row_group in range(file.count_row_groups()):
                task = (_run_row_group, shared, _Opaque(file), row_group)
                with _naming_faults(distributed, client):
                    pending.append(client.submit(*task, pure=False))
                yield from collect(most_pending)
        yield from collect(0)
