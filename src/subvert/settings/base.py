"""The base of all settings, and validation errors in plain words."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from subvert.errors import InputError

# Lets a list of one item be written as that item alone.
Several = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Share = Annotated[float, Field(gt=0, le=1)]
Similarity = Annotated[float, Field(ge=-1, le=1)]  # a cosine
Part = TypeVar("Part", bound="Settings")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate, or raise an InputError that names each bad key by its dotted path."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [_describe(problem, where) for problem in error.errors()]
            raise InputError("; ".join(problems[:4]) + ".") from None

    def plain(self) -> dict[str, Any]:
        """Convert the settings to built-in values, which Snakemake can track and JSON can store."""
        return self.model_dump(mode="json")

    def changed(self, **values: Any) -> Self:
        """Copy the settings with some new values, which are not validated."""
        return self.model_copy(update=values)

    def part(self, kind: type[Part]) -> Part:
        """Build another class of settings from the fields that it shares with this one."""
        return kind.parse(self.model_dump(include=set(kind.model_fields)))


def _describe(problem: Mapping[str, Any], where: str) -> str:
    key = ".".join(str(part) for part in (where, *problem["loc"]) if part != "")
    if problem["type"] == "extra_forbidden":
        return f"Unknown setting {key!r}"
    if problem["type"] == "missing":
        return f"Setting {key!r} is missing"
    message = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], dict):
        return f"Bad setting {key!r}: {message}" if key else message
    return f"Bad value {problem['input']!r} for {key!r}: {message}"


def option(default: Any, text: str, **limits: Any) -> Any:
    """Declare a setting with its help, which the manual and any flag for it show."""
    return Field(default, description=text, **limits)


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested dictionaries into one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        flat |= flattened(value, f"{name}.") if value and isinstance(value, dict) else {name: value}
    return flat
