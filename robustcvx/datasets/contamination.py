"""The contamination models of book 1.2: how many rows an attack gets, and what it may do."""

from dataclasses import dataclass

import numpy as np

from robustcvx.core.errors import InputError
from robustcvx.core.univariate import count_at_most
from robustcvx.datasets.attacks import Corruption

DEFAULT_MODEL = "strong"
CONFIDENCE = 0.999
LARGEST_EPS = 0.499  # no method accepts a half


@dataclass(frozen=True)
class Model:
    """How many rows an attack may corrupt, and in which ways.

    Attributes:
        summary: The rules in words.
        adds: Whether it may add outliers.
        removes: Whether it may choose clean rows to take out.
        is_random: Whether each row is corrupted independently, which makes the count binomial.
        eps_limit: The corrupted share must be below this.
    """

    summary: str
    adds: bool = True
    removes: bool = True
    is_random: bool = False
    eps_limit: float = 0.5

    def budget(self, n: int, eps: float, rng: np.random.Generator) -> int:
        """How many of n rows the attack gets."""
        return int(rng.binomial(n, eps)) if self.is_random else count_at_most(eps, n)

    def share_bound(self, n: int, eps: float) -> float:
        """What methods are told. A binomial count would exceed eps·n about half the time."""
        if not self.is_random:
            return eps
        from scipy.stats import binom

        return max(eps, min(float(binom.ppf(CONFIDENCE, n, eps)) / n, LARGEST_EPS))

    def require_allowed(self, corruption: Corruption) -> None:
        """Raise if the corruption is of a kind that this model rules out."""
        if corruption.added.shape[0] and not self.adds:
            raise InputError("It adds rows, which this model forbids. Try tail_removal.")
        if corruption.removed is not None and len(corruption.removed) and not self.removes:
            raise InputError("It removes chosen rows, which this model forbids.")


MODELS = {
    "strong": Model("Sees the sample, and removes and adds up to ⌊eps·n⌋ rows."),
    "additive": Model("Exactly ⌊eps·n⌋ random rows become outliers.", removes=False),
    "subtractive": Model("Removes ⌊eps·n⌋ chosen rows, and adds none.", adds=False),
    "huber": Model("Each row is an outlier with chance eps.", removes=False, is_random=True),
    "total_variation": Model("Removes and adds a binomial number of rows.", is_random=True),
    "majority": Model("Additive, with any eps below 1.", removes=False, eps_limit=1.0),
}
