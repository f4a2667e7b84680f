"""pu-svm train"""

import shlex
from argparse import Namespace

from pu_svm._app.cli.fitting import check_job, tell_findings
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.reading import read_dataset
from pu_svm._app.jobs.discovery import discover
from pu_svm._app.jobs.facts import training_facts
from pu_svm._app.jobs.ranking import N_BEST
from pu_svm._app.jobs.training import fit_rows
from pu_svm._app.report.discovery_report import write_report


def run(args: Namespace, terminal: Terminal) -> None:
    estimator, arguments = check_job(args)
    if args.report:  # It shows the best rows, so they must be ranked.
        found = discover(**arguments, estimator=estimator, top=N_BEST, threshold=args.threshold)
        model = found.model
        facts = found.facts | {"importances": found.importances()}
    else:
        rows = read_dataset(Inputs.of("rank", estimator, **arguments))
        training = fit_rows(rows, estimator, args.threshold)
        model = training.model
        facts = training_facts(training)
    model.save(args.output)
    if args.report:
        write_report(args.report, found, facts, terminal.warnings)
    tell_findings(terminal, model, facts)
    terminal.say(f"Wrote the model to {args.output}. Next, score new rows with it:")
    terminal.say(f"  pu-svm predict {shlex.quote(args.output)} FILE -o scores.csv")
    terminal.json(facts | {"output": args.output})
