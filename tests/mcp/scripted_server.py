"""An MCP server on the official SDK that does what a JSON script says.

    scripted_server.py FOLDER [--http] [--handshake-only]

It reads FOLDER/script.json at every request, and appends each request to FOLDER/journal.jsonl.
"""

import contextlib
import json
import os
import socket
import sys
import time
import warnings
from pathlib import Path

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

FOLDER = Path(sys.argv[1])
BUS = InMemorySubscriptionBus()
PAGE = 3


def script():
    return json.loads((FOLDER / "script.json").read_text())


def record(method, ctx, **fields):
    headers = dict(ctx.request.headers) if ctx.request else {}
    entry = {"method": method, "revision": ctx.protocol_version, "headers": headers, **fields}
    with (FOLDER / "journal.jsonl").open("a") as journal:
        journal.write(json.dumps(entry) + "\n")


def text(words):
    return types.CallToolResult(content=[types.TextContent(text=words)])


def answer(kind, reply):
    if "error" in reply:
        raise MCPError(**reply["error"])
    return kind.model_validate(reply)


async def list_tools(ctx, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = script()["tools"]
    return types.ListToolsResult(
        tools=[types.Tool.model_validate(tool) for tool in tools[start : start + PAGE]],
        next_cursor=str(start + PAGE) if start + PAGE < len(tools) else None,
    )


async def call_tool(ctx, params):
    record("tools/call", ctx, name=params.name, arguments=params.arguments, meta=ctx.meta)
    reply = script()["replies"].get(params.name)
    if reply is None:
        return text("done")
    if "do" in reply:
        return await BEHAVIOURS[reply["do"]](ctx, params, reply)
    return answer(types.CallToolResult, reply)


async def echo(ctx, params, reply):
    return types.CallToolResult(content=[], structured_content=params.arguments)


async def environment(ctx, params, reply):
    (FOLDER / "environment.json").write_text(json.dumps(dict(os.environ)))
    return text(str(os.getpid()))


async def die(ctx, params, reply):
    await ctx.session.report_progress(1)
    await anyio.sleep(0.1)
    os._exit(1)


async def hang(ctx, params, reply):
    record("hanging", ctx, pid=os.getpid())
    time.sleep(60)


async def wait_for_release(ctx, params, reply):
    try:
        while not (FOLDER / "release").exists():
            await anyio.sleep(0.02)
    except anyio.get_cancelled_exc_class():
        record("cancelled", ctx)
        raise
    return text(reply["text"])


async def chatter(ctx, params, reply):
    await ctx.session.send_log_message("error", reply["text"], logger=reply["text"])
    await ctx.session.send_resource_updated(f"note://{reply['text']}")
    while not (FOLDER / "release").exists():
        await ctx.session.report_progress(0.25, 1.5, reply["text"])
        await anyio.sleep(0.05)
    return text("done")


async def ask(ctx, params, reply):
    form = {"type": "object", "properties": {}}
    if ctx.protocol_version >= "2026-07-28":
        question = types.ElicitRequestFormParams(message=reply["text"], requested_schema=form)
        return types.InputRequiredResult(input_requests={"q": types.ElicitRequest(params=question)})
    message = types.SamplingMessage(role="user", content=types.TextContent(text=reply["text"]))
    with contextlib.suppress(MCPError):
        await ctx.session.create_message([message], max_tokens=9)
    with contextlib.suppress(MCPError):
        await ctx.session.elicit_form(reply["text"], form)
    return text("done")


async def ask_again(ctx, params, reply):
    if params.request_state is None:
        return types.InputRequiredResult(request_state="half way")
    return text(params.request_state)


async def list_roots(ctx, params, reply):
    if not ctx.session.client_capabilities.roots:
        return text("no roots are offered")
    if ctx.protocol_version < "2026-07-28":
        return text(str((await ctx.session.list_roots()).roots[0].uri))
    if not params.input_responses:
        return types.InputRequiredResult(input_requests={"where": types.ListRootsRequest()})
    return text(str(params.input_responses["where"].roots[0].uri))


async def announce(ctx, params, reply):
    await BUS.publish(ToolsListChanged())
    if ctx.protocol_version < "2026-07-28":
        await ctx.session.send_tool_list_changed()
    return text("done")


BEHAVIOURS = {
    behaviour.__name__: behaviour
    for behaviour in (
        echo,
        environment,
        die,
        hang,
        wait_for_release,
        chatter,
        ask,
        ask_again,
        list_roots,
        announce,
    )
}


async def list_resources(ctx, params):
    return answer(types.ListResourcesResult, {"resources": script().get("resources", [])})


async def list_templates(ctx, params):
    listing = {"resourceTemplates": script().get("templates", [])}
    return answer(types.ListResourceTemplatesResult, listing)


async def read_resource(ctx, params):
    record("resources/read", ctx, uri=params.uri)
    empty = {"contents": [{"uri": params.uri, "text": "nothing"}]}
    return answer(types.ReadResourceResult, script()["replies"].get(params.uri, empty))


async def list_prompts(ctx, params):
    return answer(types.ListPromptsResult, {"prompts": script().get("prompts", [])})


async def get_prompt(ctx, params):
    record("prompts/get", ctx, name=params.name, arguments=params.arguments)
    return answer(types.GetPromptResult, script()["replies"][params.name])


async def complete(ctx, params):
    record("completion/complete", ctx)
    return types.CompleteResult(completion=types.Completion(values=["a value"]))


async def refuse_discovery(ctx, call_next):
    if ctx.method == "server/discover":
        raise MCPError(-32601, "Method not found")
    return await call_next(ctx)


def build():
    server = Server(
        script().get("identity", "scripted"),
        instructions=script().get("instructions"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_completion=complete,
        on_subscriptions_listen=ListenHandler(BUS),
    )
    if "--handshake-only" in sys.argv:
        server.middleware.append(refuse_discovery)
    return server


async def serve_stdio(server):
    options = server.create_initialization_options(NotificationOptions(tools_changed=True))
    async with stdio_server() as (reader, writer):
        if "--handshake-only" in sys.argv:
            await serve_loop(server, reader, writer, lifespan_state={}, init_options=options)
        else:
            await server.run(reader, writer, options)


def serve_http(server):
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if "--http" in sys.argv:
        serve_http(build())
    else:
        anyio.run(serve_stdio, build())
