"""The commands that show and correct a review's merges: duplicates, split and merge."""

import os
import shlex
from argparse import Namespace

from pu_svm._app.cli.errors import UsageError
from pu_svm._app.cli.review_sheets import write_rows
from pu_svm._app.cli.review_status import tell_status
from pu_svm._app.cli.terminal import Terminal, shorten
from pu_svm._app.io.frames import Frame
from pu_svm._app.report.record_pairs import pairs_of
from pu_svm._app.review.review import Review
from pu_svm._base.messages import count_of, quote

_N_PRINTED = 20


def duplicates(review: Review, args: Namespace, terminal: Terminal) -> None:
    lines, file = review.duplicates(doubtful=args.doubtful), shlex.quote(args.file)
    if args.output:
        change = "merge" if args.doubtful else "split"
        advice = f"Keep only the lines to {change}, then run: pu-svm review {change} {file} SHEET"
        write_rows(args, terminal, lines, advice)
        return
    for pair in pairs_of(lines[:_N_PRINTED]):
        terminal.say(pair.rule)
        for record in (pair.first, pair.second):
            terminal.say(
                "  " + shorten(f"{record.file}:{record.row} {record.headline}", terminal.width - 2)
            )
    n_merged, n_doubtful = review.flow()["duplicates"], len(review.duplicates(doubtful=True))
    if len(lines) > _N_PRINTED:
        terminal.say(f"These are the first {_N_PRINTED}. With -o FILE, all are written in full.")
    terminal.say(
        f"\nMerged: {count_of(n_merged, 'record')}. In doubt, and kept apart:"
        f" {count_of(n_doubtful, 'pair')}{'' if args.doubtful else ' (--doubtful lists them)'}."
    )
    terminal.say(f"To undo a merge: pu-svm review split {file} FILE:ROW")
    terminal.say(f"To make one:     pu-svm review merge {file} FILE:ROW FILE:ROW")
    if args.json:
        terminal.json(
            {
                "n_merged": n_merged,
                "n_doubtful": n_doubtful,
                "pairs": [
                    {
                        "rule": pair.rule,
                        "first": pair.first._asdict(),
                        "second": pair.second._asdict(),
                    }
                    for pair in pairs_of(lines)
                ],
            }
        )


def _batch(records: list[str]) -> str | Frame:
    """One sheet, or records that are each written FILE:ROW."""
    if len(records) == 1 and (records[0] == "-" or os.path.exists(records[0])):
        return records[0]
    places = [record.rpartition(":")[::2] for record in records]
    for record, (file, row) in zip(records, places, strict=True):
        if not (file and row.isdecimal()):
            raise UsageError(f"{quote(record, 200)} is neither FILE:ROW nor the only sheet given")
    lines = {"file": [file for file, _ in places], "row": [row for _, row in places]}
    return Frame(lines, "the records given")


def split(review: Review, args: Namespace, terminal: Terminal) -> None:
    n_split = review.split(_batch(args.records))
    terminal.say(f"Set {count_of(n_split, 'record')} apart.")
    tell_status(review, terminal, n_split=n_split)


def merge(review: Review, args: Namespace, terminal: Terminal) -> None:
    n_merged = review.merge(_batch(args.records))
    terminal.say(f"Merged {count_of(n_merged, 'record')} into another.")
    tell_status(review, terminal, n_merged=n_merged)
