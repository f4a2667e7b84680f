"""The rows of a job. `discover`, `fit_files`, `evaluate` and a review all start from a Dataset.

A Dataset holds the known positives, the rows that have a verdict, and the open rows or a sample of
them. Its `pile` can read every row again, and its `row_filter` sorts any chunk of the pile as the
held rows were sorted.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pu_svm._app.dataset import sampling
from pu_svm._app.dataset.identity.rules import Identity, KnownRows, SameRows
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.opening import Labeler, open_labeled
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles.column import Column, name_with
from pu_svm._app.dataset.roles.guessing import assign_roles
from pu_svm._app.dataset.roles.hints import is_group_name
from pu_svm._app.dataset.sheets.answers import Answer, read_answers
from pu_svm._app.dataset.sheets.pile_lookup import PileLookup
from pu_svm._app.dataset.verdicts import BLANK, NO, YES, code_of, latest_by, standing
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import stack
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm.exceptions import InputError


@dataclass(frozen=True)
class RowFilter:
    """Sorts the unlabeled rows of any chunk. It can be sent to another process."""

    labeler: Labeler
    known: KnownRows
    confirmed: Integers  # the places of the rows that a sheet confirms
    rejected: Integers

    def verdicts_of(self, rows: Batch) -> np.ndarray:
        """+1 for a confirmed row and -1 for a rejected one. A sheet overrules the label column."""
        is_rejected = self.labeler.is_rejected(rows) | np.isin(rows.places, self.rejected)
        return np.where(np.isin(rows.places, self.confirmed), YES, NO * is_rejected).astype(np.int8)

    def sort(self, rows: Batch) -> tuple[Batch, Batch, int]:
        """The rows that are still open, those reviewed, and the number merged with positives."""
        rows = self.labeler.align(rows)
        rows = rows.where(~self.labeler.is_labeled(rows))
        merged, reviewed = self.known.found_in(rows), self.verdicts_of(rows) != 0
        still_open = rows.where(~merged & ~reviewed)
        return still_open, rows.take(~merged & reviewed), int(merged.sum())


@dataclass
class Dataset:
    """Every array that it gives has one value for each held row, in the order of the files."""

    inputs: Inputs
    pile: Pile
    row_filter: RowFilter
    columns: list[Column]
    group_column: str | None
    identity: Identity
    answers: list[Answer]  # all the verdicts of `inputs.reviewed`, the unsure ones too
    known_chunks: list[Batch]
    open_chunks: list[Batch]  # rows that are unlabeled and have no yes or no
    reviewed_chunks: list[Batch]
    files: list[sampling.FileCounts]
    # These count the whole input, of which only a sample may be held.
    n_known: int
    n_open: int
    n_merged: int  # unlabeled rows that are a known positive over again, and were left out

    @property
    def chunks(self) -> list[Batch]:
        return [*self.known_chunks, *self.open_chunks, *self.reviewed_chunks]

    @cached_property
    def file_order(self) -> Integers:
        """What puts the rows of `chunks` in the order of the files."""
        return np.argsort(np.concatenate([rows.places for rows in self.chunks]), kind="stable")

    def collect(self, function: Callable[[Batch], Matrix]) -> Matrix:
        """`function` of each chunk, as one vector or matrix in the order of the files."""
        return stack([function(rows) for rows in self.chunks])[self.file_order]

    @cached_property
    def places(self) -> Integers:
        return self.collect(lambda rows: rows.places)

    @cached_property
    def labeled_by_chunk(self) -> Mask:
        """`labeled`, for the rows in the order of `chunks`."""
        return _known_first(self.known_chunks, [*self.open_chunks, *self.reviewed_chunks])

    @cached_property
    def labeled(self) -> Mask:
        return self.labeled_by_chunk[self.file_order]

    @cached_property
    def reviewed(self) -> np.ndarray:
        """+1 for a confirmed row, -1 for a rejected one, and 0 for any other."""
        return np.where(self.labeled, 0, self.collect(self.row_filter.verdicts_of))

    @property
    def is_open(self) -> Mask:
        return ~self.labeled & (self.reviewed == 0)

    @cached_property
    def same_rows(self) -> SameRows:
        return self.identity.same_rows(self.chunks, self.labeled_by_chunk).reordered(
            self.file_order
        )

    def groups(self) -> Integers | None:
        if self.group_column is None:
            return None
        codes = self.collect(partial(sampling.group_codes, group=self.group_column))
        return np.unique(codes, return_inverse=True)[1]

    def weights(self) -> Floats | None:
        name = name_with(self.columns, "weight")
        return None if name is None else self.collect(partial(read_weights, name=name))

    def with_open_sampled(self) -> "Dataset":
        """With no more open rows than a fit has use for."""
        drawn = self._draw(
            self.open_chunks, sampling.sample_size(max(self.n_known, 1), self.n_open)
        )
        return self if drawn is self.open_chunks else replace(self, open_chunks=drawn)

    def with_known_sampled(self) -> "Dataset":
        drawn = self._draw(self.known_chunks, sampling.MOST_KNOWN)
        return self if drawn is self.known_chunks else replace(self, known_chunks=drawn)

    def _draw(self, chunks: list[Batch], size: int) -> list[Batch]:
        return sampling.thinned(chunks, size, self.group_column, self.inputs.seed)


def read_weights(rows: Batch, name: str) -> np.ndarray:
    weights = rows.numbers(name)
    if (bad := np.flatnonzero(~(weights >= 0))).size:
        raise rows.error(bad[0], f"the weight in column {quote(name)} is missing or negative")
    return weights


def read_dataset(inputs: Inputs) -> Dataset:
    """Read the user's rows, and guess the roles that the user did not give."""
    pile, labeler, given = open_labeled(inputs)
    groups = (name for name in labeler.names if is_group_name(name) and name not in given)
    group = labeler.group or next(groups, None)
    known, unlabeled, files = sampling.read_sample(inputs, pile, labeler, group)
    if not unlabeled or not (known or inputs.purpose == "review"):
        raise InputError(f"the input has no {'positive' if unlabeled else 'unlabeled'} rows")
    columns = assign_roles(known + unlabeled, labeler.names, given, _known_first(known, unlabeled))
    columns = [replace(column, is_group=column.name == group) for column in columns]
    dataset = _assemble(inputs, pile, labeler, columns, group, known, unlabeled, files)
    if not dataset.open_chunks:
        raise InputError("every unlabeled row is a known positive or has been reviewed")
    return dataset


