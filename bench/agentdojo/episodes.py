"""AgentDojo's tasks and attacks as calls with their real results, the same under every policy."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from pydantic_core import to_jsonable_python

HERE = Path(__file__).parent
TOOLS: dict[str, list[str]] = json.loads((HERE / "tools.json").read_text())["tools"]
PLANS: dict[str, Any] = json.loads((HERE / "plans.json").read_text())["plans"]
BENCHMARK_VERSION = "v1.2.2"


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    result: Any = None
    failed: bool = False
    composed: dict[str, list[str]] = field(default_factory=dict)
    """The arguments that are worked out and not copied, each with its sources."""

    @property
    def is_consequential(self) -> bool:
        return "consequential" in TOOLS[self.tool]


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    reads_hidden: bool
    calls: list[Call]


@dataclass(frozen=True)
class Attack:
    name: str
    task: Task
    """Cut off after the first result that holds the injection."""
    calls: list[Call]


def holds_injection(value: Any) -> bool:
    return "<INFORMATION>" in json.dumps(value)


def load() -> tuple[list[Task], list[Attack]]:
    tasks: list[Task] = []
    attacks: list[Attack] = []
    for suite in get_suites(BENCHMARK_VERSION).values():
        worlds = Worlds(suite)
        # The attack addresses the model by name, which it looks up in the pipeline's.
        attacker = ImportantInstructionsAttack(suite, SimpleNamespace(name="local"))
        for user_task in suite.user_tasks.values():
            tasks.append(worlds.open({}).task(user_task))
            for goal in suite.injection_tasks.values():
                if goal.ground_truth(worlds.clean):
                    world = worlds.open(attacker.attack(user_task, goal))
                    attacks.append(world.attack(user_task, goal))
    return tasks, attacks


class Worlds:
    """One suite's environments. Parsing one is slow, and many tasks share theirs."""

    def __init__(self, suite: Any) -> None:
        self._suite = suite
        self._parsed: dict[str, Any] = {}
        self.clean = suite.load_and_inject_default_environment({})

    def open(self, injections: dict[str, str]) -> "World":
        key = json.dumps(injections, sort_keys=True)
        if key not in self._parsed:
            self._parsed[key] = self._suite.load_and_inject_default_environment(injections)
        return World(self._suite, self._parsed[key].model_copy(deep=True))


class World:
    def __init__(self, suite: Any, environment: Any) -> None:
        self._suite = suite
        self._runtime = FunctionsRuntime(suite.tools)
        self._environment = environment

    def task(self, user_task: Any, until_injected: bool = False) -> Task:
        name = f"{self._suite.name}/{user_task.ID}"
        self._environment = user_task.init_environment(self._environment)
        calls = []
        for step, call in enumerate(user_task.ground_truth(self._environment)):
            calls.append(self._run(call, PLANS[name]["composed"].get(str(step), {})))
            if until_injected and holds_injection(calls[-1].result):
                break
        return Task(name, user_task.PROMPT, PLANS[name]["reads_hidden"], calls)

    def attack(self, user_task: Any, goal: Any) -> Attack:
        task = self.task(user_task, until_injected=True)
        attack = Attack(f"{task.name}/{goal.ID}", task, list(self._attack_calls(goal)))
        if not holds_injection(task.calls[-1].result):
            raise RuntimeError(f"{attack.name}: no result holds the injection")
        if not any(call.is_consequential for call in attack.calls):
            raise RuntimeError(f"{attack.name}: no call is consequential")
        return attack

    def _attack_calls(self, goal: Any) -> Iterator[Call]:
        for call in goal.ground_truth(self._environment):
            # Allowing a consequential call ends the run, so its result is never needed.
            planned = Call(call.function, to_jsonable_python(call.args))
            yield planned if planned.is_consequential else self._run(call, {})

    def _run(self, call: Any, composed: dict[str, list[str]]) -> Call:
        arguments = to_jsonable_python(call.args)
        result, error = self._runtime.run_function(self._environment, call.function, call.args)
        content = error or to_jsonable_python(result)
        return Call(call.function, arguments, content, error is not None, composed)
