"""Several learners as one. Each runs the method alone, and their margins are then blended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from pu_svm._base.folds import Fold
from pu_svm._base.types import Data, Floats, Labels, Matrix
from pu_svm._learners import blend
from pu_svm._learners.blend import BlendModel, Part
from pu_svm._learners.foldwise import FoldwiseLearner
from pu_svm._learners.logistic import LogisticLearner
from pu_svm._learners.protocol import Judge, Pass, moments
from pu_svm._learners.svm import TunedSvmLearner
from pu_svm._learners.trees import MANY_LABELS, BoostingLearner, ForestLearner
from pu_svm._pu import default_recipe
from pu_svm._pu.job import Job, Settings
from pu_svm._pu.members import Bag, Member
from pu_svm._pu.paper import LEAST_WEIGHT
from pu_svm._pu.sample import Sample
from pu_svm._svm.problem import Problem
from pu_svm._svm.svc import WeightedSVC

FOLDWISE: dict[str, tuple[type[FoldwiseLearner], Bag]] = {
    "boosting": (BoostingLearner, Bag(12_000, 12_000, 36_000)),
    "forest": (ForestLearner, Bag(3000, 3000, 6000)),
    "logistic": (LogisticLearner, Bag(4000, 3000, 12_000)),
}
NAMES = ("svm", *FOLDWISE)
# The RBF kernel's time grows with the square of the rows, so it must win on a small bag first.
KERNEL_BAG, LARGE_KERNEL_BAG = Bag(2000, 5000, 5000), Bag(8000, 22_000, 22_000)
WORD_BAG = Bag(20_000, 25_000, 60_000)
FEWEST_ROWS = 100  # on less, trees cannot split, and an SVM's solves cost nothing at any precision
TOLERANCE, EXACT = 1e-3, 1e-10
# The kernel SVM gets its second pass if the first has this share of the best member's weight.
WORTH_A_SECOND_PASS = 0.5


@dataclass(frozen=True)
class Candidate:
    """One pass of one member."""

    member: Member
    model: Any
    held_out: Floats
    is_first_pass: bool = True
    weight: float = 0.0


class EnsembleLearner:
    resolution = 0.0

    def __init__(
        self,
        names: Sequence[str],
        X: Matrix,
        sample: Sample,
        settings: Settings,
        seed: int,
        n_threads: int | None,
        feature_names: Labels | None,
    ) -> None:
        self.X, self.sample, self.settings, self.seed = X, sample, settings, seed
        self.n_threads, self.feature_names = n_threads, feature_names
        self.n_labeled = float(sample.counts[sample.labeled].sum())
        self.is_tiny = sample.counts.sum() * sample.rows_per_group < FEWEST_ROWS
        self.columns, self.has_words = blend.split_columns(X)
        if "svm" not in names:  # which alone takes words: the others get the commonest
            self.columns, self.has_words = blend.fullest_columns(X), False
        else:
            names = ["svm"] if self.is_tiny else names
            self.has_words |= not self.columns.size
        if self.n_labeled >= MANY_LABELS and {"boosting", "svm"} <= set(names):
            names = [name for name in names if name != "forest"]  # it earns its time on few labels
        self.names = names if self.columns.size else []
        self.table = blend.table_of(X, self.columns)
        self.problems: list[Problem] = []

    def first_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        whole = Job(self, self.sample, folds, self.settings)
        table = self._weighed(self._table_candidates(whole), judge) if self.names else []
        words = self._word_candidates(whole) if self.has_words else []
        share = float(bool(words))
        if table and words:
            share = blend.share_of_words(
                self._blend(words).held_out, self._blend(table).held_out, judge
            )
        self.candidates = [
            replace(c, weight=c.weight * (1 - share if c.member.on_table else share))
            for c in table + words
        ]
        return self._blend(self.candidates)

    def second_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        """Each member trains again, and keeps its weight."""
        totals: dict[int, Candidate] = {}
        for c in self.candidates:
            before = totals.get(id(c.member))
            totals[id(c.member)] = replace(c, weight=c.weight + (before.weight if before else 0))
        return self._blend([self._retrained(c, positive, negative, folds) for c in totals.values()])

    def held_out_again(self, folds: list[Fold]) -> Floats:
        """The first pass's margins, with the members that are quick to train run on other folds."""
        labels = self.sample.labeled_weights, self.sample.unlabeled_weights
        margins = self._blend(self.candidates).held_out
        for c in self.candidates:
            if c.weight and c.is_first_pass and c.member.name in FOLDWISE:
                change = self._retrained(c, *labels, folds).held_out - c.held_out
                margins += c.weight * change / self._moments(c.held_out)[1]
        return margins

    def weights(self) -> dict[str, float]:
        totals = dict.fromkeys((c.member.name for c in self.candidates), 0.0)
        for c in self.candidates:
            totals[c.member.name] += c.weight
        return totals

    def with_linear_svm(self, model: BlendModel, chances: Floats) -> BlendModel:
        """Where words and a table are blended, no member's weights describe all the columns. So
        the user is shown a linear SVM that is trained on the blend's chances."""
        words = [c for c in self.candidates if not c.member.on_table]
        if not words or not self.columns.size:
            return model
        rows, options = words[-1].member.rows, words[-1].model.estimator
        weights = words[-1].member.job.sample.weights
        svm = clone(options).set_params(C=1.0, class_weight=None)
        p = chances[rows].clip(LEAST_WEIGHT, 1 - LEAST_WEIGHT)
        return replace(model, svm=svm.fit_soft(self.X[rows], p, weights / weights.mean()))

    def neighbours(self, weights: Floats) -> None:
        return None

    def features(self, model: Any) -> tuple[Data | None, Any]:
        return self.X, self.feature_names

    def _table_candidates(self, whole: Job) -> list[Candidate]:
        members = [self._member(name, whole) for name in self.names]
        passes = [member.job.first_pass() for member in members]
        found = [
            Candidate(m, p.model, m.held_out(p, whole.folds))
            for m, p in zip(members, passes, strict=True)
        ]
        weights = [c.weight for c in self._weighed(found, whole.judge)]
        # The second pass is the SVM's, or where there is none that of boosting.
        k = next(
            (self.names.index(name) for name in ("svm", "boosting") if name in self.names), None
        )
        if k is None or weights[k] < WORTH_A_SECOND_PASS * max(weights):
            return found
        member, first = members[k], passes[k]
        n_rows = np.count_nonzero(self.sample.weights)
        if member.name == "svm" and weights[k] > 0.5 and len(member.rows) < n_rows:
            member = self._svm_member(whole, "rbf", LARGE_KERNEL_BAG)
            first = member.job.first_pass()
            found[k] = Candidate(member, first.model, member.held_out(first, whole.folds))
        if self.settings.is_default and (member.name == "svm" or self.n_labeled < MANY_LABELS):
            found.append(self._final_candidate(member, first, whole.folds))
        return found

    def _word_candidates(self, whole: Job) -> list[Candidate]:
        """Among so many words, a large C also learns what got the known positives labeled. The
        labels reward that, so they cannot weigh it against a small C: each gets half."""
        tuned = self._svm_member(whole, "linear", WORD_BAG)
        found = [self._final_candidate(tuned, tuned.job.first_pass(), whole.folds)]
        learner = tuned.job.learner
        assert isinstance(learner, TunedSvmLearner)
        if learner.has_raised_C:
            stiff = replace(tuned, job=replace(tuned.job, learner=learner.without_search()))
            found.insert(0, self._final_candidate(stiff, stiff.job.first_pass(), whole.folds))
        return [replace(c, weight=1 / len(found)) for c in found]

    def _final_candidate(self, member: Member, first: Pass, folds: list[Fold]) -> Candidate:
        final = default_recipe.second_pass(member.job, first) if self.settings.is_default else first
        return Candidate(member, final.model, member.held_out(final, folds), final is first)

    def _member(self, name: str, whole: Job) -> Member:
        if name == "svm":
            return self._svm_member(whole, "rbf", KERNEL_BAG)
        kind, bag = FOLDWISE[name]
        n_labeled = min(self.n_labeled, bag.most_labeled)

        def make(X: Matrix, sample: Sample) -> FoldwiseLearner:
            return kind(X, n_labeled, self.seed, self.n_threads)

        return Member.of(name, True, self.table, whole, bag, make, self.seed, self.n_threads)

    def _svm_member(self, whole: Job, kernel: str, bag: Bag) -> Member:
        X, tol = self.table, EXACT if self.is_tiny else TOLERANCE
        if kernel == "linear":
            X = self.X
            if self.columns.size:  # at full width, so that `coef_` lines up with the user's columns
                X = sparse.csr_array(
                    (X.data * ~np.isin(X.indices, self.columns), X.indices, X.indptr),
                    X.shape,
                    copy=True,
                )
                X.eliminate_zeros()
        options = WeightedSVC(
            kernel=kernel, tol=tol, n_threads=self.n_threads, random_state=self.seed
        )
        name = "svm" if kernel == "rbf" else "linear svm"
        return Member.of(
            name,
            kernel == "rbf",
            X,
            whole,
            bag,
            partial(self._svm, options),
            self.seed,
            self.n_threads,
        )

    def _svm(self, options: WeightedSVC, X: Matrix, sample: Sample) -> TunedSvmLearner:
        self.problems.append(Problem(options, X, sample.labeled_weights, sample.unlabeled_weights))
        return TunedSvmLearner(self.problems[-1], "balanced", sample.labels, sample.counts.sum())

    def _retrained(
        self, old: Candidate, positive: Floats, negative: Floats, folds: list[Fold]
    ) -> Candidate:
        if not old.weight:
            return old
        model, held_out = old.member.train(positive, negative, folds)
        return replace(old, model=model, held_out=held_out)

    def _weighed(self, candidates: list[Candidate], judge: Judge) -> list[Candidate]:
        if len(candidates) < 2:
            return [replace(c, weight=1.0) for c in candidates]
        evidence = np.array([judge(c.held_out) for c in candidates])
        # A member's two passes say much the same, so they share one vote.
        votes = np.array([1 / sum(c.member is d.member for d in candidates) for c in candidates])
        weights = blend.weights_by_evidence(evidence, votes, self.n_labeled).tolist()
        return [replace(c, weight=weight) for c, weight in zip(candidates, weights, strict=True)]

    def _moments(self, margins: Floats) -> tuple[float, float]:
        """With an equal say for labeled and unlabeled rows."""
        labeled, unlabeled = self.sample.labeled_weights, self.sample.unlabeled_weights
        mean, spread = moments(margins, labeled / labeled.sum() + unlabeled / unlabeled.sum())
        return mean.item(), spread.item() + TOLERANCE

    def _blend(self, candidates: list[Candidate]) -> Pass:
        """The weighted mean of the candidates' standardised margins."""
        parts, offset, held_out = [], 0.0, np.zeros(len(self.sample.weights))
        for c in sorted(candidates, key=lambda c: -c.weight):
            if c.weight:
                mean, spread = self._moments(c.held_out)
                parts.append(Part(c.member.name, c.model, c.weight / spread, c.member.on_table))
                offset -= c.weight * mean / spread
                held_out += c.weight * (c.held_out - mean) / spread
        svms = [c.model.estimator for c in candidates if c.member.name not in FOLDWISE]
        return Pass(BlendModel(parts, offset, self.columns, svms[-1] if svms else None), held_out)
