"""Learning from verdicts, in a pass of their own: g and c describe the original labels."""

from dataclasses import replace

import numpy as np

from pu_svm._pu.ceiling import fit_ceiling, matched_to_c
from pu_svm._pu.job import Job
from pu_svm._pu.paper import LEAST_WEIGHT
from pu_svm._pu.result import PUResult, Stage, count_hidden


def learn_from_verdicts(job: Job, result: PUResult) -> PUResult:
    sample = job.sample
    w = result.count.chances if result.count else 1.0 * (sample.labeled | sample.confirmed)
    negative = np.maximum(1 - w, LEAST_WEIGHT * ~sample.labeled)
    informed = job.second_pass(sample.weights * w, sample.weights * negative)
    margins, evidence = informed.held_out, job.evidence(informed.held_out)
    curve, count = evidence.free_ceiling, result.count
    if count and job.settings.calibration == "ceiling":
        curve = matched_to_c(
            fit_ceiling(evidence.tally, count.c, evidence.resolution), margins, sample
        )
        count = count_hidden(curve.w(margins), count.c, sample, result.scenario)
    ranking = Stage(informed.model, margins, curve)
    return replace(
        result, ranking=ranking, final_model=informed.model, final_curve=curve.positive, count=count
    )
