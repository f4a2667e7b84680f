"""The ensemble's recipe: the paper's steps, on a blend of several learners.

1. The columns are divided into a table and words, when the `Ensemble` is made.
2. Each learner that suits the table makes the first pass on a bag of the rows. It gets a weight by
   how well its held-out margins explain the labels. One that clearly ranks better than the blend
   takes all the weight.
3. A linear SVM does the same on the words.
4. The table and the words share the blend.
5. g, c and w come from the blend's held-out margins.

Under the default settings an SVM has the default recipe's second pass before it joins the blend,
and the blend has none. With another calibration, the blend has the paper's second pass.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pu_svm._base.folds import Fold
from pu_svm._base.parallel import side_by_side
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._learners import blend
from pu_svm._learners.blend import BlendModel, Scored
from pu_svm._learners.catalogue import LEARNERS, ON_WORDS, Bag, CatalogueEntry, Shape
from pu_svm._learners.kernel_ridge import KernelRidgeModel
from pu_svm._learners.neighbours import Graph
from pu_svm._learners.protocol import Learner, Model, Pass, TrainingSet
from pu_svm._learners.spans import Division, Span, with_zero_gaps
from pu_svm._learners.svm import TOLERANCE, SvmLearner, SvmModel
from pu_svm._learners.tuned_svm import TunedSvmLearner
from pu_svm._pu import default_recipe, label_frequency, paper
from pu_svm._pu.job import Job
from pu_svm._pu.label_frequency import Evidence, judge_for
from pu_svm._pu.result import PUResult
from pu_svm._pu.sample import Sample
from pu_svm._svm.svc import WeightedSVC

LINEAR_SVM = "linear svm"
CELLS_AT_ONCE = 2**20  # Rows outside a bag are scored in parts of about this size.


def fit(ensemble: Ensemble, job: Job) -> PUResult:
    """Steps 2 to 5. The ensemble keeps the votes, for any later pass."""
    on_table = _table_votes(ensemble, job)
    on_words = _word_votes(ensemble, job)
    ensemble.votes = _share_blend(ensemble, job, on_table, on_words)
    result = paper.estimate_g_c_w(ensemble, job, ensemble.blend(ensemble.votes))
    if job.settings.calibration == "ceiling":
        return result
    return paper.second_pass(ensemble, job, result)


def _table_votes(ensemble: Ensemble, job: Job) -> list[Vote]:
    """Step 2. The learners take turns, so that each can use the c that the earlier ones found."""
    votes: list[Vote] = []
    passes: list[Vote] = []
    noise = blend.noise_of_evidence(ensemble.n_labeled)
    for name in ensemble.names:
        entry = LEARNERS[name]
        so_far = {vote.member.name: vote.log_likelihood for vote in votes}
        if ensemble.is_automatic and not entry.is_worth_a_try(so_far, noise):
            continue
        rows = replace(ensemble.rows, c=job.scenario.c or _c_so_far(ensemble, job, votes))
        member = Member.of(name, entry, rows, ensemble.division.table, job)
        first = paper.first_pass(member.learner, member.job)
        own = [_judged(member, first, job)]
        has_weight = _weighed(votes + own, ensemble.n_labeled)[-1].weight > 0
        if has_weight and entry.has_second_pass and job.settings.is_default:
            second = default_recipe.second_pass(member.learner, member.job, first, member.graph())
            own.insert(0, _judged(member, second, job))
        best = max(own, key=lambda vote: vote.log_likelihood)
        votes = _weighed([*votes, best], ensemble.n_labeled)
        passes += own
    return _with_clear_leader(ensemble, job, votes, passes)


def _with_clear_leader(
    ensemble: Ensemble, job: Job, votes: list[Vote], passes: list[Vote]
) -> list[Vote]:
    """The votes, or else all the weight on one of `passes`, if it clearly outranks their blend."""
    if len(passes) < 2:
        return votes
    place = blend.clear_leader(
        candidates=[own.trained.held_out for own in passes],
        blended=ensemble.blend(votes).held_out,
        labeled=job.sample.labeled_weights,
        weights=job.sample.weights,
        n_labeled=ensemble.n_labeled,
    )
    if place is None:
        return votes
    leader = replace(passes[place], weight=1.0)
    return [leader if vote.member is leader.member else replace(vote, weight=0.0) for vote in votes]


def _word_votes(ensemble: Ensemble, job: Job) -> list[Vote]:
    """Step 3: the linear SVM with the C that it chose and, if that is larger, with its first one.

    Among so many words, a large C also learns what got the known positives labeled. The labels
    reward that, so they cannot weigh it against a small C, and each gets half. On runs of
    characters the first pass votes too: where spelling says little, the soft labels are mostly
    wrong.
    """
    if not ensemble.division.is_linear.any():
        return []
    tuned = Member.of(LINEAR_SVM, ON_WORDS, ensemble.rows, ensemble.division.words, job)
    graph = tuned.graph() if job.settings.is_default else None

    def votes_of(member: Member) -> list[Vote]:
        passes = [paper.first_pass(member.learner, member.job)]
        if job.settings.is_default:
            second = default_recipe.second_pass(member.learner, member.job, passes[0], graph)
            passes = [*passes, second] if ensemble.has_runs else [second]
        return [Vote(member, member.on_all_rows(trained)) for trained in passes]

    votes = votes_of(tuned)
    assert isinstance(tuned.learner, TunedSvmLearner)
    if tuned.learner.has_raised_C:
        votes = votes_of(replace(tuned, learner=tuned.learner.without_search())) + votes
    return [replace(vote, weight=1 / len(votes)) for vote in votes]


def _share_blend(
    ensemble: Ensemble, job: Job, on_table: list[Vote], on_words: list[Vote]
) -> list[Vote]:
    """Step 4: all the votes, with weights that add up to 1."""
    if not on_table or not on_words:
        return on_table or on_words
    words, table = ensemble.blend(on_words).held_out, ensemble.blend(on_table).held_out
    share = blend.share_of_words(words, table, judge_for(job.sample, ensemble.resolution))
    return [
        *(replace(vote, weight=vote.weight * (1 - share)) for vote in on_table),
        *(replace(vote, weight=vote.weight * share) for vote in on_words),
    ]


def _c_so_far(ensemble: Ensemble, job: Job, votes: list[Vote]) -> float:
    if not votes:
        return 1.0
    evidence = Evidence.of(ensemble.blend(votes).held_out, job.sample, ensemble.resolution)
    return label_frequency.for_soft_labels(evidence)


def _judged(member: Member, on_bag: Pass, job: Job) -> Vote:
    trained = member.on_all_rows(on_bag)
    judge = judge_for(job.sample, Ensemble.resolution)
    return Vote(member, trained, judge(trained.held_out))


def _weighed(votes: list[Vote], n_labeled: float) -> list[Vote]:
    log_likelihoods = np.array([vote.log_likelihood for vote in votes])
    weights = blend.weights_by_evidence(log_likelihoods, n_labeled).tolist()
    return [replace(vote, weight=weight) for vote, weight in zip(votes, weights, strict=True)]


@dataclass(frozen=True)
class Member:
    """One learner of an ensemble, which trains on a bag of the rows and scores them all."""

    name: str
    whole: TrainingSet  # This has all the rows, and the spans of the member's columns.
    view: Callable[[Matrix], Matrix]  # It gives the member's columns of any rows.
    bag: Integers
    factors: Floats  # The weights of the bag's rows grow by these, to stand for the other rows.
    learner: Learner  # This and the job are on the bag.
    job: Job

    @classmethod
    def of(
        cls,
        name: str,
        entry: CatalogueEntry,
        whole: TrainingSet,
        view: Callable[[Matrix], Matrix],
        job: Job,
    ) -> Member:
        factors = _draw(job.sample, entry.bag, whole.seed)
        # A row's whole group joins the bag with weight zero, so that it is held out together with
        # the row. With the user's own folds, all rows join.
        units = np.zeros(len(factors), int) if whole.units is None else whole.units
        is_drawn_unit = np.bincount(units, factors) > 0
        bag = np.flatnonzero(is_drawn_unit[units])
        sample = replace(job.sample, weights=job.sample.weights * factors).take(bag)
        rows = replace(
            whole,
            X=view(whole.X if len(bag) == len(factors) else whole.X[bag]),
            n_labeled=min(whole.n_labeled or np.inf, entry.bag.most_labeled),
            counts=sample.counts,
            units=None if whole.units is None else np.unique(units[bag], return_inverse=True)[1],
        )
        on_bag = replace(job, X=rows.X, sample=sample, folds=_within(job.folds, bag))
        return cls(name, whole, view, bag, factors[bag], entry.make(rows), on_bag)

    def graph(self) -> Graph | None:
        """The nearest neighbours within the bag."""
        return self.learner.neighbours(self.job.sample.weights)

    def on_all_rows(self, trained: Pass) -> Pass:
        """From a pass on the bag. The rows outside it are held out from its final model too."""
        X = self.whole.X
        margins, others = np.zeros(X.shape[0]), np.delete(np.arange(X.shape[0]), self.bag)
        margins[self.bag] = trained.held_out
        step = CELLS_AT_ONCE * len(self.bag) // max(self.learner.rows.X.size, 1) + 1

        def score(start: int) -> None:
            rows = others[start : start + step]
            margins[rows] = trained.model.margins(self.view(X[rows]), 1)

        side_by_side(score, range(0, len(others), step), self.whole.n_threads, "scoring")
        return Pass(trained.model, margins)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        """The weights and the folds cover all the rows."""
        positive, negative = self.factors * positive[self.bag], self.factors * negative[self.bag]
        trained = self.learner.second_pass(positive, negative, _within(folds, self.bag))
        return self.on_all_rows(trained)


@dataclass(frozen=True)
class Vote:
    """A member, its last pass on all the rows, and its share of the blend."""

    member: Member
    trained: Pass
    log_likelihood: float = 0.0
    weight: float = 0.0


class Ensemble(Learner):
    """The columns' division (step 1) and the members' votes. Later passes take it for one learner.

    `names` are of learners in the catalogue. None chooses those that suit the data.
    """

    def __init__(
        self,
        job: Job,
        spans: Sequence[Span],
        names: Sequence[str] | None,
        n_threads: int | None,
        feature_names: Sequence[str] | None,
    ) -> None:
        self.sample = sample = job.sample
        self.feature_names = feature_names
        self.is_automatic = names is None
        self.has_runs = any(span.kind == "runs" for span in spans)
        self.n_labeled = float(sample.counts[sample.labeled].sum())
        self.division = Division.of(job.X, spans, has_linear=names is None or "svm" in names)
        rows = TrainingSet(
            X=job.X,
            spans=self.division.table_spans,
            seed=job.seed,
            n_threads=n_threads,
            units=None if job.has_users_folds else sample.units,
            n_labeled=self.n_labeled,
        )
        super().__init__(rows)
        n_positive = float(sample.counts[sample.found].sum())
        shape = Shape(n_positive, sample.counts.sum(), rows.spans)
        self.names = [
            name
            for name, entry in LEARNERS.items()
            if shape.spans and (entry.suits(shape) if names is None else name in names)
        ]
        self.votes: list[Vote] = []

    def blend(self, votes: list[Vote]) -> Pass:
        """The weighted mean of the members' standardised margins."""
        division = self.division
        members = [
            Scored(
                name=vote.member.name,
                model=vote.trained.model,
                margins=vote.trained.held_out,
                share=vote.weight,
                on_table=vote.member.name != LINEAR_SVM,
            )
            for vote in sorted(votes, key=lambda vote: -vote.weight)
            if vote.weight
        ]
        parts, offset, held_out = blend.standardise(members, self.sample.equal_say, TOLERANCE)
        model = BlendModel(parts, offset, division.table_columns, _last_svm(votes), division.gaps)
        return Pass(model, held_out)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        """Each member that has weight trains again, and keeps its weight."""
        votes = []
        for vote in self.votes:
            if vote.weight:
                vote = replace(vote, trained=vote.member.second_pass(positive, negative, folds))
            votes.append(vote)
        return self.blend(votes)

    def features(self, model: Model) -> tuple[Matrix, Sequence[str] | None]:
        return with_zero_gaps(self.rows.X), self.feature_names

    def weights(self) -> dict[str, float]:
        totals = dict.fromkeys((vote.member.name for vote in self.votes), 0.0)
        for vote in self.votes:
            totals[vote.member.name] += vote.weight
        return totals

    def n_solves(self) -> int:
        learners = (vote.member.learner for vote in self.votes)
        problems = {each.problem for each in learners if isinstance(each, SvmLearner)}
        return sum(problem.n_solves for problem in problems)


