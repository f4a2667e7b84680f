"""The columns that several files have between them, and each file's rows under those names."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.io import references
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.names import NameIndex
from pu_svm._app.io.tag_tables import with_named_fields
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.types import Mask
from pu_svm.exceptions import InputError


def column_names(rows: Batch) -> list[str]:
    """The names of the columns, less those that a separator at the end of each line made."""
    names = list(rows.columns)
    while len(names) > 1 and names[-1] == f"column{len(names)}":
        if rows.format != "csv" or any(rows.text_codes(names[-1])[1]):
            break
        names.pop()
    return names


def own_names(rows: Batch) -> list[str]:
    """As `column_names`, less those of an index, unless there is nothing else."""
    names = column_names(rows)
    return [name for name in names if name not in rows.index_names] or names


@dataclass(frozen=True)
class Schema:
    """The columns of one job, to which the chunks of all its files are aligned."""

    names: list[str]
    named: bool  # It is false if no file has a header.
    aligner: Callable[[Batch], Batch] | None = None  # a model's, if the names are those it learnt

    @classmethod
    def of(cls, heads: Sequence[Batch], aligner: Callable[[Batch], Batch] | None) -> Self:
        """The columns of the files whose first chunks are `heads`."""
        if aligner:
            return cls(list(aligner(heads[0]).columns), named=True, aligner=aligner)
        _check_layouts_agree(heads)
        # Lines of text take the name of a table's only column, or else that of the last file.
        tables = [rows for rows in heads if rows.format != "text"]
        with_headers = [rows for rows in tables or heads[-1:] if rows.named]
        if not with_headers:
            first = next(rows for rows in heads if not rows.named)
            return cls(column_names(first), named=False)
        names: list[str] = []
        for rows in with_headers:
            own = column_names(rows)
            own += [name for name in with_named_fields(rows).columns if name not in rows.columns]
            seen_before = NameIndex(names).match(own)
            new = [name for name in own if name not in seen_before]
            if references.are_tags(own) and not references.are_tags([*names, *new]):
                # A tag means nothing apart from the others, so it takes the name of its field.
                fields = {references.column_for(field, own): field for field in references.FIELDS}
                new = [fields.get(name, name) if references.is_tag(name) else name for name in new]
            names += new
        return cls(names, named=True)

    def align(self, rows: Batch) -> Batch:
        return self.aligner(rows) if self.aligner else align(rows, [self.names], self.named)


def _check_layouts_agree(heads: Sequence[Batch]) -> None:
    if len({rows.matrix is None for rows in heads}) > 1:
        kinds = "; ".join(f"{rows.file} is {rows.layout}" for rows in heads)
        raise InputError(f"libSVM and .npz files cannot be mixed with tables or text: {kinds}")
    in_memory = [rows for rows in heads if rows.matrix_width]
    if len({rows.matrix_width for rows in in_memory}) > 1:
        widths = "; ".join(f"{rows.file} has {rows.matrix_width}" for rows in in_memory)
        raise InputError(f"the matrices must have the same number of columns: {widths}")


def align(rows: Batch, layouts: Sequence[Sequence[str]], named: bool) -> Batch:
    """`rows` with the column names that are expected.

    Columns match by name if both sides have names. Otherwise they match by position, to the first
    of `layouts` that has as many.
    """
    if rows.matrix is not None:
        return rows
    is_documents = rows.format == "text"
    if rows.named and named and not is_documents:
        return with_named_fields(rows).under_names(layouts[0])
    if is_documents and list(layouts[0]) == ["id", "text"]:  # A folder of documents has these.
        return rows
    widths = len(rows.columns), len(column_names(rows))
    fitting = [names for width in widths for names in layouts if len(names) == width]
    if fitting:
        if rows.named != named and not is_documents and rows.line is not None:
            warn(
                f"{rows.file}: columns were matched by position, because one of the files has no"
                " header"
            )
        return replace(rows, columns=rows.columns.renamed(fitting[0]))
    raise InputError(
        f"{rows.file}: has {count_of(len(rows.columns), 'column')} ({rows.layout or 'no names'})"
        f" where {len(layouts[0])} were expected. Columns match by position unless both this file"
        " and the training files have a header. If the file was misread, set --format,"
        " --delimiter or --header"
    )


def text_columns(chunks: Sequence[Batch], names: Sequence[str]) -> list[str]:
    """The columns of references that say what a paper is about, and are not empty.

    All keywords count. A second column of titles or abstracts counts if it fills a gap.
    """
    found = []
    for field in references.TEXT_FIELDS:
        is_gap = np.ones(sum(map(len, chunks)), bool)
        for name in references.columns_for(field, names):
            is_filled = np.concatenate([_is_filled(rows, name) for rows in chunks])
            if (is_filled & is_gap).any():
                found.append(name)
            if field != "keywords":
                is_gap &= ~is_filled
    return found


def with_gaps_filled(rows: Batch, names: Collection[str]) -> Batch:
    """References for a model of the columns `names`, which knows no other column of their texts.

    Such another column, as EBSCO's `subjects` is, fills the blanks of the one that the model reads.
    """
    filled = {}
    for field in references.TEXT_FIELDS:
        own = references.columns_for(field, rows.columns)
        read = [name for name in own if name in names]
        others = [name for name in own if name not in names]
        if read and others:
            texts = (rows.text_array(name).cast(pa.large_string()) for name in [read[0], *others])
            filled[read[0]] = pc.coalesce(*(pc.if_else(pc.equal(t, ""), None, t) for t in texts))
    return replace(rows, columns=rows.columns | filled) if filled else rows


def _is_filled(rows: Batch, name: str) -> Mask:
    if not rows.has(name):
        return np.zeros(len(rows), bool)
    return pc.not_equal(rows.text_array(name), "").to_numpy(zero_copy_only=False)


def with_longest_as(name: str, rows: Batch) -> Batch:
    """`rows` with the column that holds the most text called `name`."""
    longest = max(rows.columns, key=lambda column: sum(map(len, rows.texts(column))))
    warn(f"{rows.file}: took column {quote(longest)} for the text")
    columns = {}
    for own, values in rows.columns.items():
        is_in_the_way = own == name and own != longest
        columns[f"{own} (2)" if is_in_the_way else own] = values
    columns[name] = rows.columns[longest]
    return replace(rows, columns=Columns.of(columns))
