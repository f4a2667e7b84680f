"""pu-svm predict"""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pu_svm._app.cli.job_inputs import columns_to_keep, load_scorer, read_options
from pu_svm._app.cli.output import check_outputs
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.features.checks.out_of_range import OutOfRangeCounts
from pu_svm._app.io.frames import to_table
from pu_svm._app.io.writing import write_table
from pu_svm._app.jobs.facts import doubt_facts
from pu_svm._app.jobs.scoring import Columns, best_rows, class_names, score_files, tallied
from pu_svm._base.messages import count_of

_ASSUMPTIONS = (
    "That figure rests on the model, not on an audit. It assumes that the known positives were a"
    " random sample of the positives, and that these rows are like the training rows."
)


@dataclass
class _Totals:
    positive_label: object
    n_rows: int = 0
    n_predicted: int = 0
    n_expected: float = 0.0  # It is NaN if the model gives no probabilities.

    def counting(self, chunks: Iterable[Columns]) -> Iterator[Columns]:
        for columns in chunks:
            predicted = columns["predicted"]
            self.n_rows += len(predicted)
            self.n_predicted += int((predicted == self.positive_label).sum())
            self.n_expected += float(np.sum(columns.get("probability", np.nan)))
            if predicted.dtype == bool:  # the model's own labels, which would be written 1 and 0
                columns["predicted"] = predicted.astype(str)
            yield columns


def run(args: Namespace, terminal: Terminal) -> None:
    check_outputs([args.output], [args.model, *args.files], own_columns=args.keep)
    scorer = replace(load_scorer(args), n_reasons=args.reasons, top=args.top)
    files = scorer.open(args.files, read_options(args))
    totals, unlike = _Totals(class_names(scorer.estimator)[1]), OutOfRangeCounts()
    results = score_files(scorer, files, args.scheduler, columns_to_keep(args))
    chunks: Iterable[Columns] = totals.counting(tallied(results, unlike))
    write_table(args.output, map(to_table, [best_rows(chunks, args.top)] if args.top else chunks))

    if doubt := doubt_facts(scorer.estimator):
        terminal.paragraph(doubt["message"])
    decides = scorer.decides
    outcome = f"{totals.n_predicted:,} predicted positive"
    if not decides:
        outcome = "no row was called positive or negative, since that needs a prior or --threshold"
    terminal.say(f"Scored {count_of(totals.n_rows, 'row')}; {outcome}.")
    if np.isfinite(totals.n_expected):
        caution = _ASSUMPTIONS if hasattr(scorer.estimator, "n_hidden_") else ""
        terminal.paragraph(
            f"The expected number of positives is {totals.n_expected:,.0f}. {caution}"
        )
    terminal.json(
        {
            "count_doubt": doubt,
            "output": args.output,
            "n_rows": totals.n_rows,
            "n_predicted_positive": totals.n_predicted if decides else None,
            "n_expected_positive": totals.n_expected,
            "drift": unlike.drift_figures().to_pylist(),
        }
    )
