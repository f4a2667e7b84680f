"""pu-svm train"""

from argparse import Namespace

from pu_svm._cli import fitting
from pu_svm._cli.report import write_report
from pu_svm._cli.terminal import Terminal
from pu_svm._workflow.discovery import discover
from pu_svm._workflow.facts import training_facts
from pu_svm._workflow.ranking import N_BEST
from pu_svm._workflow.training import fit_rows, gather_for


def run(args: Namespace, terminal: Terminal) -> None:
    arguments = fitting.job_arguments(args, [args.output])
    terminal.progress("Training...")
    if args.report:  # it shows the best rows, so they must be ranked
        found = discover(**arguments, top=N_BEST, threshold=args.threshold)
        model, facts = found.model, found.facts
    else:
        training = fit_rows(
            gather_for(**arguments, streams=True), arguments["estimator"], args.threshold
        )
        model, facts = training.model, training_facts(training)
    model.save(args.output)
    if args.report:
        write_report(args.report, found, terminal.warnings)
    fitting.describe(terminal, facts)
    terminal.say(f"Wrote the model to {args.output}")
    terminal.json(facts | {"output": args.output})
