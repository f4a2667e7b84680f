"""A random sample of a stream of rows, the same however the stream is cut into chunks.

Each row draws a ticket from the seed and its place, or from the seed and its group. The rows with
the lowest tickets are the sample, so a group is in or out as a whole.
"""

from dataclasses import dataclass
from functools import partial
from typing import TypedDict

import numpy as np

from pu_svm._app.dataset.hashing import hash_texts, mix
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.opening import Labeler
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.frames import Frame
from pu_svm._base.arrays import first_excluded
from pu_svm.exceptions import InputError

# These sizes apply where the user sets none. docs/scale.md has what they cost in precision.
MOST_KNOWN = 6000
UNLABELED_PER_KNOWN = 6
LEAST_UNLABELED, MOST_UNLABELED = 40_000, 250_000
# The count rests on the hidden positives in the sample. It is to catch this many, supposing that
# as many are hidden as are known.
HIDDEN_TO_CATCH = 300
# Of a wide table, no more cells than this are held, unless LEAST_UNLABELED rows have more.
MOST_CELLS = 50_000_000
_SLACK = 1.5  # The rows held may grow to this multiple of the sample before they are thinned.


def largest_sample(n_columns: int) -> int:
    """How many unlabeled rows to hold while it is unknown how many the fit will want."""
    return int(np.clip(MOST_CELLS // max(n_columns, 1), LEAST_UNLABELED, MOST_UNLABELED))


def sample_size(n_known: int, n_unlabeled: int) -> int:
    """How many unlabeled rows are enough for both the ranking and the count."""
    to_rank = UNLABELED_PER_KNOWN * min(n_known, MOST_KNOWN)
    to_count = n_unlabeled * HIDDEN_TO_CATCH // n_known
    return int(np.clip(max(to_rank, to_count), LEAST_UNLABELED, MOST_UNLABELED))


def draw_tickets(rows: Batch, group: str | None, seed: int) -> np.ndarray:
    identities = mix(rows.places) if group is None else group_codes(rows, group)
    return mix(identities, seed)


def group_codes(rows: Batch, group: str) -> np.ndarray:
    """A number for each row's group. A row with none is a group by itself."""
    names = rows.id_array(group).dictionary_encode()
    distinct, codes = names.dictionary.to_numpy(zero_copy_only=False), names.indices.to_numpy()
    return np.where((distinct == "")[codes], mix(rows.places), hash_texts(distinct)[codes])


class LowestTickets:
    """Keeps the at most `size` rows with the lowest tickets, in their order of arrival."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._parts: list[tuple[Batch, np.ndarray]] = []
        self._n_held = 0
        self._cutoff: np.uint64 | None = None

    def add(self, rows: Batch, tickets: np.ndarray, cutoff: np.uint64 | None = None) -> None:
        """`cutoff` is a ticket that is known to be out, as the chunk was thinned before it came."""
        self._lower_cutoff(cutoff)
        self._hold(rows, tickets)
        if self._n_held > _SLACK * self._size:
            self._thin()

    def _lower_cutoff(self, cutoff: np.uint64 | None) -> None:
        if cutoff is not None and (self._cutoff is None or cutoff < self._cutoff):
            self._cutoff = cutoff

    def _hold(self, rows: Batch, tickets: np.ndarray) -> None:
        if self._cutoff is not None:
            kept = tickets < self._cutoff
            rows, tickets = rows.where(kept), tickets[kept]
        if len(rows):
            self._parts.append((rows, tickets))
            self._n_held += len(rows)

    def _thin(self) -> None:
        parts, self._parts, self._n_held = self._parts, [], 0
        if parts:
            self._lower_cutoff(first_excluded(np.concatenate([t for _, t in parts]), self._size))
        while parts:
            self._hold(*parts.pop(0))

    def sample(self) -> list[Batch]:
        self._thin()
        return [rows for rows, _ in self._parts]


def thinned(chunks: list[Batch], size: int, group: str | None, seed: int) -> list[Batch]:
    """A random sample of at most `size` of these rows.

    If the groups are so large that it would hold under half of `size`, all the rows are kept.
    """
    if sum(map(len, chunks)) <= size:
        return chunks
    tickets = [draw_tickets(rows, group, seed) for rows in chunks]
    cutoff = first_excluded(np.concatenate(tickets), size)
    drawn = [rows.take(own < cutoff) for rows, own in zip(chunks, tickets, strict=True)]
    return list(filter(len, drawn)) if 2 * sum(map(len, drawn)) >= size else chunks


class FileCounts(TypedDict):
    """How one of the user's arguments was read, and how many rows of each kind it held."""

    file: str
    layout: str
    positive: int
    unlabeled: int


@dataclass
class _Split:
    """A chunk's positives, and those of its unlabeled rows that could be in the sample."""

    positives: Batch
    unlabeled: Batch
    n_unlabeled: int
    tickets: np.ndarray
    cutoff: np.uint64 | None = None


def _split(labeler: Labeler, group: str | None, size: int | None, seed: int, rows: Batch) -> _Split:
    rows = labeler.align(rows)
    labeled = labeler.is_labeled(rows)
    unlabeled = rows.where(~labeled)
    split = _Split(rows.where(labeled), unlabeled, len(unlabeled), np.empty(0))
    if size is not None:
        split.tickets = draw_tickets(unlabeled, group, seed)
        split.cutoff = first_excluded(split.tickets, size)
        if split.cutoff is not None:
            kept = split.tickets < split.cutoff
            split.unlabeled, split.tickets = unlabeled.take(kept), split.tickets[kept]
    return split


def read_sample(
    inputs: Inputs, pile: Pile, labeler: Labeler, group: str | None
) -> tuple[list[Batch], list[Batch], list[FileCounts]]:
    """The positives, the unlabeled rows or a sample of them, and what each file held."""
    size = inputs.max_unlabeled
    if size is None and inputs.purpose == "rank":
        size = largest_sample(len(labeler.names))
    positives, unlabeled, lowest = [], [], LowestTickets(size or 0)
    names = [x.name if isinstance(x, Frame) else str(x) for x in inputs.sources]
    arguments = {file.index: file.argument for file in pile.files}
    files: dict[int, FileCounts] = {}
    for split in pile.map(partial(_split, labeler, group, size, inputs.seed), "reading"):
        argument, layout = arguments[split.positives.file_index], split.positives.layout
        empty = FileCounts(file=names[argument], layout=layout, positive=0, unlabeled=0)
        counts = files.setdefault(argument, empty)
        counts["positive"] += len(split.positives)
        counts["unlabeled"] += split.n_unlabeled
        if len(split.positives):
            positives.append(split.positives)
        if size is not None:
            lowest.add(split.unlabeled, split.tickets, split.cutoff)
        elif len(split.unlabeled):
            unlabeled.append(split.unlabeled)
    unlabeled = unlabeled or lowest.sample()
    if not unlabeled and any(counts["unlabeled"] for counts in files.values()):
        raise InputError(f"the first group drawn has over {size:,} rows; raise --max-unlabeled")
    return positives, unlabeled, list(files.values())
