"""Opening the training files, and finding out how their positives are marked."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pu_svm._app.dataset import labels
from pu_svm._app.dataset.id_lists import IdList, find_id_list
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.names import align, column_names, resolve_all
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles.guessing import given_roles
from pu_svm._app.dataset.roles.hints import is_id_name
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch, NameIndex
from pu_svm._app.io.data_file import DataFile, open_files
from pu_svm._app.io.decisions import NOTE_COLUMNS, decision_columns
from pu_svm._app.io.references import are_references
from pu_svm._base.messages import quote, warn
from pu_svm.exceptions import InputError

HELD_BYTES = 32 * 2**20  # a larger pile is read again for each pass, unless all of it is to be held


@dataclass(frozen=True)
class Labeler:
    names: list[str]
    named: bool
    positive_files: frozenset[int] = frozenset()
    column: str | None = None  # the labels, unless whole files are positive or unlabeled
    positive_values: Sequence[str] = ()
    rejected_values: Sequence[str] = ()
    id_list: IdList | None = None  # the positives, if they were given by their ids
    group: str | None = None  # the column that the user gave as the group
    aligner: Callable[[Batch], Batch] | None = None  # a model's, if the names are those it learnt

    def align(self, rows: Batch) -> Batch:
        return self.aligner(rows) if self.aligner else align(rows, [self.names], self.named)

    def is_labeled(self, rows: Batch) -> np.ndarray:
        if self.id_list is not None:
            return self.id_list.holds(rows)
        if self.column is None:
            return np.full(len(rows), rows.file_index in self.positive_files)
        return labels.has_value(rows, self.column, self.positive_values)

    def is_rejected(self, rows: Batch) -> np.ndarray:
        if self.column is None or not self.rejected_values:
            return np.zeros(len(rows), bool)
        return labels.has_value(rows, self.column, self.rejected_values)


def first_chunks(files: Sequence[DataFile]) -> list[Batch]:
    """One chunk for each path that the user gave."""
    heads: dict[int, Batch] = {}
    for file in files:
        if file.argument not in heads and (rows := next(file.chunks(), None)):
            heads[file.argument] = rows
    if not heads:
        raise files[0].source.no_rows()
    return list(heads.values())


def _open(inputs: Inputs) -> tuple[list[DataFile], list[Batch]]:
    """The files, and a first chunk of each."""
    files = open_files(inputs.sources, inputs.read)
    heads = first_chunks(files)
    if len({rows.named for rows in heads}) > 1:
        # One file's header settles a doubtful first row in another.
        known = tuple(name for rows in heads if rows.named for name in rows.columns)
        files = [replace(file, options=replace(file.options, known_names=known)) for file in files]
        heads = first_chunks(files)
    return files, heads


def _with_headers(heads: Sequence[Batch]) -> list[Batch]:
    """The chunks whose names count. Lines of text take the name of a table's only column."""
    tables = [rows for rows in heads if rows.format != "text"]
    return [rows for rows in tables or heads if rows.named]


def _all_names(heads: Sequence[Batch]) -> list[str]:
    names: list[str] = []
    for rows in _with_headers(heads) or [next(rows for rows in heads if not rows.named)]:
        earlier = NameIndex(names).match(own := column_names(rows))
        names += [name for name in own if name not in earlier]
    return names


def _count_candidates(labeler: Labeler, names: list[str], rows: Batch) -> labels.ValueCounts:
    return labels.count_values(labeler.align(rows), names)


def count_labels(pile: Pile, labeler: Labeler, names: list[str]) -> labels.ValueCounts:
    """How often each of these columns holds each value, in the whole pile."""
    counts: labels.ValueCounts = {}
    for part in pile.map(partial(_count_candidates, labeler, names), "reading labels"):
        labels.add_counts(counts, part)
    return counts


