"""Checks JSON against the request types of the providers' own SDKs, and checks tools' schemas."""

import json
import re
from collections.abc import Iterable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from jsonschema import Draft202012Validator, SchemaError
from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035

from .exchange import Invalid, Json, require

TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")


class Mismatch(Invalid):
    def __init__(self, path: tuple[str | int, ...], problem: str) -> None:
        super().__init__(f"{'.'.join(map(str, path))}: {problem}")
        # Of a union's members, the one that got furthest has the most useful complaint.
        self.progress = (len(path) - (path[-1:] in [("type",), ("role",)]), problem[:1] != "e")


class Shape:
    """`tolerated` are keys on which the real service is laxer than its SDK: present or absent."""

    def __init__(self, hint: Any, tolerated: Iterable[str] = ()) -> None:
        self._hint = hint
        self._tolerated = set(tolerated)

    def check(self, body: Json) -> None:
        self._check(body, self._hint, ())

    def _check(self, value: Any, hint: Any, path: tuple[str | int, ...]) -> None:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin in (Required, NotRequired, Annotated):
            self._check(value, arguments[0], path)
        elif origin in (Union, UnionType):
            self._check_union(value, arguments, path)
        elif is_typeddict(hint) and isinstance(value, dict):
            self._check_object(value, keys_of(hint), path)
        elif origin not in (None, Literal, dict) and isinstance(value, list):
            for index, item in enumerate(value):
                self._check(item, arguments[0], (*path, index))
        elif not is_plainly(value, hint):
            raise Mismatch(path, f"expected {getattr(hint, '__name__', hint)}, not {value!r:.60}")

    def _check_union(self, value: Any, members: Any, path: tuple[str | int, ...]) -> None:
        mismatches = []
        for member in members:
            try:
                return self._check(value, member, path)
            except Mismatch as mismatch:
                mismatches.append(mismatch)
        raise max(mismatches, key=lambda mismatch: mismatch.progress)

    def _check_object(self, value: Json, keys: Json, path: tuple[str | int, ...]) -> None:
        for key in sorted(value, key=lambda key: key not in ("type", "role")):
            if key in keys and not (value[key] is None and key in self._tolerated):
                self._check(value[key], keys[key], (*path, key))
            elif key not in self._tolerated:
                raise Mismatch((*path, key), "Extra inputs are not permitted")
        for key, hint in keys.items():
            is_required = getattr(hint, "__origin__", None) is Required
            if is_required and key not in value and key not in self._tolerated:
                raise Mismatch((*path, key), "Field required")


@cache
def keys_of(typed_dict: Any) -> Json:
    return get_type_hints(typed_dict, include_extras=True)


def is_plainly(value: Any, hint: Any) -> bool:
    if get_origin(hint) is Literal:
        return value in get_args(hint)
    kind = get_origin(hint) or hint
    if kind is float:
        return isinstance(value, int | float)
    return kind in (Any, object) or (
        kind in (str, int, bool, dict, NoneType) and type(value) is kind
    )


def check_tools(tools: list[tuple[str, Json | None, bool]]) -> None:
    """Each tool is its name, its schema, and whether it asks for OpenAI's strict mode."""
    names = [name for name, _, _ in tools]
    require(len(set(names)) == len(names), "Tool names must be unique")
    for name, schema, is_strict in tools:
        require(TOOL_NAME.fullmatch(name), f"{name!r} does not match {TOOL_NAME.pattern}")
        if schema is not None:
            require(schema.get("type") == "object", f"{name}: the schema must be of an object")
            check_schema(json.dumps(schema))
            if is_strict:
                check_strict(name, schema)


@cache
def check_schema(written: str) -> None:
    try:
        Draft202012Validator.check_schema(json.loads(written))
    except SchemaError as error:
        raise Invalid(f"Invalid schema: {error.message}") from error


def check_strict(name: str, schema: Json) -> None:
    require(schema.keys() & {"type", "anyOf", "$ref"}, f"{name}: a strict schema needs a type")
    properties = schema.get("properties", {})
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, f"{name}: an object must be closed")
        require(set(schema.get("required", [])) == set(properties), f"{name}: a key is optional")
    items = [schema["items"]] if "items" in schema else []
    for part in [*properties.values(), *schema.get("anyOf", []), *items]:
        check_strict(name, part)
