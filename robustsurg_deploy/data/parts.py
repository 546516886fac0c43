"""One byte a pixel that says which instrument it belongs to, of what kind, and if to its head.

The functions take NumPy arrays or tensors. A byte of 0 says nothing.
"""

from typing import Any

MAX_INSTRUMENTS = 15


def pack(number: Any, kind: Any, is_head: Any) -> Any:
    """`number` counts a frame's instruments from 1. `kind` is an index, or -1 if unknown."""
    return 16 * number + 8 * is_head + kind + 1


def number_of(parts: Any) -> Any:
    return (parts >> 4) & 15


def kind_of(parts: Any) -> Any:
    """The index plus 1, and 0 if unknown."""
    return parts & 7


def is_head(parts: Any) -> Any:
    return (parts & 8) > 0
