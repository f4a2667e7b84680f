"""pu-svm predict"""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from pu_svm._cli.job_inputs import load_scorer, read_options
from pu_svm._cli.output import check_outputs
from pu_svm._cli.terminal import Terminal
from pu_svm._io.frames import to_table
from pu_svm._io.messages import count_of
from pu_svm._io.writing import write_table
from pu_svm._workflow.pile import Pile
from pu_svm._workflow.scoring import Columns, class_names, score_pile


def run(args: Namespace, terminal: Terminal) -> None:
    check_outputs([args.output], [args.model, *args.files])
    scorer = load_scorer(args)
    pile = Pile(scorer.open(args.files, read_options(args)), args.scheduler)
    counts: Counter[str] = Counter()

    def counted() -> Iterator[Columns]:
        for columns in score_pile(scorer, pile, args.keep):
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
