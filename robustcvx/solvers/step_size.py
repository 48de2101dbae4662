"""The dense solver's rule for its step length."""


class StepSize:
    """Keeps step · |⟨Σ Δwᵢ Aᵢ, ΔM⟩| / √(D(Δw) D(ΔM)), the `coupling`, near `limit`.

    D is each side's Bregman divergence over the last move. The method's convergence proof needs
    this ratio to be at most a constant.
    """

    def __init__(self) -> None:
        self.step = self.previous = self.typical = 2.0
        self.limit = 0.67

    def accepts(self, coupling: float) -> bool:
        """Adapt to a trial move. False if it must be retried with the new, shorter step."""
        if coupling > 2.5 * self.limit and self.step > 1e-6:
            self.step /= 2
            return False
        self.previous = self.step
        self.typical *= (self.step / self.typical) ** 0.15
        self.step = min(self.step * min(1.3, max(0.7, self.limit / (coupling + 1e-9))), 1e9)
        return True

    def restart(self) -> None:
        """Begin a restart more cautiously."""
        self.step = self.previous = self.typical / 2
        self.limit = max(0.8 * self.limit, 0.1)
