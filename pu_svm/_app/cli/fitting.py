"""The commands that fit a model: `discover` and `train`."""

import shlex
from argparse import Namespace

from pu_svm._app.cli.by_class import run_by_class
from pu_svm._app.cli.job_inputs import columns_to_keep, for_output, input_arguments
from pu_svm._app.cli.output import check_outputs
from pu_svm._app.cli.terminal import Terminal, UsageError, blaming_options, shorten
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.io.writing import write_table
from pu_svm._app.jobs.candidates import Candidate
from pu_svm._app.jobs.discovery import Discovery, Plan
from pu_svm._app.jobs.estimators import Estimator, estimator_for
from pu_svm._app.jobs.file_model import FileModel
from pu_svm._app.jobs.ranking import N_BEST, ListOptions
from pu_svm._app.report import fit_report
from pu_svm._app.report.rendering import require_extras
from pu_svm._base.messages import count_of
from pu_svm._base.types import Facts
from pu_svm._pu.scenario import check_scenario
from pu_svm._svm.problem import check_nystroem

_SVM_FLAGS = ("kernel", "nystroem", "cost", "gamma", "degree", "coef0")
_DETAILS = ("sample", "evidence")  # Only --verbose shows these paragraphs.
_N_IMPORTANCES = 5
_N_IMPORTANCES_IF_VERBOSE = 20

_N_ROWS_SHOWN = 5
_N_REASONS_SHOWN = 3
_MOST_COLUMNS_EXPLAINED = 300  # With more, reasons take too long to be given unasked.
_NAME_WIDTH = 30
_COLUMN_GAP = 2
_LONGEST_COMMAND = 150


def _estimator(args: Namespace) -> Estimator:
    """The unfitted estimator that the options describe."""
    scenario = args.scenario or "single"
    with blaming_options("a known c goes with neither --prior nor case-control"):
        check_scenario(scenario, args.prior, known_c=args.label_frequency is not None)
    if args.kernel not in (None, "auto"):
        with blaming_options("--nystroem approximates a kernel other than linear"):
            check_nystroem(args.nystroem, args.kernel)
    given = vars(args)
    svm_flags = [flag for flag in _SVM_FLAGS if given[flag] is not None]
    if svm_flags and args.learner == "trees":
        raise UsageError(f"--{svm_flags[0]} is for the SVM, not for --learner trees")
    options = {
        "method": args.method,
        "label_frequency": args.label_frequency,
        "prior": args.prior,
        "cv": args.folds,
        "n_threads": args.threads,
        "C": args.cost,
        **{flag: given[flag] for flag in svm_flags if flag != "cost"},
    }
    learner = "svm" if svm_flags else args.learner
    estimator = estimator_for(learner, scenario=scenario, seed=args.seed, selection=args.selection)
    return estimator.set_params(**{name: v for name, v in options.items() if v is not None})


def _plan(
    args: Namespace, list_path: str | None, model_path: str | None, options: ListOptions
) -> Plan:
    """The job, once all its options and outputs are usable."""
    estimator = _estimator(args)
    arguments = input_arguments(args)
    arguments["is_scenario_given"] = args.scenario is not None
    with blaming_options():
        plan = Plan(Inputs.of("rank", estimator, **arguments), estimator, args.threshold, options)
    if "-" in (args.report, model_path, args.classes):
        raise UsageError("a report, a model or a table of classes needs a file name")
    if args.by and args.report:
        raise UsageError("a report is of one class, so it does not go with --by")
    if args.classes and not args.by:
        raise UsageError("--classes writes the table that --by makes")
    # With --by the models go to a folder.
    outputs = [list_path, None if args.by else model_path, args.report, args.classes]
    paths = [*args.positive, *args.unlabeled, *args.tables, *args.links, *args.reviewed]
    check_outputs(outputs, paths, own_columns=vars(args).get("keep", ()))
    if args.report:
        require_extras()
    return plan


def _tell_findings(terminal: Terminal, model: FileModel, facts: Facts) -> None:
    """A few lines on the findings and the data; with --verbose, all that is known."""
    for paragraphs in fit_report.findings(model, facts).values():
        shown = [
            paragraphs[name] for name in paragraphs if terminal.verbose or name not in _DETAILS
        ]
        terminal.paragraph(" ".join(shown))
        terminal.say()
    if terminal.verbose:
        terminal.table(*fit_report.file_table(facts["files"]))
        if facts["columns"]:
            terminal.table(*fit_report.role_table(facts["columns"]))
        terminal.say("\n".join(fit_report.preparation(facts)) + "\n")
        terminal.table(*fit_report.setting_table(facts))
        terminal.table(*fit_report.depth_table(facts))
    terminal.paragraph(f"{fit_report.overview(facts)} {fit_report.learner(facts)}")
    shares = [f"{name} {share:.0%}" for name, share in facts.get("importances", {}).items()]
    if len(shares) > 1:
        n_shown = _N_IMPORTANCES_IF_VERBOSE if terminal.verbose else _N_IMPORTANCES
        terminal.paragraph(f"What moves the scores most: {', '.join(shares[:n_shown])}.")
    terminal.say()


