"""pu-svm evaluate"""

from argparse import Namespace

from pu_svm._app.cli.job_inputs import input_arguments, load_scorer, reworded
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.jobs.evaluation import evaluate
from pu_svm._base.messages import count_of
from pu_svm._pu.scenario import check_scenario

_MEANINGS = {
    "precision": ("Precision", "of the rows called positive, the share that are"),
    "recall": ("Recall", "of the positives, the share called positive"),
    "f1": ("F1", "the harmonic mean of those two"),
    "accuracy": ("Accuracy", "the share of all rows called rightly"),
    "roc_auc": ("ROC AUC", "the chance that a positive outranks a negative"),
    "label_auc": ("Label AUC", "the chance that a labeled row outranks an unlabeled one"),
    "pu_score": ("PU score", "recall^2 / share called positive; guessing gives at most 1"),
}


def run(args: Namespace, terminal: Terminal) -> None:
    with reworded("a known c fixes the prior: give one of the two"):
        check_scenario("single", args.prior, known_c=args.label_frequency is not None)
    given = {"c": args.label_frequency, "prior": args.prior}
    known = {name: value for name, value in given.items() if value is not None}
    inputs = Inputs.of(**input_arguments(args))
    result = evaluate(load_scorer(args), inputs, args.label, args.truth, known)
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
