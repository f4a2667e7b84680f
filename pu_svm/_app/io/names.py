"""The names of columns: giving them, finding them, and keeping them apart in an output."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from pu_svm._app.io import cells, references
from pu_svm._base.messages import quote, quote_some, warn
from pu_svm.exceptions import InputError


def distinct_names(file: str, header: Iterable[str]) -> list[str]:
    names = []
    seen: Counter[str] = Counter()
    for position, name in enumerate(header, 1):
        first = name = name.strip() or f"column{position}"
        while seen[name]:
            seen[first] += 1
            name = f"{first} ({seen[first]})"
        if name != first:
            warn(f"{file}: {quote(first)} names several columns; the next is called {quote(name)}")
        seen[name] += 1
        names.append(name)
    return names


def position_names(width: int) -> list[str]:
    return [f"column{position}" for position in range(1, width + 1)]


def vector_of(name: str) -> str:
    """The vector that a column such as `v[3]` is a component of, or "" for any other column."""
    return name.rpartition("[")[0]


class NameIndex:
    """Finds a name as it is, or else the only one that differs from it in case or spacing.

    Among the columns of references, it also finds a field by what another database calls it.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    @cached_property
    def _by_folded(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for name in self._names:
            folded = cells.fold(name)
            found[folded] = None if folded in found else name
        return found

    @cached_property
    def are_references(self) -> bool:
        return references.are_references(self._names)

    def _find_spelling(self, name: str) -> str | None:
        return name if name in self._names else self._by_folded.get(cells.fold(name))

    def find(self, name: str) -> str | None:
        found = self._find_spelling(name)
        if found:
            return found
        own = references.field_of(name)
        return references.column_for(own, self._names) if own and self.are_references else None

    def match(self, others: Sequence[str]) -> dict[str, str]:
        """For each column of another table that is also here, its name here. No two share one."""
        if not self._names:
            return {}
        # The surest pairs come first: the same name, another spelling, another name of the field.
        pairs: list[tuple[str | None, str | None]] = [(n, n) for n in others if n in self._names]
        pairs += [
            (other, self._find_spelling(other)) for other in others if other not in self._names
        ]
        if self.are_references or references.are_references(others):
            by_field = [
                (references.column_for(own, others), references.column_for(own, self._names))
                for own in references.FIELDS
            ]
            # A tag goes by its field, as it can mean something else in another database.
            of_tags = [pair for pair in by_field if references.is_tag(pair[0] or "")]
            pairs = [*of_tags, *pairs, *by_field]
        matched: dict[str, str] = {}
        taken: set[str] = set()
        for other, name in pairs:
            if other is None or name is None or other in matched or name in taken:
                continue
            matched[other] = name
            taken.add(name)
        return matched


def resolve(given: str, names: Sequence[str]) -> str:
    """The column that `given` means: a name, or else a position from 1."""
    found = NameIndex(names).find(given)
    if found:
        return found
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    if not names:
        raise InputError(f"there is no column {quote(given)}: a matrix holds only features")
    raise InputError(f"there is no column {quote(given)}; the columns: {quote_some(names, 20)}")


def _parts_of(given: str, names: Sequence[str]) -> list[str]:
    """The columns that a vector or a struct called `given` was split into."""
    if NameIndex(names).find(given) or given.isdecimal():
        return []
    whole = cells.fold(given)
    return [name for name in names if cells.fold(name).startswith((f"{whole}[", f"{whole}."))]


def resolve_all(given: Iterable[str], names: Sequence[str]) -> list[str]:
    """As `resolve`, where an item may list several columns with commas, or name a whole vector."""
    index = NameIndex(names)
    found = []
    for item in given:
        pieces = [item] if index.find(item) else item.split(",")
        for piece in map(str.strip, pieces):
            found += _parts_of(piece, names) or [resolve(piece, names)]
    return list(dict.fromkeys(found))


def output_names(names: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """What a user's columns are called in an output that has the `reserved` ones of its own."""
    given = list(names)
    taken = set(reserved) | {cells.fold(name) for name in given}
    renamed = {}
    for name in given:
        own = name
        if cells.fold(name) in reserved:
            while cells.fold(own) in taken:
                own = f"input_{own}"
            taken.add(cells.fold(own))
        renamed[name] = own
    return renamed
