"""A server for release 1.2 of the official SDK, which speaks revision 2024-11-05."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("early")


@server.tool()
def greet(name: str) -> str:
    return f"Hello, {name}"


server.run()
