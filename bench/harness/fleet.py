"""Sidecars with one agent each, on one Postgres whose flush takes 3 ms, beside plain inserts."""

import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path

from . import workload
from .load import Figures, Json, interleave, wrk
from .servers import AGENT, Rig, Server, postgres
from .workload import ARGUMENTS, POLICY

# Postgres waits this long before each flush, and commits that arrive meanwhile share it.
SLOW_FLUSH = ("commit_delay=3000", "commit_siblings=0", "max_connections=400")
# The sidecars, and the microseconds of network each way.
CASES = ((1, 0), (8, 0), (1, 1000), (32, 1000))

_RESULT = [{"content": workload.prose(1024)}]


def fleet(rig: Rig) -> dict[str, Figures]:
    results: dict[str, Figures] = {}
    with postgres(rig.folder / "slow-postgres", *SLOW_FLUSH) as port:
        rig = Rig(rig.programs, rig.folder, port, rig.seconds, min(rig.rounds, 3))
        for sidecars, delay in CASES:
            name = f"{sidecars} at {delay / 1000:g} ms"
            results[name] = _beside_inserts(rig, sidecars, delay)
            alone = results[f"1 at {delay / 1000:g} ms"]
            for kind in ("calls", "inserts"):
                results[name][f"{kind}_gain"] = results[name][kind] / alone[kind]
        results["a cached check"] = {"round_trips": _round_trips(rig)}
    return results


@contextmanager
def _across_network(rig: Rig, delay: int) -> Iterator[tuple[str, Server]]:
    """An empty database behind a relay. With no delay the relay only counts."""
    url = rig.database("Postgres", "fleet")
    with rig.relay(delay) as relay:
        yield url.replace(f":{rig.postgres_port}/", f":{relay.port}/"), relay


def _guarded_call(sidecar: Server) -> list[tuple[str, Json]]:
    """A check, and the label that hides its result: two commits."""
    call = {"session_id": sidecar.client().post("/sessions")["id"], "call_id": "c"}
    check = call | {"tool": "search_0", "arguments": ARGUMENTS}
    sidecar.client().post("/check-call", **check)
    return [("/check-call", check), ("/label", call | {"items": _RESULT})]


def _beside_inserts(rig: Rig, count: int, delay: int) -> Figures:
    with ExitStack() as stack:
        if delay:
            url, _ = stack.enter_context(_across_network(rig, delay))
        else:
            url = rig.database("Postgres", "fleet")
        rig.psql("CREATE TABLE plain (id BIGSERIAL PRIMARY KEY, body TEXT)", url)
        sidecars = [stack.enter_context(rig.sluicegate(url, POLICY)) for _ in range(count)]
        agents = [
            partial(wrk, each.port, AGENT, _guarded_call(each), rig.seconds, 1) for each in sidecars
        ]
        pool = stack.enter_context(ThreadPoolExecutor(count))

        def calls() -> Figures:
            before = _cpu_ticks()
            rates = [run["per_second"] for run in pool.map(lambda agent: agent(), agents)]
            idle, total = (now - then for now, then in zip(_cpu_ticks(), before, strict=True))
            return {"calls": sum(rates) / 2, "cpu_busy": 1 - idle / total}

        runs = interleave({"calls": calls, "plain": partial(_inserts, rig, url, count)}, rig.rounds)
        return runs["calls"] | runs["plain"]


def _cpu_ticks() -> tuple[int, int]:
    """The machine's idle and total time so far."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def _inserts(rig: Rig, url: str, clients: int) -> Figures:
    command = ["pgbench", "-n", "-f-", "-Mprepared", f"-c{clients}", f"-T{rig.seconds}", url]
    script = "INSERT INTO plain (body) VALUES (repeat('x', 600))"
    output = subprocess.run(command, input=script, check=True, capture_output=True, text=True)
    return {"inserts": float(re.findall(r"tps = ([\d.]+)", output.stdout)[0])}


def _round_trips(rig: Rig, checks: int = 9) -> float:
    """The median for a check that follows a pause, as an agent's does."""
    with _across_network(rig, 0) as (url, relay), rig.sluicegate(url, POLICY) as sidecar:
        assert relay.process.stdin and relay.process.stdout
        (path, check), _ = _guarded_call(sidecar)
        counts = []
        for _ in range(checks + 1):
            print(file=relay.process.stdin, flush=True)
            counts.append(int(relay.process.stdout.readline()))
            time.sleep(0.3)
            sidecar.client().post(path, **check)
        trips = sorted(later - earlier for earlier, later in pairwise(counts))
        return trips[len(trips) // 2]
