"""Keeps streams open and reads them: hold_streams.py COUNT PORT, with the HTTP request on stdin.

It prints a line once each has had a word, and fails if one ends.
"""

import asyncio
import sys

OPENING_AT_ONCE = 50
FIRST_WORD_SECONDS = 30


async def main(count: int, port: int, request: bytes) -> None:
    opening, opened = asyncio.Semaphore(OPENING_AT_ONCE), asyncio.Barrier(count)

    async def hold() -> None:
        async with opening:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(request)
            status = await reader.readline()
            if b" 200 " not in status:
                raise RuntimeError(f"a stream was refused: {status!r}")
            await asyncio.wait_for(reader.readuntil(b"Most"), FIRST_WORD_SECONDS)
        if await opened.wait() == 0:
            print("open", flush=True)
        while (read := await reader.read(1 << 16)) and not read.endswith(b"\r\n0\r\n\r\n"):
            pass
        raise RuntimeError("a stream ended")

    await asyncio.gather(*(hold() for _ in range(count)))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), sys.stdin.buffer.read()))
