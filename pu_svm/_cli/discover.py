"""pu-svm discover"""

from argparse import Namespace

from pu_svm._cli import fitting, phrases
from pu_svm._cli.output import write_rows
from pu_svm._cli.report import write_report
from pu_svm._cli.terminal import Terminal, shorten
from pu_svm._features.names import resolve_all
from pu_svm._features.roles import names_with
from pu_svm._io.messages import count_of
from pu_svm._workflow.ranking import rank


def run(args: Namespace, terminal: Terminal) -> None:
    training = fitting.read(args, terminal, [args.output, args.save])
    columns = training.rows.columns
    keep = resolve_all(args.keep, [column.name for column in columns])
    model, facts = fitting.fit(args, terminal, training)
    ranking = rank(training.rows, model, [*names_with(columns, "id"), *keep], args.top)
    write_rows(args.output, [ranking.columns])
    if args.save:
        model.save(args.save)
    if args.report:
        write_report(args.report, model, facts, ranking, terminal.warnings)

    n_listed = len(ranking.columns["rank"])
    if args.output != "-":
        header, rows = phrases.candidate_table(ranking.columns, ranking.previews, 5)
        terminal.table(header, ([shorten(cell, 50) for cell in row] for row in rows))
        terminal.say(f"Wrote {count_of(n_listed, 'row')}, best first, to {args.output}")
    terminal.json(facts | {"output": args.output, "n_listed": n_listed})
