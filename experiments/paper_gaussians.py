"""Figure 1 of Elkan and Noto (2008): Lemma 1 on two Gaussians."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pu_svm import PUClassifier

from experiments.datasets import label_some

C = 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure", type=Path, help="where to save the figure")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    # The paper gives the counts, but not the Gaussians.
    rng = np.random.default_rng(args.seed)
    positives = rng.multivariate_normal([2, 2], [[0.6, 0.1], [0.1, 0.8]], 500)
    negatives = rng.multivariate_normal([-2, -2], [[2.5, -0.6], [-0.6, 2]], 1000)
    X, y = np.vstack([positives, negatives]), np.arange(1500) < 500
    labeled = label_some(y, C, rng)

    # On features this large, the penalty of logistic regression is negligible.
    squares = FunctionTransformer(lambda points: 100 * np.hstack([points, points**2]))
    quadratic = make_pipeline(squares, LogisticRegression(solver="newton-cholesky", tol=1e-8))
    adjusted = PUClassifier(quadratic, method="adjust", calibration=None, label_frequency="e1")
    adjusted.fit(X, labeled)
    ideal = quadratic.fit(X, y)
    print(f"true c {C}; e1 {adjusted.c_:.4f} (paper: 0.1928)")
    print(
        f"accuracy: ideal {ideal.score(X, y):.4f}, adjusted {(adjusted.predict(X) == y).mean():.4f}"
    )
    if not args.figure:
        return

    figure = Figure(figsize=(6.5, 6), layout="constrained")
    axes = figure.subplots()
    axes.plot(*X[~y].T, "o", color="tab:red", ms=3, mfc="none", alpha=0.6, label="negative")
    axes.plot(*X[y & ~labeled].T, "+", color="tab:blue", ms=4, alpha=0.6, label="hidden positive")
    axes.plot(*X[labeled].T, "s", color="navy", ms=3, label="labeled positive")
    grid = np.meshgrid(np.linspace(-7, 8, 300), np.linspace(-7, 8, 300))
    points = np.column_stack([axis.ravel() for axis in grid])
    for model, style, name in ((ideal, "-", "ideal: all labels"), (adjusted, "--", "g / e1")):
        p = model.predict_proba(points)[:, 1].reshape(grid[0].shape)
        axes.contour(*grid, p, [0.5], colors="black", linestyles=style)
        axes.plot([], [], style, color="black", label=f"p = 0.5, {name}")
    axes.set(xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
    axes.legend(loc="upper left", fontsize=9)
    figure.savefig(args.figure, dpi=100)


if __name__ == "__main__":
    main()
