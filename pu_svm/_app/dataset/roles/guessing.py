"""The role of each column: as the user set it, or guessed from its name and values."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from pyarrow import types

from pu_svm._app.dataset import labels
from pu_svm._app.dataset.names import resolve_all
from pu_svm._app.dataset.roles import hints
from pu_svm._app.dataset.roles.column import FEATURE_ROLES, SINGLE_ROLES, Column, names_with
from pu_svm._app.dataset.roles.hints import is_group_name, is_id_name
from pu_svm._app.dataset.roles.leftover_labels import leftover_label_reason
from pu_svm._app.io import cells, references
from pu_svm._app.io.batch import Batch, NameIndex, date_unit
from pu_svm._app.io.columns import is_number
from pu_svm._app.io.decisions import decision_columns
from pu_svm._base.messages import quote, quote_some, warn
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm.exceptions import InputError

_MOLECULES = ("protein", "dna", "rna")
_SIGNS_OF_AN_EXPORT = ("authors", "journal", "doi", "pmid")
_IS_LIST = (types.is_list, types.is_large_list, types.is_fixed_size_list)
_MOST_CODES = 20  # A column with more distinct numbers is no category.
_LEAST_DISTINCT_NAMES = 0.7  # Words are ids if this share of the cells differ.
_FEWEST_NAMES = 10
# Words among numbers make a category only if there are at least this many, and at least this share
# of the cells. Fewer are mistakes.
_FEWEST_SCALE_WORDS, _LEAST_SCALE_WORD_SHARE = 3, 0.02
_MANY_COLUMNS = 100
_MOST_COLUMNS_LISTED = 8


def given_roles(roles: Mapping[str, Sequence[str]], names: Sequence[str]) -> dict[str, str]:
    """From the columns that the user gave for each role, to the role given for each column."""
    given: dict[str, str] = {}
    index = NameIndex(names)
    for role, columns in roles.items():
        if role == "sequence" and index.find(role):
            # {"sequence": "protein"} can also say that the column "sequence" holds proteins.
            columns = [c if index.find(c) or c.lower() not in _MOLECULES else role for c in columns]
        resolved = resolve_all(columns, names)
        if len(resolved) > 1 and role in SINGLE_ROLES:
            raise InputError(f"only one column can be the {role}")
        for name in resolved:
            # A customer number can both name rows and group them.
            if given.setdefault(name, role) != role and {given[name], role} != {"id", "group"}:
                raise InputError(f"column {quote(name)} is given as {given[name]} and as {role}")
            given[name] = "id" if given[name] != role else role
    return given


def _n_distinct(values: Floats) -> Integers:
    """For each column, the number of distinct values. Gaps do not count."""
    return 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)


class _Guesser:
    """Guesses the roles of one table's columns, mostly from a sample of its rows."""

    def __init__(self, chunks: Sequence[Batch], names: Sequence[str]) -> None:
        self.chunks, self.names = chunks, names
        self.sampled = hints.sample_rows(chunks)
        self.holds_references = any(rows.is_references for rows in chunks)
        self.index_names = {name for rows in chunks for name in rows.index_names}
        self.vectors = {name for rows in chunks for name in rows.nested}
        self.formats = {rows.format for rows in chunks}

    @cached_property
    def file_lacking(self) -> dict[str, str]:
        """For each column that some file lacks, the first such file."""
        return {
            name: rows.file
            for rows in reversed(self.chunks)
            for name in self.names
            if name not in rows.columns and not rows.can_read(name)
        }

    def _cells(self, name: str) -> list[str]:
        return hints.sample_of_cells(self.chunks, self.sampled, name)

    def _is_component(self, name: str) -> bool:
        return name.endswith("]") and name.rpartition("[")[0] in self.vectors

    @cached_property
    def _by_plain_numbers(self) -> dict[str, Column]:
        """The columns that hold plain numbers are judged as one block, and never become text."""
        names = [n for n in self.names if n not in self.file_lacking and not self._is_component(n)]
        blocks, are_plain = zip(*(rows.plain_numbers(names) for rows in self.sampled), strict=True)
        values = np.concatenate(blocks)
        is_used = np.all(are_plain, axis=0) & ~np.isnan(values).all(axis=0)
        found = self._by_numbers([*compress(names, is_used)], values[:, is_used])
        return {column.name: column for column in found}

    def _by_numbers(self, names: Sequence[str], values: Floats) -> list[Column]:
        """`values` is a sample of rows by `names`, with NaN for gaps."""
        columns = [Column(name, "feature") for name in names]
        whole = np.flatnonzero(~(np.abs(values - values.round()) > 0).any(axis=0))
        numbers = values[:, whole]
        n_distinct, n_filled = _n_distinct(numbers), (~np.isnan(numbers)).sum(axis=0)
        for j in whole[(n_distinct > 2) & (n_distinct <= np.minimum(n_filled / 3, _MOST_CODES))]:
            columns[j].codes = True
        # Each file may number its rows anew, so only ties within one chunk rule serial numbers out.
        parts = np.split(numbers, np.cumsum([len(rows) for rows in self.sampled])[:-1])
        for j in whole[np.all([_n_distinct(part) >= len(part) for part in parts], axis=0)]:
            is_first, is_one_of_many = names[j] == self.names[0], len(names) > _MANY_COLUMNS
            if hints.is_serial(self.chunks, names[j], is_first, is_one_of_many):
                columns[j] = Column(names[j], "id", "numbers the rows")
        for j in np.flatnonzero(hints.are_numeric_dates(names, values)).tolist():
            columns[j] = Column(names[j], "ignored", "dates")
        return columns

    def _by_text(self, name: str, sample: list[str]) -> Column:
        unit, others = hints.usual_unit(sample)
        if others and hints.are_dates(sample):
            return Column(name, "ignored", "dates")
        # A scale such as 1, 2, "3+" is a category, but a stray word among numbers is a mistake.
        fewest_words = max(_FEWEST_SCALE_WORDS, _LEAST_SCALE_WORD_SHARE * len(sample))
        is_scale = len(set(sample)) <= _MOST_CODES and len(others) >= fewest_words
        if 2 * len(others) < len(sample) and not is_scale:
            if unit or others or not (numbers := [*filter(None, map(cells.split_number, sample))]):
                return Column(name, "feature", unit=unit)
            return self._by_numbers([name], np.array([[value] for value, _ in numbers]))[0]
        if hints.are_sequences(name, sample):
            return Column(name, "sequence")
        if len(self.names) == 1 or hints.are_phrases(name, sample):
            return Column(name, "text")
        if len(sample) >= _FEWEST_NAMES and len(set(sample)) > _LEAST_DISTINCT_NAMES * len(sample):
            if hints.look_like_data(name, sample):
                warn(
                    f"column {quote(name)} is not learnt from, since nearly every value differs, as"
                    " ids do. If it holds data, such as SMILES, turn it into numbers such as"
                    " fingerprints, or learn from its letters with --sequence; else name it with"
                    " --id or --ignore"
                )
            return Column(name, "id", "nearly every value differs")
        return Column(name, "category")

    def _by_type(self, name: str, sample: list[str]) -> Column | None:
        """The role that the file's own type of the column settles."""
        kinds = {rows.kind(name) for rows in self.sampled if any(rows.text_codes(name)[1])}
        if kinds == {"boolean"}:
            return Column(name, "feature")
        if "date" in kinds:
            return Column(name, "ignored", "dates")
        if "category" in kinds:
            is_free = hints.are_phrases(name, sample) or hints.are_sequences(name, sample)
            return None if is_free or hints.are_dates(sample) else Column(name, "category")
        stored = (rows.arrow(name).type for rows in self.sampled)
        items = (kind.value_type for kind in stored if any(test(kind) for test in _IS_LIST))
        if any(is_number(kind) or types.is_nested(kind) for kind in items):
            return Column(name, "ignored", "lists that are no vectors of one length")
        return None

    @cached_property
    def _reference_roles(self) -> dict[str, str]:
        """For a table of papers: "text", "id", "own id" or "ignored" for each column it settles.

        A database's export is learnt from its text alone. In a table that a user made, of titles
        and abstracts, the columns that are no field of a reference are the user's own features.
        """
        if not self.holds_references:
            return {}

        def columns_for(fields: Sequence[str]) -> list[str]:
            return [*filter(None, (references.column_for(own, self.names) for own in fields))]

        is_export = bool(columns_for(_SIGNS_OF_AN_EXPORT))
        fields = [name for name in self.names if is_export or references.field_of(name)]
        roles = dict.fromkeys([*fields, *decision_columns(self.names)], "ignored")
        if own_id := references.own_id_column(self.names):
            roles[own_id] = "own id"
        roles |= dict.fromkeys(columns_for(references.ID_FIELDS), "id")
        return roles | dict.fromkeys(columns_for(references.TEXT_FIELDS), "text")

    def _by_format(self, name: str) -> Column | None:
        """The role that the kind of file, or pandas' index, settles."""
        first_format = self.chunks[0].format
        if first_format == "text" or (name == "text" and first_format == "folder"):
            is_sequence = hints.are_sequences(name, self._cells(name))
            return Column(name, "sequence" if is_sequence else "text")
        if name in self.index_names:
            is_id = hints.are_distinct(self.chunks, name)
            return Column(name, "id" if is_id else "ignored", "the index")
        if "fasta" in self.formats and name in ("sequence", "description"):
            # A description names the protein, and so often gives its class away.
            is_sequence = name == "sequence"
            return Column(name, "sequence") if is_sequence else Column(name, "ignored", "a header")
        if (role := self._reference_roles.get(name)) == "ignored":
            return Column(name, role, "not what the paper is about")
        if role in ("text", "id") and self._cells(name):
            return Column(name, role, "by its name" if role == "id" else "", basis="name")
        return None

    def _as_id(self, name: str) -> Column:
        # Two searches may both return a paper, so its DOI can well repeat.
        may_repeat = hints.words_of(name) in references.ID_FIELDS
        if may_repeat or hints.are_distinct(self.chunks, name):
            return Column(name, "id", "by its name", basis="name")
        return Column(name, "ignored", "an id that repeats: if its rows are alike, use --group")

    def guess(self, name: str) -> Column:
        if self._is_component(name):
            return Column(name, "feature")
        if hints.words_of(name) in ("sample weight", "row weight"):
            return Column(name, "weight", "by its name", basis="name")
        if is_group_name(name):
            return Column(name, "group", "by its name", basis="name")
        if column := self._by_format(name):
            return column
        has_id_name = is_id_name(name) or self._reference_roles.get(name) == "own id"
        is_table = self.chunks[0].matrix is None
        if is_table and not has_id_name and name in self._by_plain_numbers:
            return self._by_plain_numbers[name]
        if not (sample := self._cells(name)):
            return Column(name, "ignored", "empty")
        if has_id_name and (not hints.have_fractions(sample) or hints.usual_unit(sample)[1]):
            return self._as_id(name)
        if not is_table:
            return Column(name, "ignored")
        return self._by_type(name, sample) or self._by_text(name, sample)

    def with_role(self, name: str, role: str) -> Column:
        """A column whose role the user gave. A feature still needs its unit."""
        unit = ""
        if (
            role == "feature"
            and not self._is_component(name)
            and name not in self._by_plain_numbers
        ):
            sample = self._cells(name)
            are_dates = hints.are_dates(sample)
            unit = date_unit(self.chunks, name) if are_dates else hints.usual_unit(sample)[0]
        return Column(name, role, unit=unit, basis="given")

    def is_aside(self, name: str) -> bool:
        """Whether a column is no feature for certain: an index, a file's name, a paper's source."""
        return (
            name == "__index_level_0__"
            or name in self.index_names
            or self._reference_roles.get(name, "text") != "text"
            or ("folder" in self.formats and name == "id")
            or ("fasta" in self.formats and name in ("id", "description"))
        )

    def is_filled(self, name: str) -> bool:
        return any(any(rows.text_codes(name)[1]) for rows in self.sampled if rows.has(name))


