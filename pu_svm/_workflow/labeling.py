"""Opening the training files, and telling labeled rows from unlabeled ones."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pu_svm._features import labels
from pu_svm._features.names import align, column_names, resolve_all
from pu_svm._io import cells
from pu_svm._io.batch import Batch, NameIndex
from pu_svm._io.data_file import DataFile, open_files
from pu_svm._io.messages import quote
from pu_svm._workflow.inputs import Inputs
from pu_svm._workflow.pile import Pile
from pu_svm.exceptions import InputError


@dataclass(frozen=True)
class Labeler:
    names: list[str]
    named: bool
    positive_files: frozenset[int] = frozenset()
    column: str | None = None  # the labels, unless whole files are positive or unlabeled
    positive_values: Sequence[str] = ()

    def align(self, rows: Batch) -> Batch:
        return align(rows, [self.names], self.named)

    def is_labeled(self, rows: Batch) -> np.ndarray:
        if self.column is None:
            return np.full(len(rows), rows.file_index in self.positive_files)
        return labels.is_positive(rows, self.column, self.positive_values)


def _first_chunks(files: Sequence[DataFile]) -> list[Batch]:
    """One chunk for each path that the user gave."""
    heads: dict[int, Batch] = {}
    for file in files:
        if file.argument not in heads and (rows := next(file.chunks(), None)):
            heads[file.argument] = rows
    if not heads:
        raise files[0].source.error("the file has no data rows")
    return list(heads.values())


def open_inputs(inputs: Inputs) -> tuple[list[DataFile], list[Batch]]:
    """The files, and a first chunk of each."""
    files = open_files(inputs.sources, inputs.read)
    seen: set[str] = set()
    for file in files:
        if (path := os.path.realpath(file.source.path)) in seen:
            raise file.source.error("the file is given twice")
        seen.add(path)
    heads = _first_chunks(files)
    if len({rows.named for rows in heads}) > 1:
        # One file's header settles a doubtful first row in another.
        known = tuple(name for rows in heads if rows.named for name in rows.columns)
        files = [replace(file, options=replace(file.options, known_names=known)) for file in files]
        heads = _first_chunks(files)
    if len({rows.matrix is None for rows in heads}) > 1:
        kinds = "; ".join(f"{rows.file} is {rows.layout}" for rows in heads)
        raise InputError(f"libSVM and .npz files cannot be mixed with tables or text: {kinds}")
    return files, heads


def _with_headers(heads: Sequence[Batch]) -> list[Batch]:
    """The chunks whose names count. Lines of text take the name of a table's only column."""
    tables = [rows for rows in heads if rows.format != "text"]
    return [rows for rows in tables or heads if rows.named]


def all_names(heads: Sequence[Batch]) -> list[str]:
    names: list[str] = []
    for rows in _with_headers(heads) or [next(rows for rows in heads if not rows.named)]:
        earlier = NameIndex(names)
        names += [name for name in column_names(rows) if not earlier.find(name)]
    return names


def resolve_roles(roles: Mapping[str, Sequence[str]], names: Sequence[str]) -> dict[str, str]:
    """From the columns given for each role, to the role given for each column."""
    given: dict[str, str] = {}
    for role, columns in roles.items():
        resolved = resolve_all(columns, names)
        if len(resolved) > 1 and role in ("id", "group", "weight", "label"):
            raise InputError(f"only one column can be the {role}")
        for name in resolved:
            # A customer number can both name rows and group them.
            if given.setdefault(name, role) != role and {given[name], role} != {"id", "group"}:
                raise InputError(f"column {quote(name)} is given as {given[name]} and as {role}")
            given[name] = "id" if given[name] != role else role
    return given


def _count_candidates(labeler: Labeler, names: list[str], rows: Batch) -> labels.ValueCounts:
    return labels.count_values(labeler.align(rows), names)


def make_labeler(
    inputs: Inputs, pile: Pile, heads: Sequence[Batch], given: Mapping[str, str]
) -> Labeler:
    labeler = Labeler(all_names(heads), bool(_with_headers(heads)))
    if not inputs.tables:
        positive = (file.index for file in pile.files if file.argument < len(inputs.positive))
        return replace(labeler, positive_files=frozenset(positive))

    chosen = [name for name, role in given.items() if role == "label"]
    candidates = labels.label_candidates([name for name in labeler.names if name not in given])
    chosen = chosen or [name for name in candidates if cells.fold(name) in labels.LABEL_NAMES][:1]
    candidates = chosen or candidates
    counts: labels.ValueCounts = {}
    for part in pile.map(partial(_count_candidates, labeler, candidates), "reading labels"):
        labels.add_counts(counts, part)
    try:
        column = chosen[0] if chosen else labels.guess_label_column(counts, inputs.positive_labels)
        values = labels.positive_values(column, counts[column], inputs.positive_labels)
    except InputError as error:
        raise InputError(f"{heads[0].file}: {error}") from None
    return replace(labeler, column=column, positive_values=values)
