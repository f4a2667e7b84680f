"""Passes over files, a chunk at a time: in this process, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

from pu_svm._io.batch import Batch
from pu_svm._io.data_file import DataFile
from pu_svm._workflow.cluster import map_on_cluster

Result = TypeVar("Result")


class Pile:
    """The rows of some files. With `hold`, they are read once and kept in memory."""

    def __init__(
        self,
        files: Sequence[DataFile],
        scheduler: Any = None,
        hold: bool = False,
        progress: bool = False,
    ) -> None:
        self.files = files
        self._scheduler = scheduler
        self._hold = hold
        self._progress = progress
        self._held: list[Batch] | None = None

    def map(self, function: Callable[[Batch], Result], task: str) -> Iterator[Result]:
        """`function` of each chunk, in the order of the files. `task` titles the progress bar."""
        if self._hold:
            if self._held is None:
                self._held = list(self._run(_as_it_is, "reading"))
            return map(function, self._held)
        return self._run(function, task)

    def _run(self, function: Callable[[Batch], Result], task: str) -> Iterator[Result]:
        results: Iterable[tuple[int, Result]]
        if self._scheduler is None:
            results = ((len(rows), function(rows)) for file in self.files for rows in file.chunks())
        else:
            results = map_on_cluster(function, self.files, self._scheduler)
        hidden = None if self._progress else True  # None shows it on a terminal only
        with tqdm(desc=task, unit=" rows", unit_scale=True, leave=False, disable=hidden) as bar:
            for n_rows, result in results:
                bar.update(n_rows)
                yield result


def _as_it_is(rows: Batch) -> Batch:
    return rows
