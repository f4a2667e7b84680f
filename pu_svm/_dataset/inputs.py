"""What a user says about the rows of a job: where they are, and how to read them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, TypeAlias

from pu_svm._base.atomic import StrPath
from pu_svm._base.checks import check_number
from pu_svm._base.types import Data
from pu_svm._dataset.roles.column import ROLES
from pu_svm._io.frames import Frame, is_in_memory
from pu_svm._io.messages import quote_some
from pu_svm._io.read_options import ReadOptions, split_sheet
from pu_svm.exceptions import InputError

# The types of the arguments that the public calls share.
Rows: TypeAlias = StrPath | Sequence[StrPath] | Data  # paths, frames or matrices
Names: TypeAlias = str | int | Sequence[str | int]  # one or several columns, labels or words
Roles: TypeAlias = Mapping[str, Names]
Scheduler: TypeAlias = str | object  # an address, a cluster or a `distributed.Client`

Given: TypeAlias = StrPath | Frame
# "fit" holds every row, and "rank" only a sample of a large pile. "review" holds every row with
# its duplicates, and needs no known positive.
Purpose: TypeAlias = Literal["fit", "rank", "review"]

_FILE_NAME = re.compile(r"[^@]*\.[a-z]{2,7}")


def as_list(given: Rows) -> list[Data]:
    is_single = isinstance(given, str | os.PathLike) or is_in_memory(given)
    return [given] if is_single or not isinstance(given, Iterable) else list(given)


def _ids_as_frame(given: Rows) -> Rows:
    """Several values, of which none is a file or looks like one, are a list of ids."""
    is_arrow_column = hasattr(given, "to_pylist") and not is_in_memory(given)
    items = as_list(given.to_pylist() if is_arrow_column else given)  # type: ignore[union-attr]
    if len(items) < 2 or any(is_in_memory(x) or isinstance(x, os.PathLike) for x in items):
        return items
    paths = [split_sheet(str(item))[0] for item in items]
    if any(map(os.path.exists, paths)) or all(map(_FILE_NAME.fullmatch, paths)):
        return items
    return {"listed": items}


def sources_of(given: Rows, name: str) -> list[Given]:
    """Paths and frames. A frame is called after the argument that gave it."""
    items = as_list(given)
    if not all(is_in_memory(x) or isinstance(x, str | os.PathLike | Frame) for x in items):
        raise TypeError(f"{name} must be a path, a data frame, a matrix or a list of them")
    names = [f"{name} {n + 1}" if len(items) > 1 else name for n in range(len(items))]
    return [Frame(x, own) if is_in_memory(x) else x for x, own in zip(items, names, strict=True)]


def read_options_in(arguments: Mapping[str, Any]) -> ReadOptions:
    """From the arguments of a public call, by name."""
    names = (item.name for item in fields(ReadOptions))
    return ReadOptions(**{name: arguments[name] for name in names if name in arguments})


@dataclass(frozen=True)
class Inputs:
    positive: Sequence[Given] = ()
    unlabeled: Sequence[Given] = ()
    tables: Sequence[Given] = ()
    reviewed: Sequence[Given] = ()
    read: ReadOptions = field(default_factory=ReadOptions)
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the columns of each role
    positive_labels: Sequence[str] = ()
    unlabeled_labels: Sequence[str] = ()
    prepare: bool = True
    drop_overlap: bool = False
    verdict_column: str = "verdict"
    max_unlabeled: int | None = None
    seed: int = 0
    scheduler: Scheduler = None
    purpose: Purpose = "fit"
    case_control: bool = False
    n_threads: int | None = None

    @classmethod
    def of(
        cls, arguments: Mapping[str, Any], purpose: Purpose = "fit", estimator: object = None
    ) -> Self:
        """From the arguments of a public call, by name. Those that are not about rows are ignored.

        The estimator that will be fitted supplies the scenario and the number of threads.
        """
        roles = arguments.get("roles") or {}
        if unknown := set(roles) - set(ROLES):
            raise InputError(f"the roles are {quote_some(ROLES)}; got {quote_some(unknown)}")
        plain = ("prepare", "drop_overlap", "verdict_column", "seed", "scheduler")
        most = arguments.get("max_unlabeled")
        return cls(
            positive=sources_of(_ids_as_frame(arguments.get("positive", ())), "positive"),
            unlabeled=sources_of(arguments.get("unlabeled", ()), "unlabeled"),
            tables=sources_of(arguments.get("table", ()), "table"),
            reviewed=sources_of(arguments.get("reviewed", ()), "reviewed"),
            read=read_options_in(arguments),
            roles={role: [*map(str, as_list(names))] for role, names in roles.items()},
            positive_labels=[*map(str, as_list(arguments.get("positive_label", ())))],
            unlabeled_labels=[*map(str, as_list(arguments.get("unlabeled_label", ())))],
            max_unlabeled=getattr(estimator, "max_unlabeled", None) if most is None else most,
            purpose=purpose,
            case_control=getattr(estimator, "scenario", None) == "case_control",
            n_threads=getattr(estimator, "n_threads", None),
            **{name: arguments[name] for name in plain if name in arguments},
        )

    @property
    def sources(self) -> list[Given]:
        return [*self.positive, *self.unlabeled, *self.tables]

    @property
    def frame(self) -> Data:
        """The frame whose kind the results take: the unlabeled rows', if they are in one."""
        return next(
            (x.data for x in [*self.unlabeled, *self.sources] if isinstance(x, Frame)), None
        )

    def __post_init__(self) -> None:
        by_file = bool(self.positive or self.unlabeled)
        has_both = self.unlabeled and (self.positive or self.purpose == "review")
        if by_file == bool(self.tables) or (by_file and not has_both):
            raise InputError("give both positive and unlabeled files, or a table with labels")
        if by_file and (self.positive_labels or self.unlabeled_labels):
            raise InputError("a positive label applies to a table with labels, not to two files")
        if self.case_control and self.drop_overlap:
            raise InputError("overlap is never dropped under case-control: its sample stays whole")
        if self.max_unlabeled is not None:
            check_number("max_unlabeled", self.max_unlabeled, at_least=2, integer=True)
            if self.purpose == "review":
                raise InputError("a review holds every row, so it takes no max_unlabeled")
