"""The options of the commands under `pu-svm review`. `--help` loads this, so it stays light."""

import argparse

from pu_svm._app.cli.options import add_input_options, add_output_style, add_reading, count, number

_SHARE = number(float, "a number in (0, 1]", lambda value: 0 < value <= 1)
_CONFIDENCE = number(float, "a number in (0, 1)", lambda value: 0 < value < 1)


class _NoRows(argparse.Action):
    """A flag with which the command lists no rows, which frees standard output for a summary."""

    def __init__(self, option_strings: list[str], dest: str, help: str) -> None:
        super().__init__(option_strings, dest, nargs=0, default=False, help=help)

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        setattr(namespace, self.dest, True)
        namespace.output = None


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="-", metavar="FILE",
        help="in the format of its extension (default: CSV on standard output)",
    )  # fmt: skip


def _add_reviewer(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reviewer", metavar="NAME", help="default: your login name")


def _add_blinding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reviewer", metavar="NAME", help="hide others' verdicts on rows that NAME has not read"
    )


def _add_goal(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recall", type=_SHARE, default=0.95, metavar="R", help="default: 0.95")
    parser.add_argument(
        "--confidence", type=_CONFIDENCE, default=0.95, metavar="P", help="default: 0.95"
    )


def _add_start(parser: argparse.ArgumentParser) -> None:
    rows = add_input_options(parser)
    rows.add_argument(
        "--scenario", type=lambda text: text.replace("_", "-"), choices=("single", "case-control"),
        help="case-control: the pile is a separate sample of the population",
    )  # fmt: skip
    rows.add_argument(
        "--reviewed", action="append", default=[], metavar="FILE",
        help="an earlier ranked list with a verdict column; may be repeated",
    )  # fmt: skip
    screening = parser.add_argument_group("screening")
    screening.add_argument(
        "--query", default="", metavar="TEXT",
        help="what you are looking for, in a few words; with it, --positive is optional",
    )  # fmt: skip
    screening.add_argument(
        "--criteria", default="", metavar="TEXT",
        help="the inclusion criteria, which the page shows beside each row",
    )  # fmt: skip
    screening.add_argument(
        "--exclusion-reason", dest="exclusion_reasons", action="append", default=[], metavar="TEXT",
        help="a reason that a no can be given; may be repeated",
    )  # fmt: skip


def _add_next(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", type=count(1), default=25, metavar="N", help="default: 25")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--skip", type=count(0), default=0, metavar="N", help="leave the first N to someone else"
    )
    which.add_argument(
        "--second-opinion", action="store_true", help="list rows that only others have read"
    )
    which.add_argument(
        "--double-screen", action="store_true", help="list those first, and then the likeliest"
    )
    which.add_argument(
        "--no-double-screen", action="store_true", help="no longer ask for two verdicts on each row"
    )
    parser.add_argument(
        "--reviewer", metavar="NAME", help="make the sheet NAME's, and hold its rows for a day"
    )
    parser.add_argument("--reasons", type=count(1), metavar="N", help="say why each row is there")
    _add_output(parser)


def _add_record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("batches", nargs="+", metavar="SHEET", help="- is standard input")
    _add_reviewer(parser)
    parser.add_argument("--verdict", default="verdict", metavar="COLUMN", help="that column's name")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--settle", action="store_true", help="override all earlier verdicts")
    kind.add_argument(
        "--random-sample", action="store_true",
        help="the sheet is a plain random sample of the pile that you drew; count by it",
    )  # fmt: skip


def _add_audit(parser: argparse.ArgumentParser) -> None:
    size = parser.add_mutually_exclusive_group()
    size.add_argument("-n", type=count(1), default=200, metavar="N", help="default: 200")
    size.add_argument(
        "--precision", type=_SHARE, metavar="P", help="enough rows to count to within this share"
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--plan", action=_NoRows, help="say what it would give, and draw nothing")
    action.add_argument("--resume", action="store_true", help="list the rows that still wait")
    action.add_argument("--close", action=_NoRows, help="end it with the answers that it has")
    parser.add_argument("--seed", type=count(0), metavar="N", help="default: from the review's")
    parser.add_argument("--reviewer", metavar="NAME", help="make the sheet NAME's")
    _add_output(parser)


def _add_status(parser: argparse.ArgumentParser) -> None:
    _add_goal(parser)
    parser.add_argument(
        "--reviewer", metavar="NAME", help="show NAME's own progress, and the rows that await them"
    )
    parser.add_argument(
        "--by", metavar="COLUMN", help="count the positives left for each value of a column"
    )


def _add_disagreements(parser: argparse.ArgumentParser) -> None:
    _add_blinding(parser)
    _add_output(parser)


def _add_exclusion_reasons(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reasons", nargs="*", metavar="REASON", help="exclusion reasons to add")
    parser.add_argument("--replace", action="store_true", help="make these the whole list")


def _add_criteria(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", metavar="TEXT", help="make these the criteria")


def _add_duplicates(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--doubtful", action="store_true", help="list the pairs that look alike, but stayed apart"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write both records of each in full")


def _add_records(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "records", nargs="+", metavar="RECORD",
        help="FILE:ROW for each record; or one sheet, with lines that `duplicates -o` wrote",
    )  # fmt: skip


def _add_flow(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="draw the diagram, as SVG")


def _add_export(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    for name, meaning in (
        ("found", "only the finds, without the known positives"),
        ("log", "every verdict ever given, with its time and reviewer"),
        ("all", "every row, with its verdict and probability"),
        ("duplicates", "the rows with which others of the pile were merged, and those others"),
    ):
        what.add_argument(f"--{name}", dest="what", action="store_const", const=name, help=meaning)
    parser.set_defaults(what="positives")
    _add_blinding(parser)
    _add_output(parser)


def _add_serve(parser: argparse.ArgumentParser) -> None:
    port = number(int, "a port from 0 to 65535", lambda value: 0 <= value < 2**16)
    parser.add_argument("--port", type=port, default=0, metavar="N", help="default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument(
        "--double-screen", action="store_true",
        help="from now on, also read the rows that others do",
    )  # fmt: skip
    _add_reviewer(parser)
    _add_goal(parser)


def _add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="an HTML file")
    _add_blinding(parser)
    _add_goal(parser)


def _add_simulate(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    group = parser.add_argument_group("simulation", "--label marks the known positives, if given")
    group.add_argument("--truth", required=True, metavar="COLUMN", help="the answer for every row")
    group.add_argument(
        "--known", type=count(1), default=10, metavar="N",
        help="random positives to start from (10)",
    )  # fmt: skip
    group.add_argument("-n", type=count(1), default=25, metavar="N", help="rows in a batch (25)")
    _add_goal(parser)
    group.add_argument("--plot", metavar="FILE", help="recall against reading: .png, .svg or .pdf")
    group.add_argument("-o", "--output", metavar="FILE", help="the same curve as a table")


def _add_later_rows(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("unlabeled", nargs="+", metavar="ROWS", help="files of new rows")
    add_reading(parser)


_STEPS = {
    "start": (_add_start, "make a review file from a pile, and known positives or a query"),
    "serve": (_add_serve, "review the rows on a local page, with one key for each"),
    "next": (_add_next, "list the likeliest unread rows, with a verdict column to fill in"),
    "record": (_add_record, "save a sheet's verdicts: yes, no or unsure"),
    "undo": (_add_reviewer, "take back your latest verdict"),
    "audit": (_add_audit, "draw a random sample, which counts the positives that are left"),
    "status": (_add_status, "show the counts, and whether you can stop"),
    "disagreements": (_add_disagreements, "list the rows that are in conflict, to settle them"),
    "exclusion-reasons": (_add_exclusion_reasons, "list or add the exclusion reasons"),
    "criteria": (_add_criteria, "show or set the inclusion criteria"),
    "duplicates": (_add_duplicates, "list the merged records, each with its rule"),
    "split": (_add_records, "undo the merge of records"),
    "merge": (_add_records, "make several records one"),
    "add": (_add_later_rows, "add rows to the pile, such as a later search"),
    "export": (_add_export, "write the positives, or the log of verdicts"),
    "flow": (_add_flow, "give PRISMA 2020's counts, or draw their diagram"),
    "report": (_add_report, "write a report, with a paragraph for a methods section"),
    "simulate": (_add_simulate, "replay a review on a table with known answers"),
}


def add_commands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    commands = parser.add_subparsers(metavar="COMMAND", title="commands", required=True)
    for name, (add_options, summary) in _STEPS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, allow_abbrev=False
        )
        command.set_defaults(step=name, output=None, reviewer=None)
        if name != "simulate":
            command.add_argument("file", metavar="FILE", help="the review file")
        add_output_style(command)
        add_options(command)
    return commands.choices