def _by_label_column(
    inputs: Inputs, pile: Pile, labeler: Labeler, given: Mapping[str, str]
) -> Labeler:
    chosen = [name for name, role in given.items() if role == "label"]
    candidates = labels.label_candidates([name for name in labeler.names if name not in given])
    # A review can start from an export that has no labels: by a query, or by its decisions.
    may_have_none = inputs.purpose == "review" and are_references(labeler.names)
    if may_have_none:
        decisions = {*decision_columns(labeler.names), *NOTE_COLUMNS}
        candidates = [name for name in candidates if decisions.isdisjoint({name, name.lower()})]
    chosen = chosen or [name for name in candidates if cells.fold(name) in labels.LABEL_NAMES][:1]
    counts = count_labels(pile, labeler, chosen or candidates)
    column = chosen[0] if chosen else labels.guess_label_column(counts, inputs.positive_labels)
    if column is None and may_have_none and not inputs.positive_labels:
        return labeler
    try:
        if column is None:
            raise InputError(
                "cannot tell which column holds the labels; name it with --label, or give the rows"
                " as --positive FILE --unlabeled FILE"
            )
        values = labels.positive_values(column, counts[column], inputs.positive_labels)
    except InputError as error:
        raise InputError(f"{pile.files[0].source.name}: {error}") from None
    rejected = labels.rejected_values(column, counts[column], values, inputs.unlabeled_labels)
    return replace(labeler, column=column, positive_values=values, rejected_values=rejected)


def _labeler_for(heads: Sequence[Batch]) -> Labeler:
    if len({rows.matrix is None for rows in heads}) > 1:
        kinds = "; ".join(f"{rows.file} is {rows.layout}" for rows in heads)
        raise InputError(f"libSVM and .npz files cannot be mixed with tables or text: {kinds}")
    in_memory = [rows for rows in heads if rows.matrix_width]
    if len({rows.matrix_width for rows in in_memory}) > 1:
        widths = "; ".join(f"{rows.file} has {rows.matrix_width}" for rows in in_memory)
        raise InputError(f"the matrices must have the same number of columns: {widths}")
    return Labeler(_all_names(heads), bool(_with_headers(heads)))


def _pile_of(inputs: Inputs, files: Sequence[DataFile]) -> Pile:
    hold_bytes = math.inf
    if inputs.purpose == "rank" or inputs.max_unlabeled is not None:
        hold_bytes = HELD_BYTES if inputs.scheduler is None else 0
    return Pile(files, inputs.scheduler, hold_bytes, inputs.n_threads)


def split_known(
    inputs: Inputs,
    files: Sequence[DataFile],
    heads: Sequence[Batch],
    labeler_for: Callable[[Sequence[Batch]], Labeler],
) -> tuple[Pile, Labeler]:
    """The rows, and a labeler for the positives of `inputs.positive`: whole rows, or their ids.

    `labeler_for` names the columns of the files whose first chunks it gets.
    """
    firsts = {file.identity: file for file in reversed(files)}
    if twice := next((file for file in files if firsts[file.identity] is not file), None):
        raise twice.source.error("the file is given twice")
    known = [file for file in files if file.argument < len(inputs.positive)]
    own = [rows for rows in heads if rows.file_index < len(known)]
    if 0 < len(own) < len(heads):
        pile, labeler = _pile_of(inputs, files[len(known) :]), labeler_for(heads[len(own) :])
        id_column = None
        with suppress(InputError):  # The id may be a column that only the known positives have.
            id_column = next(iter(resolve_all(inputs.roles.get("id", ()), labeler.names)), None)
        if id_list := find_id_list(known, own, pile, labeler.align, labeler.names, id_column):
            if inputs.case_control:
                raise InputError(
                    "under case-control the positives are a sample of their own, not ids"
                )
            return pile, replace(labeler, id_list=id_list)
    labeler = replace(labeler_for(heads), positive_files=frozenset(range(len(known))))
    return _pile_of(inputs, files), labeler


def open_labeled(inputs: Inputs) -> tuple[Pile, Labeler, dict[str, str]]:
    """The rows, what tells the positives among them, and the roles that are not to be guessed."""
    files, heads = _open(inputs)
    pile, labeler = split_known(inputs, files, heads, _labeler_for)
    given = given_roles(inputs.roles, labeler.names)
    for name, _, value in (word.partition("=") for word in inputs.read.missing):
        if name and value and not any(rows.has(name) for rows in heads):
            warn(f"--missing names a column {quote(name)}, but there is none")
    if inputs.tables:
        labeler = _by_label_column(inputs, pile, labeler, given)
        given |= {labeler.column: "label"} if labeler.column else {}
    if labeler.id_list is not None and not is_id_name(listed := labeler.id_list.columns[0]):
        has_id = "id" in given.values() or any(map(is_id_name, labeler.names))
        given.setdefault(listed, "ignored" if has_id else "id")
    groups = resolve_all(inputs.roles.get("group", ()), labeler.names)
    return pile, replace(labeler, group=next(iter(groups), None)), given
