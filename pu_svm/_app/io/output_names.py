"""What a user's columns are called in an output that has columns of its own."""

from collections.abc import Collection, Iterable

from pu_svm._app.io import cells

_OUTPUT_PREFIX = "input_"


def output_names(names: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """A distinct name for each column. One that is `reserved`, in any case, gets a prefix."""
    given = list(names)
    taken = set(reserved) | {cells.fold(name) for name in given}
    renamed = {}
    for name in given:
        own = name
        if cells.fold(name) in reserved:
            while cells.fold(own) in taken:
                own = _OUTPUT_PREFIX + own
            taken.add(cells.fold(own))
        renamed[name] = own
    return renamed
