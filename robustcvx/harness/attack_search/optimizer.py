"""Maximises a noisy error over families of attacks, in few evaluations.

The error rises with an attack's strength until the method notices it, and then drops. So it is flat
except for narrow peaks, and near a peak's edge an attack works on some data sets only.
Every evaluation has new data, and the search has four phases:

1. Sampling: each listed attack at its defaults, and then a Halton sequence over the families. A
   line search makes the best few as strong as they can be.
2. A random forest models the error, and proposes the attacks of highest upper confidence bound,
   as in SMAC (Hutter, Hoos and Leyton-Brown, 2011). It copes with jumps and with discrete options.
3. CMA-ES (Hansen and Ostermeier, 2001) refines the best attack.
4. Confirmation: the best attack so far (SMAC's incumbent) is tried again, so that one lucky draw
   doesn't win. If it stays best, it gets a line search, and the forest proposes others nearby.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from cmaes import CMA
from scipy.special import ndtri
from scipy.stats.qmc import Halton
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import InputError
from robustcvx.harness.attack_search.families import Attack, Family

# Of the evaluations that the listed attacks leave, the share left after each of three phases.
LEFT_AFTER_SAMPLING, LEFT_AFTER_FOREST, LEFT_AFTER_REFINING = 0.76, 0.3, 0.23

_TREES = 20
_PROPOSALS_PER_FIT = 2
_CANDIDATES = 300  # for each proposal: this many near the best points, and as many at random
_PARENTS = 8
_STEPS = (0.2, 0.5, 1.0)  # standard deviations of a move from a parent, in half of the coordinates
_SWITCH = 0.1  # the chance that a candidate takes its parent's options to another family
_POPULATION = 6
_REFINING_STEP = 0.25
_CONFIRMATIONS = 2
_LINES, _LINE_STEPS = 3, 3
_NOISE = 0.2  # how far one evaluation may be from an attack's mean error, as a share of it
_LARGEST = 1e300  # the forest can't fit an infinite error
_TRIES_PER_EVALUATION = 5  # attacks that can't be made cost nothing, but must not go on for ever


class _Point(NamedTuple):
    """A family's number, and a coordinate for each option of any family. Others are ignored."""

    family: int
    coordinates: Array


