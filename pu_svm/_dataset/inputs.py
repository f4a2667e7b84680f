"""What a user says about the training data."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from pu_svm._base.checks import check_number
from pu_svm._dataset.roles import ROLES
from pu_svm._io.frames import Frame, is_frame
from pu_svm._io.messages import quote_some
from pu_svm._io.read_options import ReadOptions

_FILE_NAME = re.compile(r"[^@]*\.[a-z]{2,7}")


def as_list(given: Any) -> list[Any]:
    is_single = isinstance(given, str | int | os.PathLike) or is_frame(given)
    return [given] if is_single else list(given)


def _ids_as_frame(given: Any) -> Any:
    """Several values, of which none is a file or looks like one, are a list of ids."""
    items = as_list(
        given.to_pylist() if hasattr(given, "to_pylist") and not is_frame(given) else given
    )
    if len(items) < 2 or any(is_frame(x) or isinstance(x, os.PathLike) for x in items):
        return items
    texts = list(map(str, items))
    if any(map(os.path.exists, texts)) or all(map(_FILE_NAME.fullmatch, texts)):
        return items
    return {"listed": items}


def _named(given: Any, name: str) -> list[Any]:
    """Paths and frames. A frame is called after the argument that gave it."""
    items = as_list(given)
    if not all(is_frame(x) or isinstance(x, str | os.PathLike | Frame) for x in items):
        raise TypeError(
            f"{name} must be a path, a data frame or a list of them; for a matrix, use PUEnsemble"
        )
    names = [f"{name} {n + 1}" if len(items) > 1 else name for n in range(len(items))]
    return [Frame(x, own) if is_frame(x) else x for x, own in zip(items, names, strict=True)]


def unexpected_argument(name: str) -> TypeError:
    advice = f"roles={{{name!r}: ...}}" if name in ROLES else "estimator=, if it is the model's"
    return TypeError(f"unexpected argument {name!r}; give it through {advice}")


@dataclass(frozen=True)
class Inputs:
    positive: Sequence[Any] = ()
    unlabeled: Sequence[Any] = ()
    tables: Sequence[Any] = ()
    read: ReadOptions = field(default_factory=ReadOptions)
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the columns of each role
    positive_labels: Sequence[str] = ()
    unlabeled_labels: Sequence[str] = ()
    prepare: bool = True
    drop_overlap: bool = False
    reviewed: Sequence[Any] = ()
    verdict_column: str = "verdict"
    case_control: bool = False
    max_unlabeled: int | None = None
    seed: int = 0
    streams: bool = False  # hold only a sample of a large pile, even with no `max_unlabeled`
    merges_copies: bool = False  # the caller will, so those in the pile need no warning
    scheduler: Any = None
    n_threads: int | None = None

    @classmethod
    def of(
        cls,
        table: Any = (),
        *,
        positive: Any = (),
        unlabeled: Any = (),
        roles: Mapping[str, Any] | None = None,
        positive_label: Any = (),
        unlabeled_label: Any = (),
        reviewed: Any = (),
        **options: Any,
    ) -> Self:
        """From the arguments of `discover`. `options` are other fields, or those for reading."""
        if unknown := set(roles or ()) - set(ROLES):
            raise ValueError(f"the roles are {quote_some(ROLES)}; got {quote_some(unknown)}")
        own = {item.name: options.pop(item.name) for item in fields(cls) if item.name in options}
        if unknown := options.keys() - {item.name for item in fields(ReadOptions)}:
            raise unexpected_argument(min(unknown))
        return cls(
            _named(_ids_as_frame(positive), "positive"),
            _named(unlabeled, "unlabeled"),
            _named(table, "table"),
            ReadOptions(**options),
            {role: [*map(str, as_list(names))] for role, names in (roles or {}).items()},
            [*map(str, as_list(positive_label))],
            [*map(str, as_list(unlabeled_label))],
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
        if by_file and (self.positive_labels or self.unlabeled_labels):
            raise ValueError("a positive label applies to a table with labels, not to two files")
        if self.case_control and self.drop_overlap:
            raise ValueError("overlap is never dropped under case-control: its sample stays whole")
        if self.max_unlabeled is not None:
            check_number("max_unlabeled", self.max_unlabeled, at_least=2, integer=True)
