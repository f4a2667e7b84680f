"""pu-svm predict"""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pu_svm._app.cli.job_inputs import columns_to_keep, load_scorer, read_options
from pu_svm._app.cli.output import check_outputs
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.io.columns import to_arrow
from pu_svm._app.io.frames import to_table
from pu_svm._app.io.writing import write_table
from pu_svm._app.jobs.facts import doubt_facts
from pu_svm._app.jobs.ranking import BestRows
from pu_svm._app.jobs.scoring import Columns, predict_files
from pu_svm._base.messages import count_of

_ASSUMPTIONS = (
    "That figure rests on the model, not on an audit. It assumes that the known positives were a"
    " random sample of the positives, and that these rows are like the training rows."
)


@dataclass
class _Totals:
    """What the summary says of all the rows, also of those that are not listed."""

    positive_label: object
    n_rows: int = 0
    n_predicted: int = 0
    n_expected: float = 0.0  # It is NaN if the model gives no probabilities.

    def counting(self, chunks: Iterable[Columns]) -> Iterator[Columns]:
        """Count each chunk on its way to the output."""
        for columns in chunks:
            predicted = columns["predicted"]
            self.n_rows += len(predicted)
            self.n_predicted += int((predicted == self.positive_label).sum())
            self.n_expected += float(np.sum(columns.get("probability", np.nan)))
            if predicted.dtype == bool:  # The model's own labels must not be written as 1 and 0.
                columns["predicted"] = predicted.astype(str)
            yield columns


def _best_rows(chunks: Iterable[Columns], top: int) -> pa.Table:
    best = BestRows(top)
    for chunk in chunks:
        best.add({name: to_arrow(values) for name, values in chunk.items()})
    columns = best.columns()
    return pa.table({"rank": np.arange(1, len(columns["score"]) + 1), **columns})


def run(args: Namespace, terminal: Terminal) -> None:
    check_outputs([args.output], [args.model, *args.files], own_columns=args.keep)
    scorer = load_scorer(args)
    out_of_range = OutOfRange()
    chunks = predict_files(
        scorer,
        scorer.open(args.files, read_options(args)),
        scheduler=args.scheduler,
        keep=columns_to_keep(args),
        reasons=args.reasons,
        top=args.top,
        total=out_of_range,
    )
    totals = _Totals(scorer.estimator.pos_label_)
    chunks = totals.counting(chunks)
    write_table(args.output, [_best_rows(chunks, args.top)] if args.top else map(to_table, chunks))

    doubt = doubt_facts(scorer.estimator)
    if doubt:
        terminal.paragraph(doubt["message"])
    if scorer.decides:
        outcome = f"{totals.n_predicted:,} predicted positive"
    else:
        outcome = "no row was called positive or negative, since that needs a prior or --threshold"
    terminal.say(f"Scored {count_of(totals.n_rows, 'row')}; {outcome}.")
    if np.isfinite(totals.n_expected):
        caution = _ASSUMPTIONS if scorer.estimator.result_ else ""
        terminal.paragraph(
            f"The expected number of positives is {totals.n_expected:,.0f}. {caution}"
        )
    terminal.json(
        {
            "count_doubt": doubt,
            "output": args.output,
            "n_rows": totals.n_rows,
            "n_predicted_positive": totals.n_predicted if scorer.decides else None,
            "n_expected_positive": totals.n_expected,
            "drift": out_of_range.drift_figures().to_pylist(),
        }
    )