class Optimizer:
    """One search.

    Args:
        error_of: The method's error under an attack, on the data of a seed. It is None if the
            attack can't be made on this data, which costs no evaluation.
        families: Options of the same name share a coordinate, so the forest learns across them.
    """

    def __init__(
        self,
        error_of: Callable[[Attack, int], float | None],
        families: Sequence[Family],
        evaluations: int,
        rng: np.random.Generator,
    ) -> None:
        self._error_of, self._families, self._rng = error_of, families, rng
        self._evaluations, self._listed, self._tries = evaluations, 0, 0
        names = list(dict.fromkeys(name for family in families for name in family.coordinates))
        self._columns = [[names.index(name) for name in f.coordinates] for f in families]
        self._is_used = np.array([[name in f.coordinates for name in names] for f in families])
        self._family_weights = np.array([family.weight for family in families], dtype=float)
        self._points: list[_Point] = []
        self._errors: list[float] = []
        self._runs: dict[str, list[int]] = defaultdict(list)  # each attack's evaluations

    def worst(self) -> Attack:
        """The attack with the largest mean error."""
        self._sample()
        if not self._points:
            raise InputError("No attack can be made on this data.")
        for index in np.argsort(self._errors)[::-1][: min(_LINES, self._evaluations // 50)]:
            self._line_search(index, _STEPS[1], _LINE_STEPS)
        while self._has_more_than(LEFT_AFTER_FOREST):
            forest = self._forest()
            for _ in range(_PROPOSALS_PER_FIT):
                self._evaluate(self._proposal(forest, np.argsort(self._errors)[-_PARENTS:]))
        self._refine()
        self._confirm()
        return self._attack(self._points[self._incumbent(-_NOISE)[0]])

    def _sample(self) -> None:
        for number, family in enumerate(self._families):
            if family.default is not None:
                point = _Point(number, np.zeros(self._is_used.shape[1]))
                point.coordinates[self._columns[number]] = family.default
                self._family_weights[number] *= self._evaluate(point) is not None
        self._listed = len(self._points)
        sequence = Halton(self._is_used.shape[1], rng=self._rng)
        while self._has_more_than(LEFT_AFTER_SAMPLING):
            self._evaluate(_Point(int(self._random_families(1)[0]), ndtri(sequence.random()[0])))

    def _proposal(self, forest: list[ExtraTreeRegressor], parents: Indices | list[int]) -> _Point:
        families, coordinates = self._stacked(self._rng.choice(parents, _CANDIDATES))
        is_mutated = self._rng.random(coordinates.shape) < 0.5
        steps = self._rng.choice(_STEPS, (_CANDIDATES, 1))
        coordinates += steps * is_mutated * self._rng.standard_normal(coordinates.shape)
        is_switched = self._rng.random(_CANDIDATES) < _SWITCH
        families = np.where(is_switched, self._random_families(_CANDIDATES), families)
        families = np.append(families, self._random_families(_CANDIDATES))
        coordinates = np.vstack([coordinates, self._rng.standard_normal(coordinates.shape)])

        features = self._features(families, coordinates)
        predictions = np.array([tree.predict(features, check_input=False) for tree in forest])
        # Where the forest sees no difference, the random candidates come first.
        for index in np.argsort(predictions.mean(axis=0) + predictions.std(axis=0), kind="stable")[
            ::-1
        ]:
            point = _Point(families[index], coordinates[index])
            if repr(self._attack(point)) not in self._runs:
                break
        return point

    def _line_search(self, index: int, step: float, count: int) -> int:
        """A line search for the edge of a peak. It returns the best of its evaluations."""
        family, _ = self._points[index]
        direction = np.zeros(self._is_used.shape[1])
        direction[self._columns[family]] = self._families[family].is_strength
        is_bracketed = False
        for _ in range(count if direction.any() else 0):
            error = self._evaluate(_Point(family, self._points[index][1] + step * direction))
            if error is not None and error > self._errors[index]:
                index = len(self._points) - 1
            else:
                is_bracketed = True
            step *= 0.5 if is_bracketed else 1.5
        return index

    def _refine(self) -> None:
        family, start = self._points[self._incumbent(-_NOISE)[0]]
        seed = int(self._rng.integers(2**32))
        columns = self._columns[family]
        if len(columns) < 2:  # CMA-ES needs two
            return
        strategy = CMA(start[columns], _REFINING_STEP, seed=seed, population_size=_POPULATION)
        while self._has_more_than(LEFT_AFTER_REFINING):
            generation = []
            for _ in range(_POPULATION):
                point = _Point(family, start.copy())
                point.coordinates[columns] = strategy.ask()
                error = self._evaluate(point)
                loss = -(min(self._errors) if error is None else error)
                generation.append((point.coordinates[columns], loss))
            strategy.tell(generation)

    def _confirm(self) -> None:
        line_searched = set()
        while self._has_more_than(0):
            first, *others = self._incumbent(_NOISE)
            is_ending = self._evaluations - len(self._points) <= _LINE_STEPS + _CONFIRMATIONS
            if len(others) < _CONFIRMATIONS or is_ending:
                self._evaluate(self._points[first])
            elif first not in line_searched:
                line_searched |= {first, self._line_search(first, _REFINING_STEP, _LINE_STEPS)}
            else:
                self._evaluate(self._proposal(self._forest(), [first]))

    def _incumbent(self, bonus: float) -> list[int]:
        """The evaluations of the attack with the largest mean log error + bonus / evaluations.

        A positive bonus favours attacks with few evaluations, and a negative one those with many.
        """
        tried, logs = list(self._runs.values()), self._log_errors()
        return tried[int(np.argmax([logs[runs].mean() + bonus / len(runs) for runs in tried]))]

    def _log_errors(self) -> Array:
        """On this scale a rare, huge error doesn't outweigh a sure one."""
        errors = np.array(self._errors) - min(*self._errors, 0)
        floor = np.quantile(errors[errors > 0], 0.1) / 10 if errors.any() else 1
        return np.asarray(np.log(np.maximum(errors, floor)))

    def _evaluate(self, point: _Point) -> float | None:
        if not self._has_more_than(0):
            return None
        self._tries += 1
        attack = self._attack(point)
        error = self._error_of(attack, int(self._rng.integers(2**48)))
        if error is not None:
            error = min(max(error, -_LARGEST), _LARGEST)
            self._runs[repr(attack)].append(len(self._points))
            self._points.append(point)
            self._errors.append(error)
        return error

    def _has_more_than(self, share: float) -> bool:
        """Whether more than this share of the evaluations is left."""
        spent = max(len(self._points), (self._tries - len(self._families)) / _TRIES_PER_EVALUATION)
        return self._evaluations - spent > math.floor(share * (self._evaluations - self._listed))

    def _attack(self, point: _Point) -> Attack:
        return self._families[point.family].at(point.coordinates[self._columns[point.family]])

    def _random_families(self, count: int) -> Indices:
        return self._rng.choice(
            len(self._families), count, p=self._family_weights / self._family_weights.sum()
        )

    def _stacked(self, chosen: Indices | list[int]) -> tuple[Indices, Array]:
        families, coordinates = zip(*(self._points[index] for index in chosen), strict=True)
        return np.array(families), np.array(coordinates)

    def _features(self, families: Indices, coordinates: Array) -> Array:
        levels = np.where(self._is_used[families], coordinates, 0)
        return np.column_stack([levels, families]).astype(np.float32)

    def _forest(self) -> list[ExtraTreeRegressor]:
        """The trees of an `ExtraTreesRegressor`, which on so few points spends most on checks."""
        features = self._features(*self._stacked(np.arange(len(self._points))))
        targets = self._log_errors()
        seeds = np.random.RandomState(len(features)).randint(2**31 - 1, size=_TREES)
        trees = [ExtraTreeRegressor(min_samples_leaf=2, random_state=seed) for seed in seeds]
        with config_context(skip_parameter_validation=True):
            return [tree.fit(features, targets, check_input=False) for tree in trees]
