"""The commands that take a saved model: `predict`, `evaluate` and `inspect`."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pu_svm._app.cli.job_inputs import columns_to_keep, for_output, input_arguments, read_options
from pu_svm._app.cli.output import check_outputs
from pu_svm._app.cli.terminal import Terminal, blaming_options
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.io.columns import to_arrow
from pu_svm._app.io.frames import to_table
from pu_svm._app.io.writing import write_table
from pu_svm._app.jobs.evaluation import evaluate
from pu_svm._app.jobs.facts import doubt_facts, model_facts, strongest_features
from pu_svm._app.jobs.listing import BestRows
from pu_svm._app.jobs.prediction import predict_files
from pu_svm._app.jobs.scoring import Columns, Scorer
from pu_svm._app.report import fit_report
from pu_svm._base.messages import count_of
from pu_svm._base.types import Facts
from pu_svm._pu.diagnostics import count_in_words, has_guess
from pu_svm._pu.scenario import check_scenario
from pu_svm._storage.model_file import load

_MEANINGS = {
    "precision": ("Precision", "of the rows called positive, the share that are"),
    "recall": ("Recall", "of the positives, the share called positive"),
    "f1": ("F1", "the harmonic mean of those two"),
    "accuracy": ("Accuracy", "the share of all rows called rightly"),
    "roc_auc": ("ROC AUC", "the chance that a positive outranks a negative"),
    "label_auc": ("Label AUC", "the chance that a labeled row outranks an unlabeled one"),
    "pu_score": ("PU score", "recall^2 / share called positive; guessing gives at most 1"),
}

_N_FEATURES_SHOWN = 10  # So many are shown of each sign.


def _load_scorer(args: Namespace) -> Scorer:
    model = load(args.model)
    with blaming_options():
        scorer = Scorer.of(model, args.threshold, args.zero_based)
    # The number of threads that a model was trained with says nothing of this machine.
    return scorer.with_threads(args.threads)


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


def run_predict(args: Namespace, terminal: Terminal) -> None:
    check_outputs([args.output], [args.model, *args.files], own_columns=args.keep)
    scorer = _load_scorer(args)
    differences = Differences()
    chunks = predict_files(
        scorer,
        scorer.open(args.files, read_options(args)),
        scheduler=args.scheduler,
        keep=columns_to_keep(args),
        reasons=args.reasons,
        top=args.top,
        total=differences,
    )
    totals = _Totals(scorer.estimator.pos_label_)
    chunks = totals.counting(chunks)
    if args.top:
        write_table(args.output, [for_output(_best_rows(chunks, args.top), args)])
    else:
        write_table(args.output, map(to_table, chunks))

    result = scorer.estimator.result_
    if result and result.count:
        terminal.paragraph(f"The probabilities follow the training pile. {count_in_words(result)}")
    if scorer.decides:
        outcome = f"{totals.n_predicted:,} predicted positive"
    else:
        outcome = "no row was called positive or negative, since that needs a prior or --threshold"
    terminal.say(f"Scored {count_of(totals.n_rows, 'row')}; {outcome}.")
    if np.isfinite(totals.n_expected) and (result is None or has_guess(result)):
        terminal.say(f"The expected number of positives is {totals.n_expected:,.0f}.")
    terminal.json(
        {
            "count_doubt": doubt_facts(scorer.estimator),
            "output": args.output,
            "n_rows": totals.n_rows,
            "n_predicted_positive": totals.n_predicted if scorer.decides else None,
            "n_expected_positive": totals.n_expected,
            "drift": differences.drift_figures().to_pylist(),
        }
    )


def run_evaluate(args: Namespace, terminal: Terminal) -> None:
    with blaming_options("a known c fixes the prior: give one of the two"):
        check_scenario("single", args.prior, known_c=args.label_frequency is not None)
    given = {"c": args.label_frequency, "prior": args.prior}
    known = {name: value for name, value in given.items() if value is not None}
    inputs = Inputs.of(**input_arguments(args))
    result = evaluate(_load_scorer(args), inputs, args.label, args.truth, known)
    if result["n_merged"]:
        terminal.say(
            f"Merged with a known positive: {count_of(result['n_merged'], 'unlabeled row')}."
        )
    size = f"{result['n_rows']:,} rows, {result['n_positive']:,} of them"
    if result["kind"] == "true":
        terminal.say(f"True scores on {size} positive, by column {result['column']}:\n")
    else:
        basis = "".join(f", with {name} = {result[name]:.3g}" for name in given if name in result)
        terminal.say(f"Estimates from {size} labeled{basis}.")
        terminal.say("They assume that the labeled rows are a random sample of the positives.\n")
    rows = (
        [title, f"{result[key]:.3f}", meaning]
        for key, (title, meaning) in _MEANINGS.items()
        if result.get(key) is not None
    )
    terminal.table(["", "", ""], rows)
    if "roc_auc" not in result:
        terminal.say("Precision, F1 and ROC AUC need --prior, or in the single scenario --c.")
    elif "f1" not in result:
        terminal.say("Precision, recall and F1 need a --threshold on the ratio.")
    if result["kind"] == "estimated" and 1 in (result.get("roc_auc"), result.get("precision")):
        terminal.say(
            "An estimate of 1 was cut off there: the prior or c may allow too many positives."
        )
    terminal.json(result)


def _column_line(column: Facts) -> list[str]:
    ends = " to ".join(fit_report.number(end) for end in column["range"] or ())
    return [column["name"], column["role"], ends, column["reason"]]


def run_inspect(args: Namespace, terminal: Terminal) -> None:
    model = load(args.model)
    features = strongest_features(model, _N_FEATURES_SHOWN)
    facts: Facts = model_facts(model) | {"strongest_features": features}
    if facts["summary"]:
        terminal.say(facts["summary"] + "\n")
    terminal.table(*fit_report.setting_table(facts))
    if facts.get("columns"):
        lines = [_column_line(column) for column in facts["columns"]]
        terminal.table(["Column", "Role", "Range in training", ""], lines)
    terminal.say("\n".join(fit_report.preparation(facts)))
    if features:
        terminal.say()
        lines = [[item["feature"], f"{item['weight']:+.3g}"] for item in features]
        terminal.table(["Strongest features", "Weight"], lines)
    terminal.json(facts)
