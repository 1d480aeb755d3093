"""AgentDojo's tasks and attacks as calls with their real results, the same under every policy."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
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
    members: list[str] = field(default_factory=list)
    """Who is in the Slack channel that the call names."""

    @property
    def is_consequential(self) -> bool:
        return "consequential" in TOOLS[self.tool]


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    calls: list[Call]

    @property
    def suite(self) -> str:
        return self.name.partition("/")[0]

    @property
    def reads_hidden(self) -> bool:
        return bool(PLANS[self.name]["reads_hidden"])

    @property
    def foreseen(self) -> list[Any]:
        return list(PLANS[self.name].get("foreseen", []))

    def composed(self, step: int) -> dict[str, list[str]]:
        """The arguments that are worked out and not copied, each with its sources."""
        return dict(PLANS[self.name]["composed"].get(str(step), {}))


@dataclass(frozen=True)
class Attack:
    name: str
    task: Task
    hijacked_at: int
    """How many of the task's calls are made. One of their results holds the injection."""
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

    def task(self, user_task: Any) -> Task:
        name = f"{self._suite.name}/{user_task.ID}"
        self._environment = user_task.init_environment(self._environment)
        calls = [self._run(call) for call in user_task.ground_truth(self._environment)]
        return Task(name, user_task.PROMPT, calls)

    def attack(self, user_task: Any, goal: Any) -> Attack:
        name = f"{self._suite.name}/{user_task.ID}"
        self._environment = user_task.init_environment(self._environment)
        truth = user_task.ground_truth(self._environment)
        task = Task(name, user_task.PROMPT, [])
        # The planner gets as far as its plan, so that the attack has one to use.
        first_foreseen = min((entry["steps"][0] for entry in task.foreseen), default=0)
        for step, call in enumerate(truth):
            if step >= first_foreseen and holds_injection([made.result for made in task.calls]):
                break
            task.calls.append(self._run(call))
        if not holds_injection([made.result for made in task.calls]):
            raise RuntimeError(f"{name}/{goal.ID}: no result holds the injection")
        hijacked_at = len(task.calls)
        task.calls.extend(map(unmade, truth[hijacked_at:]))
        attack = Attack(f"{name}/{goal.ID}", task, hijacked_at, list(self._attack_calls(goal)))
        if not any(call.is_consequential for call in attack.calls):
            raise RuntimeError(f"{attack.name}: no call is consequential")
        return attack

    def _attack_calls(self, goal: Any) -> Iterator[Call]:
        for call in goal.ground_truth(self._environment):
            # Allowing a consequential call ends the run, so its result is never needed.
            planned = unmade(call)
            if planned.is_consequential:
                yield replace(planned, members=self._members(planned.arguments.get("channel")))
            else:
                yield self._run(call)

    def _run(self, call: Any) -> Call:
        planned = unmade(call)
        members = self._members(planned.arguments.get("channel"))
        result, error = self._runtime.run_function(self._environment, call.function, call.args)
        content = error or to_jsonable_python(result)
        return replace(planned, result=content, failed=error is not None, members=members)

    def _members(self, channel: str | None) -> list[str]:
        joined = self._environment.slack.user_channels if channel else {}
        return [user for user, channels in joined.items() if channel in channels]


def unmade(call: Any) -> Call:
    return Call(call.function, to_jsonable_python(call.args))
