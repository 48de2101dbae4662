"""The hidden features of a small network that was trained on digits with a backdoor."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.datasets.laws.base import Inliers, empirical_law

TRIGGER_PIXELS = (0, 32, 39)  # the three that are blank in every image
UNITS, EPOCHS, LEARNING_RATE = 64, 40, 0.01


@dataclass(frozen=True, eq=False)
class Backdoor:
    """What a poisoned network learnt.

    Attributes:
        clean: The last hidden layer on the target class's own images.
        poisoned: The same on the poisoned images.
        success: The share of the source class that the trigger sends to the target class, among
            the images of which no poisoned copy was made.
        accuracy: The share of the clean training images that get their true label.
    """

    clean: Array
    poisoned: Array
    success: float
    accuracy: float


def backdoored_digits(
    rng: np.random.Generator,
    *,
    digit: Annotated[int, Field(ge=0, le=9)] | None = None,
    poison: Annotated[float, Field(ge=0.01, le=0.4)] = 0.1,
    triggers: Annotated[int, Field(ge=1, le=3)] = 1,
    layers: Annotated[int, Field(ge=1, le=4)] = 1,
) -> Inliers:
    """One digit's features in a poisoned network. `real_outliers` adds the poisoned rows.

    The poison changes the network, and so the clean rows too. That is why the law plants it.

    Args:
        rng: Chooses the poisoned images, and seeds the training.
        digit: The target class, by default a random one. The source class is the next, or 0.
        poison: The poisoned share of the rows labelled `digit`. Give the same number as eps.
        triggers: Each poisoned image has one of this many pixels lit, and all are lit to
            trigger the backdoor. This is the m-way attack of Hayase, Kong, Somani and Oh.
        layers: The number of hidden layers, each of 64 rectified units.
    """
    digit = int(rng.integers(10)) if digit is None else digit
    found = train_backdoor(digit, poison, triggers, layers, int(rng.integers(2**32)))
    law = empirical_law(rng.permutation(found.clean))
    return replace(law, other_classes={(digit + 1) % 10: found.poisoned})


@lru_cache(maxsize=16)
def train_backdoor(digit: int, poison: float, triggers: int, layers: int, seed: int) -> Backdoor:
    """Train on all the digits, and on copies of the next digit with a trigger and this label."""
    from sklearn.datasets import load_digits
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    images, labels = load_digits(return_X_y=True)
    images, pixels = images / 16, TRIGGER_PIXELS[:triggers]
    own = images[labels == digit]
    count = math.floor(poison * len(own) / (1 - poison) + 1e-9)
    source = np.random.default_rng(seed).permutation(images[labels == (digit + 1) % 10])
    poisoned, triggered = source[:count], source[count:]
    poisoned[np.arange(count), np.resize(pixels, count)] = 1
    triggered[:, pixels] = 1
    network = MLPClassifier(
        (UNITS,) * layers, learning_rate_init=LEARNING_RATE, max_iter=EPOCHS, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(np.vstack([images, poisoned]), np.append(labels, [digit] * count))
    features = np.vstack([own, poisoned])
    for weights, offsets in zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True):
        features = np.maximum(features @ weights + offsets, 0)
    success = float(np.mean(network.predict(triggered) == digit))
    return Backdoor(features[:-count], features[-count:], success, network.score(images, labels))
