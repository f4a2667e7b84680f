"""What a user says about the training data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from pu_svm._base.checks import check_number
from pu_svm._features.roles import ROLES
from pu_svm._io.frames import Frame, is_frame
from pu_svm._io.messages import quote_some
from pu_svm._io.read_options import ReadOptions


def as_list(given: Any) -> list[Any]:
    is_single = isinstance(given, str | int | os.PathLike) or is_frame(given)
    return [given] if is_single else list(given)


def _named(given: Any, name: str) -> list[Any]:
    """Paths and frames. A frame is called after the argument that gave it."""
    items = as_list(given)
    names = [f"{name} {n + 1}" if len(items) > 1 else name for n in range(len(items))]
    return [Frame(x, own) if is_frame(x) else x for x, own in zip(items, names, strict=True)]


@dataclass(frozen=True)
class Inputs:
    positive: Sequence[Any] = ()
    unlabeled: Sequence[Any] = ()
    tables: Sequence[Any] = ()
    read: ReadOptions = field(default_factory=ReadOptions)
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the columns of each role
    positive_labels: Sequence[str] = ()
    prepare: bool = True
    drop_overlap: bool = False
    reviewed: Sequence[Any] = ()
    verdict_column: str = "verdict"
    case_control: bool = False
    max_unlabeled: int | None = None
    seed: int = 0
    scheduler: Any = None

    @classmethod
    def of(
        cls,
        table: Any = (),
        *,
        positive: Any = (),
        unlabeled: Any = (),
        roles: Mapping[str, Any] | None = None,
        positive_label: Any = (),
        reviewed: Any = (),
        **options: Any,
    ) -> Self:
        """From the arguments of `discover`. `options` are other fields, or those for reading."""
        if unknown := set(roles or ()) - set(ROLES):
            raise ValueError(f"the roles are {quote_some(ROLES)}; got {quote_some(unknown)}")
        own = {item.name: options.pop(item.name) for item in fields(cls) if item.name in options}
        return cls(
            *map(_named, (positive, unlabeled, table), ("positive", "unlabeled", "table")),
            ReadOptions(**options),
            {role: [*map(str, as_list(names))] for role, names in (roles or {}).items()},
            [*map(str, as_list(positive_label))],
            reviewed=_named(reviewed, "reviewed"),
            **own,
        )

    @property
    def sources(self) -> list[Any]:
        return [*self.positive, *self.unlabeled, *self.tables]

    @property
    def frame(self) -> Any:
        """The frame whose kind the results take: the unlabeled rows', if they are in one."""
        return next(
            (x.data for x in [*self.unlabeled, *self.sources] if isinstance(x, Frame)), None
        )

    def __post_init__(self) -> None:
        by_file = bool(self.positive or self.unlabeled)
        if by_file == bool(self.tables) or bool(self.positive) != bool(self.unlabeled):
            raise ValueError("give both positive and unlabeled files, or a table with labels")
        if by_file and self.positive_labels:
            raise ValueError("a positive label applies to a table with labels, not to two files")
        if self.case_control and self.drop_overlap:
            raise ValueError("overlap is never dropped under case-control: its sample stays whole")
        if self.max_unlabeled is not None:
            check_number("max_unlabeled", self.max_unlabeled, at_least=2, integer=True)
