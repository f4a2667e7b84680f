"""Table 1 and Figure 2 of Elkan and Noto (2008), on their SwissProt data."""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix, f1_score, roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold

from pu_svm import PUSVC, BiasedSVC, WeightedSVC
from pu_svm.exceptions import BiasedLabelsWarning

from experiments.datasets import Mask, load_swissprot
from experiments.running import add_data_option

FALSE_POSITIVES = 100


@dataclass
class Approach:
    name: str
    make: Callable[[], Any]
    published: tuple[float, float, float]  # accuracy, F1, AUC
    sees_truth: bool = False
    decisions: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    fits: int = 0
    seconds: float = 0.0
    e1: list[tuple[float, float]] = field(default_factory=list)  # in sample, out of fold


def cross_validate(approach: Approach, X: Any, sets: NDArray[np.str_], seed: int) -> None:
    labels = sets != "N" if approach.sees_truth else sets == "P"
    approach.decisions = np.empty(len(sets))
    for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(X, sets):
        rows, start = X[train], time.perf_counter()
        model = approach.make().fit(rows, labels[train])
        approach.seconds += time.perf_counter() - start
        approach.fits += getattr(model, "n_fits_", 1)
        approach.decisions[test] = model.decision_function(X[test])
        if isinstance(model, PUSVC):
            in_sample = model.predict_label_proba(rows[labels[train]]).mean()
            approach.e1.append((in_sample, model.c_estimates_["e1"]))


def print_table(approaches: list[Approach], y: Mask) -> None:
    print(
        "| approach | accuracy (paper) | F1 (paper) | AUC (paper) | TP, FN / FP, TN "
        f"| missed at {FALSE_POSITIVES} FP | fits a fold | seconds a fold |\n" + "|---" * 8 + "|"
    )
    for approach in approaches:
        decisions = approach.decisions
        said = decisions > 0
        ours = (said == y).mean(), f1_score(y, said), roc_auc_score(y, decisions)
        pairs = [f"{a:.4f} ({b:.4f})" for a, b in zip(ours, approach.published, strict=True)]
        tn, fp, fn, tp = confusion_matrix(y, said).ravel()
        missed = (decisions[y] <= np.sort(decisions[~y])[-FALSE_POSITIVES - 1]).mean()
        print(
            f"| {approach.name} | {' | '.join(pairs)} | {tp}, {fn} / {fp}, {tn} | {missed:.1%} "
            f"| {approach.fits // 10} | {approach.seconds / 10:.2f} |"
        )


def draw_roc_curves(approaches: list[Approach], y: Mask) -> Figure:
    figure = Figure(figsize=(7.5, 5.5), layout="constrained")
    axes = figure.subplots()
    n_positive, n_negative = y.sum(), (~y).sum()
    fpr, tpr = np.meshgrid(np.linspace(0.01, 0.08, 80), np.linspace(0.85, 0.99, 80))
    f1 = 2 * tpr * n_positive / ((1 + tpr) * n_positive + fpr * n_negative)
    contours = axes.contour(
        fpr, tpr, f1, [0.92, 0.93, 0.94, 0.95], colors="0.6", linewidths=0.7, linestyles="dotted"
    )
    spots = [(0.05, 0.926), (0.045, 0.936), (0.067, 0.984), (0.045, 0.975)]
    axes.clabel(contours, fmt="F1 = %.2f", fontsize=8, manual=spots)
    for approach in approaches:
        [line] = axes.plot(*roc_curve(y, approach.decisions)[:2], label=approach.name)
        said = approach.decisions > 0
        axes.plot(said[~y].mean(), said[y].mean(), "o", color=line.get_color(), mec="black")
    axes.plot([], [], "o", color="white", mec="black", label="natural threshold")
    limit = FALSE_POSITIVES / n_negative
    axes.axvline(limit, color="black", lw=0.8, ls="--", label=f"{FALSE_POSITIVES} false positives")
    axes.set(xlim=(0.01, 0.08), ylim=(0.85, 0.99))
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(loc="lower right")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--figure", type=Path, help="where to save Figure 2")
    parser.add_argument("--seed", type=int, default=0, help="of the ten folds")
    args = parser.parse_args()

    warnings.simplefilter("ignore", BiasedLabelsWarning)  # rightly given: Q is harder than P
    X, sets = load_swissprot(args.data)
    approaches = [
        Approach("(i) ideal", WeightedSVC, (0.9600, 0.9472, 0.9912), sees_truth=True),
        Approach("(ii) adjust", lambda: PUSVC.paper("adjust"), (0.9497, 0.9308, 0.9895)),
        Approach("(iii) weighted", lambda: PUSVC.paper("weighted"), (0.9568, 0.9422, 0.9899)),
        Approach("(iv) biased SVM", BiasedSVC, (0.9465, 0.9279, 0.9895)),
    ]
    for approach in approaches:
        cross_validate(approach, X, sets, args.seed)
    y = sets != "N"
    print_table(approaches, y)
    in_sample, out_of_fold = np.mean(approaches[1].e1, axis=0)
    c = (sets == "P").sum() / y.sum()
    print(f"\ntrue c {c:.4f}; e1 in sample {in_sample:.4f}; e1 out of fold {out_of_fold:.4f}")
    if args.figure:
        draw_roc_curves(approaches, y).savefig(args.figure, dpi=100)


if __name__ == "__main__":
    main()
