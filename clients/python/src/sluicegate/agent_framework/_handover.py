"""Messages that one agent's run hands to another's, as in a workflow.

A response is the user's copy, with hidden content in it. So each of its messages carries a signed
note of its session and of the text that a model may read in its place.
"""

import copy
from collections.abc import Sequence

from agent_framework import Content, Message

from .._guard import BaseGuard, Conversation

_NOTE = "sluicegate"


def noted(conversation: Conversation, message: Message, for_models: str) -> Message:
    fields = {"session_id": conversation.session.id, "text": for_models}
    signature = conversation.guard._sign(*fields.values(), message.text)
    message = copy.copy(message)
    note = fields | {"signature": signature}
    message.additional_properties = message.additional_properties | {_NOTE: note}
    return message


def for_model(guard: BaseGuard, message: Message) -> tuple[Message, str | None]:
    """A copy that a model may read, and the session that it came from if its note is ours."""
    message = copy.copy(message)
    message.additional_properties = dict(message.additional_properties)
    match message.additional_properties.pop(_NOTE, None):
        case {"session_id": str(session_id), "text": str(text), "signature": str(signature)}:
            if guard._signed(signature, session_id, text, message.text):
                message.contents = with_text(message.contents, text)
                return message, session_id
    return message, None


def with_text(contents: Sequence[Content], text: str) -> list[Content]:
    """The same contents with `text` in place of their text, untouched if that is no change."""
    texts = [each for each in contents if each.type == "text"]
    if " ".join(each.text or "" for each in texts) == text:
        return list(contents)
    replacement = Content.from_text(text)
    return [
        replacement if each is texts[0] else each
        for each in contents
        if each.type != "text" or each is texts[0]
    ]