def _row_name(row: Candidate, by_id: bool, with_file: bool) -> str:
    if by_id:
        name = row.id
    elif with_file:
        name = f"{row.file}:{row.row}"
    else:
        name = str(row.row)
    return name if len(name) <= _NAME_WIDTH else "..." + name[len("...") - _NAME_WIDTH :]


def _show_best(terminal: Terminal, found: Discovery) -> None:
    """A table of the first rows. Its last column gives their text, or else their reasons."""
    preparation = found.model.preparation
    has_text = any(column.role == "text" for column in preparation.columns)
    explains = not has_text and len(preparation.spans) <= _MOST_COLUMNS_EXPLAINED
    best = found.top_rows(_N_ROWS_SHOWN, reasons=_N_REASONS_SHOWN if explains else 0)
    by_id = all(row.id for row in best)
    with_file = sum(file["unlabeled"] > 0 for file in found.facts["files"]) != 1
    header = ["rank", "id" if by_id else "row", found.model.measure]
    lines = [[str(row.rank), _row_name(row, by_id, with_file), f"{row.value:.3f}"] for row in best]

    used = sum(max(map(len, column)) + _COLUMN_GAP for column in zip(header, *lines, strict=True))
    room = max(terminal.width - used, _NAME_WIDTH)
    if has_text:
        header.append("text")
    else:
        header.append("reasons" if explains else "")
    for line, row in zip(lines, best, strict=True):
        line.append(shorten(" ".join(row.texts.values()) if has_text else row.why, room))
    terminal.table(header, lines)


def _suggest_review(terminal: Terminal, args: Namespace) -> None:
    files = {"--positive": args.positive, "--unlabeled": args.unlabeled, "--links": args.links}
    flags = [flag for flag, paths in files.items() if paths]
    words = args.tables + [word for flag in flags for word in (flag, *files[flag])]
    inputs = shlex.join(words)
    if "-" in words or len(inputs) > _LONGEST_COMMAND:
        tables = ["TABLE..."] if args.tables else []
        inputs = " ".join(tables + [f"{flag} FILE..." for flag in flags])
    terminal.paragraph("Next, check the best rows and count the rest, with the same input options:")
    terminal.say(f"  pu-svm review start work.pureview {inputs}")


def run_discover(args: Namespace, terminal: Terminal) -> None:
    options = ListOptions(columns_to_keep(args), args.top, args.reasons, args.probability_range)
    plan = _plan(args, list_path=args.output, model_path=args.save, options=options)
    if args.by:
        run_by_class(args, terminal, plan, list_path=args.output, folder=args.save)
        return
    found = plan.run()
    write_table(args.output, [for_output(found.ranked, args)])
    if args.save:
        found.model.save(args.save)
    facts = found.facts | {"output": args.output}
    if args.reasons or args.report or args.verbose:
        facts["importances"] = found.importances()
    if args.report:
        fit_report.write_report(args.report, found, facts, terminal.warnings)
    if args.json:
        terminal.json(facts)
        return
    _tell_findings(terminal, found.model, facts)
    if args.output != "-":
        _show_best(terminal, found)
        others = {"the report": args.report, "the model": args.save}
        more = "".join(f"; {what} to {path}" for what, path in others.items() if path)
        listed = count_of(len(found.ranked), "row")
        terminal.say(f"Wrote {listed}, best first, to {args.output}{more}.")
    _suggest_review(terminal, args)


def run_train(args: Namespace, terminal: Terminal) -> None:
    plan = _plan(args, list_path=None, model_path=args.output, options=ListOptions(top=N_BEST))
    if args.by:
        run_by_class(args, terminal, plan, list_path=None, folder=args.output)
        return
    if args.report:  # It shows the best rows, so they must be ranked.
        found = plan.run()
        model, facts = found.model, found.facts | {"importances": found.importances()}
    else:
        training = plan.train()
        model, facts = training.model, training.facts
    model.save(args.output)
    if args.report:
        fit_report.write_report(args.report, found, facts, terminal.warnings)
    _tell_findings(terminal, model, facts)
    terminal.say(f"Wrote the model to {args.output}. Next, score new rows with it:")
    terminal.say(f"  pu-svm predict {shlex.quote(args.output)} FILE -o scores.csv")
    terminal.json(facts | {"output": args.output})
