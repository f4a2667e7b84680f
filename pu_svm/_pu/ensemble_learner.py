"""Several learners as one. Each is judged by its out-of-fold margins, and these are blended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pu_svm._base.folds import Fold
from pu_svm._base.parallel import Check, never_interrupted
from pu_svm._base.types import Floats, Matrix
from pu_svm._learners import blend, svm
from pu_svm._learners.blend import BlendModel, Part
from pu_svm._learners.catalogue import LEARNERS, ON_WORDS, Shape
from pu_svm._learners.division import Division, with_zero_gaps
from pu_svm._learners.kernel_ridge import KernelRidgeModel
from pu_svm._learners.protocol import Judge, Learner, Model, Pass, TrainingSet, moments
from pu_svm._pu import default_recipe, label_frequency
from pu_svm._pu.job import Job, Settings
from pu_svm._pu.members import Member
from pu_svm._pu.sample import Sample
from pu_svm._svm.svc import WeightedSVC

LINEAR_SVM = "linear svm"


@dataclass(frozen=True)
class Vote:
    """A member, its last pass on all the rows, and its share of the blend."""

    member: Member
    trained: Pass
    log_likelihood: float = 0.0
    weight: float = 0.0


class EnsembleLearner(Learner):
    """`names` are of learners in the catalogue. None chooses those that suit the data."""

    def __init__(
        self,
        rows: TrainingSet,
        names: Sequence[str] | None,
        sample: Sample,
        settings: Settings,
        feature_names: Sequence[str] | None,
    ) -> None:
        self.n_labeled = float(sample.counts[sample.labeled].sum())
        self.division = Division.of(rows.X, rows.spans, has_linear=names is None or "svm" in names)
        super().__init__(replace(rows, spans=self.division.table_spans, n_labeled=self.n_labeled))
        self.sample, self.settings, self.feature_names = sample, settings, feature_names
        self.is_automatic = names is None
        n_positive = float(sample.counts[sample.labeled | sample.confirmed].sum())
        shape = Shape(n_positive, sample.counts.sum(), self.rows.spans)
        self.names = [
            name
            for name, entry in LEARNERS.items()
            if shape.spans and (entry.suits(shape) if names is None else name in names)
        ]
        self.votes: list[Vote] = []

    def first_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        job = Job(self, self.sample, folds, self.settings)
        table = self._table_votes(job) if self.names else []
        words = self._word_votes(job) if self.division.is_linear.any() else []
        share = float(bool(words))
        if table and words:
            share = blend.share_of_words(
                self._blend(words).held_out, self._blend(table).held_out, judge
            )
        self.votes = [replace(vote, weight=vote.weight * (1 - share)) for vote in table]
        self.votes += [replace(vote, weight=vote.weight * share) for vote in words]
        return self._blend(self.votes)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        """Each member trains again, and keeps its weight."""
        return self._blend(
            [
                replace(vote, trained=vote.member.second_pass(positive, negative, folds))
                if vote.weight
                else vote
                for vote in self.votes
            ]
        )

    def train(self, positive: Floats, negative: Floats, check: Check = never_interrupted) -> Model:
        """After the first pass, whose weights and scales the members keep."""
        votes = [
            replace(vote, trained=Pass(model, vote.trained.held_out))
            for vote in self.votes
            if vote.weight and (model := vote.member.train(positive, negative, check))
        ]
        return self._blend(votes).model

    def features(self, model: Model) -> tuple[Matrix, Sequence[str] | None]:
        return with_zero_gaps(self.rows.X), self.feature_names

    def weights(self) -> dict[str, float]:
        totals = dict.fromkeys((vote.member.name for vote in self.votes), 0.0)
        for vote in self.votes:
            totals[vote.member.name] += vote.weight
        return totals

    def n_solves(self) -> int:
        learners = (vote.member.job.learner for vote in self.votes)
        problems = {each.problem for each in learners if isinstance(each, svm.SvmLearner)}
        return sum(problem.n_solves for problem in problems)

    def _table_votes(self, job: Job) -> list[Vote]:
        votes: list[Vote] = []
        noise = blend.noise_of_evidence(self.n_labeled)
        for name in self.names:
            entry, evidence = LEARNERS[name], {v.member.name: v.log_likelihood for v in votes}
            if self.is_automatic and not entry.is_worth_a_try(evidence, noise):
                continue
            rows = replace(self.rows, c=job.scenario.c or self._c_so_far(votes, job))
            member = Member.of(name, entry, rows, self.division.table, job)
            first = member.job.first_pass()
            with_first = self._weighed([*votes, _judged(member, first, job)])
            if entry.has_second_pass and with_first[-1].weight and self.settings.is_default:
                second = _judged(member, self._final_pass(member, first), job)
                if second.log_likelihood >= with_first[-1].log_likelihood:
                    with_first = self._weighed([*votes, second])
            votes = with_first
        return votes

    def _c_so_far(self, votes: list[Vote], job: Job) -> float:
        if not votes:
            return 1.0
        return label_frequency.for_soft_labels(job.evidence(self._blend(votes).held_out))

    def _word_votes(self, job: Job) -> list[Vote]:
        """The linear SVM with the C that it chose and, if that is larger, with its first one.

        Among so many words, a large C also learns what got the known positives labeled. The labels
        reward that, so they cannot weigh it against a small C, and each gets half.
        """
        tuned = Member.of(LINEAR_SVM, ON_WORDS, self.rows, self.division.words, job)
        passes = [(tuned, self._final_pass(tuned, tuned.job.first_pass()))]
        learner = tuned.job.learner
        assert isinstance(learner, svm.TunedSvmLearner)
        if learner.has_raised_C:
            stiff = replace(tuned, job=replace(tuned.job, learner=learner.without_search()))
            passes.insert(0, (stiff, self._final_pass(stiff, stiff.job.first_pass())))
        return [
            Vote(member, member.on_all_rows(trained), weight=1 / len(passes))
            for member, trained in passes
        ]

    def _final_pass(self, member: Member, first: Pass) -> Pass:
        """Under the default recipe, an SVM's second pass takes the place of its first."""
        return default_recipe.second_pass(member.job, first) if self.settings.is_default else first

    def _weighed(self, votes: list[Vote]) -> list[Vote]:
        evidence = np.array([vote.log_likelihood for vote in votes])
        weights = blend.weights_by_evidence(evidence, self.n_labeled).tolist()
        return [replace(vote, weight=weight) for vote, weight in zip(votes, weights, strict=True)]

    def _blend(self, votes: list[Vote]) -> Pass:
        """The weighted mean of the members' standardised margins."""
        labeled, unlabeled = self.sample.labeled_weights, self.sample.unlabeled_weights
        equal_say = labeled / labeled.sum() + unlabeled / unlabeled.sum()
        parts, offset, held_out = [], 0.0, np.zeros(len(labeled))
        for vote in sorted((vote for vote in votes if vote.weight), key=lambda vote: -vote.weight):
            name, (model, margins, *_) = vote.member.name, vote.trained
            mean, spread = (value.item() for value in moments(margins, equal_say))
            factor = vote.weight / (spread + svm.TOLERANCE)
            parts.append(Part(name, model, factor, vote.member.view == self.division.table))
            offset -= factor * mean
            held_out += factor * (margins - mean)
        table = self.division
        model = BlendModel(parts, offset, table.table_columns, _last_svm(votes), table.gaps)
        return Pass(model, held_out)


def _judged(member: Member, on_bag: Pass, job: Job) -> Vote:
    trained = member.on_all_rows(on_bag)
    return Vote(member, trained, job.judge(trained.held_out))


def _last_svm(votes: list[Vote]) -> WeightedSVC | None:
    """The SVM on the words, or else that on the table, or else kernel ridge's."""
    for vote in reversed(votes):
        if isinstance(model := vote.trained.model, svm.SvmModel | KernelRidgeModel):
            return model.estimator
    return None
