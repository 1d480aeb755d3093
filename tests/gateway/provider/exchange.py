"""A request and a reply, whatever their dialect."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
# Short enough that every reference, secret and link is cut in several places.
PIECE_LENGTH = 7
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


class Invalid(Exception):
    """A request that the real provider answers with a 400."""


def require(holds: object, message: str) -> None:
    if not holds:
        raise Invalid(message)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json | str
    """Text, for one of the Responses API's custom tools."""
    namespace: str | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(12))

    @property
    def written(self) -> str:
        """Spaced as no serialiser would, so that arguments which were rewritten show."""
        if isinstance(self.arguments, str):
            return self.arguments
        return json.dumps(self.arguments, separators=(" ,", " : "))


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[Call, ...] = ()
    reasoning: str = ""


@dataclass
class Request:
    """What the model is given to read."""

    body: Json
    instructions: str = ""
    tools: list[str] = field(default_factory=list)
    user_turns: list[str] = field(default_factory=list)
    results: dict[str, str] = field(default_factory=dict)
    """The text of each result, by the id of its call, oldest first."""
    calls: dict[str, Any] = field(default_factory=dict)
    """The arguments of each of the model's earlier calls as they came back, by id."""
    history: list[Any] = field(default_factory=list)
    """The tools, the instructions and each message, in the order that a prompt cache reads them."""

    @property
    def last_result(self) -> str:
        return list(self.results.values())[-1]


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def pieces(text: str) -> Iterator[str]:
    return (text[start : start + PIECE_LENGTH] for start in range(0, len(text), PIECE_LENGTH))


def text_of(content: Any) -> str:
    """The text of a string, or of a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