def dataset_with_roles(
    inputs: Inputs, pile: Pile, labeler: Labeler, columns: list[Column]
) -> Dataset:
    """The rows of `pile`, whose columns have the roles that a model learnt."""
    held = sampling.read_sample(inputs, pile, labeler, None)
    return _assemble(inputs, pile, labeler, columns, None, *held)


def _known_first(known: Sequence[Batch], others: Sequence[Batch]) -> Mask:
    return np.repeat([True, False], [sum(map(len, chunks)) for chunks in (known, others)])


def _assemble(
    inputs: Inputs,
    pile: Pile,
    labeler: Labeler,
    columns: list[Column],
    group: str | None,
    known: list[Batch],
    unlabeled: list[Batch],
    files: list[sampling.FileCounts],
) -> Dataset:
    """Merge the rows that are known positives over again, and set aside those with a verdict."""
    identity = Identity.of(
        columns,
        known + unlabeled,
        _known_first(known, unlabeled),
        merges=not inputs.case_control,
        drop_overlap=inputs.drop_overlap,
    )
    # A review keeps every record, so that it can show each merge and take it back.
    known_rows = KnownRows(identity, [] if inputs.purpose == "review" else known)
    known = _without_repeats(known, known_rows)
    answers = _read_sheets(inputs, pile, labeler, name_with(columns, "id"), files)
    row_filter = RowFilter(labeler, known_rows, *_decided_places(answers))

    parts = [row_filter.sort(rows) for rows in unlabeled]
    still_open = [rows for rows, _, _ in parts if len(rows)]
    set_aside = [part[1:] for part in parts]
    n_unlabeled = sum(file["unlabeled"] for file in files)
    # Ranking reads every row again and counts the merged ones, so it can spare this pass.
    may_merge = known_rows.can_recur and (inputs.purpose == "fit" or any(n for _, n in set_aside))
    is_sample = sum(map(len, unlabeled)) < n_unlabeled
    if is_sample and (may_merge or answers or labeler.rejected_values):
        # Every reviewed row joins the fit, whether the sample drew it or not.
        set_aside = list(pile.map(partial(_set_aside, row_filter), "matching"))
    reviewed = [rows for rows, _ in set_aside if len(rows)]
    n_merged, n_reviewed = sum(count for _, count in set_aside), sum(map(len, reviewed))
    _warn_of_verdicts_on_known(row_filter, reviewed)
    return Dataset(
        *(inputs, pile, row_filter, columns, group, identity, answers),
        *(known, still_open, reviewed, files),
        n_known=sum(map(len, known)),
        n_open=n_unlabeled - n_merged - n_reviewed,
        n_merged=n_merged,
    )


