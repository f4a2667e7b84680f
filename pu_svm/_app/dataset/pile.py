"""Passes over files, a chunk at a time: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Any, TypeVar

from pu_svm._app.dataset.cluster import map_on_cluster
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile
from pu_svm._base.parallel import stream_side_by_side
from pu_svm._base.progress import task
from pu_svm.exceptions import InputError

Result = TypeVar("Result")

ROWS_WORTH_SHARING = 100_000  # Fewer make too few chunks to keep several threads busy.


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


def _run_row_group(function: Callable[[Batch], Result], part: tuple[DataFile, int]) -> list[Result]:
    file, row_group = part
    return [function(rows) for rows in file.chunks(row_group)]


def _map_on_cluster(
    function: Callable[[Batch], Result], files: Sequence[DataFile], scheduler: Any
) -> Iterator[Result]:
    """`function` of each chunk, in order. Dask reads Parquet, and other formats are read here."""
    if not any(file.is_shareable for file in files):
        raise InputError("a Dask cluster reads Parquet files, and none of the inputs is one")
    for is_shareable, alike in groupby(files, lambda file: file.is_shareable):
        if not is_shareable:
            yield from (function(rows) for file in alike for rows in file.chunks())
            continue
        parts = ((f, k) for f in alike for k in range(f.parquet_metadata().num_row_groups))
        for results in map_on_cluster(partial(_run_row_group, function), parts, scheduler):
            yield from results
