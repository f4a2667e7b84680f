"""A forest in which each tree sees the positives and as many negatives (Mordelet and Vert 2014).

A row is scored by the trees that did not see it, so the forest needs no folds. scikit-learn grows
the trees, since LightGBM does not tell which rows a tree saw, and is slow on thousands of columns.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from sklearn import config_context

from pu_svm._base.folds import Fold, stratified_order
from pu_svm._base.parallel import raise_if_cancelled, side_by_side
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.protocol import Learner, Pass
from pu_svm._learners.trees import TreeModel

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor

# In each round, every row is kept from one tree. With fewer rounds a labeled row's score is much
# noisier than the others', which puts too many of them at the top and so raises the estimate of c.
N_ROUNDS = 30
# Trees on few rows are cheap, so a round has more of them, and each then misses fewer labels.
FEWEST_IN_ROUND, MOST_IN_ROUND, POSITIVES_IN_ROUND = 5, 10, 500
MOST_LEAVES = 64
# The smallest leaf allowed is this share of the positives, but never more than this many rows.
LEAF_SHARE, ENOUGH_IN_A_LEAF = 0.02, 3


class ForestLearner(Learner):
    title = "forest"

    def train(self, positive: Floats, negative: Floats) -> TreeModel:
        X = self.rows.X.astype(np.float32, copy=False)
        trees = [tree for k in range(N_ROUNDS) for tree, _ in self._grow(X, positive, negative, k)]
        return _as_model(trees, X.shape[1])

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        if self.rows.units is None:
            return super().second_pass(positive, negative, folds)
        X = self.rows.X.astype(np.float32, copy=False)

        def run(k: int) -> tuple[list["DecisionTreeRegressor"], Floats]:
            trees, totals = [], np.zeros((2, len(X)))
            for tree, is_out in self._grow(X, positive, negative, k):
                trees.append(tree)
                totals[0] += is_out * tree.tree_.value[:, 0, 0].take(tree.tree_.apply(X))
                totals[1] += is_out
            return trees, totals

        rounds = side_by_side(run, range(N_ROUNDS), self.rows.n_threads, self.title)
        votes, n_voters = np.sum([totals for _, totals in rounds], axis=0)
        model = _as_model([tree for trees, _ in rounds for tree in trees], X.shape[1])
        return Pass(model, votes / n_voters)

    def _grow(
        self, X: Matrix, positive: Floats, negative: Floats, number: int
    ) -> Iterator[tuple["DecisionTreeRegressor", Mask]]:
        """The trees of one round, each with the rows whose units it did not see."""
        from sklearn.tree import DecisionTreeRegressor

        rng = np.random.default_rng([self.rows.seed, 5, number])
        units = np.arange(len(X)) if self.rows.units is None else self.rows.units
        n_trees = np.clip(POSITIVES_IN_ROUND // _size(positive), FEWEST_IN_ROUND, MOST_IN_ROUND)
        turns = stratified_order(positive, negative, units, int(rng.integers(2**31))) % n_trees
        tree_rng = np.random.RandomState()  # To make one takes as long as to grow a small tree.
        for turn in range(n_trees):
            raise_if_cancelled()
            # A class that lies in one unit cannot be held out, and is left whole.
            kept = [
                w * (turns != turn) if w[turns != turn].any() else w for w in (positive, negative)
            ]
            size = _size(kept[0])
            positives, negatives = (_draw(weights, size, rng) for weights in kept)
            bag = np.append(positives, negatives)
            tree_rng.seed(rng.integers(2**31))
            tree = DecisionTreeRegressor(
                max_features="sqrt",
                max_leaf_nodes=MOST_LEAVES,
                min_samples_leaf=int(np.clip(LEAF_SHARE * size, 1, ENOUGH_IN_A_LEAF)),
                random_state=tree_rng,
            )
            with config_context(skip_parameter_validation=True):
                tree.fit(X[bag], np.repeat([1.0, 0.0], size), check_input=False)
            is_seen = np.bincount(units[bag], minlength=units.max() + 1) > 0
            yield tree, ~is_seen[units] | (turns == turn)


def _size(weights: Floats) -> int:
    """How many rows of equal weight these weights are worth."""
    return round(weights.sum() ** 2 / (weights**2).sum())


def _draw(weights: Floats, size: int, rng: np.random.Generator) -> Integers:
    """A systematic sample, in which each row occurs about as often as its weight asks for."""
    rows = rng.permutation(np.flatnonzero(weights))
    ends = weights[rows].cumsum()
    return rows[ends.searchsorted((np.arange(size) + 0.5) * ends[-1] / size)]


def _as_model(trees: list["DecisionTreeRegressor"], width: int) -> TreeModel:
    """The mean of the trees in LightGBM's format, so that all trees are saved and scored alike."""
    lines = ["tree", "version=v4", "num_class=1", "label_index=0", f"max_feature_idx={width - 1}"]
    lines += [f"feature_names={' '.join(f'Column_{j}' for j in range(width))}"]
    lines += [f"feature_infos={' '.join(['none'] * width)}", ""]
    for number, nodes in enumerate(tree.tree_ for tree in trees):
        is_split = nodes.children_left >= 0
        # Splits are numbered from 0 up, and leaves from -1 down.
        places = np.where(is_split, is_split.cumsum() - 1, -(~is_split).cumsum())
        arrays = {
            "split_feature": nodes.feature[is_split],
            "threshold": nodes.threshold[is_split],
            "left_child": places[nodes.children_left[is_split]],
            "right_child": places[nodes.children_right[is_split]],
            "leaf_value": nodes.value[~is_split, 0, 0] / len(trees),
        }
        lines += [f"Tree={number}", f"num_leaves={nodes.n_leaves}", "num_cat=0"]
        lines += [f"{name}={' '.join(map(repr, a.tolist()))}" for name, a in arrays.items()]
        lines += [""]
    return TreeModel("\n".join([*lines, "end of trees", ""]))
