"""From files to the rows that a fit sees: label, sample, merge and join the verdicts."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from pu_svm._features.block import stack
from pu_svm._features.names import resolve_all
from pu_svm._features.preparation import Preparation
from pu_svm._features.roles import Column, assign_roles, is_group_name, name_with
from pu_svm._io.batch import Batch
from pu_svm._io.frames import Frame
from pu_svm._io.messages import quote
from pu_svm._workflow import labeling
from pu_svm._workflow.inputs import Inputs
from pu_svm._workflow.overlap import Overlap, find_overlap, without_repeats
from pu_svm._workflow.pile import Pile
from pu_svm._workflow.sampling import LowestTickets, draw_tickets, first_excluded, group_codes
from pu_svm._workflow.verdicts import Verdicts, read_verdicts
from pu_svm.exceptions import InputError


@dataclass(frozen=True)
class RowFilter:
    """Sorts the unlabeled rows of any chunk. It is small enough to send to another process."""

    labeler: labeling.Labeler
    overlap: Overlap
    verdicts: Verdicts

    def sort(self, rows: Batch) -> tuple[Batch, Batch, int]:
        """The rows that are still open, those reviewed, and the number merged with positives."""
        rows = self.labeler.align(rows)
        rows = rows.take(~self.labeler.is_labeled(rows))
        merged = self.overlap.is_merged(rows)
        reviewed = self.verdicts.of(rows) != 0
        return rows.take(~merged & ~reviewed), rows.take(~merged & reviewed), int(merged.sum())


@dataclass
class TrainingRows:
    """The positives, the reviewed rows, and the open rows or a sample of them."""

    inputs: Inputs
    pile: Pile
    row_filter: RowFilter
    columns: list[Column]
    group_column: str | None
    chunks: list[Batch]
    files: list[dict[str, object]]  # the name, layout and size of each
    n_open: int  # unlabeled and unreviewed rows in the whole pile
    n_merged: int
    n_copies: int

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(np.concatenate([rows.places for rows in self.chunks]))

    def collect(self, function: Callable[[Batch], Any]) -> Any:
        """`function` of each chunk, as one vector or matrix in the order of the files."""
        return stack([function(rows) for rows in self.chunks])[self._order]

    @cached_property
    def labeled(self) -> np.ndarray:
        return self.collect(self.row_filter.labeler.is_labeled)

    @cached_property
    def reviewed(self) -> np.ndarray:
        return np.where(self.labeled, 0, self.collect(self.row_filter.verdicts.of))

    @property
    def is_open(self) -> np.ndarray:
        return ~self.labeled & (self.reviewed == 0)

    def groups(self) -> np.ndarray | None:
        if self.group_column is None:
            return None
        codes = self.collect(partial(group_codes, group=self.group_column))
        return np.unique(codes, return_inverse=True)[1]

    def weights(self) -> np.ndarray | None:
        name = name_with(self.columns, "weight")
        return None if name is None else self.collect(partial(read_weights, name=name))

    def learn_preparation(self) -> Preparation:
        named = self.row_filter.labeler.named
        return Preparation.learn(self.chunks, self.columns, named, self.inputs.prepare)


def read_weights(rows: Batch, name: str) -> np.ndarray:
    weights = rows.numbers(name)
    if (bad := np.flatnonzero(~(weights >= 0))).size:
        raise rows.error(bad[0], f"the weight in column {quote(name)} is missing or negative")
    return weights


@dataclass
class _Split:
    """A chunk's positives, and those of its unlabeled rows that could be in the sample."""

    positives: Batch
    unlabeled: Batch
    n_unlabeled: int
    tickets: np.ndarray
    bar: np.uint64 | None = None


def _split(
    labeler: labeling.Labeler, group: str | None, size: int | None, seed: int, rows: Batch
) -> _Split:
    rows = labeler.align(rows)
    labeled = labeler.is_labeled(rows)
    unlabeled = rows.take(~labeled)
    split = _Split(rows.take(labeled), unlabeled, len(unlabeled), np.empty(0))
    if size is not None:
        split.tickets = draw_tickets(unlabeled, group, seed)
        split.bar = first_excluded(split.tickets, size)
        if split.bar is not None:
            kept = split.tickets < split.bar
            split.unlabeled, split.tickets = unlabeled.take(kept), split.tickets[kept]
    return split


