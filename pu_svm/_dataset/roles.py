"""The role of each column: as the user set it, or guessed from its name and values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pyarrow import types

from pu_svm._dataset import labels, role_hints
from pu_svm._dataset.leftover_labels import leftover_label_reason
from pu_svm._dataset.role_hints import is_group_name as is_group_name
from pu_svm._dataset.role_hints import is_id_name as is_id_name
from pu_svm._io import cells
from pu_svm._io.batch import Batch, date_unit
from pu_svm._io.columns import is_number
from pu_svm._io.messages import quote, quote_some, warn
from pu_svm._storage.kinds import saved_as
from pu_svm.exceptions import InputError

FEATURE_ROLES = ("feature", "category", "text")
ROLES = (*FEATURE_ROLES, "id", "group", "weight", "label", "ignored")

_REFERENCE_TEXTS = ("title", "abstract", "keywords")
_REFERENCE_IDS = ("doi", "pmid")
_NOT_THE_SUBJECT = "not what the paper is about"
_IS_LIST = (types.is_list, types.is_large_list, types.is_fixed_size_list)
_MOST_CODES = 20
_LEAST_DISTINCT_NAMES = 0.7  # as a share of the cells, for words to be ids


@saved_as("column")
@dataclass
class Column:
    name: str
    role: str
    reason: str = ""  # for display: why it has the role, where that is not plain
    unit: str = ""
    codes: bool = False  # a feature of a few whole numbers, which may be a category
    basis: str = "values"  # what set the role: "given" by the user, the "name" or the "values"


def names_with(columns: Sequence[Column], *roles: str) -> list[str]:
    return [column.name for column in columns if column.role in roles]


def name_with(columns: Sequence[Column], role: str) -> str | None:
    return next(iter(names_with(columns, role)), None)


def _guess_number_role(
    chunks: Sequence[Batch], name: str, sample: list[str], unit: str, is_first: bool
) -> Column:
    if role_hints.are_numeric_dates(name, sample):
        return Column(name, "ignored", "dates")
    if unit or not all(cells.to_key(cell).removeprefix("-").isdecimal() for cell in set(sample)):
        return Column(name, "feature", unit=unit)
    if role_hints.is_serial(chunks, name, is_first):
        return Column(name, "id", "numbers the rows")
    n_distinct = len(set(map(cells.to_key, set(sample))))
    return Column(name, "feature", codes=2 < n_distinct <= min(_MOST_CODES, len(sample) / 3))


def _role_by_values(
    chunks: Sequence[Batch], name: str, sample: list[str], names: Sequence[str]
) -> Column:
    unit, others = role_hints.usual_unit(sample)
    if others and role_hints.are_dates(sample):
        return Column(name, "ignored", "dates")
    # A scale such as 1, 2, "3+" is a category; a stray word among numbers is a mistake.
    is_scale = len(set(sample)) <= _MOST_CODES and len(others) >= max(3, len(sample) / 50)
    if 2 * len(others) < len(sample) and not is_scale:
        return _guess_number_role(chunks, name, sample, unit, name == names[0])
    if len(names) == 1 or role_hints.are_phrases(name, sample):
        return Column(name, "text")
    if len(sample) >= 10 and len(set(sample)) > _LEAST_DISTINCT_NAMES * len(sample):
        return Column(name, "id", "nearly every value differs")
    return Column(name, "category")


def _role_by_type(chunks: Sequence[Batch], name: str, sample: list[str]) -> Column | None:
    """The role that the file's own type of the column settles."""
    kinds = {rows.kind(name) for rows in chunks if any(rows.text_codes(name)[1])}
    if kinds == {"boolean"}:
        return Column(name, "feature")
    if "date" in kinds:
        return Column(name, "ignored", "dates")
    if "category" in kinds and not (
        role_hints.are_phrases(name, sample) or role_hints.are_dates(sample)
    ):
        return Column(name, "category")
    stored = (rows.arrow(name).type for rows in chunks)
    items = (kind.value_type for kind in stored if any(test(kind) for test in _IS_LIST))
    if any(is_number(kind) or types.is_nested(kind) for kind in items):
        return Column(name, "ignored", "lists that are no vectors of one length")
    return None


def _role_by_format(chunks: Sequence[Batch], name: str, names: Sequence[str]) -> Column | None:
    """The role that the kind of file, or pandas' index, settles."""
    if chunks[0].format == "text" or (name == "text" and chunks[0].format == "folder"):
        return Column(name, "text")
    if any(name in rows.index_names for rows in chunks):
        return Column(
            name, "id" if role_hints.are_distinct(chunks, name) else "ignored", "the index"
        )
    words = role_hints.words_of(name)
    if any(rows.is_references for rows in chunks):
        if words in _REFERENCE_TEXTS:
            return Column(name, "text")
        if not is_id_name(name):
            return Column(name, "ignored", _NOT_THE_SUBJECT)
    elif role_hints.describes_publication(name, names):
        return Column(name, "ignored", _NOT_THE_SUBJECT)
    return None


