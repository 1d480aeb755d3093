"""A policy from the FIDES declarations on Agent Framework tools."""

import difflib
import json
from collections.abc import Iterable
from typing import Any

from .._json import to_json
from .._types import JsonObject

_PRINCIPALS = "agent_framework.security.principals"
_KEYS = ["source_integrity", "confidentiality", "accepts_untrusted", "max_allowed_confidentiality"]


def policy_from_tools(
    tools: Iterable[Any], *, allow_untrusted_tools: Iterable[str] = (), **settings: Any
) -> str:
    """Write a policy file from the tools' `additional_properties`.

    `allow_untrusted_tools` is the `SecureAgentConfig` option of that name. `settings` are
    top-level policy keys, such as `mode="approve"`.
    """
    entries = {_name(tool): _entry(tool) for tool in tools}
    for name in allow_untrusted_tools:
        if name in entries:
            entries[name]["accepts_untrusted"] = True
    lines = [f"{key}: {json.dumps(to_json(value))}" for key, value in settings.items()]
    lines.append("tools:" if entries else "tools: {}")
    for name, entry in entries.items():
        lines.append(f"  {json.dumps(name)}:" + ("" if entry else " {}"))
        lines += [f"    {key}: {json.dumps(value)}" for key, value in entry.items()]
    return "\n".join(lines) + "\n"


def _name(tool: Any) -> str:
    name = getattr(tool, "name", None) or getattr(tool, "__name__", None)
    if not isinstance(name, str) or hasattr(tool, "functions"):
        raise TypeError("Pass function tools; for an MCP server, pass its `functions`")
    return name


def _entry(tool: Any) -> JsonObject:
    properties = getattr(tool, "additional_properties", None) or {}
    for key in properties.keys() - set(_KEYS):
        # A misspelt restriction must not vanish on the way.
        if close := difflib.get_close_matches(str(key).casefold(), _KEYS, n=1, cutoff=0.9):
            raise ValueError(f"{_name(tool)} has the key {key!r}; did you mean {close[0]!r}?")
    entry = {key: to_json(properties[key]) for key in _KEYS if key in properties}
    if _PRINCIPALS in properties:
        entry["principals"] = to_json(properties[_PRINCIPALS])
    return entry
