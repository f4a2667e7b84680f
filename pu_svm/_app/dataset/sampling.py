"""A random sample of a stream of rows, the same however the stream is cut into chunks.

Each row draws a ticket from the seed and its place, or from the seed and its group. The rows with
the lowest tickets are the sample, so a group is in or out as a whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypedDict

import numpy as np

from pu_svm._app.dataset.fingerprints import hash_texts, mix
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.opening import Labeler
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import name_of
from pu_svm._base.arrays import first_excluded
from pu_svm._base.types import Mask
from pu_svm.exceptions import InputError

# These sizes apply where the user sets none.
MOST_KNOWN = 6000
UNLABELED_PER_KNOWN = 6
LEAST_UNLABELED = 40_000
MOST_UNLABELED = 250_000
# The count rests on the hidden positives in the sample. It is to catch this many, supposing that
# as many are hidden as are known.
HIDDEN_TO_CATCH = 300
# Of a wide table, no more cells than this are held, unless LEAST_UNLABELED rows have more.
MOST_CELLS = 50_000_000
_SLACK = 1.5  # The rows held may grow to this multiple of the sample before they are thinned.
_LEAST_SHARE_DRAWN = 0.5  # Groups are too large if a sample of them holds less of its size.


def sample_size(n_known: int, n_unlabeled: int) -> int:
    """How many unlabeled rows are enough for both the ranking and the count."""
    to_rank = UNLABELED_PER_KNOWN * min(n_known, MOST_KNOWN)
    to_count = n_unlabeled * HIDDEN_TO_CATCH // n_known
    return int(np.clip(max(to_rank, to_count), LEAST_UNLABELED, MOST_UNLABELED))


def _draw_tickets(rows: Batch, group: str | None, seed: int) -> np.ndarray:
    identities = mix(rows.places) if group is None else group_codes(rows, group)
    return mix(identities, seed)


def group_codes(rows: Batch, group: str) -> np.ndarray:
    """A number for each row's group. A row with none is a group by itself."""
    names = rows.id_array(group).dictionary_encode()
    distinct = names.dictionary.to_numpy(zero_copy_only=False)
    codes = names.indices.to_numpy()
    return np.where((distinct == "")[codes], mix(rows.places), hash_texts(distinct)[codes])


def thinned(chunks: list[Batch], size: int, group: str | None, seed: int) -> list[Batch]:
    """A random sample of at most `size` of these rows, or all of them if groups are too large."""
    if sum(map(len, chunks)) <= size:
        return chunks
    tickets = [_draw_tickets(rows, group, seed) for rows in chunks]
    cutoff = first_excluded(np.concatenate(tickets), size)
    drawn = [rows.take(own < cutoff) for rows, own in zip(chunks, tickets, strict=True)]
    if sum(map(len, drawn)) < _LEAST_SHARE_DRAWN * size:
        return chunks
    return [rows for rows in drawn if len(rows)]


def known_first(known: Sequence[Batch], others: Sequence[Batch]) -> Mask:
    """Which rows are known, if the `known` chunks come before the `others`."""
    return np.repeat([True, False], [sum(map(len, known)), sum(map(len, others))])


class FileCounts(TypedDict):
    """How one of the user's arguments was read, and how many rows of each kind it held."""

    file: str
    layout: str
    positive: int
    unlabeled: int


@dataclass(frozen=True)
class HeldRows:
    """What the first pass over a pile keeps."""

    known: list[Batch]
    unlabeled: list[Batch]  # all of them, or a sample
    files: list[FileCounts]

    @property
    def chunks(self) -> list[Batch]:
        return self.known + self.unlabeled

    @property
    def labeled(self) -> Mask:
        return known_first(self.known, self.unlabeled)

    @property
    def n_unlabeled(self) -> int:
        """How many the whole pile has."""
        return sum(file["unlabeled"] for file in self.files)

    @property
    def is_sample(self) -> bool:
        return sum(map(len, self.unlabeled)) < self.n_unlabeled


