"""Keeps our pauses apart from a tool's own.

LangGraph runs a paused node again from its start, and hands its resume values to `interrupt()`
in order. We take the first place in that list for our notes, and take out each value that answers
us, so a tool finds only its own.
"""

import copy
import threading
from typing import Any, NoReturn

from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD, CONFIG_KEY_SEND, RESUME
from langgraph.config import get_config
from langgraph.types import interrupt

_MARK = "sluicegate_notes"
# The calls of one `ToolNode` share a list, from several threads.
_lock = threading.Lock()


class _Notes(dict[str, Any]):
    """Notes that this run of the node has claimed. A checkpoint gives them back as a dict."""


class Pauses:
    """What one call remembers from one run of its node to the next."""

    def __init__(self, call_id: str) -> None:
        self._config = get_config().get("configurable", {})
        self._pad: Any = self._config.get(CONFIG_KEY_SCRATCHPAD)
        with _lock:
            self._note = self._claim().setdefault(call_id, {}) if self._pad else {}
        self.ticket: str = self._note.get("ticket", "")

    def _claim(self) -> _Notes:
        values = self._pad.resume
        notes = next((each for each in values if isinstance(each, _Notes)), None)
        if notes is None:
            place, notes = self._pad.interrupt_counter(), _Notes({_MARK: True})
            if place < len(values) and isinstance(values[place], dict) and _MARK in values[place]:
                notes.update(copy.deepcopy(values.pop(place)))
            values.insert(place, notes)
        return notes

    def take_answer(self) -> Any:
        """The value that resumed our pause, if that is what the call was waiting for."""
        place = self._note.pop("answer_at", None)
        if place is None:
            return None
        with _lock:
            values = self._pad.resume
            return values.pop(place) if place < len(values) else self._pad.get_null_resume(True)

    def ask(self, question: Any) -> NoReturn:
        """Pause the run. No value approves anything."""
        try:
            # `interrupt` returns each value that is already there, then raises.
            while True:
                interrupt(question)
        finally:
            self._note["answer_at"] = len(self._pad.resume)

    def save(self) -> None:
        """Call as an interrupt leaves the node, to put the notes in the checkpoint."""
        self._note["ticket"] = self.ticket
        values = [dict(each) if isinstance(each, _Notes) else each for each in self._pad.resume]
        self._config[CONFIG_KEY_SEND]([(RESUME, values)])
