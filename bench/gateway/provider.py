"""A Chat Completions provider that costs next to nothing: provider.py PORT.

It parses no JSON. The model's name, anywhere in the request, says how it answers.
"""

import asyncio
import json
import re
import secrets
import sys
from contextlib import suppress
from itertools import cycle, islice
from typing import Any

WORDS = re.findall(r" ?\S+", " Most of the tickets that came in this week were about late parcels.")
# The seconds before each word, and how many words there are.
STREAMS = {b"brief-stream": (0.02, 5), b"endless-stream": (0.2, None)}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


def completion(kind: str, **choice: Any) -> dict[str, Any]:
    common = {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "scripted"}
    return common | {"choices": [{"index": 0, "finish_reason": None, **choice}]}


def one_call() -> bytes:
    function = {"name": "read_ticket", "arguments": '{"number": 42}'}
    call = {"id": f"call_{secrets.token_hex(12)}", "type": "function", "function": function}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    reply = completion("chat.completion", message=message, finish_reason="tool_calls")
    body = json.dumps(reply | {"usage": USAGE}).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % len(body) + body


def chunk(data: str) -> bytes:
    event = f"data: {data}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(event), event)


def delta(finish_reason: str | None = None, **fields: str) -> bytes:
    event = completion("chat.completion.chunk", delta=fields, finish_reason=finish_reason)
    return chunk(json.dumps(event))


WORD_CHUNKS = [delta(content=word) for word in WORDS]


async def stream(writer: asyncio.StreamWriter, pause: float, words: int | None) -> None:
    head = (
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    )
    writer.write(head + delta(role="assistant", content=""))
    for word in islice(cycle(WORD_CHUNKS), words):
        await asyncio.sleep(pause)
        writer.write(word)
        await writer.drain()
    writer.write(delta("stop") + chunk("[DONE]") + b"0\r\n\r\n")


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            if paces := [pace for model, pace in STREAMS.items() if model in body]:
                await stream(writer, *paces[0])
            else:
                writer.write(one_call())
    writer.close()


async def main(port: int) -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", port, limit=1 << 22, backlog=2048)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
