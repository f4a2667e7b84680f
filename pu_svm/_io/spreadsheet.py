"""Keeping users' text from being run as a formula when a CSV file is opened."""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = "^('*[\\s\\pZ\x0b\x1c-\x1f\x85]*[=+\\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r])"
_HARMLESS = r"^(-|[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?)$"


def protect(cells: pa.Array) -> pa.Array:
    if not pc.any(risky := pc.match_substring_regex(cells, _FORMULA)).as_py():
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _HARMLESS))
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)


def unprotect(cell: str) -> str:
    is_protected = cell.startswith("'") and protect(pa.array([cell[1:]]))[0].as_py() == cell
    return cell[1:] if is_protected else cell
