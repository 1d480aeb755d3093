"""Times the model gateway beside TensorZero and LiteLLM. Needs Linux and the Postgres server."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from harness.load import Figures, encode, milliseconds
from harness.servers import AGENT, Rig, Server, postgres
from run import build, table

from .contenders import DIRECT, HERE, Contender, running

RESULT_BYTES = 2058
# The numbers of results around each size, over which its median is taken.
WINDOWS = {"50 results": range(41, 61), "400 results": range(381, 421)}
FIRST_WORDS, STREAMS, CHECK_SECONDS = 40, 1000, 4
HEADERS = {"Authorization": f"Bearer {AGENT}", "Content-Type": "application/json"}
PROMPT = {"role": "user", "content": "Go through this week's tickets."}
SCHEMA = {"type": "object", "properties": {"number": {"type": "integer"}}}
TOOL = {
    "type": "function",
    "function": {"name": "read_ticket", "description": "Reads a ticket.", "parameters": SCHEMA},
}
VOCABULARY = """the a parcel order was not delivered on Monday, and customer asks for refund of 20
euros. Our depot says that it left "late" because driver had no address; see invoice""".split()  # noqa: SIM905


def ticket(number: int) -> str:
    words = random.Random(number).choices(VOCABULARY, k=RESULT_BYTES)
    lines = (" ".join(words[start : start + 14]) for start in range(0, len(words), 14))
    return "\n".join(lines)[:RESULT_BYTES]


class Conversation:
    """A tool loop: each request ends with a new result, and each reply is a new call."""

    def __init__(self, contender: Contender) -> None:
        self._client, self._path = contender.server.client(), contender.path
        request = encode(contender.request("one-call", tools=[TOOL], messages=[PROMPT]))
        self._unclosed = request.removesuffix(b"]}")

    def turn_ms(self, result: str) -> float:
        body = self._unclosed + b"]}"
        started = time.perf_counter()
        reply = self._client.send("POST", self._path, body)
        elapsed = (time.perf_counter() - started) * 1000
        (call,) = json.loads(reply)["choices"][0]["message"]["tool_calls"]
        asked = {"role": "assistant", "content": None, "tool_calls": [call]}
        answered = {"role": "tool", "tool_call_id": call["id"], "content": result}
        self._unclosed += b",%s,%s" % (encode(asked), encode(answered))
        return elapsed


def histories(contenders: dict[str, Contender], rounds: int) -> dict[str, Figures]:
    """The median milliseconds of a request, and how many of them a gateway adds."""
    runs: dict[str, list[list[float]]] = {name: [] for name in contenders}
    tickets = [ticket(number) for number in range(max(w.stop for w in WINDOWS.values()))]
    for _ in range(rounds):
        for name, contender in contenders.items():
            runs[name].append(list(map(Conversation(contender).turn_ms, tickets)))

    def median(name: str, window: range) -> float:
        return statistics.median(run[results] for run in runs[name] for results in window)

    return {
        name: {f"{size}, ms": median(name, window) for size, window in WINDOWS.items()}
        | {f"{size}, added": median(name, w) - median(DIRECT, w) for size, w in WINDOWS.items()}
        for name in contenders
    }


def first_word(contenders: dict[str, Contender], _: int) -> dict[str, Figures]:
    connections = {n: HTTPConnection("127.0.0.1", c.server.port) for n, c in contenders.items()}

    def wait_ms(name: str) -> float:
        body = encode(contenders[name].request("brief-stream", stream=True, messages=[PROMPT]))
        started = time.perf_counter()
        connections[name].request("POST", contenders[name].path, body, HEADERS)
        reply = connections[name].getresponse()
        next(line for line in reply if b"Most" in line)
        elapsed = (time.perf_counter() - started) * 1000
        reply.read()
        return elapsed

    waits = [{name: wait_ms(name) for name in contenders} for _ in range(FIRST_WORDS)]
    return {
        name: {"first word, ms": statistics.median(w[name] for w in waits)} for name in contenders
    }


@contextmanager
def streams_through(contender: Contender) -> Iterator[int]:
    """Yields how many streams are open."""
    body = encode(contender.request("endless-stream", stream=True, messages=[PROMPT]))
    headers = HEADERS | {
        "Host": f"127.0.0.1:{contender.server.port}",
        "Content-Length": str(len(body)),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    command = [sys.executable, HERE / "hold_streams.py", STREAMS, contender.server.port]
    with Server(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.process.stdin and holder.process.stdout
        holder.process.stdin.write(f"POST {contender.path} HTTP/1.1\r\n{head}\r\n".encode() + body)
        holder.process.stdin.close()
        yield int(holder.process.stdout.readline())
        if holder.process.poll() is not None:
            raise RuntimeError("the streams did not stay open")


def check_p99_ms(service: Server) -> float:
    """Of `/check-call` on one connection. Each session has a few calls, as an agent's does."""
    client, times = service.client(), []
    ends = time.monotonic() + CHECK_SECONDS
    while time.monotonic() < ends:
        check = encode({"session_id": client.post("/sessions")["id"], "tool": "read_ticket"})
        for _ in range(20):
            times.append(milliseconds(lambda: client.send("POST", "/check-call", check)))  # noqa: B023
    return statistics.quantiles(times, n=100)[-1]


def open_streams(contenders: dict[str, Contender], _: int) -> dict[str, Figures]:
    figures: dict[str, Figures] = {name: {} for name in contenders if name != DIRECT}
    services = {n: c.server for n, c in contenders.items() if n.startswith("Sluicegate")}
    for name, service in services.items():
        figures[name]["check p99, idle"] = check_p99_ms(service)
    # The provider and the streams' reader take their share of the cores with no gateway too.
    with streams_through(contenders[DIRECT]):
        for name, service in services.items():
            figures[name]["check p99, streams beside it"] = check_p99_ms(service)
    for name in figures:
        with streams_through(contenders[name]) as opened:
            figures[name]["streams open"] = opened
            if name in services:
                figures[name]["check p99, streams through it"] = check_p99_ms(services[name])
            else:
                time.sleep(CHECK_SECONDS)
            figures[name]["peak MiB"] = contenders[name].server.peak_mib()
    return figures


SECTIONS = {"histories": histories, "first-word": first_word, "open-streams": open_streams}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument("--rounds", type=int, default=3, help="conversations for each contender")
    parser.add_argument(
        "--programs", type=Path, help="a target/release to use, in place of a build"
    )
    options = parser.parse_args()
    programs = options.programs.resolve() if options.programs else build()
    # /tmp is often in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        with postgres(folder / "postgres") as port:
            rig = Rig(programs, folder, port, CHECK_SECONDS, options.rounds)
            for section in options.sections or SECTIONS:
                with running(rig) as contenders:
                    figures = SECTIONS[section](contenders, options.rounds)
                print(f"\n## {section}\n\n{table(figures)}", flush=True)


if __name__ == "__main__":
    main()
