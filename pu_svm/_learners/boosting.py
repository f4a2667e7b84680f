"""Boosted trees by LightGBM, with the paper's Lemma 1 as their loss.

The trees fit f in p(s=1 | x) = c sigmoid(f(x)). A row that is surely positive is then unlabeled
with the chance 1 - c, so the trees spend no splits on telling it from the labeled rows. That
pays only with thousands of labels.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from pu_svm._base.folds import Fold, pool_held_out, training_rows
from pu_svm._base.parallel import raise_if_cancelled, side_by_side
from pu_svm._base.progress import task
from pu_svm._base.types import Floats, Integers
from pu_svm._learners.protocol import Judge, Learner, Pass, TrainingSet
from pu_svm._learners.trees import TreeModel

if TYPE_CHECKING:
    import lightgbm

# Labels are scarce and noisy, so the trees are small and heavily regularised.
SETTINGS: dict[str, object] = {
    "objective": "none", "lambda_l2": 7, "max_bin": 63, "min_data_in_bin": 1, "metric": "none",
    "feature_pre_filter": False, "num_threads": 1, "force_row_wise": True, "verbosity": -1,
}  # fmt: skip
# With more labels, trees get more leaves and larger steps. The number of leaves is a quarter of the
# square root of the number of labels.
LEAVES_PER_ROOT, FEWEST_LEAVES, MOST_LEAVES = 0.25, 6, 16
STEP_PER_LEAF = 0.02
# The smallest leaf allowed is this share of the rows, but never more than this many.
LEAF_SHARE, ENOUGH_IN_A_LEAF = 0.02, 20
COLUMN_SHARE, LEAST_COLUMNS = 0.5, 4  # A tree may use this share of the columns, or this many.
# Trees are added in stages, for as long as each stage explains the held-out labels better.
STAGE_ROUNDS, FEWEST_STAGES, MOST_STAGES = 15, 3, 16
MOST_WORK = 5_000_000  # On a large bag, the rows times the trees stay below this.
# On soft labels and verdicts, the negatives together weigh this many times the positives. With
# less, a leaf of one or two positives would outweigh the unlabeled rows beside them.
NEGATIVE_WEIGHT = 15
_HIGHEST_C = 1 - 1e-4  # At 1, the derivatives of a sure positive would be 0 / 0.
_HIGHEST_START = 0.9  # The trees start from a share of positives of at most this.


class BoostingLearner(Learner):
    title = "boosted trees"

    def __init__(self, rows: TrainingSet) -> None:
        import lightgbm

        super().__init__(rows)
        n_rows, width = rows.X.shape
        self.n_rounds = FEWEST_STAGES * STAGE_ROUNDS  # The first pass chooses it.
        self.settings = SETTINGS | {
            "min_data_in_leaf": int(np.clip(LEAF_SHARE * n_rows, 1, ENOUGH_IN_A_LEAF)),
            "feature_fraction": float(np.clip(LEAST_COLUMNS / width, COLUMN_SHARE, 1)),
            "seed": rows.seed % 2**31,
        }
        # LightGBM fails on nothing but zeros. It finds no split among ones either, and goes on.
        X = rows.X if rows.X.any() else np.ones_like(rows.X)
        # The bins do not depend on the labels, so all the models share them.
        self.binned = lightgbm.Dataset(X, np.zeros(n_rows), params=self.settings).construct()

    def train(self, positive: Floats, negative: Floats) -> TreeModel:
        used, positive, negative = self.balanced(positive, negative)
        trees = _Growing(self, used, positive, NEGATIVE_WEIGHT * negative, 1.0)
        trees.add(self.n_rounds)
        return trees.model(self.n_rounds)

    def first_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        # A row of a sampled pile counts as one here, which raises the odds of being labeled.
        labeled_factor = (self.rows.n_labeled or np.count_nonzero(positive)) / positive.sum()
        unlabeled_factor = negative.sum() / (negative**2).sum()
        positive, negative = labeled_factor * positive, unlabeled_factor * negative
        labeled, hidden = labeled_factor * self.rows.c, unlabeled_factor * (1 - self.rows.c)
        c = labeled / (labeled + hidden)
        growing = [
            _Growing(self, used, positive[used], negative[used], c)
            for used in map(np.flatnonzero, training_rows(folds) * (positive + negative))
        ]
        tests = [self.take(np.flatnonzero(fold.test)) for fold in folds]

        def add_stage(k: int) -> Floats:
            growing[k].add(STAGE_ROUNDS)
            return growing[k].last_margins(tests[k]) if k < len(folds) else np.empty(0)

        margins, evidence = np.zeros(len(positive)), -np.inf
        n_stages = int(np.clip(MOST_WORK / len(margins) / STAGE_ROUNDS, FEWEST_STAGES, MOST_STAGES))
        with task(self.title, n_stages, "stages") as advance:
            for stage in range(1, n_stages + 1):
                steps = side_by_side(add_stage, range(len(growing)), self.rows.n_threads)
                new = margins + pool_held_out(folds, steps[:-1])
                new_evidence = judge(new)
                if new_evidence <= evidence and stage > FEWEST_STAGES:
                    break
                margins, evidence = new, new_evidence
                self.n_rounds = stage * STAGE_ROUNDS
                advance()
        return Pass(growing[-1].model(self.n_rounds), margins)


class _Growing:
    """One model, to which trees can be added. Its margins leave out the starting value."""

    def __init__(
        self, learner: BoostingLearner, used: Integers, positive: Floats, negative: Floats, c: float
    ) -> None:
        import lightgbm

        n_leaves = np.clip(LEAVES_PER_ROOT * np.sqrt(positive.sum()), FEWEST_LEAVES, MOST_LEAVES)
        size = {"num_leaves": int(n_leaves), "learning_rate": STEP_PER_LEAF * n_leaves}
        self.booster = lightgbm.Booster(
            learner.settings | size, learner.binned.subset(used.tolist())
        )
        self.labeled, self.weights = (w.astype(np.float32) for w in (positive, positive + negative))
        self.c = min(c, _HIGHEST_C)
        self.start = float(logit(min(positive.sum() / self.weights.sum() / self.c, _HIGHEST_START)))

    def _derivatives(self, margins: Floats, _: "lightgbm.Dataset") -> tuple[Floats, Floats]:
        """The gradient of the labels' negative log-likelihood, and Fisher's information."""
        p = expit(margins.astype(np.float32) + self.start)
        expected, not_p = self.weights * (self.c * p), 1 - p
        ratio = not_p / (1 - self.c * p)
        return (expected - self.labeled) * ratio, expected * not_p * ratio

    def add(self, n_rounds: int) -> None:
        # LightGBM keeps its verbosity for each thread, and a stage may run on a new one.
        self.booster.reset_parameter({"verbosity": -1})
        self.n_before = self.booster.current_iteration()
        for _ in range(n_rounds):
            raise_if_cancelled()
            self.booster.update(fobj=self._derivatives)

    def last_margins(self, X: np.ndarray) -> Floats:
        """What the trees that were added last add to these rows' margins."""
        if self.booster.current_iteration() == self.n_before:  # No split was left to make.
            return np.zeros(len(X))
        return np.asarray(
            self.booster.predict(
                X, start_iteration=self.n_before, num_iteration=-1, raw_score=True, num_threads=1
            )
        )

    def model(self, n_rounds: int) -> TreeModel:
        return TreeModel(self.booster.model_to_string(n_rounds))
