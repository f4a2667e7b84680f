"""What `discover` and `train` share: from the options to a model and what is known of it."""

from argparse import Namespace
from typing import Any

from pu_svm._cli import phrases
from pu_svm._cli.arguments import ROLE_FLAGS
from pu_svm._cli.job_inputs import labeled_inputs
from pu_svm._cli.main import UsageError
from pu_svm._cli.output import check_outputs
from pu_svm._cli.terminal import Terminal
from pu_svm._extras import require
from pu_svm._features.file_model import FileModel
from pu_svm._pu.svc import PUSVC
from pu_svm._workflow.facts import model_facts, preparation_facts
from pu_svm._workflow.training import Training


def read(args: Namespace, terminal: Terminal, outputs: list[str | None]) -> Training:
    case_control = args.scenario == "case-control"
    if args.label_frequency is not None and (case_control or args.prior is not None):
        raise UsageError("a known c goes with neither --prior nor case-control")
    if args.nystroem and args.kernel == "linear":
        raise UsageError("--nystroem approximates a kernel other than linear")
    if (
        args.threshold is not None
        and args.threshold > 1
        and not (case_control and args.prior is None)
    ):
        raise UsageError("--threshold is a probability, so it cannot be above 1")
    inputs = labeled_inputs(
        args,
        roles={role: getattr(args, f"role_{role}") for role in ROLE_FLAGS},
        prepare=args.prepare,
        drop_overlap=args.drop_overlap,
        reviewed=args.reviewed,
        verdict_column=args.verdict,
        case_control=case_control,
        max_unlabeled=args.max_unlabeled,
        seed=args.seed,
    )
    if "-" in (args.report, getattr(args, "save", None)):
        raise UsageError("a report or a model needs a file name")
    check_outputs(
        [*outputs, args.report], [*args.positive, *args.unlabeled, *args.tables, *args.reviewed]
    )
    if args.report:  # before the work, not after it
        require("matplotlib", "plot")
        require("jinja2", "plot")
    terminal.progress("Reading...")
    return Training.prepare(inputs)


def _estimator(args: Namespace, kernel: str) -> PUSVC:
    options = {
        "C": args.cost,
        "method": args.method,
        "scenario": args.scenario.replace("-", "_"),
        "label_frequency": args.label_frequency,
        "prior": args.prior,
        "nystroem": args.nystroem,
        "gamma": args.gamma,
        "degree": args.degree,
        "coef0": args.coef0,
        "cv": args.folds,
        "n_threads": args.threads,
    }
    given = {name: value for name, value in options.items() if value is not None}
    return PUSVC(kernel=kernel, random_state=args.seed, **given)


def _data_facts(training: Training) -> dict[str, Any]:
    rows = training.rows
    return {
        "files": rows.files,
        "n_positive": int(rows.labeled.sum()),
        "n_unlabeled": rows.n_open,
        "n_sampled": int(rows.is_open.sum()),
        "n_merged": rows.n_merged,
        "n_identical": rows.n_copies,
        "n_confirmed": int((rows.reviewed > 0).sum()),
        "n_rejected": int((rows.reviewed < 0).sum()),
    }


def fit(
    args: Namespace, terminal: Terminal, training: Training
) -> tuple[FileModel, dict[str, Any]]:
    facts = _data_facts(training) | preparation_facts(training.preparation)
    kernel, reason = training.default_kernel(approximate=bool(args.nystroem))
    if args.kernel != "auto":
        kernel, reason = args.kernel, "it was asked for"
    facts["kernel_reason"] = reason
    terminal.table(*phrases.file_table(facts["files"]))
    if facts["columns"]:
        terminal.table(*phrases.role_table(facts["columns"]))
    for line in facts["preparation"]:
        terminal.say(f"Prepared: {line}.")
    for line in phrases.row_notes(facts):
        terminal.say(line)
    terminal.say(f"Kernel: {kernel}, as {reason}.\n")

    terminal.progress(
        f"Training on {training.X.shape[0]:,} rows of {training.X.shape[1]:,} features..."
    )
    model = training.fit(_estimator(args, kernel), args.threshold)
    facts |= model_facts(model)
    terminal.say(facts["summary"] + "\n")
    return model, facts
