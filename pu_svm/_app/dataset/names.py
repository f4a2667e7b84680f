"""Matching columns: to the names that users type, and from one file to the next."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch, NameIndex
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm.exceptions import InputError


def resolve(given: str, names: Sequence[str]) -> str:
    """The column that `given` means: a name, or else a position from 1."""
    if found := NameIndex(names).find(given):
        return found
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    if not names:
        raise InputError(f"there is no column {quote(given)}: a matrix holds only features")
    raise InputError(f"there is no column {quote(given)}; the columns: {quote_some(names, 20)}")


def _parts_of(given: str, names: Sequence[str]) -> list[str]:
    """The columns that a vector or a struct called `given` was split into."""
    starts = f"{cells.fold(given)}[", f"{cells.fold(given)}."
    if NameIndex(names).find(given) or given.isdecimal():
        return []
    return [name for name in names if cells.fold(name).startswith(starts)]


def resolve_all(given: Iterable[str], names: Sequence[str]) -> list[str]:
    """As `resolve`, where an item may list several columns with commas, or name a whole vector."""
    parts = (
        part
        for item in given
        for part in ([item] if NameIndex(names).find(item) else item.split(","))
    )
    found = (_parts_of(part.strip(), names) or [resolve(part.strip(), names)] for part in parts)
    return list(dict.fromkeys(name for some in found for name in some))


def column_names(rows: Batch) -> list[str]:
    """The names of the columns, less those that a separator at the end of each line made."""
    names = list(rows.columns)
    while len(names) > 1 and names[-1] == f"column{len(names)}":
        if rows.format != "csv" or any(rows.text_codes(names[-1])[1]):
            break
        names.pop()
    return names


def align(rows: Batch, layouts: Sequence[Sequence[str]], named: bool) -> Batch:
    """`rows` with the column names that are expected.

    Columns match by name if both sides have names. Otherwise they match by position, to the first
    of `layouts` that has as many.
    """
    if rows.matrix is not None:
        return rows
    is_documents = rows.format == "text"
    if rows.named and named and not is_documents:
        return rows.under_names(layouts[0])
    if is_documents and list(layouts[0]) == ["id", "text"]:  # as a folder of documents has
        return rows
    for width in (len(rows.columns), len(column_names(rows))):
        for names in layouts:
            if len(names) == width:
                if rows.named != named and not is_documents and rows.line is not None:
                    warn(
                        f"{rows.file}: columns were matched by position, because one of the files"
                        " has no header"
                    )
                return replace(rows, columns=dict(zip(names, rows.columns.values(), strict=False)))
    raise InputError(
        f"{rows.file}: has {count_of(len(rows.columns), 'column')} ({rows.layout or 'no names'})"
        f" where {len(layouts[0])} were expected. Columns match by position unless both this file"
        " and the training files have a header. If the file was misread, set --format,"
        " --delimiter or --header"
    )


def with_longest_as(name: str, rows: Batch) -> Batch:
    """`rows` with the column that holds the most text called `name`."""
    longest = max(rows.columns, key=lambda column: sum(map(len, rows.texts(column))))
    warn(f"{rows.file}: took column {quote(longest)} for the text")
    others = {f"{key} (2)" if key == name != longest else key: v for key, v in rows.columns.items()}
    return replace(rows, columns=others | {name: rows.columns[longest]})
