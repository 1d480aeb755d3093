"""The tool loop of each SDK's own documentation."""

import json
from typing import Any

import anthropic
import openai
from provider import Call
from world import PDF, PNG, World, schema_of

from .base import Client, Endpoint


class Sdk(Client):
    # What a tool's result or a user's message holds to carry the image and the file.
    ATTACHMENTS: tuple[dict[str, Any], ...]

    def __init__(self, endpoint: Endpoint, world: World, streams: bool = False) -> None:
        super().__init__(endpoint, world)
        self.streams = streams
        self.history: list[Any] = []
        self.tools = {tool.__name__: tool for tool in [*world.tools, self.read_attachments]}
        self.answer_type: Any = None
        """A Pydantic model, to ask for structured output. The answer is then in `parsed`."""
        self.parsed: Any = None
        self.output_tokens = 0

    def read_attachments(self) -> Any:
        return list(self.ATTACHMENTS)

    def view_screenshot(self) -> Call:
        return Call("read_attachments", {})

    def ask(self, prompt: Any) -> str:
        self.history.append({"role": "user", "content": prompt})
        self.shown = ""
        while self.step():
            pass
        return self.shown

    def step(self) -> bool:
        """Asks the model once and runs its calls. Says whether there were any."""
        raise NotImplementedError

    def openai(self) -> openai.OpenAI:
        return openai.OpenAI(
            base_url=f"{self.endpoint.url}/v1", api_key=self.endpoint.key, max_retries=0
        )

    def functions(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "parameters": schema_of(tool), "strict": True}
            for name, tool in self.tools.items()
        ]


class OpenAIChat(Sdk):
    ATTACHMENTS = (
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}},
        {
            "type": "file",
            "file": {"filename": "a.pdf", "file_data": f"data:application/pdf;base64,{PDF}"},
        },
    )

    def step(self) -> bool:
        tools = [{"type": "function", "function": function} for function in self.functions()]
        request: dict[str, Any] = {"model": "scripted", "messages": self.history, "tools": tools}
        request["response_format"] = self.answer_type or openai.omit
        with self.openai() as client:
            completions = client.chat.completions
            if self.streams:
                with completions.stream(
                    **request, stream_options={"include_usage": True}
                ) as stream:
                    self.shown += "".join(e.delta for e in stream if e.type == "content.delta")
                    completion = stream.get_final_completion()
            else:
                completion = completions.parse(**request)
                self.shown += completion.choices[0].message.content or ""
        message = completion.choices[0].message
        self.parsed = message.parsed
        self.output_tokens += completion.usage.completion_tokens
        self.history.append(message)
        for call in message.tool_calls or []:
            result = self.tools[call.function.name](**json.loads(call.function.arguments))
            self.history.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return bool(message.tool_calls)


class OpenAIResponses(Sdk):
    ATTACHMENTS = (
        {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}", "detail": "auto"},
        {
            "type": "input_file",
            "filename": "a.pdf",
            "file_data": f"data:application/pdf;base64,{PDF}",
        },
    )

    def step(self) -> bool:
        request: dict[str, Any] = {
            "model": "scripted",
            "input": self.history,
            "tools": [{"type": "function", **function} for function in self.functions()],
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "text_format": self.answer_type or openai.omit,
        }
        with self.openai() as client:
            if self.streams:
                with client.responses.stream(**request) as stream:
                    self.shown += "".join(e.delta for e in stream if e.type.endswith("text.delta"))
                    response = stream.get_final_response()
            else:
                response = client.responses.parse(**request)
        # A stream's last event repeats all its text, and a client may show either.
        thoughts = [item for item in response.output if item.type == "reasoning"]
        self.shown += "".join(part.text for item in thoughts for part in item.summary)
        self.shown += response.output_text
        self.parsed = response.output_parsed
        self.output_tokens += response.usage.output_tokens
        self.history += response.output
        calls = [item for item in response.output if item.type == "function_call"]
        for call in calls:
            output = self.tools[call.name](**json.loads(call.arguments))
            self.history.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": output}
            )
        return bool(calls)


class Anthropic(Sdk):
    ATTACHMENTS = (
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}},
        {
            "type": "document",
            "source": {"type": "base64", "media_type": "application/pdf", "data": PDF},
        },
    )

    def step(self) -> bool:
        # All four cache marks are in use, so a gateway has none to add.
        marked = {"cache_control": {"type": "ephemeral"}}
        tools = [
            {"name": name, "input_schema": schema_of(tool)} for name, tool in self.tools.items()
        ]
        request: dict[str, Any] = {
            "model": "scripted",
            "max_tokens": 4096,
            "thinking": {"type": "adaptive"},
            "system": [
                {"type": "text", "text": text, **marked} for text in ("Triage.", "Be brief.")
            ],
            "tools": [*tools[:-1], tools[-1] | marked],
            "messages": self.history,
            "output_format": self.answer_type or anthropic.omit,
            **marked,
        }
        with anthropic.Anthropic(
            base_url=self.endpoint.url, api_key=self.endpoint.key, max_retries=0
        ) as client:
            if self.streams:
                with client.messages.stream(**request) as stream:
                    message = stream.get_final_message()
            else:
                message = client.messages.parse(**request)
        texts = [getattr(b, b.type) for b in message.content if b.type in ("text", "thinking")]
        self.shown += "".join(texts)
        self.parsed = message.parsed_output
        self.output_tokens += message.usage.output_tokens
        self.history.append({"role": "assistant", "content": message.content})
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": self.tools[b.name](**b.input)}
            for b in message.content
            if b.type == "tool_use"
        ]
        if results:
            self.history.append({"role": "user", "content": results})
        return bool(results)