def _last_svm(votes: list[Vote]) -> WeightedSVC | None:
    """The SVM on the words, or else that on the table, or else kernel ridge's."""
    for vote in reversed(votes):
        if isinstance(vote.trained.model, SvmModel | KernelRidgeModel):
            return vote.trained.model.estimator
    return None


def _within(folds: list[Fold], rows: Integers) -> list[Fold]:
    return [fold.take(rows) for fold in folds]


def _draw(sample: Sample, bag: Bag, seed: int) -> Floats:
    """One over each row's chance of being in the bag, and 0 for the rows that are not."""
    rng, factors = np.random.default_rng([seed, 4]), (sample.weights > 0).astype(float)
    labeled, unknown = (np.flatnonzero(factors * kind) for kind in (sample.labeled, sample.unknown))
    for rows, size in (
        (labeled, bag.most_labeled),
        (unknown, bag.n_unlabeled(len(labeled))),
        (np.flatnonzero(factors * sample.confirmed), bag.most_labeled),
        (np.flatnonzero(factors * sample.rejected), bag.most_unlabeled),
    ):
        if len(rows) > size:
            drawn = rng.choice(rows, size, replace=False)
            factors[rows] = 0
            factors[drawn] = sample.weights[rows].sum() / sample.weights[drawn].sum()
    return factors
