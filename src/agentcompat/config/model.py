"""What all the models of users' files share."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Item = TypeVar("Item")


class Model(BaseModel):
    """Scalars arrive as the text that was typed, and each field's type says how to read them."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, use_attribute_docstrings=False)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        return {
            key: value for key, value in written.items() if value is not None or key not in cls.model_fields
        }


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty; fill it in or remove the key")
    if "\0" in text:
        raise ValueError("holds a NUL character; remove it")
    return text


def _as_list(written: object) -> object:
    return [written] if isinstance(written, str) else written


def _variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} is not the name of an environment variable; use letters, digits and _")
    return name


def _plain_name(name: str) -> str:
    if not name.isprintable() or "/" in name or "\\" in name or name in (".", "..") or len(name) > 200:
        raise ValueError(f"{name!r} cannot be a name; use up to 200 printable characters, without slashes")
    return name


Filled = Annotated[str, AfterValidator(_not_blank)]
Name = Annotated[Filled, AfterValidator(_plain_name)]
Variable = Annotated[str, AfterValidator(_variable_name)]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600, allow_inf_nan=False)]
Several = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]
"""One value, or a list of them."""
