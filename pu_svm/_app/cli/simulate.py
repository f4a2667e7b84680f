"""`pu-svm review simulate`, which replays a review on a table whose answers are known."""

import os
from argparse import Namespace

import numpy as np
import pyarrow as pa

from pu_svm._app.cli.job_inputs import input_arguments, read_options
from pu_svm._app.cli.output import check_outputs
from pu_svm._app.cli.terminal import Terminal, UsageError
from pu_svm._app.io.writing import write_table
from pu_svm._app.report.rendering import new_figure, percent
from pu_svm._app.review import simulation
from pu_svm._app.review.simulation import Simulation
from pu_svm._base.atomic import write_bytes
from pu_svm._base.messages import import_extra

_PLOT_FORMATS = ("png", "svg", "pdf")
_RECALLS_SHOWN = (0.5, 0.8, 0.9, 0.95, 1.0)


def _format_of(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _plot(path: str, result: Simulation, target: float) -> None:
    figure = new_figure(inches=(6.4, 4.2))
    axes = figure.subplots()
    recall = result.recall
    axes.step([*range(len(recall)), result.n_pile], [*recall, 1], where="post", label="this review")
    axes.plot([0, result.n_pile], [recall[0], 1], "--", color="0.6", label="random order")
    axes.axhline(target, color="0.6", linewidth=0.8, label=f"recall {percent(target)}")
    for n_read, marker, label in (
        (result.probably_done_at, "s", "the forecast says: probably done"),
        (result.stopped_at, "o", "the test says: you can stop"),
    ):
        axes.plot(n_read, recall[n_read], marker, label=label)
    axes.set(xlabel="rows read", ylabel="recall", xlim=(0, result.n_pile), ylim=(0, 1.03))
    axes.legend(loc="lower right", frameon=False)
    with write_bytes(path) as stream:
        figure.savefig(stream, format=_format_of(path), dpi=150)


def run(args: Namespace, terminal: Terminal) -> None:
    if not args.tables or args.positive or args.unlabeled:
        raise UsageError("give one TABLE that holds every row, with its answer in --truth")
    if args.plot:
        if _format_of(args.plot) not in _PLOT_FORMATS:
            raise UsageError(f"--plot writes {', '.join(_PLOT_FORMATS)}, by the file's extension")
        import_extra("matplotlib", "plot")  # Fail before the work, not after it.
    check_outputs([args.plot, args.output], [*args.tables, *args.links])
    roles = input_arguments(args)["roles"]
    result = simulation.simulate(
        args.tables,
        read_options(args),
        args.truth,
        args.known,
        batch=args.n,
        recall=args.recall,
        confidence=args.confidence,
        roles=roles,
        links=args.links,
        positive_label=args.positive_label,
        unlabeled_label=args.unlabeled_label,
        prepare=args.prepare,
        drop_overlap=args.drop_overlap,
        seed=args.seed,
    )
    if args.plot:
        _plot(args.plot, result, args.recall)
    if args.output:
        curve = {"n_read": np.arange(len(result.recall)), "recall": result.recall}
        write_table(args.output, [pa.table(curve)])
    _show(result, args.recall, terminal)


def _show(result: Simulation, target: float, terminal: Terminal) -> None:
    reads = {recall: result.reads_to(recall) for recall in sorted({*_RECALLS_SHOWN, target})}
    terminal.say(
        f"Positives: {result.n_known:,} known, {result.n_hidden:,} in {result.n_pile:,} rows.\n"
    )
    terminal.table(
        ["recall", "rows read", "share of the pile"],
        [(percent(r), f"{n:,}", f"{n / result.n_pile:.0%}") for r, n in reads.items()],
    )
    for says, n_read in (
        ('The forecast, which is no guarantee, says "probably done"', result.probably_done_at),
        ("The test says to stop", result.stopped_at),
    ):
        terminal.say(
            f"{says} after {n_read:,} rows ({n_read / result.n_pile:.0%}), when recall is"
            f" {result.recall[n_read]:.1%}."
        )
    terminal.json(
        {
            "n_known": result.n_known,
            "n_hidden": result.n_hidden,
            "n_pile": result.n_pile,
            "reads_to_recall": reads,
            "stopped_at": result.stopped_at,
            "recall_at_stop": result.recall[result.stopped_at],
            "probably_done_at": result.probably_done_at,
            "recall_at_probably_done": result.recall[result.probably_done_at],
            "rounds": result.rounds,
        }
    )
