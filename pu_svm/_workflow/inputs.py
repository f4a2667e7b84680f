"""What a user says about the training data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pu_svm._base.checks import check_number
from pu_svm._io.atomic import StrPath
from pu_svm._io.read_options import ReadOptions


@dataclass(frozen=True)
class Inputs:
    positive: Sequence[StrPath] = ()
    unlabeled: Sequence[StrPath] = ()
    tables: Sequence[StrPath] = ()
    read: ReadOptions = field(default_factory=ReadOptions)
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the columns of each role
    positive_labels: Sequence[str] = ()
    prepare: bool = True
    drop_overlap: bool = False
    reviewed: Sequence[StrPath] = ()
    verdict_column: str = "verdict"
    case_control: bool = False
    max_unlabeled: int | None = None
    seed: int = 0
    scheduler: Any = None
    progress: bool = False

    def __post_init__(self) -> None:
        by_file = bool(self.positive or self.unlabeled)
        if by_file == bool(self.tables) or bool(self.positive) != bool(self.unlabeled):
            raise ValueError("give both positive and unlabeled files, or a table with labels")
        if by_file and self.positive_labels:
            raise ValueError(
                "a positive label applies to a table with labels, not to separate files"
            )
        if self.case_control and self.drop_overlap:
            raise ValueError(
                "overlap is never dropped under case-control: the sample must stay whole"
            )
        if self.max_unlabeled is not None:
            check_number("max_unlabeled", self.max_unlabeled, at_least=2, integer=True)
