"""From the trials of a cell's cases to its one number.

The steps come in this order: less the oracle's value, success or failure, the worst case, and less
another method's value.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Self

from robustcvx.core.errors import InputError
from robustcvx.harness.reports.cases import Case, Run
from robustcvx.harness.reports.intervals import newcombe, sign_test, student, wilson
from robustcvx.harness.reports.specs import Spec
from robustcvx.harness.reports.summary import Summary, measured

FAILURES = ("failed", "timeout")  # a trial that was skipped or is missing says nothing


class Sample(NamedTuple):
    """A metric's value in each trial that has one, and what became of the other trials."""

    values: dict[int, float]
    setbacks: Counter[str]

    @classmethod
    def of(cls, case: Case, trials: int, metric: str) -> Self:
        values, setbacks = {}, []
        for trial, outcome in case.outcomes.items():
            if outcome.status != "ok":
                setbacks.append(str(outcome.status))
            elif (value := measured(outcome, metric)) is not None:
                values[trial] = value
        return cls(values, Counter(setbacks + ["missing"] * (trials - len(case.outcomes))))

    def minus(self, other: "Sample") -> "Sample":
        """The differences, trial by trial."""
        paired = {t: one - other.values[t] for t, one in self.values.items() if t in other.values}
        return Sample(paired, self.setbacks + Counter(unpaired=len(self.values) - len(paired)))

    def centre(self, statistic: str) -> Summary:
        return Summary.of(list(self.values.values()), statistic, self.setbacks)


def summed_up(run: Run, spec: Spec, metric: str, cases: list[Case]) -> Summary:
    """The spec's statistic at the worst of one method's cases."""
    own = _worst(run, spec, metric, cases)
    if not spec.minus:
        return _with_interval(spec, own)
    need = f"minus needs one method {spec.minus!r} in each block"
    partners = (
        _partner(case, [one for one in run.peers(case) if spec.minus in one.method.names], need)
        for case in cases
    )
    other = _worst(run, spec, metric, dict.fromkeys(partners))
    differences = own.minus(other)
    if not differences.setbacks:  # the other's worst case may be among the trials that it lacks
        differences = differences._replace(setbacks=+Counter(unpaired=other.setbacks.total()))
    if spec.statistic == "success" and spec.level and differences.values:
        pairs = [(own.values[trial], other.values[trial]) for trial in differences.values]
        return replace(differences.centre("mean"), interval=newcombe(pairs, spec.level))
    return _with_interval(spec, differences)


def _sample(run: Run, spec: Spec, metric: str, case: Case) -> Sample:
    sample = Sample.of(case, run.trials, metric)
    if spec.excess:
        oracles = [one for one in run.peers(case) if one.method.is_oracle]
        oracle = _partner(case, oracles, 'excess needs one method with name = "oracle"')
        sample = sample.minus(Sample.of(oracle, run.trials, metric))
    if spec.statistic != "success" or spec.target is None:
        return sample
    sign = -1 if spec.best == "highest" else 1
    met = {trial: float(sign * one <= sign * spec.target) for trial, one in sample.values.items()}
    failed = {trial: 0.0 for trial, one in case.outcomes.items() if one.status in FAILURES}
    others = {cause: count for cause, count in sample.setbacks.items() if cause not in FAILURES}
    return Sample(met | failed, Counter(others))


def _worst(run: Run, spec: Spec, metric: str, cases: Iterable[Case]) -> Sample:
    """The other cases' setbacks still count."""
    samples = [_sample(run, spec, metric, case) for case in cases]
    if len(samples) == 1:
        return samples[0]
    worst = max(
        samples, key=lambda one: (bool(one.values), spec.sign * one.centre(spec.statistic).value)
    )
    return Sample(worst.values, sum((one.setbacks for one in samples), Counter()))


def _with_interval(spec: Spec, sample: Sample) -> Summary:
    summary, values = sample.centre(spec.statistic), list(sample.values.values())
    if spec.level is None or not math.isfinite(summary.value):
        return summary
    if spec.statistic == "success":  # a sum of fractions could round to just under a target
        interval = wilson(values, spec.level)
        return replace(summary, value=sum(values) / len(values), interval=interval)
    if len(values) < 2:
        return summary
    if spec.statistic == "median":
        return replace(summary, interval=sign_test(values, spec.level))
    return replace(summary, interval=student(summary, spec.level))


def _partner(case: Case, found: list[Case], need: str) -> Case:
    """The case to subtract; of several, the one with the case's options."""
    if len(found) > 1:
        own = case.method.options
        found = [
            one
            for one in found
            if all(own.get(key) == one.method.options.get(key) for key in one.method.details)
        ]
    if len(found) != 1:
        raise InputError(f"{need} to subtract from {case.method.label!r}.")
    return found[0]
