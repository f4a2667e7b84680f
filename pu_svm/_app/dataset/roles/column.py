"""A column of the user's table, and the roles that it can have."""

from collections.abc import Sequence
from dataclasses import dataclass

from pu_svm._storage.kinds import saved_as

FEATURE_ROLES = ("feature", "category", "sequence", "text")  # in the order of their features
SINGLE_ROLES = ("id", "group", "weight", "label")  # Only one column can have each of these.
ROLES = (*FEATURE_ROLES, *SINGLE_ROLES, "ignored")


@saved_as("column")
@dataclass
class Column:
    name: str
    role: str
    reason: str = ""  # for display: why it has the role, where that is not plain
    unit: str = ""
    codes: bool = False  # a feature of a few whole numbers, which may be a category
    basis: str = "values"  # what set the role: "given" by the user, the "name" or the "values"
    is_group: bool = False  # An id can name groups too, as a customer's number does.


def names_with(columns: Sequence[Column], *roles: str) -> list[str]:
    return [column.name for column in columns if column.role in roles]


def name_with(columns: Sequence[Column], role: str) -> str | None:
    return next((column.name for column in columns if column.role == role), None)