def _keep_one_of_each(columns: list[Column], sampled: Sequence[Batch]) -> None:
    """Of several ids, groups, weights or labels, the surest and then the fullest keeps its role."""

    def doubt(column: Column) -> tuple[int, int]:
        ids = (rows.ids(column.name) for rows in sampled if column.role == "id")
        return ("given", "name", "values").index(column.basis), sum((x == "").sum() for x in ids)

    for role in SINGLE_ROLES:
        if len(rivals := [column for column in columns if column.role == role]) > 1:
            for column in sorted(rivals, key=doubt)[1:]:
                column.role, column.reason = "ignored", f"like the {role}: {column.reason}"


def _label_suspects(guesser: _Guesser, has_label: bool) -> list[str]:
    """The columns that may be labels left in the files: by their name, or else by their place."""
    if guesser.chunks[0].matrix is None and len(guesser.names) == 1:
        return []
    return [
        name
        for name in labels.label_candidates(guesser.names)
        if labels.is_label_name(name) or not (has_label or guesser.is_aside(name))
    ]


def assign_roles(
    chunks: Sequence[Batch], names: Sequence[str], given: Mapping[str, str], labeled: Mask
) -> list[Column]:
    """A role for each of `names`. `given` maps names to the roles that the user set."""
    guesser, has_label = _Guesser(chunks, names), "label" in given.values()
    is_table, suspects = chunks[0].matrix is None, _label_suspects(guesser, has_label)
    columns = []
    lacked: dict[str, list[str]] = {}
    for name in names:
        file = guesser.file_lacking.get(name)
        if name in given:
            if file and given[name] not in ("ignored", "label"):
                raise InputError(f"{file}: has no column {quote(name)}")
            column = guesser.with_role(name, given[name])
        elif file:
            is_loss = is_table and not labels.is_label_name(name) and not guesser.is_aside(name)
            if is_loss and guesser.is_filled(name):
                lacked.setdefault(file, []).append(name)
            column = Column(name, "ignored", f"not in {file}")
        elif name in suspects and (
            reason := leftover_label_reason(chunks, guesser.sampled, name, labeled)
        ):
            role = ("ignored", "may hold labels") if has_label else ("label", reason)
            column = Column(name, *role)
        else:
            column = guesser.guess(name)
        columns.append(column)

    for file, absent in lacked.items():
        warn(f"{file} lacks {quote_some(absent)}, so no row's value there is used")
    if is_table and not names_with(columns, *FEATURE_ROLES):
        listed = (f"{c.name} is {c.role} ({c.reason})" for c in columns[:_MOST_COLUMNS_LISTED])
        roles = "; ".join(text.removesuffix(" ()") for text in listed)
        raise InputError(
            f"no column is left to learn from: {roles}. See --feature, --text and --sequence"
        )
    _keep_one_of_each(columns, guesser.sampled)
    return columns
