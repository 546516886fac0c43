"""A model's classes."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field, model_validator

from robustsurg_deploy.description.vocabulary import Role, colours_for, role_by_name
from robustsurg_deploy.support.settings import Strict

Byte = Annotated[int, Field(ge=0, le=255)]
Colour = tuple[Byte, Byte, Byte]


class ClassInfo(Strict):
    name: str
    colour: Colour
    validated: bool = True  # False: kept in masks, but drawn and named only on request
    role: Role = "anatomy"

    @model_validator(mode="before")
    @classmethod
    def _role_by_name(cls, given: Any) -> Any:
        is_named = isinstance(given, dict) and isinstance(given.get("name"), str)
        return {"role": role_by_name(given["name"])} | given if is_named else given


def describe_classes(
    names: Sequence[str], roles: Sequence[Role], validated: Sequence[bool] | None = None
) -> tuple[ClassInfo, ...]:
    columns = names, colours_for(names, roles), validated or [True] * len(names), roles
    return tuple(
        ClassInfo(name=name, colour=colour, validated=is_validated, role=role)
        for name, colour, is_validated, role in zip(*columns, strict=True)
    )