def _read_sample(
    inputs: Inputs, pile: Pile, labeler: labeling.Labeler, group: str | None
) -> tuple[list[Batch], list[Batch], int, list[dict[str, object]]]:
    """The positives, the unlabeled rows or a sample of them, their number, and the files."""
    positives, unlabeled = [], []
    lowest = LowestTickets(inputs.max_unlabeled or 0)
    n_positive: Counter[int] = Counter()
    n_unlabeled: Counter[int] = Counter()
    layouts = {}
    task = partial(_split, labeler, group, inputs.max_unlabeled, inputs.seed)
    for split in pile.map(task, "sampling"):
        argument = pile.files[split.positives.file_index].argument
        layouts[argument] = split.positives.layout
        n_positive[argument] += len(split.positives)
        n_unlabeled[argument] += split.n_unlabeled
        if len(split.positives):
            positives.append(split.positives)
        if inputs.max_unlabeled is not None:
            lowest.add(split.unlabeled, split.tickets, split.bar)
        elif len(split.unlabeled):
            unlabeled.append(split.unlabeled)
    unlabeled = unlabeled or lowest.sample()
    if not positives or not n_unlabeled.total():
        raise InputError(f"the input has no {'unlabeled' if positives else 'positive'} rows")
    if not unlabeled:
        raise InputError("the first group drawn is larger than --max-unlabeled; raise it")
    names = [x.name if isinstance(x, Frame) else str(x) for x in inputs.sources]
    files = [
        {"file": names[i], "layout": layout, "positive": n_positive[i], "unlabeled": n_unlabeled[i]}
        for i, layout in layouts.items()
    ]
    return positives, unlabeled, n_unlabeled.total(), files


def _set_aside(row_filter: RowFilter, rows: Batch) -> tuple[None, Batch, int]:
    """As `RowFilter.sort`, without sending the open rows back."""
    return None, *row_filter.sort(rows)[1:]


def gather(inputs: Inputs) -> TrainingRows:
    files, heads = labeling.open_inputs(inputs)
    pile = Pile(files, inputs.scheduler, inputs.max_unlabeled is None)
    names = labeling.all_names(heads)
    given = labeling.resolve_roles(inputs.roles, names)
    labeler = labeling.make_labeler(inputs, pile, heads, given)
    if labeler.column is not None:
        given[labeler.column] = "label"
    groups = resolve_all(inputs.roles.get("group", ()), names)
    groups += [name for name in names if is_group_name(name) and name not in given]
    group = next(iter(groups), None)

    positives, unlabeled, n_unlabeled, listing = _read_sample(inputs, pile, labeler, group)
    sizes = [sum(map(len, positives)), sum(map(len, unlabeled))]
    columns = assign_roles(positives + unlabeled, names, given, np.repeat([True, False], sizes))
    id_column = name_with(columns, "id")
    # A group's name, such as a customer's, is shared by rows that are no copies of each other.
    by_id = not inputs.case_control and id_column != group
    if by_id and id_column is not None:
        positives = without_repeats(positives, columns, id_column)
    overlap = find_overlap(columns, positives, unlabeled, by_id, inputs.drop_overlap)
    candidates = [file for file in files if file.index not in labeler.positive_files]
    verdicts = read_verdicts(
        inputs.reviewed, inputs.verdict_column, id_column, candidates, unlabeled
    )
    row_filter = RowFilter(labeler, overlap, verdicts)

    tallies: list[Any] = [row_filter.sort(rows) for rows in unlabeled]
    still_open = [part for part, _, _ in tallies]
    if sizes[1] < n_unlabeled and (overlap.can_merge or verdicts.by_key):
        # Every reviewed row joins the fit, whether the sample drew it or not.
        tallies = list(pile.map(partial(_set_aside, row_filter), "matching"))
    reviewed = [part for _, part, _ in tallies if len(part)]
    n_merged = sum(count for _, _, count in tallies)
    verdicts.warn_of_unmatched(reviewed, positives)
    if not any(map(len, still_open)):
        raise InputError("every unlabeled row is a known positive or has been reviewed")
    n_copies = overlap.count_copies(still_open, sizes[1] / n_unlabeled, not inputs.case_control)

    chunks = [rows for rows in positives + still_open + reviewed if len(rows)]
    n_open = n_unlabeled - n_merged - sum(map(len, reviewed))
    return TrainingRows(
        inputs, pile, row_filter, columns, group, chunks, listing, n_open, n_merged, n_copies
    )
