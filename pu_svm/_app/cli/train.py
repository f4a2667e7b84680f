"""pu-svm train"""

import shlex
from argparse import Namespace

from pu_svm._app.cli import fitting
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.dataset.dataset import read_dataset
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.jobs.discovery import discover
from pu_svm._app.jobs.facts import training_facts
from pu_svm._app.jobs.ranking import N_BEST
from pu_svm._app.jobs.training import fit_rows
from pu_svm._app.report.discovery_report import write_report


def run(args: Namespace, terminal: Terminal) -> None:
    arguments = fitting.job_arguments(args, [args.output])
    if args.report:  # it shows the best rows, so they must be ranked
        found = discover(**arguments, top=N_BEST, threshold=args.threshold)
        model, facts = found.model, found.facts | {"importances": found.importances()}
    else:
        rows = read_dataset(Inputs.of("rank", **arguments))
        training = fit_rows(rows, arguments["estimator"], args.threshold)
        model, facts = training.model, training_facts(training)
    model.save(args.output)
    if args.report:
        write_report(args.report, found, facts, terminal.warnings)
    fitting.describe(terminal, model, facts)
    terminal.say(f"Wrote the model to {args.output}. Next, score new rows with it:")
    terminal.say(f"  pu-svm predict {shlex.quote(args.output)} FILE -o scores.csv")
    terminal.json(facts | {"output": args.output})
