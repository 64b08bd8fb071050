"""How a source of rows differs from the usual columns."""

from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from subvert.settings.base import Settings

Role = Literal["text", "label", "premise", "hypothesis", "tokens", "tags"]


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError("no such encoding. Try utf-8, windows-1252 or utf-16") from None
    return name


EncodingName = Annotated[str, AfterValidator(_known_encoding)]


class Layout(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    subset: str | None = None  # a hub data set's config
    revision: str | None = None
    columns: dict[Role, str] = Field(default_factory=dict)  # its name for each, or a position
    header: bool | None = None  # whether a file's first row names the columns; None guesses
    encoding: EncodingName = "utf-8"  # of a text file
    label_names: tuple[str, ...] = ()  # for labels or tags that are numbered from 0
