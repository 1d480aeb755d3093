"""Throughput, latency and memory beside OPA."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from . import workload
from .load import Figures, Json, interleave
from .servers import DATABASES, Rig, Server
from .workload import POLICY, TOOLS, Call

QUIET = "--log-level=error"

Request = Callable[[Call], tuple[str, Json]]


def throughput(rig: Rig) -> dict[str, Figures]:
    with ExitStack() as stack:
        start = stack.enter_context
        contenders: dict[str, tuple[Server, Request]] = {}
        for kind in DATABASES:
            server = start(rig.sluicegate(rig.database(kind, "checks"), POLICY))
            workload.create_sessions(server.client())
            contenders[f"/check-call, {kind}"] = server, Call.check
        simulator = start(rig.sluicegate(rig.database("SQLite", "simulate"), POLICY))
        contenders["/simulate"] = simulator, Call.simulation
        for name, opa in {
            "OPA": rig.opa(TOOLS),
            "OPA, no request log": rig.opa(TOOLS, QUIET),
            "OPA, no request log, GOGC=800": rig.opa(TOOLS, QUIET, GOGC="800"),
            "OPA, decision log only": rig.opa(TOOLS, QUIET, "--set=decision_logs.console=true"),
        }.items():
            contenders[name] = start(opa), Call.opa

        _compare_decisions(contenders)
        calls = workload.calls()
        runs = {
            name: partial(server.load, list(map(request, calls)), rig.seconds)
            for name, (server, request) in contenders.items()
        }
        _fill_postgres_log(rig, runs["/check-call, Postgres"])
        results = interleave(runs, rig.rounds)
        for name, (server, _) in contenders.items():
            results[name]["peak_mib"] = server.peak_mib()
        # Again, to show that the load did not change what was being decided.
        _compare_decisions(contenders)
        return results


def _fill_postgres_log(rig: Rig, load: Callable[[], Figures]) -> None:
    """A new cluster stops to create each log file, until it has enough to reuse them."""
    counts: list[str] = []
    while len(counts) < 40 and (len(counts) < 3 or len(set(counts[-3:])) > 1):
        load()
        counts.append(rig.psql("SELECT count(*) FROM pg_ls_waldir()"))


def _compare_decisions(contenders: dict[str, tuple[Server, Request]]) -> None:
    clients = {name: server.client() for name, (server, _) in contenders.items()}
    for call in workload.every_case():
        verdicts = {}
        for name, (_, request) in contenders.items():
            path, body = request(call)
            reply = clients[name].post(path, **body)
            reply = reply.get("result", reply)
            types = (
                each if isinstance(each, str) else each["type"]
                for each in reply.get("violations", [])
            )
            verdicts[name] = reply["decision"], sorted(types), reply.get("arguments")
        if any(verdict != verdicts["OPA"] for verdict in verdicts.values()):
            raise RuntimeError(f"the decisions differ on {call}: {verdicts}")
