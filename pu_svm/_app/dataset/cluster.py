"""Running one function on many items on a Dask cluster, so that a worker may die."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from pu_svm._base.messages import import_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

# Few tasks are on a cluster at once, so that results do not pile up ahead of the reader.
_TASKS_PER_THREAD = 3
_DASK_SCHEMES = ("", "tcp", "tls", "ws", "wss", "ucx", "ucxx", "inproc")


class ClusterError(ConnectionError):
    """The Dask cluster cannot be reached, or cannot finish the work."""


class _Opaque:
    """Keeps Dask from searching a model for tasks and collections of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(wrapped: _Opaque) -> Any:
    return wrapped.value


def _run(function: Callable[[Any], Any], item: _Opaque) -> Any:
    return function(item.value)


def _connect(distributed: Any, scheduler: Any, stack: ExitStack) -> Any:
    if isinstance(scheduler, distributed.Client):
        return scheduler
    # A Client that fails on the scheme leaves a thread behind, which keeps Python from exiting.
    if isinstance(scheduler, str) and scheduler.rpartition("://")[0] not in _DASK_SCHEMES:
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
    function: Callable[[Item], Result], items: Iterable[Item], scheduler: Any
) -> Iterator[Result]:
    """`function` of each item, in order. It is sent once, with all that it holds.

    `scheduler` is an address, a cluster or a `distributed.Client`.
    """
    distributed = import_extra("distributed", "dask")
    with ExitStack() as stack:
        client = _connect(distributed, scheduler, stack)
        with _naming_faults(distributed, client):
            # Dask can make a task again if its worker dies, which it cannot do for scattered data.
            shared = client.submit(_unwrap, _Opaque(function), pure=False)
            most_pending = _TASKS_PER_THREAD * max(sum(client.nthreads().values()), 2)
        pending: deque[Any] = deque()

        def collect(leave: int) -> Iterator[Result]:
            while len(pending) > leave:
                with _naming_faults(distributed, client):
                    result = pending.popleft().result()
                yield result

        for item in items:
            with _naming_faults(distributed, client):
                pending.append(client.submit(_run, shared, _Opaque(item), pure=False))
            yield from collect(leave=most_pending)
        yield from collect(leave=0)