def _guess_role(
    chunks: Sequence[Batch], sampled: Sequence[Batch], name: str, names: Sequence[str]
) -> Column:
    words = role_hints.words_of(name)
    if words in ("sample weight", "row weight"):
        return Column(name, "weight", "by its name", basis="name")
    if is_group_name(name):
        return Column(name, "group", "by its name", basis="name")
    if name.endswith("]") and any(name.rpartition("[")[0] in rows.nested for rows in chunks):
        return Column(name, "feature")
    if not (sample := role_hints.filled_cells(chunks, sampled, name)):
        return Column(name, "ignored", "empty")
    if column := _role_by_format(chunks, name, names):
        return column
    if is_id_name(name) and (
        role_hints.usual_unit(sample)[1] or not role_hints.have_fractions(sample)
    ):
        # Two searches may both return a paper, so its id can well repeat.
        if words in _REFERENCE_IDS or role_hints.are_distinct(chunks, name):
            return Column(name, "id", "by its name", basis="name")
        return Column(name, "ignored", "an id that repeats: if its rows are alike, use --group")
    if chunks[0].matrix is not None:
        return Column(name, "ignored")
    return _role_by_type(sampled, name, sample) or _role_by_values(chunks, name, sample, names)


def _given_role(chunks: Sequence[Batch], sampled: Sequence[Batch], name: str, role: str) -> Column:
    sample = role_hints.filled_cells(chunks, sampled, name) if role == "feature" else []
    unit = (
        date_unit(chunks, name)
        if role_hints.are_dates(sample)
        else role_hints.usual_unit(sample)[0]
    )
    return Column(name, role, unit=unit, basis="given")


def _is_aside(chunks: Sequence[Batch], name: str) -> bool:
    """Whether a column is known to be no feature: an index, a file's name, a reference's source."""
    return name == "__index_level_0__" or any(
        name in rows.index_names
        or (rows.is_references and name not in _REFERENCE_TEXTS)
        or (rows.format == "folder" and name == "id")
        for rows in chunks
    )


def _has(rows: Batch, name: str) -> bool:
    """Where every vector is null, a batch has the vector's column but none for its components."""
    return rows.has(name) or (name.endswith("]") and rows.has(name.rpartition("[")[0]))


def _keep_one_of_each(columns: list[Column], sampled: Sequence[Batch]) -> None:
    """Of several ids, groups, weights or labels, the surest and then the fullest keeps its role."""

    def doubt(column: Column) -> tuple[int, int]:
        ids = (rows.ids(column.name) for rows in sampled if column.role == "id")
        return ("given", "name", "values").index(column.basis), sum((x == "").sum() for x in ids)

    for role in ("id", "group", "weight", "label"):
        if len(rivals := [column for column in columns if column.role == role]) > 1:
            for column in sorted(rivals, key=doubt)[1:]:
                column.role, column.reason = "ignored", f"like the {role}: {column.reason}"


def assign_roles(
    chunks: Sequence[Batch], names: Sequence[str], given: Mapping[str, str], labeled: np.ndarray
) -> list[Column]:
    """A role for each of `names`. `given` maps names to the roles that the user set."""
    has_label = "label" in given.values()
    is_table = chunks[0].matrix is None
    suspects = [] if is_table and len(names) == 1 else labels.label_candidates(names)
    suspects = [name for name in suspects if not _is_aside(chunks, name)]
    sampled = role_hints.sample_rows(chunks)
    columns = []
    lacked: dict[str, list[str]] = {}
    for name in names:
        lacking = next((rows.file for rows in chunks if not _has(rows, name)), None)
        by_name = cells.fold(name) in (*labels.LABEL_NAMES, *labels.SHORT_LABEL_NAMES)
        if name in given:
            if lacking and given[name] not in ("ignored", "label"):
                raise InputError(f"{lacking}: has no column {quote(name)}")
            column = _given_role(chunks, sampled, name, given[name])
        elif lacking:
            is_filled = any(any(rows.text_codes(name)[1]) for rows in sampled if rows.has(name))
            if is_table and is_filled and not by_name and not _is_aside(chunks, name):
                lacked.setdefault(lacking, []).append(name)
            column = Column(name, "ignored", f"not in {lacking}")
        elif (
            name in suspects
            and (by_name or not has_label)
            and (reason := leftover_label_reason(chunks, sampled, name, labeled))
        ):
            role = ("ignored", "may hold labels") if has_label else ("label", reason)
            column = Column(name, *role)
        else:
            column = _guess_role(chunks, sampled, name, names)
        columns.append(column)

    for file, absent in lacked.items():
        warn(f"{file} lacks {quote_some(absent)}, so no row's value there is used")
    if is_table and not names_with(columns, *FEATURE_ROLES):
        roles = "; ".join(
            f"{c.name} is {c.role} ({c.reason})".removesuffix(" ()") for c in columns[:8]
        )
        raise InputError(f"no column is left to learn from: {roles}. See --feature and --text")
    _keep_one_of_each(columns, sampled)
    return columns
