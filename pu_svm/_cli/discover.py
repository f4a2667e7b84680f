"""pu-svm discover"""

from argparse import Namespace

from pu_svm._cli import fitting, phrases
from pu_svm._cli.report import write_report
from pu_svm._cli.terminal import Terminal, shorten
from pu_svm._io.messages import count_of
from pu_svm._io.writing import write_table
from pu_svm._workflow.discovery import discover


def run(args: Namespace, terminal: Terminal) -> None:
    arguments = fitting.job_arguments(args, [args.output, args.save])
    terminal.progress("Training and ranking...")
    found = discover(**arguments, keep=args.keep, top=args.top, threshold=args.threshold)
    write_table(args.output, [found.ranked])
    if args.save:
        found.model.save(args.save)
    if args.report:
        write_report(args.report, found, terminal.warnings)
    fitting.describe(terminal, found.facts)
    if args.output != "-":
        header, rows = phrases.candidate_table(found, 5)
        terminal.table(header, ([shorten(cell, 50) for cell in row] for row in rows))
        terminal.say(f"Wrote {count_of(len(found.ranked), 'row')}, best first, to {args.output}")
    terminal.json(found.facts | {"output": args.output})
