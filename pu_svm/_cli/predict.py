"""pu-svm predict"""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from pu_svm._cli.job_inputs import columns_to_keep, load_scorer, read_options
from pu_svm._cli.output import check_outputs
from pu_svm._cli.terminal import Terminal
from pu_svm._io.frames import to_table
from pu_svm._io.messages import count_of
from pu_svm._io.writing import write_table
from pu_svm._workflow.scoring import Columns, class_names, score_files


def run(args: Namespace, terminal: Terminal) -> None:
    check_outputs([args.output], [args.model, *args.files], own_columns=args.keep)
    scorer = replace(load_scorer(args), n_reasons=args.reasons)
    files = scorer.open(args.files, read_options(args))
    counts: Counter[str] = Counter()

    def counted() -> Iterator[Columns]:
        for columns in score_files(scorer, files, args.scheduler, columns_to_keep(args)):
            counts["rows"] += len(columns["row"])
            predicted = columns["predicted"]
            counts["positive"] += int((predicted == class_names(scorer.estimator)[1]).sum())
            if predicted.dtype == bool:  # the model's own labels, which would be written 1 and 0
                columns["predicted"] = predicted.astype(str)
            yield columns

    write_table(args.output, map(to_table, counted()))
    decides = scorer.measure == "probability" or scorer.cut is not None
    outcome = f"{counts['positive']:,} predicted positive"
    if not decides:
        outcome = "no labels were predicted, for want of a prior or a --threshold on the ratio"
    terminal.say(f"Scored {count_of(counts['rows'], 'row')}; {outcome}.")
    n_positive = counts["positive"] if decides else None
    counted_rows = {"n_rows": counts["rows"], "n_predicted_positive": n_positive}
    terminal.json({"output": args.output} | counted_rows)
