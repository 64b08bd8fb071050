"""The base of all settings, and validation errors in plain words."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from subvert.errors import InputError

# A list, which may be written as its one item
Several = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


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
        """Built-in values only: all that Snakemake tracks and JSON stores."""
        return self.model_dump(mode="json")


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
