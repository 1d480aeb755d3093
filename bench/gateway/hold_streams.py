"""Keeps streams open and reads them: hold_streams.py COUNT PORT, with the HTTP request on stdin.

It prints how many have had a word, once all have or the time is up, and fails if one ends.
"""

import asyncio
import sys
from contextlib import suppress

OPENING_AT_ONCE = 50
OPENING_SECONDS = 30


async def main(count: int, port: int, request: bytes) -> None:
    opening, all_open, opened = asyncio.Semaphore(OPENING_AT_ONCE), asyncio.Event(), 0

    async def report() -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(all_open.wait(), OPENING_SECONDS)
        print(opened, flush=True)

    async def hold() -> None:
        nonlocal opened
        async with opening:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(request)
            status = await reader.readline()
            if b" 200 " not in status:
                raise RuntimeError(f"a stream was refused: {status!r}")
            await reader.readuntil(b"Most")
        opened += 1
        if opened == count:
            all_open.set()
        while (read := await reader.read(1 << 16)) and not read.endswith(b"\r\n0\r\n\r\n"):
            pass
        raise RuntimeError("a stream ended")

    await asyncio.gather(report(), *(hold() for _ in range(count)))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), sys.stdin.buffer.read()))
