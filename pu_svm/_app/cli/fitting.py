"""What `discover` and `train` share: from the options to a job, and back to the terminal."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from pu_svm._app.cli.errors import UsageError, blaming_options
from pu_svm._app.cli.job_inputs import input_arguments, reworded
from pu_svm._app.cli.output import check_outputs
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.jobs.estimators import Estimator, estimator_for, measure_to_come
from pu_svm._app.jobs.file_model import FileModel, check_threshold
from pu_svm._app.report import phrases
from pu_svm._app.report.rendering import require_extras
from pu_svm._base.types import Facts
from pu_svm._pu.scenario import check_scenario

# The option of `PUSVC` that each of the SVM's flags sets.
_SVM_OPTIONS = {
    "kernel": "kernel",
    "nystroem": "nystroem",
    "cost": "C",
    "gamma": "gamma",
    "degree": "degree",
    "coef0": "coef0",
}
_DETAILS = ("sample", "share", "purity", "evidence")  # Only --verbose shows these paragraphs.
_N_IMPORTANCES = 5
_N_IMPORTANCES_IF_VERBOSE = 20


def _estimator(args: Namespace) -> Estimator:
    """The unfitted estimator that the options describe."""
    scenario = args.scenario.replace("-", "_")
    with reworded("a known c goes with neither --prior nor case-control"):
        check_scenario(scenario, args.prior, known_c=args.label_frequency is not None)
    if args.nystroem and args.kernel == "linear":
        raise UsageError("--nystroem approximates a kernel other than linear")
    given = vars(args)
    svm_flags = [flag for flag in _SVM_OPTIONS if given[flag] is not None]
    if svm_flags and args.learner == "trees":
        raise UsageError(f"--{svm_flags[0]} is for the SVM, not for --learner trees")
    options = {
        "method": args.method,
        "scenario": scenario,
        "label_frequency": args.label_frequency,
        "prior": args.prior,
        "cv": args.folds,
        "n_threads": args.threads,
        **{_SVM_OPTIONS[flag]: given[flag] for flag in svm_flags},
    }
    estimator = estimator_for("svm" if svm_flags else args.learner, seed=args.seed)
    estimator.set_params(**{name: value for name, value in options.items() if value is not None})
    with blaming_options():
        check_threshold(args.threshold, measure_to_come(estimator))
    return estimator


def check_job(
    args: Namespace, model_path: str | None = None, keep: Sequence[str] = ()
) -> tuple[Estimator, dict[str, Any]]:
    """The estimator and the arguments about the rows, once all options and outputs are usable."""
    estimator = _estimator(args)
    arguments = input_arguments(args)
    if "-" in (args.report, model_path):
        raise UsageError("a report or a model needs a file name")
    inputs = [*args.positive, *args.unlabeled, *args.tables, *args.reviewed]
    check_outputs([args.output, model_path, args.report], inputs, own_columns=keep)
    if args.report:
        require_extras()
    return estimator, arguments


def tell_findings(terminal: Terminal, model: FileModel, facts: Facts) -> None:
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
        n_shown = _N_IMPORTANCES_IF_VERBOSE if terminal.verbose else _N_IMPORTANCES
        terminal.paragraph(f"What moves the scores most: {', '.join(shares[:n_shown])}.")
    for paragraphs in phrases.findings(model, facts).values():
        shown = [
            paragraphs[name] for name in paragraphs if terminal.verbose or name not in _DETAILS
        ]
        terminal.say()
        terminal.paragraph(" ".join(shown))
    terminal.say()