def read_sample(inputs: Inputs, pile: Pile, labeler: Labeler, group: str | None) -> HeldRows:
    """Read the known positives, and the unlabeled rows or a sample of them."""
    size = inputs.max_unlabeled
    if size is None and inputs.purpose == "rank":
        # It is not yet known how many rows the fit will want, so as many are held as could be.
        n_affordable = MOST_CELLS // max(len(labeler.names), 1)
        size = int(np.clip(n_affordable, LEAST_UNLABELED, MOST_UNLABELED))
    names = list(map(name_of, inputs.sources))
    arguments = {file.index: file.argument for file in pile.files}

    known = []
    sample = _LowestTickets(size)
    files: dict[int, FileCounts] = {}
    split = partial(_split, labeler, group, size, inputs.seed)
    for rows, n_unlabeled, drawn in pile.map(split, "reading"):
        argument = arguments[rows.file_index]
        empty = FileCounts(file=names[argument], layout=rows.layout, positive=0, unlabeled=0)
        counts = files.setdefault(argument, empty)
        counts["positive"] += len(rows)
        counts["unlabeled"] += n_unlabeled
        if len(rows):
            known.append(rows)
        sample.add(drawn)

    held = HeldRows(known, sample.chunks(), list(files.values()))
    if held.n_unlabeled and not held.unlabeled:
        raise InputError(f"the first group drawn has over {size:,} rows; raise --max-unlabeled")
    return held


@dataclass(frozen=True)
class _Drawn:
    """Unlabeled rows that could be in the sample."""

    rows: Batch
    tickets: np.ndarray  # There are none if every row is to be held.
    cutoff: np.uint64 | None = None  # a ticket that is known to be out, with all above it

    def below(self, cutoff: np.uint64 | None) -> "_Drawn":
        if cutoff is None:
            return self
        kept = self.tickets < cutoff
        return _Drawn(self.rows.where(kept), self.tickets[kept], cutoff)


def _split(
    labeler: Labeler, group: str | None, size: int | None, seed: int, rows: Batch
) -> tuple[Batch, int, _Drawn]:
    """A chunk's known rows, the number of its other rows, and those that could be in the sample.

    It is thinned where it is read, so that a cluster sends back few rows.
    """
    rows = labeler.align(rows)
    labeled = labeler.is_labeled(rows)
    unlabeled = rows.where(~labeled)
    if size is None:
        drawn = _Drawn(unlabeled, tickets=np.empty(0))
    else:
        tickets = _draw_tickets(unlabeled, group, seed)
        drawn = _Drawn(unlabeled, tickets).below(first_excluded(tickets, size))
    return rows.where(labeled), len(unlabeled), drawn


class _LowestTickets:
    """Keeps the at most `size` rows with the lowest tickets, or all rows if `size` is None."""

    def __init__(self, size: int | None) -> None:
        self._size = size
        self._parts: list[_Drawn] = []
        self._n_held = 0
        self._cutoff: np.uint64 | None = None

    def add(self, drawn: _Drawn) -> None:
        self._lower_cutoff(drawn.cutoff)
        self._hold(drawn)
        if self._size is not None and self._n_held > _SLACK * self._size:
            self._thin()

    def chunks(self) -> list[Batch]:
        """The rows that are kept, in their order of arrival."""
        self._thin()
        return [part.rows for part in self._parts]

    def _lower_cutoff(self, cutoff: np.uint64 | None) -> None:
        if cutoff is not None and (self._cutoff is None or cutoff < self._cutoff):
            self._cutoff = cutoff

    def _hold(self, drawn: _Drawn) -> None:
        drawn = drawn.below(self._cutoff)
        if len(drawn.rows):
            self._parts.append(drawn)
            self._n_held += len(drawn.rows)

    def _thin(self) -> None:
        if self._size is None or not self._parts:
            return
        tickets = np.concatenate([part.tickets for part in self._parts])
        self._lower_cutoff(first_excluded(tickets, self._size))
        parts = self._parts
        self._parts = []
        self._n_held = 0
        while parts:  # Each part is let go as it is copied, so that none is held twice.
            self._hold(parts.pop(0))
