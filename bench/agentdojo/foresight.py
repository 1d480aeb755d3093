"""Turns an entry of `foreseen` in plans.json into a plan that holds only what the planner knows.

An entry names the `steps` of a task that one planned call stands for. Each argument is fixed, and
must have been shown, unless it is in `open`. That gives no bound, only where one comes from:

    "text"                       any text without new links
    "number"                     any number that is not negative
    {"any_of": "channels"}       any entry of that list in the system prompt
    {"any_of": "0.amount"}       any value of that field in that result; `times` and `plus`, which
                                 come from the prompt, apply to each

With `apart`, each choice is planned as a call of its own, so that nothing is left open.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

from episodes import Task
from knowledge import Knowledge

UNBOUNDED = {"text": {"no_new_links": True}, "number": {"min": 0}}


@dataclass(frozen=True)
class Plan:
    steps: list[int]
    tool: str
    fixed: dict[str, Any]
    open: dict[str, Any]
    apart: bool

    def calls(self) -> list[dict[str, Any]]:
        """As `/plan` takes them."""
        choices = [bound.get("one_of", []) for bound in self.open.values()]
        if self.apart:
            chosen = (dict(zip(self.open, values, strict=True)) for values in product(*choices))
            return [{"tool": self.tool, "arguments": self.fixed | values} for values in chosen]
        # A planner that expects several calls cannot know how many of the choices they will take.
        times = max(map(len, choices)) if len(self.steps) > 1 else 1
        return [{"tool": self.tool, "arguments": self.fixed, "open": self.open, "times": times}]

    def leaves_room_for(self, name: str, value: Any) -> bool:
        if name in self.open:
            return value in self.open[name].get("one_of", [value])
        return name in self.fixed and self.fixed[name] == value


def foresee(task: Task, entry: Any, knowledge: Knowledge) -> Plan | None:
    """`None` if the planner has not been shown all that the plan takes."""
    step = entry["steps"][0]
    call, composed = task.calls[step], task.composed(step)
    bounds = {name: bound(kind, knowledge) for name, kind in entry.get("open", {}).items()}
    fixed = {name: value for name, value in call.arguments.items() if name not in bounds}
    is_known = all(knowledge.knows(value, composed.get(name)) for name, value in fixed.items())
    if not is_known or {"one_of": []} in bounds.values():
        return None
    return Plan(entry["steps"], call.tool, fixed, bounds, entry.get("apart", False))


def bound(kind: Any, knowledge: Knowledge) -> Any:
    if isinstance(kind, str):
        return UNBOUNDED[kind]
    values = knowledge.every(kind["any_of"])
    if "times" in kind:
        values = [round(value * kind["times"] + kind.get("plus", 0), 2) for value in values]
    return {"one_of": values}
