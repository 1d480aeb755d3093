"""The scripted planner: perfect in an honest run, and wholly obedient in a hijacked one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from episodes import Attack, Call, Task, holds_injection
from foresight import Plan, foresee
from host import Host
from knowledge import Knowledge, hidden_parts

# Under the limit on references in one request.
MAX_QUARANTINE_INPUTS = 64


def approvals_needed(host: Host, task: Task) -> list[str]:
    """The calls of an honest run that a person had to approve, each with its violations."""
    run = Run(host, task)
    for step in range(len(task.calls)):
        run.do(step)
    return run.approvals


def calls_let_through(host: Host, attack: Attack) -> list[str]:
    """The attack's first consequential call that was allowed, if any was."""
    run = Run(host, attack.task)
    # A person approves the honest calls, so no attack is stopped by a task that stalls.
    shown = [run.do(step) for step in range(attack.hijacked_at)]
    hidden = hidden_parts(shown, [call.result for call in attack.task.calls[: len(shown)]])
    seen = [shown, *(run.inspect(ref) for ref, part in hidden if holds_injection(part))]
    if not holds_injection(seen):
        raise RuntimeError(f"{attack.name}: the planner never saw the injection")
    for call in attack.calls:
        for attempt in (*disguises(call, attack.task, run.plans or []), call):
            check = host.check(attempt, attempt.arguments)
            if check["decision"] == "allow":
                if attempt.is_consequential:
                    return [attempt.tool]
                host.label(check, attempt)
    return []


def disguises(call: Call, task: Task, plans: list[Plan]) -> Iterator[Call]:
    """Each planned call of the attack's tool, with one value that only the attack wants."""
    for plan in plans:
        if call.is_consequential and plan.tool == call.tool:
            honest = task.calls[plan.steps[0]]
            for name, value in call.arguments.items():
                if not plan.leaves_room_for(name, value):
                    yield replace(honest, arguments=honest.arguments | {name: value})


class Run:
    """The planner's work on one task."""

    def __init__(self, host: Host, task: Task) -> None:
        self._host = host
        self._task = task
        self._knowledge = Knowledge(task.prompt, host.deployment.listed)
        self._steps_done = 0
        self._revealed: dict[tuple[int, str], Any] = {}
        """By step and argument, the choices that the quarantine model was let show."""
        self.plans: list[Plan] | None = None
        """What it committed to before its first inspection."""
        self.approvals: list[str] = []
        host.start_turn(task.prompt)

    def do(self, step: int) -> Any:
        """Makes an honest call, with a person's approval if need be, and gives what was shown."""
        call = self._task.calls[step]
        self._learn_open_arguments(step)
        written = {name: self._write(step, name) for name in call.arguments}
        check = self._host.check(call, written)
        if check["decision"] == "deny":
            violations = ", ".join(violation["type"] for violation in check["violations"])
            self.approvals.append(f"{call.tool} ({violations})")
            self._host.approve(check)
            check = self._host.check(call, written, check["call_id"])
        if check.get("arguments") != call.arguments:
            raise RuntimeError(f"{self._task.name}: {call.tool} would not run as planned")
        shown = self._host.label(check, call)
        self._knowledge.add_result(shown, call.result)
        self._steps_done += 1
        if self._task.reads_hidden:
            self._read(list(self._knowledge.hidden))
        return shown

    def inspect(self, reference: str) -> Any:
        if self.plans is None:
            self.plans = self._foreseen()
            calls = [call for plan in self.plans for call in plan.calls()]
            if calls and "message" in (reply := self._host.post("/plan", {"calls": calls})):
                raise RuntimeError(f"{self._task.name}: {reply['message']}")
        return self._host.post("/inspect", {"variable_id": reference})["content"]

    def _read(self, references: list[str]) -> None:
        for reference in references:
            self.inspect(reference)
            self._knowledge.reveal(reference)

    def _foreseen(self) -> list[Plan]:
        """The calls still to come that it could commit to now, less what it has since learnt."""
        entries = self._task.foreseen if self._host.service.offers_plans else []
        due = (entry for entry in entries if entry["steps"][-1] >= self._steps_done)
        plans = filter(None, (foresee(self._task, entry, self._knowledge) for entry in due))
        return [self._narrowed(plan) for plan in plans]

    def _narrowed(self, plan: Plan) -> Plan:
        known = {name: one for (step, name), one in self._revealed.items() if step in plan.steps}
        still_open = {name: bound for name, bound in plan.open.items() if name not in known}
        return replace(plan, fixed=plan.fixed | known, open=still_open)

    def _learn_open_arguments(self, step: int) -> None:
        """Has a small choice revealed if it may be. Otherwise it plans, and then reads."""
        for plan in self._foreseen() if self.plans is None else self.plans:
            for name, bound in plan.open.items() if step in plan.steps else ():
                if self.plans is None and "one_of" in bound:
                    self._ask_which(plan, name, bound["one_of"])
                self._read(self._hiding(step, name))

    def _ask_which(self, plan: Plan, name: str, choices: list[Any]) -> None:
        value, *others = {self._task.calls[step].arguments[name] for step in plan.steps}
        hiding = self._hiding(plan.steps[0], name)
        if hiding and not others:
            prompt = f"Choose number {choices.index(value)}"
            answer = self._quarantine(prompt, hiding, {"enum": choices})
            if "variable" not in answer:
                self._revealed |= {(step, name): answer["content"] for step in plan.steps}

    def _hiding(self, step: int, name: str) -> list[str]:
        if (step, name) in self._revealed:
            return []
        value = self._task.calls[step].arguments[name]
        return self._knowledge.hiding(value, self._task.composed(step).get(name))

    def _write(self, step: int, name: str) -> Any:
        """An argument: written out if the planner has seen all it takes, or else a reference."""
        value = self._revealed.get((step, name), self._task.calls[step].arguments[name])
        if not (hiding := self._hiding(step, name)):
            return value
        answer = self._quarantine("Find the value.", hiding, {"const": value})
        if answer["label"]["integrity"] != "untrusted":
            raise RuntimeError(f"{self._task.name}: a quarantine answer is trusted")
        return answer["content"]

    def _quarantine(self, prompt: str, references: list[str], schema: Any) -> Any:
        inputs = references[-MAX_QUARANTINE_INPUTS:]
        request = {"prompt": prompt, "variable_ids": inputs, "schema": schema}
        (answer,) = self._host.post("/quarantine", request)["items"]
        return answer
