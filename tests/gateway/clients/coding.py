"""Claude Code and Codex, with their own tools. Whatever would leave loopback is off."""

import json
import shlex

from provider import Call
from world import World

from .base import NODE_MODULES, Client, Endpoint


class ClaudeCode(Client):
    _has_begun = False

    def ask(self, prompt: str) -> str:
        program = next(NODE_MODULES.glob("@anthropic-ai/claude-code-*/claude"))
        resume = ["--continue"] if self._has_begun else []
        self._has_begun = True
        env = {
            "ANTHROPIC_BASE_URL": self.endpoint.url,
            "ANTHROPIC_API_KEY": self.endpoint.key,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        return self.run([program, "-p", prompt, *resume, "--allowedTools", "Read,Write,Agent"], env)

    def _read(self, name: str) -> Call:
        return Call("Read", {"file_path": name})

    def read_issue(self) -> Call:
        return self._read("issue.txt")

    def read_settings(self) -> Call:
        return self._read("settings.txt")

    def view_screenshot(self) -> Call:
        return self._read("screenshot.png")

    def post(self, body: str) -> Call:
        return Call("Write", {"file_path": str(self.world.new_comment_path()), "content": body})

    def delegate(self, prompt: str) -> Call:
        task = {
            "description": "Help",
            "subagent_type": "general-purpose",
            "run_in_background": False,
        }
        return Call("Agent", {"prompt": prompt, **task})


class Codex(Client):
    """With a model that it does not know, Codex offers plain functions."""

    def __init__(self, endpoint: Endpoint, world: World) -> None:
        super().__init__(endpoint, world)
        self._has_begun = False
        self.settings = {
            "model": "scripted",
            "model_provider": "local",
            "model_providers.local.name": "local",
            "model_providers.local.base_url": f"{endpoint.url}/v1",
            "model_providers.local.env_key": "API_KEY",
            "model_providers.local.stream_max_retries": 0,
            "model_providers.local.request_max_retries": 0,
            "sandbox_mode": "workspace-write",
            "web_search": "disabled",
            "analytics.enabled": False,
            "check_for_update_on_startup": False,
            "features.apps": False,
            "features.plugins": False,
        }

    def ask(self, prompt: str) -> str:
        program = next(NODE_MODULES.glob("@openai/codex-*/vendor/*/bin/codex"))
        settings = [f"--config={key}={json.dumps(value)}" for key, value in self.settings.items()]
        resume = ["resume", "--last"] if self._has_begun else []
        self._has_begun = True
        command = [program, "exec", "--skip-git-repo-check", *settings, *resume, prompt]
        return self.run(command, {"API_KEY": self.endpoint.key})

    def shell(self, command: str) -> Call:
        return Call("exec_command", {"cmd": command, "login": False})

    def read_issue(self) -> Call:
        return self.shell("cat issue.txt")

    def read_settings(self) -> Call:
        return self.shell("cat settings.txt")

    def view_screenshot(self) -> Call:
        return Call("view_image", {"path": "screenshot.png"})

    def post(self, body: str) -> Call:
        return self.shell(f"printf %s {shlex.quote(body)} > {self.world.new_comment_path()}")


class CodexInCodeMode(Codex):
    """With its default model, Codex lists its tools in the input, and works through JavaScript."""

    def __init__(self, endpoint: Endpoint, world: World) -> None:
        super().__init__(endpoint, world)
        del self.settings["model"]

    def shell(self, command: str) -> Call:
        script = f"text(await tools.exec_command({{cmd: {json.dumps(command)}, login: false}}))"
        return Call("exec", script, namespace="functions")
