"""What `discover` and `train` share: from the options to a job, and back to the terminal."""

from argparse import Namespace
from typing import Any

from pu_svm._app.cli.errors import UsageError, blaming_options
from pu_svm._app.cli.job_inputs import input_arguments
from pu_svm._app.cli.output import check_outputs
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.jobs.estimators import Estimator, estimator_for
from pu_svm._app.jobs.file_model import FileModel, check_threshold
from pu_svm._app.report import phrases
from pu_svm._app.report.rendering import require_extras
from pu_svm._base.types import Facts

SVM_FLAGS = ("kernel", "nystroem", "cost", "gamma", "degree", "coef0")
_DETAILS = ("sample", "share", "purity", "evidence")  # paragraphs that only --verbose shows
_N_IMPORTANCES = 5


def job_arguments(args: Namespace, outputs: list[str | None]) -> dict[str, Any]:
    """The arguments of `discover`, once the options and the outputs are known to be usable."""
    case_control = args.scenario == "case-control"
    if args.label_frequency is not None and (case_control or args.prior is not None):
        raise UsageError("a known c goes with neither --prior nor case-control")
    if args.nystroem and args.kernel == "linear":
        raise UsageError("--nystroem approximates a kernel other than linear")
    estimator = _estimator(args)
    with blaming_options():
        check_threshold(args.threshold, estimator)
    arguments = input_arguments(args)
    if "-" in (args.report, getattr(args, "save", None)):
        raise UsageError("a report or a model needs a file name")
    inputs = [*args.positive, *args.unlabeled, *args.tables, *args.reviewed]
    check_outputs([*outputs, args.report], inputs, own_columns=getattr(args, "keep", ()))
    if args.report:
        require_extras()
    return arguments | {"estimator": estimator}


def _estimator(args: Namespace) -> Estimator:
    def given(**options: object) -> dict[str, object]:
        return {name: value for name, value in options.items() if value is not None}

    flags = given(**{name: getattr(args, name) for name in SVM_FLAGS})
    if flags and args.learner == "trees":
        raise UsageError(f"--{next(iter(flags))} is for the SVM, not for --learner trees")
    options = given(
        method=args.method,
        scenario=args.scenario.replace("-", "_"),
        label_frequency=args.label_frequency,
        prior=args.prior,
        cv=args.folds,
        n_threads=args.threads,
    )
    options |= {"C" if name == "cost" else name: value for name, value in flags.items()}
    return estimator_for("svm" if flags else args.learner, None, None, args.seed).set_params(
        **options
    )


def describe(terminal: Terminal, model: FileModel, facts: Facts) -> None:
    """A few lines on the data and the findings; with --verbose, all that is known."""
    if terminal.verbose:
        terminal.table(*phrases.file_table(facts["files"]))
        if facts["columns"]:
            terminal.table(*phrases.role_table(facts["columns"]))
        terminal.say("\n".join(phrases.preparation(facts)) + "\n")
        terminal.table(*phrases.setting_table(facts))
        terminal.table(*phrases.depth_table(facts))
    terminal.paragraph(f"{phrases.overview(facts)} {phrases.learner(facts)}")
    shares = [f"{name} {share:.0%}" for name, share in facts.get("importances", {}).items()]
    if len(shares) > 1:
        n_shown = _N_IMPORTANCES * (4 if terminal.verbose else 1)
        terminal.paragraph(f"What moves the scores most: {', '.join(shares[:n_shown])}.")
    for paragraphs in phrases.findings(model, facts).values():
        shown = (
            text for name, text in paragraphs.items() if terminal.verbose or name not in _DETAILS
        )
        terminal.say()
        terminal.paragraph(" ".join(shown))
    terminal.say()
