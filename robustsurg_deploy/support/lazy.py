"""Fields that cost nothing until someone reads them."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    """A dataclass field that takes a value, or a function that makes it on first use."""

    def __init__(self, default: Callable[[], Value] | None = None) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, given: Value | Callable[[], Value]) -> None:
        vars(instance)[self._name] = given

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:  # the dataclass asks for a default
            if self._default is None:
                raise AttributeError(self._name)
            return self._default  # type: ignore[return-value]
        stored, made = vars(instance), f"_made_{self._name}"
        if not callable(given := stored[self._name]):
            return given
        return stored[made] if made in stored else stored.setdefault(made, given())


def as_given(instance: object, name: str) -> Any:
    """What a lazy field was given, without making its value."""
    return vars(instance)[name]
