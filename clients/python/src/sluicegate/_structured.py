"""Structured answers, which are checked text by text."""

import contextlib
import copy
import dataclasses
import enum
import numbers
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ._json import is_dataclass, is_model


async def map_texts(value: Any, change: Callable[[str], Awaitable[str]]) -> Any:
    """A copy of `value`, with every text in it passed through `change`."""

    async def mapped(part: Any) -> Any:
        return await map_texts(part, change)

    if value is None or isinstance(value, numbers.Number | enum.Enum):
        return value
    if isinstance(value, Mapping):
        return {await mapped(key): await mapped(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        # A named tuple is built by `_make`.
        build = getattr(value, "_make", type(value))
        return build([await mapped(each) for each in value])
    if is_model(value):
        return value.model_copy(update={name: await mapped(each) for name, each in value})
    if is_dataclass(value):
        value = copy.copy(value)
        for name in (each.name for each in dataclasses.fields(value)):
            object.__setattr__(value, name, await mapped(getattr(value, name)))
        return value
    text = _text_of(value)
    if not text or (changed := await change(text)) == text:
        return value
    if isinstance(value, bytes | bytearray):
        return type(value)(changed.encode())
    # A URL that the filter removed is no longer a URL, so its field gets the notice as a string.
    with contextlib.suppress(Exception):
        if str(rebuilt := type(value)(changed)) == changed:
            return rebuilt
    return changed


def _text_of(value: Any) -> str:
    """The text that a string, a URL, a path or the like stands for."""
    if isinstance(value, bytes | bytearray):
        with contextlib.suppress(UnicodeDecodeError):
            return value.decode()
        return ""
    has_text = any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])
    return str(value) if has_text else ""
