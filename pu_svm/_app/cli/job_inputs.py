"""From parsed arguments to the descriptions of input that the jobs take."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from pu_svm._app.cli.options import ROLE_FLAGS
from pu_svm._app.cli.terminal import blaming_options
from pu_svm._app.dataset.inputs import Inputs, Purpose, check_sources
from pu_svm._app.dataset.sheets.column_names import ROW_KEY
from pu_svm._app.dataset.sheets.row_keys import is_list_key
from pu_svm._app.io.options import Reading, ReadOptions
from pu_svm._app.io.writing import columns_needed

_PASSED_ON = (
    "positive", "unlabeled", "links", "positive_label", "unlabeled_label", "prepare",
    "drop_overlap", "reviewed", "verdict_column", "max_unlabeled", "seed", "scheduler",
)  # fmt: skip


def reading_arguments(args: Namespace) -> dict[str, Any]:
    given = vars(args)
    return {name: given[name] for name in Reading.__annotations__ if given.get(name) is not None}


def read_options(args: Namespace) -> ReadOptions:
    with blaming_options():
        return ReadOptions(**reading_arguments(args))


def input_arguments(args: Namespace) -> dict[str, Any]:
    """The command's input options, checked, as the keyword arguments of `discover`."""
    given = vars(args)  # Each command has only some of the options.
    purpose: Purpose = "review" if "query" in given else "fit"
    advice = "give --positive FILE and --unlabeled FILE, or else a TABLE with labels"
    if args.tables:
        advice += f" ({args.tables[0]} was taken for a TABLE)"
    with blaming_options(advice):
        check_sources(args.positive, args.unlabeled, args.tables, given.get("links", ()), purpose)
    arguments = {
        "table": args.tables,
        "roles": {role: given.get(f"role_{role}", ()) for role in ROLE_FLAGS},
        **{name: given[name] for name in _PASSED_ON if name in given},
        **reading_arguments(args),
    }
    with blaming_options():  # `Inputs` checks whether the options go together.
        inputs = Inputs.of(purpose, **arguments)
        replace(inputs, case_control=given.get("scenario") == "case-control")
    return arguments


def columns_to_keep(args: Namespace) -> Callable[[list[str]], list[str]]:
    """Those that were asked for, and those that the output's format is made from."""
    return lambda names: [*args.keep, *columns_needed(args.output, names)]


def for_output(ranked: pa.Table, args: Namespace) -> pa.Table:
    """A list of references or sequences has no place for verdicts, and so no use for its keys."""
    has_keys = ranked.column_names[-1] == ROW_KEY and is_list_key(str(ranked[ROW_KEY][0]))
    if has_keys and columns_needed(args.output, ranked.column_names):
        return ranked.drop_columns(ROW_KEY)
    return ranked
