"""From parsed arguments to the descriptions of input that the jobs take."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from pu_svm._app.cli.errors import UsageError, blaming_options
from pu_svm._app.cli.options import ROLE_FLAGS
from pu_svm._app.dataset.inputs import Inputs, Purpose
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._app.io.writing import columns_needed
from pu_svm._app.jobs.scoring import Scorer, with_threads
from pu_svm._storage.model_file import load

_PASSED_ON = (
    "positive", "unlabeled", "positive_label", "unlabeled_label", "prepare", "drop_overlap",
    "reviewed", "verdict_column", "max_unlabeled", "seed", "scheduler",
)  # fmt: skip


def reading_arguments(args: Namespace) -> dict[str, Any]:
    given = {item.name: getattr(args, item.name, None) for item in fields(ReadOptions)}
    return {name: value for name, value in given.items() if value is not None}


def read_options(args: Namespace) -> ReadOptions:
    with blaming_options():
        return ReadOptions(**reading_arguments(args))


def input_arguments(args: Namespace) -> dict[str, Any]:
    """The command's input options, checked, as the keyword arguments of `discover`."""
    purpose: Purpose = "review" if hasattr(args, "query") else "fit"  # Only `review start` has it.
    has_both = args.unlabeled and (args.positive or purpose == "review")
    if (args.positive or args.unlabeled) if args.tables else not has_both:
        stray = f" ({args.tables[0]} was taken for a TABLE)" if args.tables else ""
        raise UsageError(
            f"give --positive FILE and --unlabeled FILE, or else a TABLE with labels{stray}"
        )
    roles = {role: getattr(args, f"role_{role}", ()) for role in ROLE_FLAGS}
    arguments = {name: value for name, value in vars(args).items() if name in _PASSED_ON}
    arguments |= {"table": args.tables, "roles": roles, **reading_arguments(args)}
    with blaming_options():
        case_control = getattr(args, "scenario", None) == "case-control"
        replace(Inputs.of(purpose, **arguments), case_control=case_control)
    return arguments


def columns_to_keep(args: Namespace) -> Callable[[list[str]], list[str]]:
    """Those that were asked for, and those that the output's format is made from."""
    return lambda names: [*args.keep, *columns_needed(args.output, names)]


def load_scorer(args: Namespace) -> Scorer:
    model = with_threads(load(args.model), args.threads)
    with blaming_options():
        return Scorer(model, args.threshold, args.zero_based)
