"""Passes over files, a chunk at a time: on this machine's cores, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any, TypeVar

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile
from pu_svm._base.messages import import_extra
from pu_svm._base.parallel import stream_side_by_side
from pu_svm._base.progress import task
from pu_svm.exceptions import InputError

Result = TypeVar("Result")

ROWS_WORTH_SHARING = 100_000  # Fewer make too few chunks to keep several threads busy.
# Few tasks are on a cluster at once, so that results do not pile up ahead of the reader.
_TASKS_PER_THREAD = 3
_DASK_SCHEMES = ("", "tcp", "tls", "ws", "wss", "ucx", "ucxx", "inproc")


class Pile:
    """The rows of some files. If they fit in `hold_bytes`, they are read once and kept."""

    def __init__(
        self,
        files: Sequence[DataFile],
        scheduler: Any = None,
        hold_bytes: float = 0,
        n_threads: int | None = None,
    ) -> None:
        self.files = files
        self._scheduler = scheduler
        self._hold_bytes = hold_bytes
        self._n_threads = n_threads
        self._held: list[Batch] | None = None
        self._n_counted: int | None = None

    @cached_property
    def _n_estimated(self) -> int:
        return sum(file.estimate_rows() or 0 for file in self.files)

    @property
    def n_rows(self) -> int:
        """An estimate, until a pass has counted them."""
        return self._n_estimated if self._n_counted is None else self._n_counted

    @property
    def shares_chunks(self) -> bool:
        """Whether chunks are worked on side by side, so that each should take one thread."""
        return self._scheduler is not None or self.n_rows >= ROWS_WORTH_SHARING

    def map(self, function: Callable[[Batch], Result], title: str) -> Iterator[Result]:
        """`function` of each chunk, in the order of the files. `title` names the progress bar."""
        n_done = 0
        with task(title, total=self.n_rows or None, unit="rows") as advance:
            for n_rows, result in self._results(function):
                advance(n_rows)
                n_done += n_rows
                yield result
        self._n_counted = n_done

    def _results(self, function: Callable[[Batch], Result]) -> Iterator[tuple[int, Result]]:
        """The size of each chunk, and `function` of it."""
        job = partial(_with_size, function)
        if self._scheduler is not None and not self._hold_bytes:
            return _map_on_cluster(job, self.files, self._scheduler)
        chunks = self._read() if self._held is None else self._held
        if self.shares_chunks:
            return stream_side_by_side(job, chunks, self._n_threads)
        return map(job, chunks)

    def _read(self) -> Iterator[Batch]:
        """Every chunk. They are kept for the next pass if they all fit."""
        if self._scheduler is None:
            chunks: Iterator[Batch] = (rows for file in self.files for rows in file.chunks())
        else:
            chunks = _map_on_cluster(_as_it_is, self.files, self._scheduler)
        held: list[Batch] = []
        room = self._hold_bytes
        for rows in chunks:
            if room > 0:
                room -= _size_in_bytes(rows)
                held.append(rows)
            if room <= 0:
                held.clear()
            yield rows
        self._held = held or None


def _with_size(function: Callable[[Batch], Result], rows: Batch) -> tuple[int, Result]:
    return len(rows), function(rows)


def _as_it_is(rows: Batch) -> Batch:
    return rows


def _size_in_bytes(rows: Batch) -> int:
    in_matrix = 0 if rows.matrix is None else rows.matrix.data.nbytes + rows.matrix.indices.nbytes
    return in_matrix + rows.columns.nbytes


class ClusterError(ConnectionError):
    """The Dask cluster cannot be reached, or cannot finish the work."""


class _Opaque:
    """Keeps Dask from searching a model for tasks and collections of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(wrapped: _Opaque) -> Any:
    return wrapped.value


def _run_row_group(function: Callable[[Batch], Any], file: _Opaque, row_group: int) -> Any:
    return [function(rows) for rows in file.value.chunks(row_group)]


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


def _map_on_cluster(
    function: Callable[[Batch], Result], files: Sequence[DataFile], scheduler: Any
) -> Iterator[Result]:
    """`function` of each chunk, in order. Dask reads Parquet, and other formats are read here.

    `scheduler` is an address, a cluster or a `distributed.Client`.
    """
    distributed = import_extra("distributed", "dask")
    if not any(file.is_shareable for file in files):
        raise InputError("a Dask cluster reads Parquet files, and none of the inputs is one")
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
                    results = pending.popleft().result()
                yield from results

        for file in files:
            if not file.is_shareable:
                yield from collect(leave=0)
                yield from map(function, file.chunks())
                continue
            for row_group in range(file.parquet_metadata().num_row_groups):
                with _naming_faults(distributed, client):
                    job = client.submit(
                        _run_row_group, shared, _Opaque(file), row_group, pure=False
                    )
                pending.append(job)
                yield from collect(leave=most_pending)
        yield from collect(leave=0)
