"""pu-svm train"""

from argparse import Namespace

from pu_svm._cli import fitting
from pu_svm._cli.report import write_report
from pu_svm._cli.terminal import Terminal
from pu_svm._features.roles import names_with
from pu_svm._workflow.ranking import N_PREVIEWS, rank


def run(args: Namespace, terminal: Terminal) -> None:
    training = fitting.read(args, terminal, [args.output])
    model, facts = fitting.fit(args, terminal, training)
    model.save(args.output)
    if args.report:
        ranking = rank(training.rows, model, names_with(training.rows.columns, "id"), N_PREVIEWS)
        write_report(args.report, model, facts, ranking, terminal.warnings)
    terminal.say(f"Wrote the model to {args.output}")
    terminal.json(facts | {"output": args.output})
