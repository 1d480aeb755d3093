"""The client of Sluicegate, which decides whether an agent's tool call may run.

The adapters are `sluicegate.agent_framework`, `.langchain`, `.openai_agents` and `.pydantic_ai`.
"""

from ._blocking import Client, Session
from ._client import AsyncClient
from ._errors import Denied, ServiceError, SluicegateError, ToolError, Unreachable
from ._session import AsyncSession
from ._types import Approval, Labeled, Output, Permit, Principal, Violation

__all__ = [
    "Approval",
    "AsyncClient",
    "AsyncSession",
    "Client",
    "Denied",
    "Labeled",
    "Output",
    "Permit",
    "Principal",
    "ServiceError",
    "Session",
    "SluicegateError",
    "ToolError",
    "Unreachable",
    "Violation",
]
