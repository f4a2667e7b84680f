"""What a user says about the rows of a job: where they are, and how to read them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, Unpack

import numpy as np

from pu_svm._app.dataset.network import Network
from pu_svm._app.dataset.roles import USERS_ROLES
from pu_svm._app.io.columns import to_arrow
from pu_svm._app.io.data_file import Held
from pu_svm._app.io.frames import Frame, is_in_memory, library_of
from pu_svm._app.io.options import Reading, ReadOptions, split_sheet
from pu_svm._base.atomic import StrPath
from pu_svm._base.checks import check_number
from pu_svm._base.messages import quote, quote_some
from pu_svm._base.types import Data
from pu_svm.exceptions import InputError

if TYPE_CHECKING:
    from pu_svm._pu.estimator import ElkanNotoEstimator

# The types of the arguments that the public calls share.
Rows: TypeAlias = StrPath | Sequence[StrPath] | Data  # paths, frames or matrices
Names: TypeAlias = str | int | Sequence[str | int]  # one or several columns, labels or words
Roles: TypeAlias = Mapping[str, Names]
Scheduler: TypeAlias = str | object  # an address, a cluster or a `distributed.Client`

Given: TypeAlias = StrPath | Frame | Held
# "fit" holds every row, and "rank" only a sample of a large pile. "review" holds every row with
# its duplicates, and needs no known positive.
Purpose: TypeAlias = Literal["fit", "rank", "review"]

_MOST_PATHS_TYPED = 10  # A longer list of strings that are no files may have been meant as data.
_FILE_NAME = re.compile(r"[^@]*\.[a-z]{2,7}")


def as_list(given: Rows) -> list[Data]:
    """The items of an argument that takes one thing or several."""
    is_single = isinstance(given, str | os.PathLike) or is_in_memory(given)
    return [given] if is_single or not isinstance(given, Iterable) else list(given)


def as_texts(names: Names) -> list[str]:
    is_single = isinstance(names, str) or not isinstance(names, Iterable)
    return [str(name) for name in ([names] if is_single else names)]  # type: ignore[union-attr]


def _ids_as_frame(given: Rows) -> Rows:
    """Several values, of which none is a file or looks like one, are a list of ids."""
    items = as_list(given)
    if isinstance(given, list) and len(given) == 1 and isinstance(given[0], Integral):
        return to_arrow(given)
    if len(items) < 2 or any(is_in_memory(x) or isinstance(x, os.PathLike) for x in items):
        return items
    paths = [split_sheet(str(item))[0] for item in items]
    if any(map(os.path.exists, paths)) or all(map(_FILE_NAME.fullmatch, paths)):
        return items
    return to_arrow(items)


def _links_as_frame(given: Rows) -> Rows:
    """Pairs or triples of values, in a list or an array, are a table of links."""
    items = given if isinstance(given, np.ndarray) else as_list(given)
    if not len(items) or not isinstance(items[0], tuple | list | np.ndarray):
        return given
    if set(map(len, items)) not in ({2}, {3}):
        raise InputError("each link must be a pair of ids, which a weight may follow")
    columns = items.T if isinstance(items, np.ndarray) else zip(*items, strict=True)
    return dict(zip(("source", "target", "weight"), columns, strict=False))


def sources_of(given: Rows, name: str) -> list[Given]:
    """Paths and frames. A frame is called after the argument that gave it."""
    items = as_list(given)
    are_strings = len(items) > _MOST_PATHS_TYPED and all(isinstance(item, str) for item in items)
    if are_strings and not any(os.path.exists(split_sheet(item)[0]) for item in items):
        raise InputError(
            f"{name}: none of its {len(items):,} paths exists, such as {quote(items[0])}. If those"
            " are the strings to learn from, give them as a Series or as {'name': strings}"
        )
    sources: list[Given] = []
    for number, item in enumerate(items, 1):
        if is_in_memory(item):
            sources.append(Frame(item, f"{name} {number}" if len(items) > 1 else name))
        elif isinstance(item, str | os.PathLike | Frame):
            sources.append(item)
        else:
            raise TypeError(f"{name} must be a path, a data frame, a matrix or a list of them")
    return sources


def options_for_reading(keywords: Mapping[str, Any]) -> ReadOptions:
    """From the keyword arguments that a public call does not name in its signature."""
    for name in keywords:
        if name not in Reading.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
    return ReadOptions(**keywords)


def check_sources(
    positive: Sequence[Given],
    unlabeled: Sequence[Given],
    tables: Sequence[Given],
    links: Sequence[Given],
    purpose: Purpose,
) -> None:
    """The rows come in one of two forms: as positive and unlabeled files, or as labeled tables.

    The nodes of the links can stand in for the unlabeled files.
    """
    as_files = (unlabeled or links) and (positive or purpose == "review") and not tables
    as_tables = tables and not positive and not unlabeled
    if not (as_files or as_tables):
        raise InputError("give both positive and unlabeled files, or a table with labels")


@dataclass(frozen=True)
class Inputs:
    """The arguments of a job that concern its rows, checked, and each in one form."""

    positive: Sequence[Given]
    unlabeled: Sequence[Given]
    tables: Sequence[Given]
    links: Sequence[Given]
    reviewed: Sequence[Given]
    read: ReadOptions
    roles: Mapping[str, Sequence[str]]  # the columns of each role
    positive_labels: Sequence[str]
    unlabeled_labels: Sequence[str]
    prepare: bool
    drop_overlap: bool
    verdict_column: str
    max_unlabeled: int | None
    seed: int
    scheduler: Scheduler
    purpose: Purpose
    case_control: bool
    is_scenario_given: bool
    n_threads: int | None
    library: str  # Results are frames of this library, or with "" Arrow's.
    network: Network | None = None  # It is set once the links have been read.

    @classmethod
    def of(
        cls,
        purpose: Purpose = "fit",
        estimator: "ElkanNotoEstimator | None" = None,
        /,
        *,
        table: Rows = (),
        positive: Rows = (),
        unlabeled: Rows = (),
        links: Rows | None = None,
        roles: Roles | None = None,
        positive_label: Names = (),
        unlabeled_label: Names = (),
        prepare: bool = True,
        drop_overlap: bool = False,
        reviewed: Rows = (),
        verdict_column: str = "verdict",
        max_unlabeled: int | None = None,
        seed: int = 0,
        scheduler: Scheduler = None,
        is_scenario_given: bool = True,
        **reading: Unpack[Reading],
    ) -> Self:
        """From the arguments of a public call, as `discover` describes them.

        The estimator that will be fitted supplies the scenario and the number of threads.
        """
        read = options_for_reading(reading)
        roles = roles or {}
        unknown = set(roles) - set(USERS_ROLES)
        if unknown:
            raise InputError(f"the roles are {quote_some(USERS_ROLES)}; got {quote_some(unknown)}")
        if max_unlabeled is None and estimator is not None:
            max_unlabeled = estimator.max_unlabeled
        known = sources_of(_ids_as_frame(positive), "positive")
        pile, tables = sources_of(unlabeled, "unlabeled"), sources_of(table, "table")
        linking = [] if links is None else sources_of(_links_as_frame(links), "links")
        libraries = [library_of(x.data) for x in [*pile, *tables, *known] if isinstance(x, Frame)]
        if not (pile or tables):
            libraries += [library_of(x.data) for x in linking if isinstance(x, Frame)]
            libraries = list(filter(None, libraries))
        return cls(
            positive=known,
            unlabeled=pile,
            tables=tables,
            links=linking,
            reviewed=sources_of(reviewed, "reviewed"),
            read=read,
            roles={role: as_texts(names) for role, names in roles.items()},
            positive_labels=as_texts(positive_label),
            unlabeled_labels=as_texts(unlabeled_label),
            prepare=prepare,
            drop_overlap=drop_overlap,
            verdict_column=verdict_column,
            max_unlabeled=max_unlabeled,
            seed=seed,
            scheduler=scheduler,
            purpose=purpose,
            case_control=estimator is not None and estimator.scenario == "case_control",
            is_scenario_given=is_scenario_given,
            n_threads=None if estimator is None else estimator.n_threads,
            library=libraries[0] if libraries else "",
        )

    @property
    def sources(self) -> list[Given]:
        return [*self.positive, *self.unlabeled, *self.tables]

    def __post_init__(self) -> None:
        check_sources(self.positive, self.unlabeled, self.tables, self.links, self.purpose)
        if not self.tables and (self.positive_labels or self.unlabeled_labels):
            raise InputError("a positive label applies to a table with labels, not to two files")
        if self.case_control and self.drop_overlap:
            raise InputError("overlap is never dropped under case-control: its sample stays whole")
        if self.max_unlabeled is not None:
            check_number("max_unlabeled", self.max_unlabeled, at_least=2, integer=True)
            if self.purpose == "review":
                raise InputError("a review holds every row, so it takes no max_unlabeled")
