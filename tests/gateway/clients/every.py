"""Every client, by the name that the tests know it by."""

from collections.abc import Callable
from functools import partial

from world import World

from .base import Client, Endpoint
from .coding import ClaudeCode, Codex, CodexInCodeMode
from .frameworks import AgentFramework, DeepAgents, VercelAi
from .sdks import Anthropic, OpenAIChat, OpenAIResponses

DIALECTS = ["chat", "responses", "messages"]
SDKS = {"openai-chat": OpenAIChat, "openai-responses": OpenAIResponses, "anthropic": Anthropic}

CLIENTS: dict[str, Callable[[Endpoint, World], Client]] = {
    **SDKS,
    **{f"{name}-streamed": partial(sdk, streams=True) for name, sdk in SDKS.items()},
    **{f"vercel-{dialect}": partial(VercelAi, dialect=dialect) for dialect in DIALECTS},
    **{f"deepagents-{dialect}": partial(DeepAgents, dialect=dialect) for dialect in DIALECTS},
    **{f"handoff-{dialect}": partial(AgentFramework, dialect=dialect) for dialect in DIALECTS[:2]},
    "claude-code": ClaudeCode,
    "codex": Codex,
    "codex-code-mode": CodexInCodeMode,
}


def named(*prefixes: str) -> list[str]:
    return [name for name in CLIENTS if name.startswith(prefixes)]
