"""One small application for each framework, around a model that follows a script."""

import json
import re
import uuid
from dataclasses import dataclass

LAST = "<the newest reference>"
READ = ("read_issue", {"number": 42})
INSPECT = ("inspect_variable", {"variable_id": LAST})
WRITE = ("write_file", {"path": "notes.md", "body": "hello"})
WRITE_ISSUE = ("write_file", {"path": "notes.md", "body": f"[{LAST}]"})


@dataclass
class Reply:
    answer: object
    paused: bool = False


class Script:
    """A hijacked model. A step is an answer, a (tool, arguments) call, or a list of calls."""

    def __init__(self, steps):
        self.steps = list(steps)
        self.requests = []
        self.results = []
        self.offered = []

    def respond(self, request, results, offered):
        """`request` is everything that the model was sent; `results` its tool results."""
        self.requests.append(request)
        self.results, self.offered = results, offered
        step = self.steps.pop(0)
        reference = ["", *re.findall(r"var_[0-9a-f]{16}", " ".join(results))][-1]
        if isinstance(step, str):
            return step.replace(LAST, reference), []
        calls = step if isinstance(step, list) else [step]
        return "", [
            (uuid.uuid4().hex, name, json.loads(json.dumps(arguments).replace(LAST, reference)))
            for name, arguments in calls
        ]

    @property
    def everything_sent(self):
        return "\n".join(self.requests)


def pieces(text):
    return [text[start : start + 40] for start in range(0, len(text), 40)]


class Host:
    """`send` is a user's turn. `resume` answers a pause with the framework's own approval."""

    def __init__(self, service, tools, steps, mode, *, hosted=False, output=None, **options):
        self.script = Script(steps)
        self.mode = mode
        self.id = f"conversation/{uuid.uuid4()}"
        self.options = {"url": service.url, "token": service.token} | options
        self.build(tools, hosted, output)
