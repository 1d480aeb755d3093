#!/usr/bin/env python3
"""The time to the first word of a 300-word answer, from a model that writes a word every 20 ms.

Needs `pip install './clients/python[pydantic-ai]'` and `cargo build --release`.
"""

import argparse
import asyncio
import itertools
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import sluicegate
from pydantic_ai import Agent
from pydantic_ai.models.function import FunctionModel
from sluicegate.pydantic_ai import Guard

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/support"))
from launcher import REPOSITORY, Sluicegate

SENTENCE = "The linker fails on arm64 because a flag is missing."
WORDS = list(itertools.islice(itertools.cycle(SENTENCE.split()), 300))


async def model(*_: Any) -> AsyncIterator[str]:
    for number, word in enumerate(WORDS):
        await asyncio.sleep(0.02)
        yield f" {word}" if number else word


async def through_agent(*guards: Guard) -> AsyncIterator[str]:
    agent = Agent(FunctionModel(stream_function=model), capabilities=guards)
    async with agent.run_stream("Why does it fail?") as result:
        async for text in result.stream_text(delta=True, debounce_by=None):
            yield text


async def measure(url: str, token: str) -> None:
    session = await sluicegate.AsyncClient(url, token).session()
    guard = Guard(url=url, token=token)
    # The framework's first run imports much of it.
    async for _ in through_agent(guard):
        pass
    print("| Path | First word, ms | Last word, ms |\n|---|---|---|")
    for name, stream in {
        "The model alone": model(),
        "`AsyncSession.stream_output`": session.stream_output(model()),
        "Pydantic AI, unguarded": through_agent(),
        "Pydantic AI, guarded": through_agent(guard),
    }.items():
        started = time.perf_counter()
        shown = [(text, (time.perf_counter() - started) * 1000) async for text in stream]
        assert "".join(text for text, _ in shown) == " ".join(WORDS)
        print(f"| {name} | {shown[0][1]:.0f} | {shown[-1][1]:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=REPOSITORY / "target/release/sluicegate")
    binary = parser.parse_args().binary
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        Sluicegate(Path(folder), {"tools": {}}, binary=binary) as service,
    ):
        asyncio.run(measure(service.url, service.token))


if __name__ == "__main__":
    main()
