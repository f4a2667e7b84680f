"""Two records side by side, so that a person can tell whether they are one."""

from typing import NamedTuple

import pyarrow as pa

from pu_svm._app.io.references import FIELDS, column_for
from pu_svm._app.report.row_view import cell_texts

_SECOND = "duplicate_"  # The names of the second record's columns start so.
_NOT_CELLS = ("file", "row", "rule")  # With that prefix, these are the review's own columns.


class PairedRecord(NamedTuple):
    file: str
    row: int
    headline: str


class Comparison(NamedTuple):
    column: str
    first: str
    second: str

    @property
    def differs(self) -> bool:
        """A cell that one record lacks is no difference, and neither is case or spacing."""
        first, second = (text.casefold().split() for text in (self.first, self.second))
        return bool(first and second) and first != second


class RecordPair(NamedTuple):
    rule: str
    first: PairedRecord
    second: PairedRecord
    cells: list[Comparison]  # the columns that either record fills


def pairs_of(lines: pa.Table) -> list[RecordPair]:
    """Lay out lines of `Review.duplicates`. A reference's usual fields come first."""
    texts = {name: cell_texts(lines[name]) for name in lines.column_names}
    own = [name for name in texts if _SECOND + name in texts and name not in _NOT_CELLS]
    own = list(dict.fromkeys([*filter(None, (column_for(field, own) for field in FIELDS)), *own]))

    def record(line: int, prefix: str) -> PairedRecord:
        cells = (texts[prefix + name][line] for name in own)
        file, row = texts[f"{prefix}file"][line], texts[f"{prefix}row"][line]
        return PairedRecord(file, int(row), next(filter(None, cells), ""))

    def cells(line: int) -> list[Comparison]:
        both = (Comparison(name, texts[name][line], texts[_SECOND + name][line]) for name in own)
        return [cell for cell in both if cell.first or cell.second]

    return [
        RecordPair(rule, record(line, ""), record(line, _SECOND), cells(line))
        for line, rule in enumerate(texts["duplicate_rule"])
    ]
