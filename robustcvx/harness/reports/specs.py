"""The `[[tables]]` and `[[figures]]` of a config, as they are written."""

import re
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.located import located
from robustcvx.datasets.options import Finite, explain
from robustcvx.harness.config.grid import listed

FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")
# The keys of a figure that only some kinds take.
_OF_SUMMARIES = ("metric", "label", "statistic", "excess", "worst_over", "best", "xscale", "yscale")
KEYS_OF_KIND = {
    "curves": (*_OF_SUMMARIES, "x", "lines", "exponents", "references"),
    "tradeoff": _OF_SUMMARIES,
    "convergence": ("yscale",),
    "map": (),
}


Names: TypeAlias = Annotated[list[str], BeforeValidator(listed)]
Scale: TypeAlias = Literal["auto", "linear", "log"]


class Written(BaseModel):
    """A table of the config."""

    model_config = ConfigDict(strict=True, frozen=True)

    @classmethod
    def read(cls, table: Any) -> Self:
        """Raise for a wrong key or value, with the nearest valid one."""
        if not isinstance(table, dict):
            raise InputError(f"It should be a table; got {table!r}.")
        require_known("key", table, cls.model_fields)
        for key, field in cls.model_fields.items():
            if key in table and get_origin(field.annotation) is Literal:
                require_known(key, [table[key]], get_args(field.annotation))
            if key not in table and field.is_required():
                raise InputError(f"The key {key!r} is missing.")
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise explain(str(error.errors()[0]["loc"][0]), error) from None


class Reference(Written):
    """Published figures: a row of their own under `label`, or in the cells of our `method`."""

    kind: Literal["stored", "rerun"]
    source: str
    values: Annotated[list[Finite], BeforeValidator(listed), Field(min_length=1)]
    at: dict[str, Any] = {}
    label: str = ""
    method: str = ""

    @classmethod
    def read(cls, table: Any) -> Self:
        reference = super().read(table)
        if bool(reference.label) == bool(reference.method):
            raise InputError("Give either label, for a row of its own, or method, to go beside it.")
        count = len(reference.values)
        for key, value in reference.at.items():
            if isinstance(value, list) and len(value) != count:
                raise InputError(f"at.{key} has {len(value)} entries, and values has {count}.")
        return reference

    def points(self) -> list[tuple[dict[str, Any], float]]:
        """Each value with its settings. The lists in `at` run in step with the values."""
        return [
            ({key: at[index] if isinstance(at, list) else at for key, at in self.at.items()}, value)
            for index, value in enumerate(self.values)
        ]


class Spec(Written):
    """What tables and figures share: which trials they show, and how those are summed up."""

    name: str = ""
    caption: str = ""
    where: dict[str, Any] = {}
    metric: Names = []
    label: str = ""
    statistic: Literal["mean", "median"] = "mean"
    excess: bool = False
    worst_over: Names | None = None
    best: Literal["lowest", "highest", "none"] = "lowest"
    references: list[Reference] = []

    @classmethod
    def read(cls, table: Any) -> Self:
        if isinstance(table, dict) and "references" in table:
            references = []
            for index, written in enumerate(listed(table["references"])):
                with located(f"references.{index}"):
                    references.append(Reference.read(written))
            table = table | {"references": references}
        spec = super().read(table)
        if not FILE_NAME.fullmatch(spec.name):
            raise InputError(
                f"name is a file's name: up to 60 letters, digits, - and _; got {spec.name!r}."
            )
        if spec.label and len(spec.metric) > 1:
            raise InputError(f"label names one metric, and there are {len(spec.metric)}.")
        return spec


class TableSpec(Spec):
    """One of `[[tables]]`."""

    rows: Annotated[Names, Field(min_length=1)] = ["method"]
    columns: Names | None = None
    exponent: Names = []
    time: bool = False
    width: Annotated[float, Field(ge=1, le=100)] = 4.8
    decimals: Annotated[int, Field(ge=0, le=12)] | None = None


class FigureSpec(Spec):
    """One of `[[figures]]`."""

    kind: Literal["curves", "tradeoff", "convergence", "map"] = "curves"
    x: str | None = None
    lines: Annotated[Names, Field(min_length=1)] = ["method"]
    exponents: bool = False
    xscale: Scale = "auto"
    yscale: Scale = "auto"

    @classmethod
    def read(cls, table: Any) -> Self:
        spec = super().read(table)
        valid = ["kind", "name", "caption", "where", *KEYS_OF_KIND[spec.kind]]
        require_known(f"key of a {spec.kind} figure", table, valid)
        return spec


AnySpec = TypeVar("AnySpec", TableSpec, FigureSpec)


def read_specs(model: type[AnySpec], key: str, written: Any) -> list[AnySpec]:
    """The entries under `key`, "tables" or "figures", each with a name of its own."""
    specs: list[AnySpec] = []
    for index, table in enumerate(listed(written)):
        with located(f"{key}.{index}"):
            default = {"name": f"{key[:-1]}-{index + 1}"}
            spec = model.read(default | table if isinstance(table, dict) else table)
            if spec.name.lower() in (other.name.lower() for other in specs):
                raise InputError(f"The name {spec.name!r} is taken. Choose another.")
            specs.append(spec)
    return specs
