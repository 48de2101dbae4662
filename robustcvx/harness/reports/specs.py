"""The `[[tables]]` and `[[figures]]` of a config, as they are written."""

import re
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.located import located
from robustcvx.datasets.options import Finite, explain
from robustcvx.harness.config.grid import listed, spell
from robustcvx.harness.reports.maths import require_valid

FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")
# The keys of a figure that only some kinds take.
_OF_ALL = ("kind", "name", "title", "caption", "labels", "maths", "settings", "where")
_OF_SUMMARIES = (
    *("metric", "label", "statistic", "target", "confidence"),
    *("excess", "minus", "worst_over", "best"),
)
_OF_SWEEPS = (*_OF_SUMMARIES, "needed", "chance", "x")
KEYS_OF_KIND = {
    "curves": (*_OF_SWEEPS, "lines", "exponents", "references", "xscale", "yscale"),
    "heatmap": (*_OF_SWEEPS, "y", "scale"),
    "tradeoff": (*_OF_SUMMARIES, "xscale", "yscale"),
    "convergence": ("label", "yscale"),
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
    title: str = ""
    caption: str = ""
    labels: dict[str, str] = {}
    maths: bool = False
    settings: bool = False
    where: dict[str, Any] = {}
    metric: Names = []
    label: str = ""
    statistic: Literal["mean", "median", "success"] = "mean"
    target: Finite | None = None
    needed: str = ""
    chance: Annotated[float, Field(gt=0, le=1)] = 0.9
    confidence: Annotated[float, Field(gt=0, lt=1)] | None = None
    excess: bool = False
    minus: str = ""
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
        if (spec.statistic == "success" or bool(spec.needed)) != (spec.target is not None):
            raise InputError('target goes with statistic = "success" or needed, and they with it.')
        if "chance" in table and not (spec.needed and spec.statistic == "success"):
            raise InputError('chance goes with needed and statistic = "success".')
        if spec.needed and spec.minus:
            raise InputError("A size needed comes from all the trials, so minus has none to pair.")
        for text in [spec.title, spec.caption, spec.label, *spec.labels.values()] * spec.maths:
            require_valid(text)
        return spec

    @property
    def sign(self) -> int:
        """1 if a lower statistic is better, and -1 if a higher one is."""
        return -1 if self.best == "highest" or self.statistic == "success" else 1

    @property
    def is_chance(self) -> bool:
        return self.statistic == "success" and not self.needed

    @property
    def level(self) -> float | None:
        """That of the confidence intervals, if they take the place of the usual spread."""
        return self.confidence or (0.95 if self.minus or self.target is not None else None)

    def name_of(self, axis: str) -> str:
        return self.labels.get(axis, axis)

    def spell(self, axis: str, value: Any) -> str:
        """A setting as a heading shows it, under its label if it has one."""
        if axis not in self.labels or type(value) not in (int, float):
            return spell(axis, value)
        return f"{self.labels[axis]} = {value:.12g}"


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

    kind: Literal["curves", "heatmap", "tradeoff", "convergence", "map"] = "curves"
    x: str | None = None
    y: str | None = None
    lines: Annotated[Names, Field(min_length=1)] = ["method"]
    exponents: bool = False
    xscale: Scale = "auto"
    yscale: Scale = "auto"
    scale: Scale = "auto"

    def metric_scale(self, asked: Scale) -> Scale:
        """A difference or a chance is read against zero, which a logarithmic axis lacks."""
        return "linear" if asked == "auto" and (self.minus or self.is_chance) else asked

    @classmethod
    def read(cls, table: Any) -> Self:
        spec = super().read(table)
        valid = [*_OF_ALL, *KEYS_OF_KIND[spec.kind]]
        require_known(f"key of a {spec.kind} figure", table, valid)
        if spec.kind == "heatmap" and not (spec.x and spec.y):
            raise InputError('A heatmap needs two axes, as in x = "n" and y = "d".')
        if spec.minus and "log" in (spec.yscale, spec.scale):
            raise InputError("A logarithmic scale would hide the differences below zero.")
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
