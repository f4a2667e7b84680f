"""Passes over files, a chunk at a time: in this process, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from pu_svm._base.progress import task
from pu_svm._io.batch import Batch
from pu_svm._io.data_file import DataFile
from pu_svm._workflow.cluster import map_on_cluster

Result = TypeVar("Result")


class Pile:
    """The rows of some files. With `hold`, they are read once and kept in memory."""

    def __init__(self, files: Sequence[DataFile], scheduler: Any = None, hold: bool = False):
        self.files = files
        self._scheduler = scheduler
        self._hold = hold
        self._held: list[Batch] | None = None

    def map(self, function: Callable[[Batch], Result], title: str) -> Iterator[Result]:
        """`function` of each chunk, in the order of the files. `title` names the progress bar."""
        if self._hold:
            if self._held is None:
                self._held = list(self._run(_as_it_is, "reading"))
            return map(function, self._held)
        return self._run(function, title)

    def _run(self, function: Callable[[Batch], Result], title: str) -> Iterator[Result]:
        results: Iterable[tuple[int, Result]]
        if self._scheduler is None:
            results = ((len(rows), function(rows)) for file in self.files for rows in file.chunks())
        else:
            results = map_on_cluster(function, self.files, self._scheduler)
        with task(title, unit="rows") as advance:
            for n_rows, result in results:
                advance(n_rows)
                yield result


def _as_it_is(rows: Batch) -> Batch:
    return rows
