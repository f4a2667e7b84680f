"""`discover --by` and `train --by`, which run one job for each of many classes."""

import os
import shlex
from argparse import Namespace

from pu_svm._app.cli.job_inputs import for_output
from pu_svm._app.cli.terminal import Terminal, UsageError
from pu_svm._app.io.writing import write_table
from pu_svm._app.jobs.discovery import Plan
from pu_svm._app.jobs.many_classes import run_each
from pu_svm._base.messages import count_of
from pu_svm._base.types import Facts
from pu_svm._pu.diagnostics import range_in_words


def _cells(line: Facts, has_guess: bool) -> list[object]:
    """A line of the table of classes, as the screen shows it."""
    name, ends, guess = next(iter(line.values())), "", ""
    if line["n_hidden"] is not None:
        ends = range_in_words(line["low"], line["high"])
        guess = f"{line['n_hidden']:,.0f}" if has_guess else ""
    remark = line["error"] or os.path.basename(line.get("model", ""))
    return [name, f"{line['n_known']:,}", ends, guess, remark]


def run_by_class(
    args: Namespace, terminal: Terminal, plan: Plan, list_path: str | None, folder: str | None
) -> None:
    """The long list goes to `list_path` and the models to `folder`, where those are given."""
    if folder and os.path.lexists(folder) and not os.path.isdir(folder):
        raise UsageError(f"with --by the models go to a folder, but {folder} is a file")
    each = run_each(plan, args.by, folder, ranks=list_path is not None)
    written = []
    if list_path:
        write_table(list_path, [for_output(each.table, args)])
        target = "standard output" if list_path == "-" else list_path
        written.append(f"{count_of(len(each.table), 'row')} to {target}")
    if folder:
        written.append(f"{count_of(len(each), 'model')} to {shlex.quote(folder)}")
    if args.classes:
        write_table(args.classes, [each.summary_table])
        written.append(f"the table of classes to {args.classes}")

    lines = each.summary_table.to_pylist()
    header = [each.summary_table.column_names[0], "known", "hidden", "guess", ""]
    terminal.table(header, map(_cells, lines, each.have_guesses))
    if any(each.have_guesses):
        terminal.paragraph(
            "Trust a range rather than its guess: the known rows may be the easy ones."
        )
    terminal.paragraph(
        f"Fitted {len(each):,} of {len(lines):,} classes. Wrote {'; '.join(written)}."
    )
    for line, messages in zip(lines, each.warnings.values(), strict=True):
        line["warnings"] = messages
    terminal.json({"classes": lines, "output": args.output})
