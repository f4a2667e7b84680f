"""pu-svm discover"""

import shlex
from argparse import Namespace

from pu_svm._app.cli import fitting
from pu_svm._app.cli.job_inputs import columns_to_keep
from pu_svm._app.cli.terminal import Terminal, shorten
from pu_svm._app.io.writing import write_table
from pu_svm._app.jobs.discovery import Discovery, discover
from pu_svm._app.report.discovery_report import write_report
from pu_svm._base.messages import count_of

_N_SHOWN = 5
_MOST_COLUMNS_EXPLAINED = 300  # beyond it, reasons take too long to be given unasked
_NAME_WIDTH, _LONGEST_COMMAND = 30, 150


def _show_best(terminal: Terminal, found: Discovery) -> None:
    preparation = found.model.preparation
    has_text = any(column.role == "text" for column in preparation.columns)
    explains = not has_text and len(preparation.spans) <= _MOST_COLUMNS_EXPLAINED
    best = found.top_rows(_N_SHOWN, reasons=3 if explains else 0)
    has_ids = all(row.id for row in best)
    one_file = sum(file["unlabeled"] > 0 for file in found.facts["files"]) == 1
    rows = []
    for row in best:
        name = row.id if has_ids else str(row.row) if one_file else f"{row.file}:{row.row}"
        name = name if len(name) <= _NAME_WIDTH else "..." + name[3 - _NAME_WIDTH :]
        about = " ".join(row.texts.values()) if has_text else row.why
        rows.append([str(row.rank), name, f"{row.value:.3f}", about])
    header = ["rank", "id" if has_ids else "row", found.model.measure]
    used = sum(max(len(cells[k]) for cells in [header, *rows]) + 2 for k in range(len(header)))
    room = max(terminal.width - used, _NAME_WIDTH)
    header.append("text" if has_text else "reasons" if explains else "")
    terminal.table(header, ([*cells[:-1], shorten(cells[-1], room)] for cells in rows))


def _say_what_next(terminal: Terminal, args: Namespace) -> None:
    words = args.tables or ["--positive", *args.positive, "--unlabeled", *args.unlabeled]
    if "-" in words or len(inputs := shlex.join(words)) > _LONGEST_COMMAND:
        inputs = "TABLE..." if args.tables else "--positive FILE... --unlabeled FILE..."
    terminal.paragraph("Next, check the best rows and count the rest, with the same input options:")
    terminal.say(f"  pu-svm review start work.pureview {inputs}")


def run(args: Namespace, terminal: Terminal) -> None:
    arguments = fitting.job_arguments(args, [args.output, args.save])
    listing = {"keep": columns_to_keep(args), "top": args.top, "reasons": args.reasons}
    found = discover(
        **arguments, **listing, probability_range=args.probability_range, threshold=args.threshold
    )
    write_table(args.output, [found.ranked])
    if args.save:
        found.model.save(args.save)
    facts = found.facts | {"output": args.output}
    if args.reasons or args.report or args.verbose:
        facts["importances"] = found.importances()
    if args.report:
        write_report(args.report, found, facts, terminal.warnings)
    if args.json:
        terminal.json(facts)
        return
    fitting.describe(terminal, found.model, facts)
    if args.output != "-":
        _show_best(terminal, found)
        others = {"the report": args.report, "the model": args.save}
        more = "".join(f"; {what} to {path}" for what, path in others.items() if path)
        listed = count_of(len(found.ranked), "row")
        terminal.say(f"Wrote {listed}, best first, to {args.output}{more}.")
    _say_what_next(terminal, args)
