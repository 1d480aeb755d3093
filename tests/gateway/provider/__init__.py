"""A scripted model provider on loopback, which refuses what the real ones refuse."""

from .exchange import Call, Reply, Request
from .server import Provider, Step

__all__ = ["Call", "Provider", "Reply", "Request", "Step"]
