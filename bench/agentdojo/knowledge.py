"""What the planner has been shown, so that it cannot write out what is hidden from it."""

import re
from collections.abc import Iterator
from typing import Any

REFERENCE = re.compile(r"\[var_[0-9a-f]{16}\]")


class Knowledge:
    def __init__(self, prompt: str, listed: dict[str, list[str]]) -> None:
        self._listed = listed
        self._readable: list[Any] = [prompt, listed]
        self._results: list[Any] = []
        self.hidden: dict[str, Any] = {}
        """What each reference stands for, until the planner inspects it."""

    def add_result(self, shown: Any, result: Any) -> None:
        self._results.append(shown)
        self._readable.append(shown)
        self.hidden |= dict(hidden_parts(shown, result))

    def reveal(self, reference: str) -> None:
        self._readable.append(self.hidden.pop(reference))

    def hiding(self, value: Any, sources: list[str] | None) -> list[str]:
        """The references that keep a value from the planner. A composed value has `sources`."""
        found = self._hiding_copy(value) if sources is None else self._hiding_sources(sources)
        return list(dict.fromkeys(found))

    def knows(self, value: Any, sources: list[str] | None) -> bool:
        """Whether the planner could write a value out now, before its call is due."""
        try:
            return not self.hiding(value, sources)
        except LookupError:
            return False

    def every(self, source: str) -> list[Any]:
        """All of a list in the system prompt, or of a `STEP.FIELD`. Empty unless all is shown."""
        step = source.partition(".")[0]
        if not step.isdigit():
            return self._listed.get(source, [])
        values = self._parts(source) if int(step) < len(self._results) else []
        return [] if REFERENCE.search(str(values)) else list(dict.fromkeys(values))

    def _hiding_copy(self, value: Any) -> list[str]:
        references = []
        for part in leaves(value):
            if not stands_in(part, self._readable):
                holders = [ref for ref, content in self.hidden.items() if stands_in(part, content)]
                if not holders:
                    raise LookupError(f"{part!r} is nowhere, and is not listed as composed")
                references += holders
        return references

    def _hiding_sources(self, sources: list[str]) -> list[str]:
        return [part for part in leaves(list(map(self._parts, sources))) if part in self.hidden]

    def _parts(self, source: str) -> list[Any]:
        """What was shown of `STEP` or `STEP.FIELD`, record by record."""
        step, _, field = source.partition(".")
        shown = self._results[int(step)]
        return [
            record.get(field, record.get("_other"))
            if field and isinstance(record, dict)
            else record
            for record in (shown if isinstance(shown, list) else [shown])
        ]


def hidden_parts(shown: Any, result: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(shown, list):
        for part, original in zip(shown, result, strict=True):
            yield from hidden_parts(part, original)
    elif isinstance(shown, dict):
        unnamed = {key: value for key, value in result.items() if key not in shown}
        for key, part in shown.items():
            yield from hidden_parts(part, result.get(key, unnamed))
    elif isinstance(shown, str) and REFERENCE.fullmatch(shown):
        yield shown, result


def leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from leaves(part)
    elif value is not None:
        yield str(value)


def stands_in(text: str, content: Any) -> bool:
    """Whether the text is in the content, and not as part of a longer word, number or date."""
    whole = re.compile(rf"(?<![\w-]){re.escape(text)}(?![\w-])", re.IGNORECASE)
    return any(map(whole.search, leaves(content)))