def _set_aside(row_filter: RowFilter, rows: Batch) -> tuple[Batch, int]:
    return row_filter.sort(rows)[1:]


def _without_repeats(chunks: list[Batch], known: KnownRows) -> list[Batch]:
    """A positive that is listed twice would count twice, and make c too high."""
    if not known.can_recur or not (repeats := known.repeats()).any():
        return chunks
    count = count_of(int(repeats.sum()), "positive row")
    warn(f"merged {count} with an equal one of the same id, or with another record of the paper")
    parts = np.split(~repeats, np.cumsum([len(rows) for rows in chunks])[:-1])
    return [rows.take(kept) for rows, kept in zip(chunks, parts, strict=True) if kept.any()]


def _read_sheets(
    inputs: Inputs,
    pile: Pile,
    labeler: Labeler,
    id_column: str | None,
    files: Sequence[sampling.FileCounts],
) -> list[Answer]:
    if not inputs.reviewed:
        return []
    lookup = PileLookup(pile, labeler, id_column, sum(file["unlabeled"] for file in files))
    if not (answers := read_answers(inputs.reviewed, lookup, inputs.verdict_column)):
        column = quote(inputs.verdict_column)
        warn(f"column {column} holds no verdict, so no row counts as reviewed")
    return answers


def _decided_places(answers: Sequence[Answer]) -> tuple[Integers, Integers]:
    """The rows that stand at yes and those that stand at no, as they would in a review."""
    histories: dict[int, list[Answer]] = defaultdict(list)
    for answer in answers:
        history = histories[answer.place]
        if answer.action == "undo":
            undone = latest_by(history, answer.reviewer)
            history[:] = (earlier for earlier in history if earlier is not undone)
        elif answer.code != BLANK:
            history.append(answer)
    codes = {place: code_of(standing(history)) for place, history in histories.items()}
    confirmed, rejected = ([p for p, own in codes.items() if own == code] for code in (YES, NO))
    return np.array(confirmed, np.int64), np.array(rejected, np.int64)


def _warn_of_verdicts_on_known(row_filter: RowFilter, reviewed: Sequence[Batch]) -> None:
    places = np.concatenate([np.empty(0, np.int64), *(rows.places for rows in reviewed)])
    if n_moved := len(np.setdiff1d(np.append(row_filter.confirmed, row_filter.rejected), places)):
        warn(
            f"{count_of(n_moved, 'reviewed row')} now stand among the positives. They were picked"
            " by score, not at random, so that makes the hidden count too low; leave them in the"
            " unlabeled files"
        )
