"""What `discover` and `train` share: from the options to a job, and back to the terminal."""

from argparse import Namespace
from typing import Any

from pu_svm._cli import phrases
from pu_svm._cli.errors import UsageError
from pu_svm._cli.job_inputs import input_arguments
from pu_svm._cli.output import check_outputs
from pu_svm._cli.terminal import Terminal
from pu_svm._extras import require
from pu_svm._pu.svc import PUSVC


def job_arguments(args: Namespace, outputs: list[str | None]) -> dict[str, Any]:
    """The arguments of `discover`, once the options and the outputs are known to be usable."""
    case_control = args.scenario == "case-control"
    if args.label_frequency is not None and (case_control or args.prior is not None):
        raise UsageError("a known c goes with neither --prior nor case-control")
    if args.nystroem and args.kernel == "linear":
        raise UsageError("--nystroem approximates a kernel other than linear")
    if (args.threshold or 0) > 1 and not (case_control and args.prior is None):
        raise UsageError("--threshold is a probability, so it cannot be above 1")
    arguments = input_arguments(args)
    if "-" in (args.report, getattr(args, "save", None)):
        raise UsageError("a report or a model needs a file name")
    inputs = [*args.positive, *args.unlabeled, *args.tables, *args.reviewed]
    check_outputs([*outputs, args.report], inputs)
    if args.report:
        require("matplotlib", "plot")
        require("jinja2", "plot")
    return arguments | {"estimator": _estimator(args)}


def _estimator(args: Namespace) -> PUSVC:
    names = ("kernel", "method", "label_frequency", "prior", "nystroem", "gamma", "degree", "coef0")
    options = {name: getattr(args, name) for name in names}
    options |= {"C": args.cost, "cv": args.folds, "n_threads": args.threads}
    given = {name: value for name, value in options.items() if value is not None}
    return PUSVC(scenario=args.scenario.replace("-", "_"), random_state=args.seed, **given)


def describe(terminal: Terminal, facts: dict[str, Any]) -> None:
    terminal.table(*phrases.file_table(facts["files"]))
    if facts["columns"]:
        terminal.table(*phrases.role_table(facts["columns"]))
    for line in phrases.notes(facts):
        terminal.say(line)
    terminal.say(f"Kernel: {facts['kernel']}, as {facts['kernel_reason']}.\n\n{facts['summary']}\n")
