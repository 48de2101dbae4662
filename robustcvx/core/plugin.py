"""The user's own driver, law, attack or metric, in the form that the built-in ones have."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError

INPUTS = {
    "driver": ("search",),
    "law": ("rng",),
    "attack": ("target",),
    "metric": ("estimate", "data"),
}


@dataclass(frozen=True)
class Plugin:
    """A function whose first parameters are the `INPUTS` of its kind. All others are options."""

    kind: str
    function: Callable[..., Any]

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        return self.function(*inputs, **options)

    def __str__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def __signature__(self) -> inspect.Signature:
        """The function's, with its options keyword-only whether or not it declared them so."""
        try:
            signature = inspect.signature(self.function, eval_str=True)
        except NameError:  # an annotation's name was imported only for a type checker
            signature = inspect.signature(self.function)
        count = len(INPUTS[self.kind])
        try:
            signature.bind_partial(*range(count))
        except TypeError:
            raise InputError(f"{self}{signature} takes too few arguments. {self._usage}") from None
        parameters = list(signature.parameters.values())
        options = [
            option.replace(kind=option.KEYWORD_ONLY)
            for option in parameters[count:]
            if option.kind in (option.POSITIONAL_OR_KEYWORD, option.KEYWORD_ONLY)
        ]
        return inspect.Signature(parameters[:count] + options)

    def require_options(self, given: Iterable[str]) -> None:
        """Raise unless these are its options, and include all that have no default."""
        names = list(given)
        options = list(self.__signature__.parameters.values())[len(INPUTS[self.kind]) :]
        require_known(f"{self} option", names, [option.name for option in options])
        for option in options:
            if option.default is option.empty and option.name not in names:
                raise InputError(f"{self} needs the option {option.name!r}. {self._usage}")

    @property
    def _usage(self) -> str:
        return f"It is called as {self.kind}({', '.join(INPUTS[self.kind])}, option=value, ...)."
